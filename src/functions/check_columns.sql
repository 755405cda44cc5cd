
-- The columns that snowflake_check() looks at, and the rows that it gives.

SET LOCAL search_path = snowflake_internal, pg_temp;

CREATE TYPE finding AS (kind text, object text, detail text);
COMMENT ON TYPE finding IS 'a row of snowflake_check';

CREATE VIEW checked_column AS
    SELECT a.*, t.typoutput::oid = 'id_out'::regproc::oid AS is_snowflake
    FROM attribute a JOIN pg_type t ON t.oid = atttypid JOIN pg_class c ON c.oid = rel
    WHERE a.relkind IN ('r', 'p', 'f') AND relpersistence <> 't'
        AND a.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace);
COMMENT ON VIEW checked_column IS 'the columns of users'' lasting tables';

-- "machine" is the text of the call's argument, and empty if it has none.  Given no relation,
-- pg_get_expr() takes no lock, but would fail on the expression of a generated column.
CREATE VIEW generating_column AS
    WITH caller AS (
        SELECT classid, objid FROM pg_depend JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND refobjid = p.oid
        WHERE prosupport::oid = 'planner_support'::regproc::oid AND provolatile = 'v'
    ), found(rel, attnum, expression) AS (
        SELECT adrelid, adnum, adbin FROM pg_attrdef WHERE (tableoid, oid) IN (TABLE caller)
        UNION ALL
        SELECT attrelid, attnum, typdefaultbin FROM pg_type t JOIN pg_attribute ON atttypid = t.oid
        WHERE (t.tableoid, t.oid) IN (TABLE caller) AND NOT atthasdef
    )
    SELECT c.*, substring(pg_get_expr(expression, 0), 'snowflake_(?:id|nextval|serial)[(]([^)]*)') AS machine
    FROM found JOIN checked_column c USING (rel, attnum) WHERE attgenerated = '';
COMMENT ON VIEW generating_column IS 'the columns whose default, or whose domain''s default, generates an ID';

CREATE VIEW snowflake_key AS
    SELECT rel, attnum, relname, attname, col FROM generating_column JOIN integer_type ON type = atttypid
    WHERE attinhcount = 0
    UNION
    SELECT rel, attnum, relname, attname, col
    FROM checked_column JOIN pg_index ON (indrelid, indkey[0]) = (rel, attnum)
    WHERE is_snowflake AND indisunique AND indnkeyatts = 1 AND attinhcount = 0;
COMMENT ON VIEW snowflake_key IS 'the keys that hold snowflake IDs, by their default or their type';

CREATE VIEW stored_key AS
    WITH RECURSIVE key(rel, attname, machine) AS (
        SELECT rel, attname, machine FROM generating_column
        UNION
        SELECT rel, attname, '' FROM snowflake_key WHERE (rel, attnum) NOT IN (SELECT rel, attnum FROM generating_column)
        UNION
        SELECT inhrelid, attname, machine FROM key JOIN pg_inherits ON inhparent = rel
    )
    SELECT rel, attnum, col,
        CASE WHEN machine ~ '^[0-9]{1,9}$' THEN machine::integer ELSE (SELECT machine_id FROM status()) END AS machine_id
    FROM key JOIN checked_column USING (rel, attname) JOIN integer_type ON type = atttypid
    WHERE relkind = 'r' AND NOT narrow;
COMMENT ON VIEW stored_key IS 'each table, partition or child that stores a snowflake key, with the machine id that fills it';

-- A column that only owns a sequence is not filled by it.
CREATE VIEW counting_column AS
    SELECT c.*, sequence FROM column_sequence JOIN checked_column c USING (rel, attnum)
    WHERE (is_identity OR NOT is_owner) AND attinhcount = 0 AND atttypid IN (SELECT type FROM integer_type);
COMMENT ON VIEW counting_column IS 'the integer columns that a sequence fills';

SET LOCAL search_path = @extschema@, pg_temp;
