
-- .ci/run appends this to the script of snowflake_adopt.
--
-- With debug_discard_caches on throughout, one adoption takes minutes, nearly all
-- of it in planning queries on the catalogs.  Only C code can misuse a cache, so
-- turn it on in the C functions, and off again in the SQL that they call.
DO $$
DECLARE
    function record;
BEGIN
    FOR function IN
        SELECT p.oid::regprocedure AS name, probin IS NOT NULL AS is_c
        FROM pg_proc p JOIN pg_depend ON (classid, objid) = (p.tableoid, p.oid)
            JOIN pg_extension e ON (refclassid, refobjid) = (e.tableoid, e.oid)
        WHERE extname = 'snowflake_adopt' AND (probin IS NOT NULL OR proconfig IS NOT NULL)
    LOOP
        EXECUTE format('ALTER ROUTINE %s SET debug_discard_caches = %s', function.name, function.is_c::integer);
    END LOOP;
END
$$;
GRANT SET ON PARAMETER debug_discard_caches TO PUBLIC;
