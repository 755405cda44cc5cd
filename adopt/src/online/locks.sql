
-- The locks of a job
--
-- A step tries once to get its locks, and ends its transaction if it cannot.  So no wait keeps a
-- snapshot, for which CREATE INDEX CONCURRENTLY would wait in turn, or keeps another session from
-- abandoning the job.

-- One step at a time.  Readers such as pg_dump are not kept out.  Returns false
-- if the job is gone.
CREATE FUNCTION snowflake_adopt.online_lock_job(job regclass) RETURNS boolean
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM online_execute(job, format('LOCK TABLE %s IN EXCLUSIVE MODE', job));
    RETURN true;
EXCEPTION WHEN undefined_table THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_lock_job IS 'waits for the step that another session is taking';

-- pg_dump lists the tables before it locks them, and fails if a work table has gone in between.  No lock
-- shows that moment, so a dump counts as a holder from when it connects, against any step that may drop one.
CREATE FUNCTION snowflake_adopt.online_dumps() RETURNS SETOF integer
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT pg_stat_clear_snapshot();
    SELECT pid FROM pg_stat_activity
    WHERE application_name = 'pg_dump' AND datname = current_database() AND pid <> pg_backend_pid();
$$;
COMMENT ON FUNCTION snowflake_adopt.online_dumps IS 'the processes that dump this database';

-- Whoever comes after a request for a strong lock must wait, and a worker of pg_dump even fails.  So
-- we first watch the present readers and writers end, which holds up nobody.  VACUUM is not watched,
-- as it gives way only to a request.
CREATE FUNCTION snowflake_adopt.online_outlast_holders(locks snowflake_adopt.adopt_lock[], patience interval)
    RETURNS oid
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    started timestamptz := clock_timestamp();
    watched text[];
    busy oid;
BEGIN
    LOOP
        SELECT array_agg(transaction), min(rel) INTO watched, busy
        FROM adopt_holders(locks) WHERE reads_or_writes AND coalesce(transaction = ANY (watched), true);
        watched := coalesce(watched, '{}');
        busy := coalesce(busy, (SELECT min(rel) FROM unnest(locks), online_dumps() WHERE mode = 'AccessExclusiveLock'));
        EXIT WHEN busy IS NULL OR clock_timestamp() >= started + patience;
        PERFORM pg_sleep_for(greatest('1 ms', (clock_timestamp() - started) / 10));
    END LOOP;
    RETURN busy;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_outlast_holders
    IS 'waits for those who now read or write these relations; returns one that is still busy, or NULL';

-- A step must hold no weaker lock on the same table: a transaction that we wait
-- for might want a stronger one, and the server would end it as deadlocked.
CREATE FUNCTION snowflake_adopt.online_try_locks(INOUT call snowflake_adopt.online_call, locks snowflake_adopt.adopt_lock[])
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    started timestamptz := clock_timestamp();
    give_up timestamptz := coalesce(call.waiting_since, started) + nullif(current_setting('lock_timeout'), '0')::interval;
    patience interval := coalesce(call.patience, '100 ms');
    busy oid := online_outlast_holders(locks, least(patience, give_up - started));
    wait interval;
BEGIN
    IF busy IS NULL THEN
        -- The next transactions will take about as long as those did.  The relation that was busy
        -- last time comes first, since that is likely the one that the application locks first.
        -- Sequences come last, since a writer locks its table before them.
        wait := least(interval '20 ms' + 2 * (clock_timestamp() - started), give_up - clock_timestamp());
        busy := adopt_try_locks(ARRAY(
            SELECT (rel, mode)::adopt_lock FROM unnest(locks) WITH ORDINALITY
            ORDER BY EXISTS (SELECT FROM pg_sequence WHERE seqrelid = rel),
                rel IS DISTINCT FROM (call.busy).rel, ordinality),
            wait, first_wait => CASE WHEN 2 * wait > current_setting('deadlock_timeout')::interval THEN wait END);
    END IF;

    call.is_waiting := busy IS NOT NULL;
    IF NOT call.is_waiting THEN
        call.may_drop := call.may_drop OR EXISTS (SELECT FROM unnest(locks) WHERE mode = 'AccessExclusiveLock');

        -- Catching up goes on between the tries for a stronger lock, and does not end that wait.
        IF call.busy = ANY (locks) THEN
            SELECT NULL, NULL, NULL INTO call.busy, call.patience, call.waiting_since;
        END IF;
        RETURN;
    END IF;

    call.busy := l FROM unnest(locks) l WHERE rel = busy ORDER BY mode <> 'AccessExclusiveLock' LIMIT 1;
    call.holders := string_agg(DISTINCT coalesce('process ' || pid, 'a prepared transaction'), ', ')
        FROM (SELECT pid FROM adopt_holders(ARRAY[call.busy])
              UNION SELECT online_dumps() WHERE (call.busy).mode = 'AccessExclusiveLock') AS holder;
    call.patience := least(patience * 2, '3 s');
    call.waiting_since := coalesce(call.waiting_since, started);

    IF clock_timestamp() >= give_up THEN
        RAISE lock_not_available USING
            MESSAGE = format('could not lock %s within lock_timeout', busy::regclass),
            DETAIL = format('It is held by %s.', coalesce(call.holders, 'short transactions')),
            HINT = 'Call again when that has ended, or raise lock_timeout.';
    END IF;

    -- Let those who queued behind us catch up.
    PERFORM pg_sleep_for(least(wait * 2, (give_up - clock_timestamp()) / 2)) WHERE wait IS NOT NULL;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_try_locks IS 'takes all these locks, or takes none and sets is_waiting';

