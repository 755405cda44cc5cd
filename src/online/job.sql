
-- The job table, the work tables, and their end
--
-- All are ordinary objects of the tables' owner, so they survive a crash or a
-- failover together with the rows that they describe.  Whoever calls, they are
-- written only as that owner, and no stored text is ever run.

CREATE FUNCTION snowflake_internal.online_name(tbl oid, kind text) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT format('%s.snowflake_%s_%s', relnamespace::regnamespace, kind, oid) FROM pg_class WHERE oid = tbl
$$;
COMMENT ON FUNCTION snowflake_internal.online_name IS 'the name of a work object that serves this table';

-- Takes back what ALTER DEFAULT PRIVILEGES may have given.
CREATE FUNCTION snowflake_internal.online_revoke(tbl regclass, object text, acl aclitem[]) RETURNS void
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_execute(tbl, format('REVOKE ALL ON %s FROM %s', object,
               string_agg(CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')))
    FROM aclexplode(acl) WHERE grantee <> grantor HAVING count(*) > 0
$$;
COMMENT ON FUNCTION snowflake_internal.online_revoke IS 'closes a work object to all but its owner';

-- Row security keeps out pg_read_all_data where the table's policies would.  The
-- replica identity keeps a publication that is made later from refusing writes.
CREATE FUNCTION snowflake_internal.online_create_table(tbl regclass, kind text, definition text) RETURNS regclass
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp SET default_table_access_method = heap AS $$
DECLARE
    name text := online_name(tbl, kind);
BEGIN
    PERFORM online_use_tablespace_of(tbl);
    PERFORM online_execute(tbl, format(
        'CREATE TABLE %1$s %2$s; ALTER TABLE %1$s REPLICA IDENTITY FULL, %3$s ROW LEVEL SECURITY',
        name, definition, CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END))
    FROM pg_class WHERE oid = tbl;
    PERFORM online_revoke(tbl, name, relacl) FROM pg_class WHERE oid = name::regclass;
    RETURN name;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_create_table IS 'makes a work table that serves this table';

-- The CHECK ties the job to the key's table in a way that every role can read,
-- and that lasts through a rename or a dump.
CREATE FUNCTION snowflake_internal.online_create_job(tbl regclass) RETURNS regclass
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_create_table(tbl, 'job', format(
        'OF online_task (CONSTRAINT adopts CHECK (%L::regclass IS NOT NULL))', tbl))
$$;
COMMENT ON FUNCTION snowflake_internal.online_create_job IS 'makes an empty job table';

CREATE FUNCTION snowflake_internal.online_jobs() RETURNS TABLE (job regclass, owner oid, tbl regclass)
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT j.oid, relowner, (
        SELECT min(adopted.refobjid) FROM pg_constraint c
            JOIN pg_depend adopted ON (adopted.classid, adopted.objid) = (c.tableoid, c.oid)
        WHERE (conrelid, conname) = (j.oid, 'adopts')
          AND adopted.refclassid = 'pg_class'::regclass AND adopted.refobjid <> j.oid)
    FROM pg_depend d JOIN pg_class j ON (d.classid, d.objid) = ('pg_class'::regclass, j.oid)
    WHERE (d.refclassid, d.refobjid) = ('pg_type'::regclass, 'online_task'::regtype)
      AND reloftype = d.refobjid
$$;
COMMENT ON FUNCTION snowflake_internal.online_jobs IS 'the job tables, each with the table whose key it adopts';

CREATE FUNCTION snowflake_internal.unfinished_jobs() RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT coalesce(tbl, job)::text, concat_ws(' ',
               'An online adoption is unfinished.',
               'Last report: ' || obj_description(job, 'pg_class') || '.',
               format('Unless it is running, repeat its CALL, or CALL snowflake_abandon_adoption(%L).', coalesce(tbl, job)))
    FROM online_jobs()
$$;
COMMENT ON FUNCTION snowflake_internal.unfinished_jobs IS 'the online adoptions that have begun and not ended, for snowflake_check';

CREATE FUNCTION snowflake_internal.online_tasks(job regclass) RETURNS SETOF snowflake_internal.online_task
    LANGUAGE plpgsql STABLE STRICT SET search_path = snowflake_internal, pg_temp AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT * FROM ONLY %s ORDER BY stage, rel, constraint_name', job);
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_tasks IS 'the tasks of a job, the next one first';

-- A task without an id is new, and one without a stage is done.
CREATE FUNCTION snowflake_internal.online_save(job regclass, task snowflake_internal.online_task) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    command text;
BEGIN
    IF task.stage IS NULL THEN
        command := 'DELETE FROM %s WHERE id = ($1).id';
    ELSIF task.id IS NULL THEN
        command := 'INSERT INTO %s SELECT ($1).*';
        task.id := gen_random_uuid();
    ELSE
        -- Our lock keeps autovacuum away, so leave few dead rows.
        command := 'UPDATE %s t SET (%s) = ROW(($1).*) WHERE id = ($1).id AND t::text <> $1::text';
    END IF;
    task.pid := pg_backend_pid();
    PERFORM online_execute(job, format(command, job, (SELECT string_agg(f, ', ') FROM json_object_keys(to_json(task)) f)), task);
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_save IS 'writes a task to the job table';

CREATE FUNCTION snowflake_internal.online_add_task(
    job regclass, stage snowflake_internal.online_stage, rel regclass, widened name[] DEFAULT NULL, constraint_name name DEFAULT NULL)
    RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    task online_task;
BEGIN
    task.stage := stage;
    task.rel := rel;
    task.constraint_name := constraint_name;
    IF stage = 'prepare' THEN
        task.suffix := rel;
        task.widened := widened;
        task.pages := pg_relation_size(rel) / current_setting('block_size')::bigint;
        task.indexes := online_indexes(rel);
        SELECT 0, 0, 0, '0', '0' INTO task.pages_done, task.rows_done, task.indexes_done, task.time_spent, task.oldest_xid;
    END IF;
    PERFORM online_save(job, task);
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_add_task IS 'adds a task to a job';

-- What a copy rests on besides the table's version.  The trigger's xmin tells if it
-- was ever disabled.  Policies, views and the like are not here: the table keeps them.
CREATE FUNCTION snowflake_internal.online_signature(tbl oid) RETURNS text
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT ROW(
        (SELECT relrowsecurity FROM pg_class WHERE oid = tbl),
        (SELECT xmin FROM pg_trigger WHERE (tgrelid, tgname) = (tbl, 'snowflake_capture')),
        ARRAY(SELECT (index, pg_relation_filenode(index)) FROM unnest(online_indexes(tbl)) AS index),
        ARRAY(SELECT online_version(to_regclass(online_name(tbl, kind)), '{}')
              FROM unnest('{copy,empty,log}'::text[]) AS kind))::text
$$;
COMMENT ON FUNCTION snowflake_internal.online_signature IS 'a text that changes when DDL makes a table''s copy useless';

CREATE FUNCTION snowflake_internal.online_has_copy(task snowflake_internal.online_task) RETURNS boolean
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT task.stage IN ('capture', 'copy', 'index', 'catch_up', 'start_mirror', 'mirror')
$$;
COMMENT ON FUNCTION snowflake_internal.online_has_copy IS 'whether a task has a copy in use';

CREATE FUNCTION snowflake_internal.online_is_outdated(task snowflake_internal.online_task) RETURNS boolean
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_has_copy(task)
       AND (task.version, task.signature) IS DISTINCT FROM (online_version(task.rel, task.indexes), online_signature(task.rel))
$$;
COMMENT ON FUNCTION snowflake_internal.online_is_outdated IS 'whether a table must be copied anew';

-- Writers queue behind a strong lock that is only asked for, so no try is long.
-- A step must hold no weaker lock on the same table: a transaction that we wait
-- for might want a stronger one, and the server would end it as deadlocked.
CREATE FUNCTION snowflake_internal.online_take_locks(locks snowflake_internal.adopt_lock[]) RETURNS void
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT adopt_take_locks(locks, '100 ms')
$$;
COMMENT ON FUNCTION snowflake_internal.online_take_locks IS 'takes all these locks, in short tries';

CREATE FUNCTION snowflake_internal.online_lock(rels oid[], mode text) RETURNS void
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_take_locks(ARRAY(
        SELECT (rel, mode)::adopt_lock FROM unnest(rels) AS rel))
$$;
COMMENT ON FUNCTION snowflake_internal.online_lock IS 'locks all these relations in one mode, in short tries';

-- Found by name in any schema, since the table may have moved or gone.
CREATE FUNCTION snowflake_internal.online_work_tables(job regclass, suffix oid) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT ARRAY(
        SELECT oid FROM pg_class
        WHERE relname = ANY (ARRAY['snowflake_copy_' || suffix, 'snowflake_empty_' || suffix, 'snowflake_log_' || suffix]::name[])
          AND relkind = 'r' AND relowner = (SELECT relowner FROM pg_class WHERE oid = job))
$$;
COMMENT ON FUNCTION snowflake_internal.online_work_tables IS 'the work tables of one task';

-- Autovacuum locks a TOAST table apart from its table.
CREATE FUNCTION snowflake_internal.online_with_toast(rels oid[]) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT rels || ARRAY(SELECT reltoastrelid FROM pg_class WHERE oid = ANY (rels) AND reltoastrelid <> 0)
$$;
COMMENT ON FUNCTION snowflake_internal.online_with_toast IS 'these tables and their TOAST tables';

CREATE FUNCTION snowflake_internal.online_discard(job regclass, suffix oid) RETURNS void
    LANGUAGE plpgsql STRICT SET search_path = snowflake_internal, pg_temp SET client_min_messages = warning AS $$
DECLARE
    tables oid[] := online_work_tables(job, suffix);
    functions oid[] := ARRAY(
        SELECT oid FROM pg_proc
        WHERE proname = ('snowflake_capture_' || suffix)::name AND proowner = (SELECT relowner FROM pg_class WHERE oid = job));
BEGIN
    PERFORM online_lock(
        ARRAY(SELECT tgrelid FROM pg_trigger WHERE tgfoid = ANY (functions)) || online_with_toast(tables),
        'AccessExclusiveLock');

    PERFORM online_execute(job, format('DROP FUNCTION %s CASCADE', function::regprocedure))
    FROM unnest(functions) AS function;
    PERFORM online_execute(job, format('DROP TABLE %s', rel::regclass))
    FROM unnest(tables) AS rel;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_discard IS 'drops the trigger and the work tables of one task';
