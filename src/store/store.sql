
-- The layout and the reservation (store.c)
--
-- A monitor works out how full a sequence is from its bounds and increment, so
-- those are ordinary ones.

CREATE SEQUENCE snowflake_internal.reserved_until MINVALUE 4611686018427387904;
COMMENT ON SEQUENCE snowflake_internal.reserved_until IS 'a time that no ID has reached; do not alter';

CREATE SEQUENCE snowflake_internal.pinned_layout MINVALUE 4611686018427387904;
COMMENT ON SEQUENCE snowflake_internal.pinned_layout IS 'the layout of this database''s IDs; do not alter';

CREATE FUNCTION snowflake_internal.format_store() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_format_store' LANGUAGE C;
SELECT snowflake_internal.format_store();
DROP FUNCTION snowflake_internal.format_store();
