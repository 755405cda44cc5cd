
-- Changing the stored state (pin.c, advance.c, reset.c)

CREATE FUNCTION snowflake_pin(layout snowflake_layout) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_pin(snowflake_layout) IS 'stores this database''s layout before its first ID; not undone by a rollback';

-- Not STRICT: it has work to do for NULL too, after a reset under an old snapshot.
CREATE FUNCTION snowflake_advance(id bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_advance(bigint) IS 'makes all later IDs exceed this one; not undone by a rollback';

CREATE FUNCTION snowflake_reset() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_reset_store' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_reset() IS 'forgets the layout and which IDs were generated, once the transaction commits';
