
-- The trigger on a copied table, which first logs its changes and later mirrors them

-- See capture.c.  The writer's settings must not reach the owner's functions.
CREATE FUNCTION snowflake_adopt.online_capture_row() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_online_capture_row' LANGUAGE C
    SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET enable_seqscan = off SET jit = off;
COMMENT ON FUNCTION snowflake_adopt.online_capture_row IS 'the function of the trigger snowflake_capture';

-- The parameters are the old and the new value of each key column.  An insert has nulls
-- for the old ones, and a delete for the new ones.
CREATE FUNCTION snowflake_adopt.online_capture_command(tbl oid, mode text, key_index oid, widened name[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    task online_task;
    old_key text;
    new_key text;
BEGIN
    SELECT tbl, key_index, widened INTO task.rel, task.key_index, task.widened;
    SELECT online_key_list(key, '%4$s'), online_key_list(key, '%5$s') INTO old_key, new_key FROM online_key(task) AS key;

    IF mode = 'mirror' THEN
        -- A writer that took others' entries from the log could deadlock over them.
        RETURN online_apply_command(task, 'xid = pg_current_xact_id()',
                                    format('UNION ALL VALUES (%s), (%s)', old_key, new_key));
    END IF;

    RETURN format($command$
        INSERT INTO %1$s
        SELECT %3$s WHERE num_nulls($2) = 0
        UNION ALL
        SELECT %2$s WHERE num_nulls($1) = 0 AND NOT record_image_eq(ROW(%2$s), ROW(%3$s))
        $command$, online_name(tbl, 'log'), old_key, new_key);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_capture_command IS 'the statement that the trigger runs for each row';

-- The condition is always true.  It makes the trigger depend on the work tables, so
-- that they cannot be dropped without it.  ALWAYS covers session_replication_role = replica.
CREATE FUNCTION snowflake_adopt.online_set_trigger(task snowflake_adopt.online_task, mode text) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_execute(task.rel, format(
        'CREATE %2$s TRIGGER snowflake_capture AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW
             WHEN (%3$L::regclass <> %4$L::regclass)
             EXECUTE FUNCTION snowflake_adopt.online_capture_row(%5$L, %6$L, %7$L, %8$L, %9$L);
         ALTER TABLE %1$s ENABLE ALWAYS TRIGGER snowflake_capture',
        task.rel, CASE mode WHEN 'mirror' THEN 'OR REPLACE' END,
        online_name(task.rel, 'log'), online_name(task.rel, 'copy'),
        mode, task.version, task.indexes, task.key_index, task.widened))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_set_trigger IS 'makes the trigger on a copied table log, or mirror';

CREATE FUNCTION snowflake_adopt.online_capture(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM online_lock(ARRAY[task.rel], 'ShareRowExclusiveLock');
    IF online_is_outdated(task) THEN
        RETURN;
    END IF;

    PERFORM online_set_trigger(task, 'log');
    task.signature := online_signature(task.rel);
    task.pages := pg_relation_size(task.rel) / current_setting('block_size')::bigint;
    task.stage := 'copy';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_capture IS 'starts to log the changes of a table';

CREATE FUNCTION snowflake_adopt.online_start_mirror(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    too_many bigint := task.short_backlog + 1;
    log regclass := online_name(task.rel, 'log');
BEGIN
    task.stage := 'catch_up';
    IF online_backlog(task, too_many) = too_many THEN
        RETURN;
    END IF;

    PERFORM online_take_locks(ARRAY[
        (task.rel, 'ShareRowExclusiveLock'), (log, 'AccessExclusiveLock')]::adopt_lock[]);

    -- Those whom the lock waited for may have changed much.
    IF online_is_outdated(task) OR online_backlog(task, too_many) = too_many THEN
        RETURN;
    END IF;

    PERFORM online_catch_up(task);

    -- Each write will read the log, and should not wade through dead entries.
    PERFORM online_execute(task.rel, format('TRUNCATE %s', log));
    PERFORM online_set_trigger(task, 'mirror');

    task.signature := online_signature(task.rel);
    task.stage := 'mirror';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_start_mirror IS 'applies the rest of the log, and makes writers change the copy themselves';
