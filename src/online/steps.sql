
-- The procedures, and the choice of the next step

CREATE FUNCTION snowflake_internal.online_id_columns(call snowflake_internal.online_call)
    RETURNS snowflake_internal.id_column[]
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT adopt_columns(ARRAY[call.tbl], ARRAY[call.col], call.machine_id, call.also, call.path)
$$;
COMMENT ON FUNCTION snowflake_internal.online_id_columns IS 'the columns that a call will fill with IDs';

CREATE FUNCTION snowflake_internal.online_tables(columns snowflake_internal.id_column[])
    RETURNS TABLE (rel oid, widened name[])
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT rel, array_agg(attname ORDER BY attnum) FROM unnest(columns) WHERE narrow GROUP BY rel
$$;
COMMENT ON FUNCTION snowflake_internal.online_tables IS 'the tables that need a copy';

CREATE FUNCTION snowflake_internal.online_checked_plan(call snowflake_internal.online_call,
        columns snowflake_internal.id_column[], notices boolean)
    RETURNS snowflake_internal.adopt_step[]
    LANGUAGE plpgsql STABLE SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    plan adopt_step[] := online_carry_dependants(columns,
        ARRAY(SELECT s FROM adopt_plan(columns, call.machine_id, call.path, notices) s));
BEGIN
    PERFORM adopt_refuse(columns, plan || ARRAY(SELECT b FROM online_blockers(call, columns) b));
    RETURN plan;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_checked_plan IS 'the plan of snowflake_adopt, or an error with all blockers';

-- Makes the job fit the tables as they are now, and keeps the copies that still
-- serve.  So the same code begins a job, resumes it, and answers DDL.
CREATE FUNCTION snowflake_internal.online_plan_job(INOUT call snowflake_internal.online_call)
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    is_first boolean := call.job IS NULL;
    columns id_column[] := online_id_columns(call);
    plan adopt_step[];
    notice adopt_step;
    task online_task;
BEGIN
    IF is_first THEN
        SELECT j.job INTO call.job FROM online_jobs() j JOIN pg_class c ON (c.oid, relowner) = (j.tbl, j.owner)
        WHERE j.tbl = call.tbl;
        IF FOUND AND NOT online_lock_job(call.job) THEN
            call.job := NULL;
        END IF;
    END IF;
    plan := online_checked_plan(call, columns, notices => is_first);
    call.job := coalesce(call.job, online_create_job(call.tbl));

    FOR notice IN SELECT * FROM unnest(plan)
        WHERE is_first AND command IS NULL AND step NOT IN ('rewrite', 'lock', 'first_id')
    LOOP
        RAISE NOTICE '% %: %', notice.step, notice.object, notice.description;
    END LOOP;

    FOR task IN SELECT * FROM online_tasks(call.job) LOOP
        IF task.stage IN ('prepare', 'wait', 'switch') THEN
            task.stage := NULL;
        ELSIF online_is_outdated(task) OR online_has_copy(task) AND
            (task.rel, task.widened) NOT IN (SELECT * FROM online_tables(columns))
        THEN
            RAISE NOTICE 'table % has changed, so its copy is of no use', task.rel;
            task.stage := 'discard';
        END IF;
        PERFORM online_save(call.job, task);
    END LOOP;

    PERFORM online_add_task(call.job, 'prepare', rel, widened)
    FROM online_tables(columns)
    WHERE rel NOT IN (SELECT rel FROM online_tasks(call.job) t WHERE online_has_copy(t));
    PERFORM online_add_task(call.job, 'wait', call.tbl)
    WHERE EXISTS (SELECT FROM online_tables(columns));
    PERFORM online_add_task(call.job, 'switch', call.tbl);
    call.old_transactions := NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_plan_job IS 'makes or mends the tasks of a job';

-- One step at a time.  Readers such as pg_dump are not kept out.  Returns false
-- if the job is gone.
CREATE FUNCTION snowflake_internal.online_lock_job(job regclass) RETURNS boolean
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM online_execute(job, format('LOCK TABLE %s IN EXCLUSIVE MODE', job));
    RETURN true;
