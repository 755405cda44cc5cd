
-- Generating IDs that lastval() gives too (serial.c)

-- With CYCLE, no value that a role sets can make nextval() fail.  The server fills the cache number by
-- number, so a larger one would slow down single rows.  UNLOGGED would save a little WAL, but break
-- scripts that read every sequence on a standby.
CREATE SEQUENCE snowflake_internal.last_id MINVALUE 0 CACHE 64 CYCLE;
COMMENT ON SEQUENCE snowflake_internal.last_id IS 'carries an ID to lastval(); its value does not matter';

-- A parallel query cannot use a sequence.
CREATE FUNCTION snowflake_serial(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_serial(integer) IS 'the next ID for this machine id, which lastval() then gives';

CREATE FUNCTION snowflake_serial() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_serial() IS 'the next ID for this server''s machine id, which lastval() then gives';
