
-- The catalogs in the shape that an adoption asks about.  The core has more such views, in
-- snowflake_internal: relation, attribute, link, column_sequence and integer_type.
--
-- A superuser owns these views, so none may be writable, whatever is granted on it.  Each has a join,
-- which makes a view read-only.

CREATE VIEW snowflake_adopt.column_default AS
    SELECT adrelid AS rel, adnum AS attnum, pg_get_expr(adbin, adrelid) AS old_default
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum);
COMMENT ON VIEW snowflake_adopt.column_default IS 'the text of each default';

CREATE VIEW snowflake_adopt.holding_type AS
    SELECT type, narrow, 'int8'::regtype AS wide_type FROM integer_type
    UNION ALL
    SELECT t.oid, narrow, 'int8[]'::regtype
    FROM integer_type JOIN pg_type element ON element.oid = type
        JOIN pg_type t ON coalesce(nullif(t.typbasetype, 0), t.oid) = element.typarray;
COMMENT ON VIEW snowflake_adopt.holding_type IS 'the types that can hold keys: integers, and arrays of them';

-- A use of a row type counts as a use of its relation.  A view stands for its rules, and a column
-- for its default.
CREATE VIEW snowflake_adopt.dependency AS
    SELECT c.oid AS rel, refobjsubid AS attnum, deptype,
        CASE WHEN coalesce(v.oid, adrelid) IS NULL THEN classid ELSE 'pg_class'::regclass END AS classid,
        coalesce(v.oid, adrelid, objid) AS objid,
        coalesce(adnum, objsubid) AS objsubid,
        ev_type = '1' AS in_query
    FROM pg_class c LEFT JOIN pg_type t ON t.oid = c.reltype
        CROSS JOIN LATERAL (VALUES (c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, typarray)) AS used(class, oid)
        JOIN pg_depend ON (refclassid, refobjid) = (class, used.oid) AND (class = c.tableoid OR deptype = 'n')
        LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
        LEFT JOIN pg_class v ON v.oid = ev_class AND v.relkind IN ('v', 'm')
        LEFT JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND d.oid = objid;
COMMENT ON VIEW snowflake_adopt.dependency IS 'what depends on each relation and column';
