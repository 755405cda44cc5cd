
-- snowflake_check(): what is wrong, or about to go wrong, with this database's keys.
--
-- Each check_* function finds one or two kinds of row.  They use the catalog views of
-- catalog.sql.  None of them waits for a lock on a user's table, or needs rights on one.

-- Nested loops are off because the catalogs' statistics are often stale after many tables are made.
CREATE FUNCTION snowflake_check() RETURNS TABLE (kind text, object text, detail text)
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET quote_all_identifiers = off AS $$
    SELECT * FROM (
        SELECT 'status', 'snowflake_status', problem FROM status() WHERE problem IS NOT NULL
        UNION ALL SELECT * FROM check_ranges()
        UNION ALL SELECT * FROM check_references()
        UNION ALL SELECT * FROM check_names()
        UNION ALL SELECT * FROM check_sequences()
        UNION ALL SELECT * FROM check_machine_ids()
        UNION ALL
        SELECT DISTINCT 'ahead', unnest(columns_ahead()),
            'This server could generate a key of the column again. Call snowflake_advance().'
        UNION ALL SELECT * FROM check_citus_nodes()
        UNION ALL
        SELECT 'unfinished', coalesce(tbl, job)::text, concat_ws(' ', 'An online adoption is unfinished.',
            'Last report: ' || obj_description(job, 'pg_class') || '.',
            format('Unless it is running, repeat its CALL, or CALL snowflake_abandon_adoption(%L).', coalesce(tbl, job)))
        FROM online_job
    ) AS found(kind, object, detail)
    ORDER BY kind COLLATE "C", object COLLATE "C", detail COLLATE "C"
$$;
COMMENT ON FUNCTION snowflake_check() IS 'what is wrong or about to go wrong with this database''s keys';
