
-- snowflake_adopt_online(), and the choice of its next step

CREATE FUNCTION snowflake_adopt.online_work_on_copy(job regclass, task snowflake_adopt.online_task) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    started timestamptz := clock_timestamp();
    is_estimated boolean := task.stage IN ('copy', 'index');
BEGIN
    CASE task.stage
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
    END CASE;

    IF is_estimated THEN
        task.time_spent := task.time_spent + (clock_timestamp() - started);
    END IF;
    PERFORM online_save(job, task);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_work_on_copy IS 'takes the next step toward a complete copy of one table';

CREATE FUNCTION snowflake_adopt.online_do_task(INOUT call snowflake_adopt.online_call, tasks snowflake_adopt.online_task[])
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    task online_task := tasks[1];
    switch record;
    context text;
BEGIN
    IF task.stage = 'start_mirror' THEN
        task.stage := CASE WHEN online_is_far_behind(task) THEN 'catch_up' ELSE task.stage END;
    END IF;

    -- DDL may have come while we waited.  The next step then plans again.
    call := online_try_locks(call, online_task_locks(call.job, task));
    IF call.is_waiting OR online_is_outdated(task) THEN
        RETURN;
    END IF;

    CASE task.stage
    WHEN 'discard' THEN
        PERFORM online_discard(call.job, task);
    WHEN 'wait' THEN
        call := online_wait(call, (SELECT min(rel) FROM unnest(tasks) WHERE stage = 'mirror'));
        IF call.horizon IS NOT NULL THEN
            RETURN;
        END IF;
    WHEN 'switch' THEN
        switch := online_switch(call, ARRAY(SELECT t FROM unnest(tasks) t WHERE stage = 'mirror'));
        call := switch.call;
        IF NOT switch.is_done THEN
            -- Plan again in the next transaction, since this one may hold locks for which writers wait.
            call.needs_plan := NOT call.is_waiting;
            RETURN;
        END IF;
    WHEN 'analyze', 'validate' THEN
        PERFORM online_analyze_or_validate(call, task);
    WHEN 'clean_up' THEN
        PERFORM online_drop_job(call.job);
        call.done := true;
        RETURN;
    ELSE
        BEGIN
            -- As the job's owner, so that online_execute and online_rows refuse any other role's table.
            PERFORM online_rows(call.job, format('SELECT online_work_on_copy(%s, $1)', call.job::oid), task);
        EXCEPTION WHEN disk_full THEN
            SELECT true, SQLERRM INTO call.abandons, call.failure;
        WHEN undefined_function OR undefined_table OR undefined_object THEN
            GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
            RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM,
                DETAIL = format('It came up for the copy of %s, in %s.', task.rel, split_part(context, E'\n', 1)),
                HINT = 'Make sure that the functions in its indexes do not rely on search_path, and call again.';
        END;
        RETURN;
    END CASE;

    task.stage := NULL;
    PERFORM online_save(call.job, task);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_do_task IS 'does as much of the first task as belongs in one transaction';

-- The job's owner can change its table at any moment, even from within our read of it.  So the tasks
-- are read once, and the values that are checked are those that are used.
CREATE FUNCTION snowflake_adopt.online_step(INOUT call snowflake_adopt.online_call)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    tasks online_task[];
    stale oid[];
    next online_task;
BEGIN
    IF call.job IS NOT NULL THEN
        IF online_lock_job(call.job) THEN
            tasks := ARRAY(SELECT t FROM online_tasks(call.job) t);
        END IF;
        IF (tasks[1]).pid IS DISTINCT FROM pg_backend_pid() THEN
            RAISE EXCEPTION 'another session has taken over or abandoned the adoption of %', call.tbl
                USING ERRCODE = 'object_in_use', HINT = 'snowflake_check() shows whether it is unfinished.';
        END IF;
        stale := ARRAY(SELECT rel FROM unnest(tasks) t WHERE online_is_forbidden(call.job, t) OR online_is_outdated(t));
    END IF;

    IF stale = '{}' AND NOT call.needs_plan THEN
        call := online_do_task(call, tasks);
    ELSE
        -- CREATE INDEX CONCURRENTLY must end first, or its index would be a blocker.
        call := online_try_locks(call, online_locks(ARRAY(
            SELECT c.oid FROM pg_class c JOIN pg_class j USING (relowner) WHERE c.oid = ANY (stale) AND j.oid = call.job),
            'ShareUpdateExclusiveLock'));
        IF NOT call.is_waiting THEN
            call := online_plan_job(call);
        END IF;
    END IF;

    IF call.done IS NULL AND call.failure IS NULL THEN
        SELECT * INTO next FROM online_tasks(call.job);
        call := online_report(call, next);
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_step IS 'one transaction of an online adoption';

CREATE FUNCTION snowflake_adopt.online_next(call snowflake_adopt.online_call) RETURNS snowflake_adopt.online_call
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    after online_call;
BEGIN
    -- While the copies filled the disk, the application could not write either.  So such a job is
    -- abandoned, and fails only when that has committed.
    IF call.done THEN
        RAISE disk_full USING MESSAGE = call.failure,
            DETAIL = 'The job has been abandoned, to give its space back.',
            HINT = 'Make room for a second copy of the tables and their indexes, and call again.';
    END IF;

    call.may_drop := false;
    after := CASE WHEN call.abandons THEN online_abandon_step(call) ELSE online_step(call) END;
    IF after.may_drop AND EXISTS (SELECT FROM online_dumps()) THEN
        RAISE SQLSTATE 'SF000';     -- a dump has begun meanwhile, so take the step again after it
    END IF;
    RETURN after;
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN call;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_next IS 'the next step of running or abandoning a job';

-- A procedure that commits cannot have a SET clause, so all names are qualified.
CREATE PROCEDURE @extschema@.snowflake_adopt_online(tbl regclass, col name, machine_id integer DEFAULT NULL,
        also text[] DEFAULT '{}', widen_only boolean DEFAULT false)
    LANGUAGE plpgsql AS $$
DECLARE
    this snowflake_adopt.online_call;
BEGIN
    PERFORM snowflake_adopt.adopt_call('SELECT true FROM snowflake_adopt.adopt_check_call($1, commits => true)',
        true, 'snowflake_adopt_online()'::pg_catalog.text);
    SELECT tbl, col, machine_id, also, widen_only, pg_catalog.current_setting('search_path')
    INTO this.tbl, this.col, this.machine_id, this.also, this.widen_only, this.path;

    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        this := snowflake_adopt.adopt_call('SELECT snowflake_adopt.online_next($1)', this, this);
        EXIT WHEN this.done AND this.failure IS NULL;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE @extschema@.snowflake_adopt_online(regclass, name, integer, text[], boolean)
    IS 'snowflake_adopt, while the tables are read and written';
