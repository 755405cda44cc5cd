
-- The trigger on a copied table, which first logs its changes and later mirrors them

-- Writers have no rights on the work tables, so the function runs as the owner.
-- After DDL its statements could fail, so it then does nothing; the job notices
-- too, and starts this table again.
CREATE FUNCTION snowflake_internal.online_set_trigger_function(task snowflake_internal.online_task, statements text)
    RETURNS void
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_execute(task.rel, format(
        'CREATE OR REPLACE FUNCTION %1$s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
             SET search_path = snowflake_internal, pg_temp SET enable_seqscan = off SET jit = off AS %2$L',
        online_name(task.rel, 'capture'),
        format($body$
            BEGIN
                IF online_version(TG_RELID, %L) = %L THEN
                    %s
                END IF;
                RETURN NULL;
            END $body$,
            task.indexes, task.version, statements)))
$$;
COMMENT ON FUNCTION snowflake_internal.online_set_trigger_function IS 'defines what the trigger on a copied table does';

CREATE FUNCTION snowflake_internal.online_capture(INOUT task snowflake_internal.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    log text := online_name(task.rel, 'log');
    capture text := online_name(task.rel, 'capture');
    statements text := format($statements$
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO %1$s VALUES (%3$s);
        END IF;
        IF TG_OP <> 'INSERT' AND NOT record_image_eq(ROW(%2$s), ROW(%3$s)) THEN
            INSERT INTO %1$s VALUES (%2$s);
        END IF; $statements$,
        log, online_key_list(task.rel, 'OLD.%1$I'), online_key_list(task.rel, 'NEW.%1$I'));
BEGIN
    PERFORM online_lock(ARRAY[task.rel], 'ShareRowExclusiveLock');
    IF online_is_outdated(task) THEN
        RETURN;
    END IF;

    PERFORM online_set_trigger_function(task, statements);
    PERFORM online_revoke(task.rel, 'FUNCTION ' || capture, coalesce(proacl, acldefault('f', proowner)))
    FROM pg_proc WHERE oid = capture::regproc;

    -- The condition is always true.  It makes the trigger depend on the work tables and
    -- the extension, so that they cannot be dropped while the function needs them.
    -- ALWAYS covers session_replication_role = replica.
    PERFORM online_execute(task.rel, format(
        'CREATE TRIGGER snowflake_capture AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW
             WHEN (%2$L::regclass <> %3$L::regclass AND NULL::online_stage IS NULL) EXECUTE FUNCTION %4$s();
         ALTER TABLE %1$s ENABLE ALWAYS TRIGGER snowflake_capture',
        task.rel, log, online_name(task.rel, 'copy'), capture));

    task.signature := online_signature(task.rel);
    task.pages := pg_relation_size(task.rel) / current_setting('block_size')::bigint;
    task.stage := 'copy';
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_capture IS 'starts to log the changes of a table';

CREATE FUNCTION snowflake_internal.online_start_mirror(INOUT task snowflake_internal.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    too_many bigint := task.short_backlog + 1;
    log regclass := online_name(task.rel, 'log');
    key_length integer := count(*) FROM online_key(task.rel);

    -- A writer that took others' entries from the log could deadlock over them.
    statement text := format(
        'PERFORM online_execute(TG_RELID, %L, %s);',
        online_apply_command(task, 'xid = pg_current_xact_id()', (
            SELECT format('UNION ALL VALUES (%s), (%s)',
                          string_agg('$' || 2 * place - 1, ', '), string_agg('$' || 2 * place, ', '))
            FROM generate_series(1, key_length) AS place)),
        online_key_list(task.rel, 'OLD.%1$I, NEW.%1$I'));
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
    PERFORM online_set_trigger_function(task, statement);

    task.signature := online_signature(task.rel);
    task.stage := 'mirror';
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_start_mirror IS 'applies the rest of the log, and makes writers change the copy themselves';
