

-- snowflake_nextval() under another name.  Rails takes any default that
-- contains "nextval" for a sequence, and then fails to reset it.

CREATE FUNCTION snowflake_id(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval'
    LANGUAGE C VOLATILE PARALLEL RESTRICTED SUPPORT snowflake_internal.nextval_support;
COMMENT ON FUNCTION snowflake_id(integer) IS 'the next ID for this machine id';

CREATE FUNCTION snowflake_id() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval'
    LANGUAGE C VOLATILE PARALLEL RESTRICTED SUPPORT snowflake_internal.nextval_support;
COMMENT ON FUNCTION snowflake_id() IS 'the next ID for this server''s machine id';
