
-- snowflake_adopt_online(), and the choice of its next step

CREATE FUNCTION snowflake_adopt.online_do_task(INOUT call snowflake_adopt.online_call, task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    started timestamptz := clock_timestamp();
    is_estimated boolean := task.stage IN ('copy', 'index');
BEGIN
    CASE task.stage
    WHEN 'discard' THEN
        PERFORM online_discard(call.job, task);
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
        task.stage := CASE WHEN call.horizon IS NOT NULL THEN task.stage END;
    WHEN 'switch' THEN
        IF NOT online_switch(call) THEN
            call := online_plan_job(call);
            RETURN;
        END IF;
        task.stage := NULL;
    WHEN 'analyze', 'validate' THEN
        PERFORM online_finish(call, task);
        task.stage := NULL;
    END CASE;

    IF is_estimated THEN
        task.time_spent := task.time_spent + (clock_timestamp() - started);
    END IF;
    PERFORM online_save(call.job, task);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_do_task IS 'does as much of a task as belongs in one transaction';

CREATE FUNCTION snowflake_adopt.online_step(INOUT call snowflake_adopt.online_call)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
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
        PERFORM online_lock(online_work_tables(call.job, task.suffix), 'AccessShareLock') WHERE task.stage = 'index';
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
COMMENT ON FUNCTION snowflake_adopt.online_step IS 'one transaction of an online adoption';

-- A procedure that commits cannot have a SET clause, so all names are qualified.
CREATE PROCEDURE @extschema@.snowflake_adopt_online(tbl regclass, col name, machine_id integer DEFAULT NULL,
        also text[] DEFAULT '{}')
    LANGUAGE plpgsql AS $$
DECLARE
    this snowflake_adopt.online_call;
BEGIN
    PERFORM snowflake_adopt.adopt_check_call('snowflake_adopt_online()', commits => true);
    SELECT tbl, col, machine_id, also, pg_catalog.current_setting('search_path')
    INTO this.tbl, this.col, this.machine_id, this.also, this.path;

    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        this := snowflake_adopt.online_step(this);
        EXIT WHEN this.done;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE @extschema@.snowflake_adopt_online(regclass, name, integer, text[])
    IS 'snowflake_adopt, while the tables are read and written';
