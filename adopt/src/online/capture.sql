
-- The trigger on a copied table, which first logs its changes and later mirrors them

-- See capture.c.
CREATE FUNCTION snowflake_adopt.online_capture_row() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_online_capture_row' LANGUAGE C;
COMMENT ON FUNCTION snowflake_adopt.online_capture_row IS 'the function of the trigger snowflake_capture';

-- The condition is always true.  It makes the trigger depend on the work tables, so
-- that they cannot be dropped without it.  ALWAYS covers session_replication_role = replica.
CREATE FUNCTION snowflake_adopt.online_set_trigger(task snowflake_adopt.online_task, mode text) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_execute(task.rel, format(
        'CREATE %2$s TRIGGER snowflake_capture AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW
             WHEN (%3$L::regclass <> %4$L::regclass)
             EXECUTE FUNCTION snowflake_adopt.online_capture_row(%5$L, %6$L, %7$L, %8$L);
         ALTER TABLE %1$s ENABLE ALWAYS TRIGGER snowflake_capture',
        task.rel, CASE mode WHEN 'mirror' THEN 'OR REPLACE' END,
        online_name(task.rel, 'log'), online_name(task.rel, 'copy'),
        mode, task.version, task.indexes, task.key_index))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_set_trigger IS 'makes the trigger on a copied table log, or mirror';

CREATE FUNCTION snowflake_adopt.online_capture(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM online_set_trigger(task, 'log');
    task.signature := online_signature(task.rel);
    task.pages := pg_relation_size(task.rel) / current_setting('block_size')::bigint;
    task.stage := 'copy';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_capture IS 'starts to log the changes of a table';

CREATE FUNCTION snowflake_adopt.online_start_mirror(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    -- Those whom the lock waited for may have changed much.  In case they always do, allow
    -- more logged keys at each try, or the job would never end.
    IF online_is_far_behind(task) THEN
        task.short_backlog := 2 * task.short_backlog;
        task.stage := 'catch_up';
        RETURN;
    END IF;

    task := online_catch_up(task);
    PERFORM online_set_trigger(task, 'mirror');

    task.signature := online_signature(task.rel);
    task.stage := 'mirror';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_start_mirror
    IS 'applies the rest of the log, and makes writers change the copy themselves';
