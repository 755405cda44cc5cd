-- The interface, as the catalogs tell it
CREATE TEMP VIEW members AS
SELECT classid, objid FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake');

SELECT p.oid::regprocedure::text COLLATE "C" AS function,
       provolatile AS volatility, proparallel AS parallel
FROM members JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
WHERE pronamespace = 'public'::regnamespace ORDER BY 1;

-- Everything has a comment, but for the types that the server adds by itself.
SELECT pg_describe_object(classid, objid, 0) AS uncommented
FROM members LEFT JOIN pg_type t ON classid = 'pg_type'::regclass AND t.oid = objid
WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, objid))
  AND coalesce(t.typelem = 0 AND t.typrelid = 0, true);
