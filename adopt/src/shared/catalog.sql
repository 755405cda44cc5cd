
-- The catalogs in the shape that an adoption asks about.  The core has more such views, in
-- snowflake_internal: relation, attribute, link, column_sequence, integer_type and holding_type.
--
-- A superuser owns these views, so none may be writable, whatever is granted on it.  Each has a join,
-- which makes a view read-only.

CREATE VIEW snowflake_adopt.column_default AS
    SELECT adrelid AS rel, adnum AS attnum, pg_get_expr(adbin, adrelid) AS old_default
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum);
COMMENT ON VIEW snowflake_adopt.column_default IS 'the text of each default';

-- Comments are taken out of the body, as a name in one means nothing.
CREATE VIEW snowflake_adopt.user_function AS
    SELECT p.oid AS function, p.oid::regprocedure::text AS signature, lanname, prosqlbody IS NOT NULL AS is_parsed,
        regexp_replace(coalesce(pg_get_function_sqlbody(p.oid), prosrc),
            E'(''[^'']*'')|--[^\n]*|/[*]([^*]|[*]+[^*/])*[*]+/', E'\\1 ', 'g') AS body,
        proowner, prorettype, coalesce(proallargtypes, proargtypes) || prorettype AS types
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE lanname NOT IN ('c', 'internal')
        AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
        AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'));
COMMENT ON VIEW snowflake_adopt.user_function IS 'the functions whose source users wrote';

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
