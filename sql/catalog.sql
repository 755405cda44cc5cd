-- The extension's objects, as the catalogs tell them

-- From PostgreSQL 17 on, the types that the server adds by itself are members too.
CREATE TEMP VIEW members AS
SELECT classid, objid, o.type, o.identity COLLATE "C" FROM pg_depend d, pg_identify_object(classid, objid, 0) o
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (d.classid, d.objid, 'i'));

CREATE TEMP VIEW rights(classid, objid, owner, acl) AS
SELECT tableoid, oid, relowner, relacl FROM pg_class
UNION ALL SELECT tableoid, oid, proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
UNION ALL SELECT tableoid, oid, typowner, coalesce(typacl, acldefault('T', typowner)) FROM pg_type
UNION ALL SELECT tableoid, oid, lanowner, coalesce(lanacl, acldefault('l', lanowner)) FROM pg_language
UNION ALL SELECT tableoid, oid, nspowner, nspacl FROM pg_namespace
UNION ALL SELECT tableoid, oid, oprowner, NULL FROM pg_operator
UNION ALL SELECT tableoid, oid, opcowner, NULL FROM pg_opclass
UNION ALL SELECT tableoid, oid, opfowner, NULL FROM pg_opfamily;

SELECT type, count(*) FROM members GROUP BY ROLLUP (type) ORDER BY type COLLATE "C";

\pset format unaligned
SELECT type, replace(identity, 'pg_catalog.', '') AS name, CASE WHEN rolsuper THEN 'a superuser' ELSE rolname END AS owner,
       (SELECT string_agg(privilege_type || ' to ' || coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), ', '
                          ORDER BY privilege_type)
        FROM aclexplode(acl) WHERE grantee <> owner) AS grants
FROM members LEFT JOIN rights USING (classid, objid) LEFT JOIN pg_roles r ON r.oid = owner
ORDER BY type COLLATE "C", identity;
\pset format aligned

SELECT p.oid::regprocedure::text COLLATE "C" AS function,
       provolatile AS volatility, proparallel AS parallel
FROM members JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
WHERE pronamespace = 'public'::regnamespace ORDER BY 1;

-- None runs as its owner.  One whose body is looked up at run time goes by our own schema alone.
SELECT identity AS unsafe FROM members JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
    JOIN pg_language l ON l.oid = prolang
WHERE prosecdef OR lanname NOT IN ('c', 'internal') AND prosqlbody IS NULL
    AND (prosrc ~ 'public' OR NOT coalesce('search_path=snowflake_internal, pg_temp' = ANY (proconfig), false));

SELECT identity AS uncommented FROM members
WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, objid));
