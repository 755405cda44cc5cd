-- make joins the .sql files of adopt/src/ into this script, in the order that the Makefile lists.
\echo Use "CREATE EXTENSION snowflake_adopt" to load this file. \quit

-- Some tools, such as Rails 7.1 to 8.0, list our schema as the application's, and create it before the
-- extension.  This fails if it is not empty.  We never use a schema that we did not make.
DROP SCHEMA IF EXISTS snowflake_adopt;

-- A superuser owns this schema and the core's snowflake_internal, so no other role can rename either,
-- or add to it.  Our functions look for names in these two alone.
CREATE SCHEMA snowflake_adopt;
COMMENT ON SCHEMA snowflake_adopt IS 'the inner parts of the snowflake_adopt extension';
