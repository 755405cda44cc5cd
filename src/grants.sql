
-- Who may use what, whatever ALTER DEFAULT PRIVILEGES says

SET LOCAL search_path = pg_catalog, pg_temp;

-- A trigger on our table, or a function in our schema, would run for other roles.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid OR c.oid = '@extschema@.snowflake_status'::regclass,
            aclexplode(nspacl || relacl) acl
        WHERE nspname = 'snowflake_internal' AND acl.grantee NOT IN (nspowner, relowner)
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON ALL TABLES IN SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON ALL SEQUENCES IN SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON %2$s FROM %1$s CASCADE', grantee, '@extschema@.snowflake_status');
    END LOOP;
END
$$;

GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_internal TO PUBLIC;
GRANT SELECT ON ALL TABLES IN SCHEMA snowflake_internal TO PUBLIC;
GRANT SELECT ON @extschema@.snowflake_status TO PUBLIC;

-- The constraint checks who inserts what.  Whoever may delete may also lock the
-- table against a dump, so only the database's owner may.
GRANT INSERT ON snowflake_internal.restored_state TO PUBLIC;
GRANT DELETE, TRUNCATE ON snowflake_internal.restored_state TO pg_database_owner;

-- For lastval() and setval().  See serial.c.
GRANT USAGE, UPDATE ON SEQUENCE snowflake_internal.last_id TO PUBLIC;
