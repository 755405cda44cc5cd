

-- The row that a dump carries (restore.c)
--
-- Its old rows go first, or the new constraint would take them in again.  They
-- are only a record, so a script that empties all tables may empty this one.

TRUNCATE snowflake_internal.restored_state;
ALTER TABLE snowflake_internal.restored_state DROP CONSTRAINT take_in;
DROP FUNCTION snowflake_internal.dump_state, snowflake_internal.restore_state;

CREATE FUNCTION snowflake_internal.dump_state(
        OUT layout @extschema@.snowflake_layout, OUT reserved_until_ms bigint, OUT first_dated_id bigint)
    AS 'MODULE_PATHNAME', 'snowflake_dump_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.dump_state IS 'the stored state, for pg_dump';

CREATE FUNCTION snowflake_internal.restore_state(
        layout @extschema@.snowflake_layout, reserved_until_ms bigint, first_dated_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_restore_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.restore_state IS 'takes in the stored state of a dump';

ALTER TABLE snowflake_internal.restored_state
    ADD first_dated_id bigint,
    ADD CONSTRAINT take_in CHECK (snowflake_internal.restore_state(layout, reserved_until_ms, first_dated_id)),
    REPLICA IDENTITY FULL,  -- else a publication of all tables forbids DELETE
    OWNER TO pg_database_owner;  -- for pg_restore --disable-triggers
COMMENT ON TABLE snowflake_internal.restored_state IS 'the stored state of each dump restored here';

-- The constraint checks who inserts.
GRANT INSERT, DELETE, TRUNCATE ON snowflake_internal.restored_state TO PUBLIC;


-- The declaration (declaration.c)

CREATE FUNCTION snowflake_internal.declaration_handler() RETURNS pg_catalog.language_handler
    AS 'MODULE_PATHNAME', 'snowflake_declaration_handler' LANGUAGE C;
COMMENT ON FUNCTION snowflake_internal.declaration_handler IS 'runs snowflake_pin.layout()';

CREATE FUNCTION snowflake_internal.declaration_validator(pg_catalog.oid) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_declaration_validator' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_internal.declaration_validator IS 'takes in a snowflake_pin.layout() from elsewhere';

CREATE TRUSTED LANGUAGE snowflake_pin
    HANDLER snowflake_internal.declaration_handler VALIDATOR snowflake_internal.declaration_validator;
COMMENT ON LANGUAGE snowflake_pin IS 'only for snowflake_pin.layout()';

-- Whoever restores a dump must be able to create the function.  That is the
-- role that installed the extension or, after a superuser, the database's owner.
DO $$
BEGIN
    EXECUTE pg_catalog.format('CREATE SCHEMA snowflake_pin AUTHORIZATION %I',
        (SELECT CASE WHEN r.rolsuper THEN 'pg_database_owner' ELSE r.rolname END
         FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) e.extowner
         WHERE e.extname OPERATOR(pg_catalog.=) 'snowflake'));
END
$$;
COMMENT ON SCHEMA snowflake_pin IS 'holds the pinned snowflake layout, so that it travels with the schema';


-- Operate

-- It has work to do for NULL too, after a reset under an old snapshot.
ALTER FUNCTION @extschema@.snowflake_advance(bigint) CALLED ON NULL INPUT;

-- The library of 1.0 knows nothing of the declaration.  New symbols make these
-- two fail in a connection that still has it.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_pin(layout @extschema@.snowflake_layout) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_pin_all' LANGUAGE C VOLATILE;
CREATE OR REPLACE FUNCTION @extschema@.snowflake_reset() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_reset_all' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION @extschema@.snowflake_reset() IS 'forgets the layout and which IDs were generated, once the transaction commits';

-- The new column needs no new symbol, so monitoring works in such a connection.
CREATE FUNCTION snowflake_internal.machine_id_source(machine_id integer) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
    AS $$
    SELECT CASE WHEN setting ~* 'hostname' THEN 'hostname'
                WHEN setting ~ '/' THEN 'network'
                WHEN setting ~ '[0-9]' THEN 'setting'
                ELSE 'citus' END
    FROM current_setting('snowflake.machine_id') setting
    $$;
COMMENT ON FUNCTION snowflake_internal.machine_id_source IS 'the last column of snowflake_status';

CREATE OR REPLACE VIEW @extschema@.snowflake_status AS
    SELECT *, snowflake_internal.machine_id_source(machine_id) FROM snowflake_internal.status();
COMMENT ON COLUMN @extschema@.snowflake_status.machine_id IS 'the machine id of snowflake_nextval() without an argument';
COMMENT ON COLUMN @extschema@.snowflake_status.machine_id_source IS 'where that comes from: setting, hostname, network or citus';
