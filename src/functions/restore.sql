
-- Dump and restore (restore.c)
--
-- pg_dump would restore a sequence with setval(), over whatever the target
-- holds.  So it dumps the table below instead, with a filter that yields the
-- live state in place of the table's rows, and loading that row merges it into
-- the target's.  A CHECK does that because --disable-triggers cannot skip one.
--
-- first_dated_id is not used.  It is there for the dumps of version 1.1.

CREATE FUNCTION snowflake_internal.dump_state(
        OUT layout snowflake_layout, OUT reserved_until_ms bigint, OUT first_dated_id bigint)
    AS 'MODULE_PATHNAME', 'snowflake_dump_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.dump_state IS 'the stored state, for pg_dump';

CREATE FUNCTION snowflake_internal.restore_state(
        layout snowflake_layout, reserved_until_ms bigint, first_dated_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_restore_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.restore_state IS 'merges the state of a dump into the stored state';

CREATE TABLE snowflake_internal.restored_state (
    layout snowflake_layout,
    reserved_until_ms bigint NOT NULL,
    first_dated_id bigint,
    CONSTRAINT merge_into_stored_state
        CHECK (snowflake_internal.restore_state(layout, reserved_until_ms, first_dated_id))
);
COMMENT ON TABLE snowflake_internal.restored_state IS 'the stored state of each dump restored here';

-- Without this, a publication of all tables would forbid DELETE.
ALTER TABLE snowflake_internal.restored_state REPLICA IDENTITY FULL;

SELECT pg_catalog.pg_extension_config_dump('snowflake_internal.restored_state',
    'WHERE false UNION ALL SELECT * FROM snowflake_internal.dump_state() WHERE reserved_until_ms IS NOT NULL');
