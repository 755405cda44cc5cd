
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

CREATE FUNCTION snowflake_adopt.adopt_try_locks(locks snowflake_adopt.adopt_lock[], wait interval) RETURNS oid
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    patience interval := current_setting('deadlock_timeout');
    margin interval := patience / 20;
    deadline timestamptz;
    next adopt_lock;
BEGIN
    -- Transactions that wait already will look sooner than those that come to wait for us.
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

CREATE FUNCTION snowflake_adopt.adopt_take_locks(locks snowflake_adopt.adopt_lock[],
        max_wait interval DEFAULT '500 ms') RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    give_up timestamptz := clock_timestamp() + nullif(current_setting('lock_timeout'), '0')::interval;
    wait interval := least('50 ms', max_wait);
    busy oid;
BEGIN
    LOOP
        busy := adopt_try_locks(locks, least(wait, give_up - clock_timestamp()));
        EXIT WHEN busy IS NULL;

        IF clock_timestamp() >= give_up THEN
            RAISE lock_not_available USING
                MESSAGE = format('could not lock %s within lock_timeout', busy::regclass),
                HINT = 'Look in pg_stat_activity for a long transaction that uses it, or raise lock_timeout.';
        END IF;

        -- Let those who queued behind us catch up.  Then start with the busy relation, since that
        -- is likely the one that the application locks first.
        PERFORM pg_sleep_for(least(wait * 2, (give_up - clock_timestamp()) / 2));
        locks := ARRAY(SELECT (rel, mode)::adopt_lock
                       FROM unnest(locks) WITH ORDINALITY ORDER BY rel <> busy, ordinality);
        wait := least(wait * 1.5, max_wait);
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_take_locks IS 'tries to take all locks until lock_timeout';

CREATE FUNCTION snowflake_adopt.adopt_read_latest(query text, result anyelement, VARIADIC arguments "any")
    RETURNS anyelement AS 'MODULE_PATHNAME', 'snowflake_adopt_read_latest' LANGUAGE C;
COMMENT ON FUNCTION snowflake_adopt.adopt_read_latest IS 'the value of a query that sees all commits so far';
