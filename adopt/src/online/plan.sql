
-- From the plan of snowflake_adopt to the tasks of a job

CREATE FUNCTION snowflake_adopt.online_id_columns(call snowflake_adopt.online_call)
    RETURNS snowflake_adopt.id_column[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT adopt_columns(ARRAY[call.tbl], ARRAY[call.col], call.machine_id, call.also, call.path,
        widen_only => call.widen_only)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_id_columns IS 'the columns that a call will fill with IDs';

CREATE FUNCTION snowflake_adopt.online_tables(columns snowflake_adopt.id_column[])
    RETURNS TABLE (rel oid, widened name[])
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT rel, array_agg(attname ORDER BY attnum) FROM unnest(columns)
    WHERE narrow AND rel NOT IN (SELECT rel FROM online_obstacles(columns)) GROUP BY rel
$$;
COMMENT ON FUNCTION snowflake_adopt.online_tables IS 'the tables that need a copy';

CREATE FUNCTION snowflake_adopt.online_checked_plan(call snowflake_adopt.online_call,
        columns snowflake_adopt.id_column[], notices boolean)
    RETURNS snowflake_adopt.adopt_step[]
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    plan adopt_step[] := ARRAY(SELECT s FROM adopt_plan(columns, call.machine_id, call.path, notices) s);
BEGIN
    PERFORM adopt_refuse(columns, plan || ARRAY(SELECT b FROM online_blockers(columns, call.job) b));
    RETURN plan;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_checked_plan IS 'the plan of snowflake_adopt, or an error with all blockers';

-- What the plan says about rewrites and locks does not hold for a job.
CREATE FUNCTION snowflake_adopt.online_tell_plan(call snowflake_adopt.online_call, plan snowflake_adopt.adopt_step[])
    RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT adopt_notice(
        format('%s %s.%I', CASE WHEN call.widen_only THEN 'widening' ELSE 'adopting' END, call.tbl, call.col),
        string_agg(line, E'\n' ORDER BY place))
    FROM (SELECT min(ordinality), concat_ws(': ', string_agg(object, ', ' ORDER BY ordinality), detail)
          FROM adopt_report(plan, fold => true) WITH ORDINALITY WHERE kind NOT IN ('rewrite', 'lock', 'first_id')
          GROUP BY detail) AS told (place, line)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_tell_plan IS 'sends one notice with what a job will change, and what to look at';

-- Makes the job fit the tables as they are now, and keeps the copies that still
-- serve.  So the same code begins a job, resumes it, and answers DDL.
CREATE FUNCTION snowflake_adopt.online_plan_job(INOUT call snowflake_adopt.online_call)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    is_first boolean := call.job IS NULL;
    columns id_column[] := online_id_columns(call);
    plan adopt_step[];
    task online_task;
    copied text[] := ARRAY(SELECT t::text FROM online_tables(columns) t);
BEGIN
    IF is_first THEN
        PERFORM adopt_check_generator() WHERE NOT call.widen_only;
        call.job := online_job_of(call.tbl);
        IF call.job IS NOT NULL AND NOT online_lock_job(call.job) THEN
            call.job := NULL;
        END IF;

        -- An argument that is forgotten must not hand large keys to an application that is not ready.
        IF NOT call.widen_only AND EXISTS (SELECT FROM online_tasks(call.job) WHERE widen_only) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('the unfinished job of table %s was only to widen it', call.tbl),
                HINT = 'Pass widen_only => true to finish it, and call without that afterwards. Or abandon the job.';
        END IF;
    END IF;
    plan := online_checked_plan(call, columns, notices => is_first);
    call.job := coalesce(call.job, online_create_job(call.tbl));
    PERFORM online_tell_plan(call, plan) WHERE is_first;

    FOR task IN SELECT * FROM online_tasks(call.job) LOOP
        IF task.stage IN ('prepare', 'wait', 'switch', 'clean_up') THEN
            task.stage := NULL;
        ELSIF online_is_forbidden(call.job, task) OR online_is_outdated(task)
            OR online_has_copy(task) AND (task.rel::oid, task.widened)::text <> ALL (copied)
        THEN
            PERFORM adopt_notice(format('table %s has changed, so its copy is of no use', task.rel));
            task.stage := 'discard';
        ELSIF online_missed_a_write(task) THEN
            -- A new copy might fare no better, so it takes a new call.
            IF NOT is_first THEN
                RAISE object_not_in_prerequisite_state USING
                    MESSAGE = format('a write to table %s did not reach its copy', task.rel),
                    DETAIL = 'A function in one of its indexes failed, as the server''s log shows, or the copy was altered.',
                    HINT = 'Make sure that such functions do not rely on search_path, and call again.';
            END IF;
            PERFORM adopt_notice(format('the copy of table %s has missed a write, and is of no use', task.rel));
            task.stage := 'discard';
        END IF;
        PERFORM online_save(call.job, task);
    END LOOP;

    PERFORM online_add_task(call.job, 'prepare', rel, widened)
    FROM online_tables(columns)
    WHERE rel NOT IN (SELECT rel FROM online_tasks(call.job) t WHERE online_has_copy(t));
    PERFORM online_add_task(call.job, 'wait', call.tbl) WHERE copied <> '{}';
    PERFORM online_add_task(call.job, 'switch', call.tbl, widen_only => call.widen_only);
    PERFORM online_add_task(call.job, 'clean_up', call.tbl);
    call.needs_plan := false;

    -- Each wait begins anew.
    SELECT NULL, NULL, NULL, NULL, NULL
    INTO call.horizon, call.old_transactions, call.busy, call.patience, call.waiting_since;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_plan_job IS 'makes or mends the tasks of a job';
