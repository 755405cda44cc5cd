
-- The job table and its tasks
--
-- It is an ordinary table of the tables' owner, so it survives a crash or a
-- failover together with the work that it describes.  Whoever calls, it is
-- read and written only as that owner, and no text from it is ever run.

-- The CHECK is always true.  It makes the job depend on the key's table, which lasts
-- through a rename or a dump.  The core's view online_job shows that to every role.
CREATE FUNCTION snowflake_adopt.online_create_job(tbl regclass) RETURNS regclass
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_create_table(tbl, 'job', format(
        'OF online_task (CONSTRAINT adopts CHECK (%L::regclass IS NOT NULL))', tbl))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_create_job IS 'makes an empty job table';

CREATE FUNCTION snowflake_adopt.online_drop_job(job regclass) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET client_min_messages = warning AS $$
    SELECT online_execute(job, format('DROP TABLE %s CASCADE', job))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_drop_job IS 'drops a job table';

CREATE FUNCTION snowflake_adopt.online_read_tasks(job regclass, query text) RETURNS snowflake_adopt.online_task[]
    AS 'MODULE_PATHNAME', 'snowflake_online_read' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_read_tasks IS 'the value of a query, run as the owner of one''s job table';

-- Any role can make a table that looks like a job, so only one of the table's owner counts.
CREATE FUNCTION snowflake_adopt.online_job_of(tbl regclass) RETURNS regclass
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT job FROM online_job j JOIN pg_class c ON (c.oid, c.relowner) = (j.tbl, j.owner)
        JOIN pg_class own ON own.oid = job
    WHERE j.tbl = $1 AND own.relpersistence <> 't' ORDER BY job LIMIT 1
$$;
COMMENT ON FUNCTION snowflake_adopt.online_job_of IS 'the job table of a table''s unfinished adoption';

CREATE FUNCTION snowflake_adopt.online_tasks(job regclass) RETURNS SETOF snowflake_adopt.online_task
    LANGUAGE sql STABLE STRICT SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT * FROM unnest(online_read_tasks(job, format(
        'SELECT ARRAY(SELECT ROW(t.*)::online_task FROM ONLY %s t ORDER BY stage, rel, constraint_name)', job)))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_tasks IS 'the tasks of a job, the next one first';

-- A task without an id is new, and one without a stage is done.
CREATE FUNCTION snowflake_adopt.online_save(job regclass, task snowflake_adopt.online_task) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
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
    PERFORM online_rows(job, format(command, job,
        (SELECT string_agg(f, ', ') FROM json_object_keys(to_json(task)) f)), task);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_save IS 'writes a task to the job table';

CREATE FUNCTION snowflake_adopt.online_add_task(
    job regclass, stage snowflake_adopt.online_stage, rel regclass, widened name[] DEFAULT NULL,
    constraint_name name DEFAULT NULL, widen_only boolean DEFAULT NULL) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    task online_task;
BEGIN
    task.stage := stage;
    task.rel := rel;
    task.constraint_name := constraint_name;
    task.widen_only := widen_only;
    IF stage = 'prepare' THEN
        task.suffix := rel;
        task.widened := widened;
        task.pages := pg_relation_size(rel) / current_setting('block_size')::bigint;
        task.indexes := online_indexes(rel);

        -- The snapshot 3:3: sees no transaction, so no entry of the log counts as applied.
        SELECT 0, 0, 0, '0', '3:3:' INTO task.pages_done, task.rows_done, task.indexes_done, task.time_spent, task.applied;
    END IF;
    PERFORM online_save(job, task);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_add_task IS 'adds a task to a job';

CREATE FUNCTION snowflake_adopt.online_has_copy(task snowflake_adopt.online_task) RETURNS boolean
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT task.stage IN ('capture', 'copy', 'index', 'catch_up', 'start_mirror', 'mirror')
$$;
COMMENT ON FUNCTION snowflake_adopt.online_has_copy IS 'whether a task has a copy in use';

-- The job's owner can write any task into its table, and a table can get another owner.
CREATE FUNCTION snowflake_adopt.online_is_forbidden(job regclass, task snowflake_adopt.online_task) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT (task.stage = 'prepare' OR online_has_copy(task)) AND NOT EXISTS (
        SELECT FROM pg_class c JOIN pg_class j USING (relowner)
        WHERE (c.oid, j.oid) = (task.rel, job) AND task.indexes <@ online_indexes(task.rel))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_is_forbidden
    IS 'whether a task would copy a table that is not the job''s owner''s, or an index that is not the table''s';
