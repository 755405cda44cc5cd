
-- Making and dropping the tables that a job needs.  They lie beside the table that
-- they serve, and belong to its owner.

CREATE FUNCTION snowflake_adopt.online_name(tbl oid, kind text) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT format('%s.snowflake_%s_%s', relnamespace::regnamespace, kind, oid) FROM pg_class WHERE oid = tbl
$$;
COMMENT ON FUNCTION snowflake_adopt.online_name IS 'the name of a work table that serves this table';

-- Lasts until the transaction ends.
CREATE FUNCTION snowflake_adopt.online_use_tablespace_of(rel oid) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT set_config('default_tablespace', coalesce(spcname, ''), true)
    FROM pg_class c LEFT JOIN pg_tablespace s ON s.oid = reltablespace WHERE c.oid = rel
$$;
COMMENT ON FUNCTION snowflake_adopt.online_use_tablespace_of IS 'puts new relations where this one is';

-- An event trigger may add each new table to a publication, or to a set of pglogical.  A subscriber
-- would then stop at the first row of a table that it lacks.  An owner cannot read pglogical's
-- catalogs, but a table in a set cannot be dropped, so we try that.
CREATE FUNCTION snowflake_adopt.online_check_unclaimed(work_table regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    claim text := (SELECT format('It is in publication %I.', pubname)
                   FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = work_table LIMIT 1);
BEGIN
    BEGIN
        PERFORM online_execute(work_table, format('DROP TABLE %s', work_table));
        RAISE SQLSTATE 'SF000';     -- brings it back
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
        NULL;
    WHEN dependent_objects_still_exist THEN
        GET STACKED DIAGNOSTICS claim = PG_EXCEPTION_DETAIL;
    END;

    IF claim IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('an event trigger has put work table %s to use', work_table), DETAIL = claim,
            HINT = 'Make the event trigger pass over tables whose names begin with "snowflake_", '
                'or disable it during the job.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_check_unclaimed IS 'refuses a new work table on which something depends already';

-- Row security keeps out pg_read_all_data where the table's policies would.  The job's
-- replica identity keeps a publication that is made later from refusing its updates.
-- A copy must not have one, or each update would write its large values to the WAL.
CREATE FUNCTION snowflake_adopt.online_create_table(tbl regclass, kind text, definition text) RETURNS regclass
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET default_table_access_method = heap AS $$
DECLARE
    name text := online_name(tbl, kind);
BEGIN
    PERFORM online_use_tablespace_of(tbl);
    PERFORM online_execute(tbl, format(
        'CREATE TABLE %1$s %2$s; ALTER TABLE %1$s REPLICA IDENTITY %3$s, %4$s ROW LEVEL SECURITY',
        name, definition, CASE kind WHEN 'job' THEN 'FULL' ELSE 'NOTHING' END,
        CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END))
    FROM pg_class WHERE oid = tbl;

    -- Take back what ALTER DEFAULT PRIVILEGES may have given.
    PERFORM online_execute(tbl, format('REVOKE ALL ON %s FROM %s', name, string_agg(adopt_grantee(grantee), ', ')))
    FROM pg_class, aclexplode(relacl) WHERE oid = name::regclass AND grantee <> grantor HAVING count(*) > 0;

    PERFORM online_check_unclaimed(name::regclass);
    RETURN name;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_create_table IS 'makes a work table that serves this table';

-- Found by name in any schema, since the table may have moved or gone.
CREATE FUNCTION snowflake_adopt.online_work_tables(job regclass, suffix oid) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ARRAY(
        SELECT oid FROM pg_class
        WHERE relname = ANY (ARRAY['snowflake_copy_' || suffix, 'snowflake_empty_' || suffix,
            'snowflake_log_' || suffix]::name[])
          AND relkind = 'r' AND relowner = (SELECT relowner FROM pg_class WHERE oid = job))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_work_tables IS 'the work tables of one task';

CREATE FUNCTION snowflake_adopt.online_has_trigger(job regclass, tbl oid) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
        WHERE (tgrelid, tgname, tgfoid) = (tbl, 'snowflake_capture', 'online_capture_row'::regproc)
          AND relowner = (SELECT relowner FROM pg_class WHERE oid = job))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_has_trigger IS 'whether this is a table of the job''s owner, with our trigger';

CREATE FUNCTION snowflake_adopt.online_tables_to_discard(job regclass, task snowflake_adopt.online_task) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ARRAY(SELECT task.rel::oid WHERE online_has_trigger(job, task.rel))
        || ARRAY(SELECT tgrelid FROM pg_trigger t JOIN pg_depend ON (classid, objid) = (t.tableoid, t.oid)
                 WHERE tgfoid = 'online_capture_row'::regproc AND refclassid = 'pg_class'::regclass
                     AND refobjid = ANY (tables))
        || online_with_toast(tables)
    FROM online_work_tables(job, task.suffix) AS tables
$$;
COMMENT ON FUNCTION snowflake_adopt.online_tables_to_discard IS 'the tables that online_discard alters or drops';

-- The trigger goes with the work tables, whoever owns its table now.  But one that
-- somebody has replaced need not depend on them, so it is dropped by name too.
CREATE FUNCTION snowflake_adopt.online_discard(job regclass, task snowflake_adopt.online_task) RETURNS void
    LANGUAGE sql STRICT SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET client_min_messages = warning AS $$
    SELECT online_execute(job, format('DROP TRIGGER snowflake_capture ON %s', task.rel))
    WHERE online_has_trigger(job, task.rel);

    SELECT online_execute(job, format('DROP TABLE %s CASCADE', string_agg(rel::regclass::text, ', ')))
    FROM unnest(online_work_tables(job, task.suffix)) AS rel HAVING count(*) > 0;
$$;
COMMENT ON FUNCTION snowflake_adopt.online_discard IS 'drops the trigger and the work tables of one task';