EXCEPTION WHEN undefined_table THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_lock_job IS 'waits for the step that another session is taking';

CREATE FUNCTION snowflake_internal.online_do_task(INOUT call snowflake_internal.online_call, task snowflake_internal.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    started timestamptz := clock_timestamp();
    is_estimated boolean := task.stage IN ('copy', 'index');
BEGIN
    CASE task.stage
    WHEN 'discard' THEN
        PERFORM online_discard(call.job, task.suffix);
        task.stage := NULL;
    WHEN 'prepare' THEN
        task := online_prepare(task);
    WHEN 'capture' THEN
        task := online_capture(task);
    WHEN 'copy' THEN
        task := online_copy(task);
    WHEN 'index' THEN
        task := online_index(task);
    WHEN 'catch_up' THEN
        task := online_catch_up(task);
    WHEN 'start_mirror' THEN
        task := online_start_mirror(task);
    WHEN 'wait' THEN
        call := online_wait(call);
        task.stage := CASE WHEN call.standby_xid IS NOT NULL THEN task.stage END;
    WHEN 'switch' THEN
        IF NOT online_switch(call) THEN
            call := online_plan_job(call);
            RETURN;
        END IF;
        task.stage := NULL;
    WHEN 'analyze', 'validate' THEN
        PERFORM online_finish(task, call.path);
        task.stage := NULL;
    END CASE;

    IF is_estimated THEN
        task.time_spent := task.time_spent + (clock_timestamp() - started);
    END IF;
    PERFORM online_save(call.job, task);
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_do_task IS 'does as much of a task as belongs in one transaction';

CREATE FUNCTION snowflake_internal.online_step(INOUT call snowflake_internal.online_call)
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    task online_task;
BEGIN
    IF call.job IS NOT NULL THEN
        IF online_lock_job(call.job) THEN
            SELECT * INTO task FROM online_tasks(call.job);
        END IF;
        IF task.pid IS DISTINCT FROM pg_backend_pid() THEN
            RAISE EXCEPTION 'another session has taken over or abandoned the adoption of %', call.tbl
                USING ERRCODE = 'object_in_use', HINT = 'snowflake_check() shows whether it is unfinished.';
        END IF;

        -- No DDL may come between the check below and a step that reads the table.
        PERFORM online_lock(ARRAY[oid], 'AccessShareLock')
        FROM pg_class WHERE oid = task.rel AND task.stage IN ('copy', 'catch_up') AND pg_has_role(relowner, 'USAGE');
    END IF;

    IF call.job IS NULL OR EXISTS (
        SELECT FROM online_tasks(call.job) t LEFT JOIN pg_class c ON c.oid = rel
        WHERE online_is_outdated(t)
           OR (stage = 'prepare' OR online_has_copy(t))
              AND relowner IS DISTINCT FROM (SELECT relowner FROM pg_class WHERE oid = call.job))
    THEN
        call := online_plan_job(call);
    ELSE
        call := online_do_task(call, task);
    END IF;

    SELECT * INTO task FROM online_tasks(call.job);
    call.done := NOT FOUND;
    IF call.done THEN
        PERFORM online_drop_job(call.job);
    ELSE
        call := online_report(call, task);
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_step IS 'one transaction of an online adoption';

-- A procedure that commits cannot have a SET clause, so all names are qualified.
CREATE PROCEDURE snowflake_adopt_online(tbl regclass, col name, machine_id integer DEFAULT NULL, also text[] DEFAULT '{}')
    LANGUAGE plpgsql AS $$
DECLARE
    this snowflake_internal.online_call;
BEGIN
    PERFORM snowflake_internal.online_check_call('snowflake_adopt_online()');
    SELECT tbl, col, machine_id, also, pg_catalog.current_setting('search_path')
    INTO this.tbl, this.col, this.machine_id, this.also, this.path;

    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        this := snowflake_internal.online_step(this);
        EXIT WHEN this.done;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE snowflake_adopt_online IS 'snowflake_adopt, while the tables are read and written';
