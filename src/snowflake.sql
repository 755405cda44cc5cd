-- make joins the .sql files of src/ into the script that a new database runs.
--
-- It runs as a superuser, also when the caller is none.  So wherever a name could
-- match an object of the caller's, it is qualified or has its exact types.
\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    schema name;
BEGIN
    -- The owner of the extension's schema must not swap it for another meanwhile.
    PERFORM FROM pg_namespace n JOIN pg_extension ON extnamespace = n.oid
    WHERE extname = 'snowflake' AND n.oid = '@extschema@'::regnamespace FOR SHARE OF n;
    IF NOT FOUND THEN
        RAISE object_in_use USING MESSAGE = 'schema @extschema@ was renamed concurrently', HINT = 'Try again.';
    END IF;

    -- Some tools, such as Rails 7.1 to 8.0, list our schemas as the application's,
    -- and create them before the extension.  Make way for our own, if the one that
    -- is there is empty and the caller could have dropped it too.
    FOR schema IN
        SELECT nspname FROM pg_namespace, pg_extension
        WHERE nspname IN ('snowflake_internal', 'snowflake_pin')
            AND extname = 'snowflake' AND pg_has_role(extowner, nspowner, 'USAGE')
    LOOP
        BEGIN
            EXECUTE format('DROP SCHEMA %I', schema);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;  -- CREATE SCHEMA will say that it exists
        END;
    END LOOP;
END
$$;

-- Nothing that users need to name lives here, so neither their search_path
-- nor their GRANT ... IN SCHEMA reaches it.
CREATE SCHEMA snowflake_internal;
COMMENT ON SCHEMA snowflake_internal IS 'state and helpers of the snowflake extension';

SET LOCAL search_path = @extschema@, pg_temp;
