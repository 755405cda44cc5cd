
-- The locks of a job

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

-- Writers queue behind a strong lock that is only asked for, so no try is long.
-- A step must hold no weaker lock on the same table: a transaction that we wait
-- for might want a stronger one, and the server would end it as deadlocked.
CREATE FUNCTION snowflake_adopt.online_take_locks(locks snowflake_adopt.adopt_lock[]) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT adopt_take_locks(locks, '100 ms')
$$;
COMMENT ON FUNCTION snowflake_adopt.online_take_locks IS 'takes all these locks, in short tries';

CREATE FUNCTION snowflake_adopt.online_lock(rels oid[], mode text) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_take_locks(ARRAY(
        SELECT (rel, mode)::adopt_lock FROM unnest(rels) AS rel))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_lock IS 'locks all these relations in one mode, in short tries';

-- Autovacuum locks a TOAST table apart from its table.
CREATE FUNCTION snowflake_adopt.online_with_toast(rels oid[]) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT rels || ARRAY(SELECT reltoastrelid FROM pg_class WHERE oid = ANY (rels) AND reltoastrelid <> 0)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_with_toast IS 'these tables and their TOAST tables';

CREATE FUNCTION snowflake_adopt.online_switch_locks(job regclass, tasks snowflake_adopt.online_task[],
        columns snowflake_adopt.id_column[])
    RETURNS snowflake_adopt.adopt_lock[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ARRAY(SELECT l FROM adopt_locks(columns) l)
        || ARRAY(SELECT (rel, 'ShareUpdateExclusiveLock')::adopt_lock
                 FROM online_valid_constraints(columns))
        || ARRAY(SELECT (locked, 'AccessExclusiveLock')::adopt_lock
                 FROM unnest(tasks),
                     unnest(online_with_toast(rel::oid || online_work_tables(job, suffix))) AS locked)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_switch_locks IS 'all locks that the switch needs';
