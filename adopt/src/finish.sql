
-- The privileges must be the same whatever ALTER DEFAULT PRIVILEGES gives or takes.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT snowflake_adopt.adopt_grantee(acl.grantee)
        FROM pg_default_acl, aclexplode(defaclacl) AS acl
        WHERE pg_get_userbyid(defaclrole) = current_user AND acl.grantee <> defaclrole
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA snowflake_adopt FROM %1$s;
            REVOKE ALL ON ALL TABLES IN SCHEMA snowflake_adopt FROM %1$s', grantee);
    END LOOP;
END
$$;

-- Each function runs with its caller's rights, or checks that the caller owns the table.
GRANT USAGE ON SCHEMA snowflake_adopt TO PUBLIC;
GRANT SELECT ON ALL TABLES IN SCHEMA snowflake_adopt TO PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_adopt TO PUBLIC;
GRANT USAGE ON TYPE layout, id_column, adopt_step, adopt_lock, function_use,
    online_stage, online_task, online_call, key_column
    TO PUBLIC;
GRANT EXECUTE ON ROUTINE
    @extschema@.snowflake_adopt(regclass, name, integer, text[], boolean, boolean),
    @extschema@.snowflake_adopt_all(regnamespace, integer, text[], boolean, boolean, text[]),
    @extschema@.snowflake_adopt_online(regclass, name, integer, text[], boolean),
    @extschema@.snowflake_abandon_adoption(regclass)
    TO PUBLIC;
