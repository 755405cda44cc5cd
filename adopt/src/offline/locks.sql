
-- Taking all the locks of an adoption, or none.
--
-- The application locks tables in an order of its own, so any order of ours can deadlock with it.
-- The server looks for a deadlock once in each wait, after deadlock_timeout, and ends the
-- transaction that looked.  So we stop waiting, and give all locks back, before anyone looks.

CREATE FUNCTION snowflake_adopt.adopt_altered_tables(columns snowflake_adopt.id_column[]) RETURNS SETOF oid
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT rel FROM unnest(columns) WHERE owned AND (narrow OR needs_default)
    UNION
    SELECT target_rel FROM unnest(columns) JOIN link USING (rel, attnum) WHERE owned AND narrow
    UNION
    SELECT link.rel FROM unnest(columns) c JOIN link ON (target_rel, target_attnum) = (c.rel, c.attnum)
    WHERE owned AND narrow
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_altered_tables
    IS 'the tables that change, and both ends of the foreign keys that get rebuilt';

CREATE FUNCTION snowflake_adopt.adopt_locks(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_lock
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH view AS (
        SELECT rel, owned FROM adopt_views(columns) JOIN relation USING (rel)
    ), dependant AS (
        SELECT * FROM adopt_dependants(columns)
    ), wanted(rel, mode) AS (
        SELECT adopt_altered_tables(columns), 'AccessExclusiveLock'
        UNION ALL
        -- The other tables must gain no constraint, child or foreign key, but may be read and written.
        SELECT rel, CASE WHEN owned THEN 'ShareUpdateExclusiveLock' ELSE 'AccessShareLock' END FROM unnest(columns)
        UNION ALL
        SELECT rel, CASE WHEN is_identity THEN 'AccessExclusiveLock' ELSE 'ShareRowExclusiveLock' END
        FROM adopt_sequences(columns) WHERE owned
        UNION ALL
        SELECT rel, 'AccessExclusiveLock' FROM view WHERE owned
        UNION ALL
        SELECT rel, 'AccessExclusiveLock' FROM dependant
        UNION ALL
        -- To create them again is to read all that they name.
        SELECT refobjid, 'AccessShareLock'
        FROM (SELECT r.tableoid, r.oid FROM view JOIN pg_rewrite r ON ev_class = rel
              UNION ALL SELECT classid, objid FROM dependant) AS made(classid, objid)
            JOIN pg_depend USING (classid, objid)
        WHERE refclassid = 'pg_class'::regclass
    )
    -- The strongest mode for each relation.
    SELECT DISTINCT ON (rel) * FROM wanted ORDER BY rel, mode = 'AccessShareLock', mode <> 'AccessExclusiveLock'
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_locks IS 'the locks that a plan needs';

CREATE FUNCTION snowflake_adopt.adopt_lock_one(rel oid, mode text, deadline timestamptz) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_adopt_lock_one' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_lock_one IS 'locks a relation, or fails at the deadline';

-- While we wait for the first lock we hold none, and so are in no deadlock.  That wait may be longer.
CREATE FUNCTION snowflake_adopt.adopt_try_locks(locks snowflake_adopt.adopt_lock[], wait interval,
        first_wait interval DEFAULT NULL) RETURNS oid
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    patience interval := current_setting('deadlock_timeout');
    margin interval := patience / 20;
    deadline timestamptz;
    next adopt_lock := locks[1];
BEGIN
    PERFORM adopt_lock_one(next.rel, next.mode, clock_timestamp() + first_wait);

    -- Transactions that wait already will look for a deadlock sooner than those that come to wait for us.
    SELECT least(clock_timestamp() + least(wait, patience / 2), min(waitstart) + patience - margin) INTO deadline
    FROM pg_locks WHERE waitstart + patience + margin > clock_timestamp();

    FOREACH next IN ARRAY locks LOOP
        PERFORM adopt_lock_one(next.rel, next.mode, deadline);
    END LOOP;
    RETURN NULL;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN next.rel;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_try_locks
    IS 'takes all locks, or takes none and returns the busy relation';

-- The arithmetic gives PostgreSQL's table of conflicting lock modes, with the modes numbered from the weakest.
CREATE FUNCTION snowflake_adopt.adopt_holders(locks snowflake_adopt.adopt_lock[])
    RETURNS TABLE (rel oid, pid integer, transaction text, reads_or_writes boolean)
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT rel, pid, virtualtransaction, theirs <= 3
    FROM unnest(locks) AS wanted JOIN pg_locks held ON relation = rel JOIN pg_database d ON d.oid = database,
        CAST('{AccessShareLock, RowShareLock, RowExclusiveLock, ShareUpdateExclusiveLock, ShareLock,
            ShareRowExclusiveLock, ExclusiveLock, AccessExclusiveLock}' AS text[]) AS modes,
        array_position(modes, wanted.mode) AS ours, array_position(modes, held.mode) AS theirs
    WHERE granted AND locktype = 'relation' AND datname = current_database() AND pid IS DISTINCT FROM pg_backend_pid()
        AND ours + theirs >= CASE WHEN least(ours, theirs) < 3 THEN 9 ELSE 8 END AND (ours, theirs) <> (5, 5)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_holders IS 'the other transactions whose locks conflict with these';

CREATE FUNCTION snowflake_adopt.adopt_name_holders(locks snowflake_adopt.adopt_lock[], busy oid) RETURNS text
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT format('It is held by %s.',
        coalesce(string_agg(DISTINCT coalesce('process ' || pid, 'a prepared transaction'), ', '), 'short transactions'))
    FROM adopt_holders(locks) WHERE rel = busy
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_name_holders IS 'who is in the way, for messages';

-- Between two tries we still have our snapshot, for which CREATE INDEX CONCURRENTLY waits, and the
-- locks that the caller took before.  The server cannot see that deadlock while we sleep.
CREATE FUNCTION snowflake_adopt.adopt_check_deadlock(locks snowflake_adopt.adopt_lock[]) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    stuck record;
BEGIN
    WITH RECURSIVE chain(rel, holder, awaited) AS (
        SELECT rel, pid, pid FROM adopt_holders(locks) WHERE pid IN (SELECT pid FROM pg_locks WHERE NOT granted)
        UNION
        SELECT rel, holder, unnest(pg_blocking_pids(awaited)) FROM chain
    )
    SELECT * INTO stuck FROM chain WHERE awaited = pg_backend_pid();

    IF FOUND THEN
        RAISE deadlock_detected USING
            MESSAGE = format('could not lock %s, because process %s holds it and waits for this transaction',
                stuck.rel::regclass, stuck.holder),
            HINT = 'Let that process finish, and call again. It may be building an index concurrently.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_deadlock IS 'raises an error if no further try could get these locks';

-- The application queues behind each try, so most tries are short.  A long one helps only against
-- transactions that overlap but do end.  So the next long try comes only when the transactions that
-- were in the way of the last one have ended.
CREATE FUNCTION snowflake_adopt.adopt_take_locks(locks snowflake_adopt.adopt_lock[]) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    started timestamptz := clock_timestamp();
    give_up timestamptz := started + nullif(current_setting('lock_timeout'), '0')::interval;
    tell_after interval := current_setting('deadlock_timeout');
    wait interval := '50 ms';
    long_wait interval := wait;
    is_long boolean := false;
    watched text[];
    busy oid;
BEGIN
    LOOP
        busy := adopt_try_locks(locks, least(wait, give_up - clock_timestamp()),
            CASE WHEN is_long THEN least(long_wait, give_up - clock_timestamp()) END);
        EXIT WHEN busy IS NULL;

        PERFORM adopt_check_deadlock(locks);
        IF clock_timestamp() >= give_up THEN
            RAISE lock_not_available USING
                MESSAGE = format('could not lock %s within lock_timeout', busy::regclass),
                DETAIL = adopt_name_holders(locks, busy),
                HINT = 'Call again when that has ended, or raise lock_timeout.';
        ELSIF clock_timestamp() >= started + tell_after THEN
            PERFORM adopt_notice(format('still waiting for a lock on %s', busy::regclass), adopt_name_holders(locks, busy));
            tell_after := 2 * (clock_timestamp() - started);
        END IF;

        IF is_long OR watched IS NULL THEN
            watched := ARRAY(SELECT transaction FROM adopt_holders(locks));
        END IF;

        -- Let those who queued behind us catch up.  Then start with the busy relation, since that
        -- is likely the one that the application locks first.
        PERFORM pg_sleep_for(least(2 * CASE WHEN is_long THEN long_wait ELSE wait END, (give_up - clock_timestamp()) / 2));
        locks := ARRAY(SELECT (rel, mode)::adopt_lock
                       FROM unnest(locks) WITH ORDINALITY ORDER BY rel <> busy, ordinality);
        wait := least(wait * 1.5, '500 ms');

        is_long := NOT EXISTS (SELECT FROM adopt_holders(locks) WHERE transaction = ANY (watched));
        IF is_long THEN
            long_wait := least(greatest(long_wait * 1.5, wait), '10 s');
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_take_locks IS 'tries to take all locks until lock_timeout';

-- See query.c.
CREATE FUNCTION snowflake_adopt.adopt_read_latest(query text, result anyelement, VARIADIC arguments "any")
    RETURNS anyelement AS 'MODULE_PATHNAME', 'snowflake_adopt_read_latest' LANGUAGE C;
COMMENT ON FUNCTION snowflake_adopt.adopt_read_latest IS 'the value of a query that sees all commits so far';
