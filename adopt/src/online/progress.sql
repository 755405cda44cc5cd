
-- Telling how far a job is

-- Building an index is taken to cost as much as copying the rows.
CREATE FUNCTION snowflake_adopt.online_progress(job regclass) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET intervalstyle = postgres AS $$
    SELECT format('%s of about %s rows copied', sum(rows_done), round(sum(
                      CASE WHEN pages_done > 0 THEN rows_done::float8 * pages / pages_done
                           ELSE greatest(reltuples, 0) END))::bigint)
           || coalesce(', about ' || date_trunc('second', interval '0.9 s' + sum(time_spent) *
                           (sum(work - work_done) / nullif(sum(work_done), 0))::float8) || ' left', '')
    FROM online_tasks(job) JOIN pg_class c ON c.oid = rel, LATERAL (
        SELECT pages * (1 + cardinality(indexes)), pages_done + pages * indexes_done) AS estimate (work, work_done)
    WHERE suffix IS NOT NULL AND stage <> 'discard'
    HAVING count(*) > 0
$$;
COMMENT ON FUNCTION snowflake_adopt.online_progress IS 'the rows done and the time left';

-- The job table's comment shows each new task to other sessions, through snowflake_check().  The caller
-- hears every five seconds, and before a step on a large table that cannot report while it runs.
CREATE FUNCTION snowflake_adopt.online_report(INOUT call snowflake_adopt.online_call, task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    activity text := CASE task.stage
        WHEN 'discard' THEN format('discarding the copy of %s', task.rel)
        WHEN 'prepare' THEN format('making work tables for %s', task.rel)
        WHEN 'capture' THEN format('locking %s to add a trigger', task.rel)
        WHEN 'copy' THEN format('copying %s', task.rel)
        WHEN 'index' THEN format('building index %s of %s for %s',
            task.indexes_done + 1, cardinality(task.indexes), task.rel)
        WHEN 'wait' THEN 'waiting for older transactions'
        WHEN 'switch' THEN 'locking the tables for the switch'
        WHEN 'analyze' THEN format('switched; analyzing %s', task.rel)
        WHEN 'validate' THEN format('switched; validating %I on %s', task.constraint_name, task.rel)
        WHEN 'clean_up' THEN 'dropping the job table'
        ELSE format('catching up with %s', task.rel) END;
    is_due boolean := clock_timestamp() >= call.noticed_at + '5 s';
    report text;
BEGIN
    activity := concat(activity, ', waiting for ' || (call.busy).rel::regclass);
    call.noticed_at := coalesce(call.noticed_at, clock_timestamp());
    IF activity = call.activity AND NOT is_due THEN
        RETURN;
    END IF;

    report := concat_ws(': ', activity, CASE
        WHEN (call.busy).rel IS NOT NULL THEN 'held by ' || call.holders
        WHEN task.stage = 'wait' THEN
            (SELECT coalesce('process ' || string_agg(DISTINCT pid::text, ', '),
                             CASE WHEN call.old_transactions = '{}' THEN 'on a standby' END)
             FROM pg_locks WHERE virtualxid = ANY (call.old_transactions) AND granted)
        ELSE online_progress(call.job) END);
    IF is_due OR task.stage IN ('index', 'validate') AND (SELECT relpages > 10000 FROM pg_class WHERE oid = task.rel) THEN
        PERFORM adopt_notice(report);
        call.noticed_at := clock_timestamp();
    END IF;
    PERFORM online_execute(call.job, format('COMMENT ON TABLE %s IS %L', call.job, report));
    call.activity := activity;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_report IS 'tells the caller and snowflake_check what a job does next';
