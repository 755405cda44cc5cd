
-- The job table and its tasks
--
-- It is an ordinary table of the tables' owner, so it survives a crash or a
-- failover together with the work that it describes.  Whoever calls, it is
-- read and written only as that owner, and no text from it is ever run.

-- The CHECK is always true.  It makes the job depend on the key's table, which every
-- role can see in pg_depend, and which lasts through a rename or a dump.
CREATE FUNCTION snowflake_internal.online_create_job(tbl regclass) RETURNS regclass
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_create_table(tbl, 'job', format(
        'OF online_task (CONSTRAINT adopts CHECK (%L::regclass IS NOT NULL))', tbl))
$$;
COMMENT ON FUNCTION snowflake_internal.online_create_job IS 'makes an empty job table';

CREATE FUNCTION snowflake_internal.online_drop_job(job regclass) RETURNS void
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_execute(job, format('DROP TABLE %s', job))
$$;
COMMENT ON FUNCTION snowflake_internal.online_drop_job IS 'drops a job table';

CREATE FUNCTION snowflake_internal.online_jobs() RETURNS TABLE (job regclass, owner oid, tbl regclass)
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT j.oid, relowner, (
        SELECT min(adopted.refobjid) FROM pg_constraint c
            JOIN pg_depend adopted ON (adopted.classid, adopted.objid) = (c.tableoid, c.oid)
        WHERE (conrelid, conname) = (j.oid, 'adopts')
          AND adopted.refclassid = 'pg_class'::regclass AND adopted.refobjid <> j.oid)
    FROM pg_depend d JOIN pg_class j ON (d.classid, d.objid) = ('pg_class'::regclass, j.oid)
    WHERE (d.refclassid, d.refobjid) = ('pg_type'::regclass, 'online_task'::regtype)
      AND reloftype = d.refobjid
$$;
COMMENT ON FUNCTION snowflake_internal.online_jobs IS 'the job tables, each with the table whose key it adopts';

CREATE FUNCTION snowflake_internal.unfinished_jobs() RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT coalesce(tbl, job)::text, concat_ws(' ',
               'An online adoption is unfinished.',
               'Last report: ' || obj_description(job, 'pg_class') || '.',
               format('Unless it is running, repeat its CALL, or CALL snowflake_abandon_adoption(%L).', coalesce(tbl, job)))
    FROM online_jobs()
$$;
COMMENT ON FUNCTION snowflake_internal.unfinished_jobs IS 'the online adoptions that have begun and not ended, for snowflake_check';

CREATE FUNCTION snowflake_internal.online_tasks(job regclass) RETURNS SETOF snowflake_internal.online_task
    LANGUAGE sql STABLE STRICT SET search_path = snowflake_internal, pg_temp AS $$
    SELECT * FROM unnest(online_read_tasks(job, format(
        'SELECT ARRAY(SELECT ROW(t.*)::online_task FROM ONLY %s t ORDER BY stage, rel, constraint_name)', job)))
$$;
COMMENT ON FUNCTION snowflake_internal.online_tasks IS 'the tasks of a job, the next one first';

-- A task without an id is new, and one without a stage is done.
CREATE FUNCTION snowflake_internal.online_save(job regclass, task snowflake_internal.online_task) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    command text;
BEGIN
    IF task.stage IS NULL THEN
        command := 'DELETE FROM %s WHERE id = ($1).id';
    ELSIF task.id IS NULL THEN
        command := 'INSERT INTO %s SELECT ($1).*';
        task.id := gen_random_uuid();
    ELSE
        -- Our lock keeps autovacuum away, so leave few dead rows.
        command := 'UPDATE %s t SET (%s) = ROW(($1).*) WHERE id = ($1).id AND t::text <> $1::text';
    END IF;
    task.pid := pg_backend_pid();
    PERFORM online_execute(job, format(command, job, (SELECT string_agg(f, ', ') FROM json_object_keys(to_json(task)) f)), task);
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_save IS 'writes a task to the job table';

CREATE FUNCTION snowflake_internal.online_add_task(
    job regclass, stage snowflake_internal.online_stage, rel regclass, widened name[] DEFAULT NULL, constraint_name name DEFAULT NULL)
    RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    task online_task;
BEGIN
    task.stage := stage;
    task.rel := rel;
    task.constraint_name := constraint_name;
    IF stage = 'prepare' THEN
        task.suffix := rel;
        task.widened := widened;
        task.pages := pg_relation_size(rel) / current_setting('block_size')::bigint;
        task.indexes := online_indexes(rel);
        SELECT 0, 0, 0, '0', '0' INTO task.pages_done, task.rows_done, task.indexes_done, task.time_spent, task.oldest_xid;
    END IF;
    PERFORM online_save(job, task);
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_add_task IS 'adds a task to a job';

CREATE FUNCTION snowflake_internal.online_has_copy(task snowflake_internal.online_task) RETURNS boolean
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT task.stage IN ('capture', 'copy', 'index', 'catch_up', 'start_mirror', 'mirror')
$$;
COMMENT ON FUNCTION snowflake_internal.online_has_copy IS 'whether a task has a copy in use';
