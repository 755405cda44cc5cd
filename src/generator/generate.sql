
-- Generating IDs (generate.c)
--
-- Only the leader of a parallel query generates IDs, but the rest of the query
-- may have workers.

CREATE FUNCTION snowflake_nextval(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_nextval(integer) IS 'the next ID for this machine id';

CREATE FUNCTION snowflake_nextval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_nextval() IS 'the next ID for this server''s machine id';

CREATE FUNCTION snowflake_currval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_currval() IS 'the last ID that this transaction generated';

-- The same under another name.  Rails takes any default that contains "nextval"
-- for a sequence, and then fails to reset it.
CREATE FUNCTION snowflake_id(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_id(integer) IS 'the next ID for this machine id';

CREATE FUNCTION snowflake_id() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_id() IS 'the next ID for this server''s machine id';
