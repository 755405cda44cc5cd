-- make joins this file and the other .sql files of src/ into the script that
-- updates 1.0 to 1.1.  A new database runs the script of 1.0 and then this one,
-- so an updated database cannot differ from a new one.
\echo Use "ALTER EXTENSION snowflake UPDATE" to load this file. \quit
