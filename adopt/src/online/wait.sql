
-- Waiting, before the switch, for the snapshots that would miss rows in a copy

-- A standby tells of its snapshots only with hot_standby_feedback, and while it is connected.
CREATE FUNCTION snowflake_adopt.online_standby_needs(horizon xid8) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM pg_stat_replication LEFT JOIN pg_replication_slots slot ON active_pid = pid
        WHERE age(coalesce(backend_xmin, slot.xmin)) > age(horizon::xid))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_standby_needs IS 'whether a standby tells of a snapshot that is older than this';

CREATE FUNCTION snowflake_adopt.online_end_standby_snapshots(tbl regclass, horizon xid8) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_online_end_standby_snapshots' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_end_standby_snapshots
    IS 'makes standbys end their older snapshots, unless one asks to wait';

-- Looks once for snapshots from before the copies were complete, and sets
-- call.horizon to NULL when there are none.
--
-- A long transaction anywhere makes even new snapshots look old.  So we list the
-- transactions that have such a snapshot, and wait only for those.  Another one
-- can import a listed snapshot meanwhile, so a second list follows the first.
--
-- VACUUM reads no rows by its snapshot.  For standbys, see standby.c.
CREATE FUNCTION snowflake_adopt.online_wait(INOUT call snowflake_adopt.online_call, copied regclass)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    IF call.horizon IS NULL THEN
        call.horizon := pg_snapshot_xmax(pg_current_snapshot());
        call.old_transactions := NULL;
        call.is_second_list := false;
    END IF;

    call.old_transactions := ARRAY(
        SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE virtualxid = virtualtransaction AND coalesce(virtualxid = ANY (call.old_transactions), true)
          AND age(backend_xmin) > age(call.horizon::xid) AND datname = current_database()
          AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum));

    IF call.old_transactions <> '{}' THEN
        PERFORM pg_sleep(0.1);
    ELSIF NOT online_end_standby_snapshots(copied, call.horizon) THEN
        PERFORM pg_sleep(0.1);
    ELSIF call.is_second_list THEN
        call.horizon := NULL;
    ELSE
        call.old_transactions := NULL;
        call.is_second_list := true;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_wait IS 'waits a moment for snapshots that would miss rows in a copy';
