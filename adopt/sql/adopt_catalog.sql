-- The extension's objects, as the catalogs tell them
\pset format unaligned
\pset tuples_only on

-- Whatever default privileges give or take, the objects end up the same.
CREATE ROLE regress_adopt_favored;
BEGIN;
DROP EXTENSION snowflake_adopt;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO regress_adopt_favored, PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_adopt_favored, PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TYPES FROM PUBLIC;

-- A schema of its name makes way, if it is empty.
CREATE SCHEMA snowflake_adopt AUTHORIZATION regress_adopt_favored;
CREATE EXTENSION snowflake_adopt;

-- The row types and array types that the server adds by itself are left out.
CREATE TEMPORARY VIEW member AS
    SELECT classid, objid, o.type COLLATE "C", o.schema COLLATE "C", o.identity COLLATE "C",
        coalesce(proowner, relowner, typowner, nspowner) AS owner, coalesce(proacl, relacl, typacl, nspacl) AS acl
    FROM pg_depend CROSS JOIN pg_identify_object(classid, objid, 0) o
        LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        LEFT JOIN pg_type t ON (t.tableoid, t.oid) = (classid, objid)
        LEFT JOIN pg_namespace n ON (n.tableoid, n.oid) = (classid, objid)
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake_adopt')
        AND coalesce(typelem = 0 AND typrelid NOT IN (SELECT oid FROM pg_class WHERE relkind = 'v'), true);

-- By kind and schema: whether a superuser owns them, what other roles may do, and how many there are
SELECT type, schema, rolsuper, grants, count(*)
FROM member JOIN pg_roles r ON r.oid = owner, LATERAL (
    SELECT string_agg(format('%s to %s', privilege_type, snowflake_adopt.adopt_grantee(grantee)), ', ')
    FROM aclexplode(acl) WHERE grantee <> owner) AS others(grants)
GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4;

-- The interface
SELECT identity FROM member WHERE schema = 'public' ORDER BY 1;

-- These are in C, so each must check the caller's rights itself.
SELECT identity FROM member JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
WHERE probin IS NOT NULL ORDER BY 1;

-- Each of these queries must find nothing.
SELECT identity, 'has no comment' FROM member
WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, objid));

SELECT identity, problem FROM member JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid), LATERAL (VALUES
    (prosecdef, 'is SECURITY DEFINER'),
    (prosrc ~ 'public\.', 'names the schema of an extension'),
    (probin IS NULL AND prosqlbody IS NULL AND schema <> 'public'
        AND NOT coalesce(proconfig, '{}') @> ARRAY['search_path=snowflake_adopt, snowflake_internal, pg_temp'],
        'uses the search_path of its caller')) AS test(failed, problem)
WHERE failed;

ROLLBACK;
DROP ROLE regress_adopt_favored;
