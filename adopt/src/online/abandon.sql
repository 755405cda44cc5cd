
-- snowflake_abandon_adoption(), which ends a job that is not finished

-- The table may have gone, or have got another owner, since the job began.  So unless
-- it has a job of its owner, any other will do, and so will the name of the job table.
CREATE FUNCTION snowflake_adopt.online_job_to_abandon(abandoned regclass) RETURNS regclass
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    job regclass := coalesce(online_job_of(abandoned), (
        SELECT j.job FROM online_job j JOIN pg_class c ON c.oid = j.job
        WHERE abandoned IN (j.tbl, j.job) AND relpersistence <> 't' ORDER BY pg_has_role(owner, 'USAGE') DESC LIMIT 1));
BEGIN
    PERFORM adopt_check_call('snowflake_abandon_adoption()', commits => true);
    IF job IS NULL THEN
        RAISE EXCEPTION 'table % has no unfinished adoption', abandoned
            USING ERRCODE = 'undefined_object', HINT = 'snowflake_check() lists the tables that have one.';
    END IF;
    RETURN job;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_job_to_abandon IS 'the job that the argument of snowflake_abandon_adoption means';

-- Each table is locked in a transaction of its own, so that the writers of one
-- never wait for the lock on another.
CREATE FUNCTION snowflake_adopt.online_abandon_step(INOUT call snowflake_adopt.online_call)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    task online_task;
BEGIN
    IF NOT online_lock_job(call.job) THEN
        call.done := true;
        RETURN;
    END IF;

    -- This stops another call that is running the job.  Our own rows are left alone, as the disk may be full.
    PERFORM online_rows(call.job, format('UPDATE %s SET pid = NULL WHERE pid <> pg_backend_pid()', call.job));

    SELECT * INTO task FROM online_tasks(call.job) WHERE suffix IS NOT NULL AND stage <> 'prepare';
    task.stage := CASE WHEN FOUND THEN 'discard' ELSE 'clean_up' END;
    call := online_try_locks(call, online_task_locks(call.job, task));

    IF call.is_waiting THEN
        call := online_report(call, task);
    ELSIF task.stage = 'discard' THEN
        PERFORM online_discard(call.job, task);
        task.stage := NULL;
        PERFORM online_save(call.job, task);
    ELSE
        PERFORM adopt_notice(format('constraint %I on %s stays NOT VALID', constraint_name, rel),
            'The switch has committed, so use ALTER TABLE ... VALIDATE CONSTRAINT.', is_warning => true)
        FROM online_tasks(call.job) WHERE stage = 'validate';
        PERFORM online_drop_job(call.job);
        call.done := true;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_abandon_step IS 'one transaction of snowflake_abandon_adoption';

CREATE PROCEDURE @extschema@.snowflake_abandon_adoption(tbl regclass)
    LANGUAGE plpgsql AS $$
DECLARE
    this snowflake_adopt.online_call;
BEGIN
    this.job := snowflake_adopt.adopt_call('SELECT snowflake_adopt.online_job_to_abandon($1)', this.job, tbl);
    this.abandons := true;
    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        this := snowflake_adopt.adopt_call('SELECT snowflake_adopt.online_next($1)', this, this);
        EXIT WHEN this.done;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE @extschema@.snowflake_abandon_adoption(regclass)
    IS 'removes all that an unfinished snowflake_adopt_online has made';
