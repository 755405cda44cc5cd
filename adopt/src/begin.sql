-- make joins the .sql files of adopt/src/ into this script, in the order that the Makefile lists.
\echo Use "CREATE EXTENSION snowflake_adopt" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

-- This script finds its own schema and the core's by name.  Their owners must not swap either for another
-- while it runs, nor drop the core and make it anew.
DO $$
BEGIN
    PERFORM FROM pg_extension core JOIN pg_namespace theirs ON theirs.oid = core.extnamespace,
        pg_extension own JOIN pg_namespace ours ON ours.oid = own.extnamespace
    WHERE core.extname = 'snowflake' AND own.extname = 'snowflake_adopt' AND quote_ident(ours.nspname) = '@extschema@'
    FOR SHARE OF core, theirs, ours;
    IF NOT FOUND THEN
        RAISE object_in_use USING MESSAGE = 'schema @extschema@ or extension snowflake was changed concurrently',
            HINT = 'Try again.';
    END IF;
END
$$;

-- Some tools, such as Rails 7.1 to 8.0, list our schema as the application's, and create it before the
-- extension.  This fails if it is not empty.  We never use a schema that we did not make.
DROP SCHEMA IF EXISTS snowflake_adopt;

-- A superuser owns this schema and the core's snowflake_internal, so no other role can rename either,
-- or add to it.  Our functions look for names in these two alone.
CREATE SCHEMA snowflake_adopt;
COMMENT ON SCHEMA snowflake_adopt IS 'the inner parts of the snowflake_adopt extension';