CREATE FUNCTION snowflake_adopt.online_locks(rels oid[], mode text) RETURNS snowflake_adopt.adopt_lock[]
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ARRAY(SELECT (rel, mode)::adopt_lock FROM unnest(rels) AS rel)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_locks IS 'a lock in this mode for each relation';

-- Autovacuum locks a TOAST table apart from its table.
CREATE FUNCTION snowflake_adopt.online_with_toast(rels oid[]) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT rels || ARRAY(SELECT reltoastrelid FROM pg_class WHERE oid = ANY (rels) AND reltoastrelid <> 0)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_with_toast IS 'these tables and their TOAST tables';

-- The switch has online_switch_locks() instead.  ShareUpdateExclusiveLock keeps DDL out, but not writers.
CREATE FUNCTION snowflake_adopt.online_task_locks(job regclass, task snowflake_adopt.online_task)
    RETURNS snowflake_adopt.adopt_lock[]
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    CASE task.stage
    WHEN 'discard' THEN
        RETURN online_locks(online_tables_to_discard(job, task), 'AccessExclusiveLock');
    WHEN 'prepare' THEN
        RETURN online_locks(ARRAY[task.rel], 'ShareUpdateExclusiveLock');
    WHEN 'capture', 'start_mirror' THEN
        RETURN online_locks(ARRAY[task.rel], 'ShareRowExclusiveLock');
    WHEN 'copy', 'catch_up' THEN
        RETURN online_locks(ARRAY[task.rel], 'AccessShareLock');
    WHEN 'index' THEN
        RETURN online_locks(online_work_tables(job, task.suffix), 'AccessShareLock');
    WHEN 'analyze', 'validate' THEN
        RETURN online_locks(ARRAY(SELECT task.rel::oid FROM online_left_to_do(job, task)), 'ShareUpdateExclusiveLock');
    WHEN 'clean_up' THEN
        RETURN online_locks(ARRAY[job], 'AccessExclusiveLock');
    ELSE
        RETURN '{}';
    END CASE;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_task_locks IS 'the locks for the next step of a task';

CREATE FUNCTION snowflake_adopt.online_switch_locks(job regclass, tasks snowflake_adopt.online_task[],
        columns snowflake_adopt.id_column[])
    RETURNS snowflake_adopt.adopt_lock[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ARRAY(SELECT l FROM adopt_locks(columns) l)
        || ARRAY(SELECT (coalesce(relid, side),
                     CASE WHEN is_remade THEN 'AccessExclusiveLock' ELSE 'ShareUpdateExclusiveLock' END)::adopt_lock
                 FROM online_constraints(columns) CROSS JOIN unnest(ARRAY[rel, target]) AS side
                     LEFT JOIN pg_partition_tree(side) ON true
                 WHERE is_remade OR side = rel ORDER BY NOT is_remade)
        || online_locks(online_with_toast(
               ARRAY(SELECT DISTINCT rel FROM unnest(columns) WHERE narrow)
               || ARRAY(SELECT unnest(online_work_tables(job, suffix)) FROM unnest(tasks))), 'AccessExclusiveLock')
$$;
COMMENT ON FUNCTION snowflake_adopt.online_switch_locks IS 'all locks that the switch needs';
