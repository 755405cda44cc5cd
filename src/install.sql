-- make puts this file before the script of 1.0 and the update script, to make
-- the script that a new database runs.
\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

-- Some tools, such as Rails 7.1 to 8.0, list our schemas as the application's,
-- and create them before the extension.  Make way for our own, if the one that
-- is there is empty and the caller could have dropped it too.
DO $$
DECLARE
    schema pg_catalog.name;
BEGIN
    FOR schema IN
        SELECT nspname FROM pg_catalog.pg_namespace
        WHERE nspname IN ('snowflake_internal', 'snowflake_pin')
          AND pg_catalog.pg_has_role(SESSION_USER, nspowner, 'MEMBER')
    LOOP
        BEGIN
            EXECUTE pg_catalog.format('DROP SCHEMA %I', schema);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;  -- CREATE SCHEMA will say that it exists
        END;
    END LOOP;
END
$$;
