

-- Only the leader of a parallel query generates IDs, but the rest of the query
-- may have workers.
ALTER FUNCTION @extschema@.snowflake_nextval(integer) PARALLEL RESTRICTED;
ALTER FUNCTION @extschema@.snowflake_nextval() PARALLEL RESTRICTED;
ALTER FUNCTION @extschema@.snowflake_currval() PARALLEL RESTRICTED;

COMMENT ON FUNCTION @extschema@.snowflake_nextval() IS 'the next ID for this server''s machine id';
COMMENT ON FUNCTION @extschema@.snowflake_currval() IS 'the last ID that this transaction generated';
