
-- The switch: one transaction in which the tables are widened and take the rows of their copies

-- Planning takes long in a large database, so it comes before the locks.  The plan
-- and the state of the catalogs are read with one snapshot.  If that state is the
-- same under the locks, the plan still holds.
CREATE FUNCTION snowflake_adopt.online_plan_switch(call snowflake_adopt.online_call, tasks snowflake_adopt.online_task[],
        OUT columns snowflake_adopt.id_column[], OUT plan snowflake_adopt.adopt_step[],
        OUT locks snowflake_adopt.adopt_lock[], OUT state text[], OUT read_tables oid[], OUT to_validate oid[])
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    -- An index that is still being built would be a blocker.
    IF EXISTS (SELECT FROM unnest(tasks) t WHERE online_is_outdated(t)) THEN
        RETURN;
    END IF;

    columns := online_id_columns(call);
    IF ARRAY(SELECT (rel::oid, widened) FROM unnest(tasks) ORDER BY rel)
        <> ARRAY(SELECT (rel, widened) FROM online_tables(columns) ORDER BY rel)
    THEN
        RETURN;
    END IF;

    plan := online_checked_plan(call, columns, notices => false) || ARRAY(SELECT s FROM online_foreign_key_steps(columns) s);
    read_tables := ARRAY(SELECT DISTINCT rel FROM online_read_tables(columns));
    to_validate := ARRAY(SELECT id FROM online_constraints(columns) WHERE NOT is_partitioned);
    locks := online_switch_locks(call.job, tasks, columns);
    state := online_catalog_state(locks);
    RAISE SQLSTATE 'SF000';     -- gives back the weak locks that planning took
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_plan_switch
    IS 'the plan and the locks of a switch, or no plan if the job does not fit the tables';

CREATE FUNCTION snowflake_adopt.online_take_rows(tbl regclass, source regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_online_take_rows' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_take_rows
    IS 'gives one''s table the files of another of the same form, and drops that';

CREATE FUNCTION snowflake_adopt.online_empty_table(task snowflake_adopt.online_task) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    -- The copy's TOAST table will be the table's, and needs its parameters.
    PERFORM online_execute(task.rel, format('ALTER TABLE %s SET (%s)',
                online_name(task.rel, 'copy'), options))
    FROM pg_class c JOIN pg_class toast ON toast.oid = c.reltoastrelid, adopt_options(toast.reloptions, 'toast.') AS options
    WHERE c.oid = task.rel AND options IS NOT NULL;

    PERFORM online_execute(task.rel, format('DROP TRIGGER snowflake_capture ON %s', task.rel));
    PERFORM online_take_rows(task.rel, online_name(task.rel, 'empty')::regclass);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_empty_table IS 'takes the old rows from a table, in the switch';

-- The plan has seen the old keys, but more may have come since.  Only those from "lowest" up could be
-- in the way of a new ID, and no narrow key is that large.  Looking at no other key matters: the
-- index may begin with millions of deleted ones.
CREATE FUNCTION snowflake_adopt.online_newest_key_time(columns snowflake_adopt.id_column[], lowest bigint)
    RETURNS timestamptz
    LANGUAGE plpgsql STABLE STRICT SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    newest bigint := max((adopt_key_range(rel, attname, lowest))[2])
        FROM unnest(columns) WHERE is_key AND relkind = 'r' AND NOT narrow;
BEGIN
    RETURN CASE WHEN newest IS NOT NULL THEN core_timestamp(newest, core_layout()) END;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_newest_key_time
    IS 'the time of the largest key from "lowest" up, if there is one';

-- The copied tables stay empty only until they are wide.  A small table is rewritten after that, since
-- the functions in its constraints may read them.  ANALYZE would keep writers waiting.
CREATE FUNCTION snowflake_adopt.online_split_plan(plan snowflake_adopt.adopt_step[], columns snowflake_adopt.id_column[],
        tasks snowflake_adopt.online_task[],
        OUT while_empty snowflake_adopt.adopt_step[], OUT afterwards snowflake_adopt.adopt_step[])
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH part AS (
        SELECT (step, command, object, description)::adopt_step AS whole, step, ordinality,
            ordinality < min(ordinality) FILTER (WHERE step = 'widen') OVER () AS precedes_widening,
            object IN (SELECT tbl FROM unnest(columns) WHERE rel IN (SELECT rel FROM unnest(tasks))) AS is_copied
        FROM unnest(plan) WITH ORDINALITY
        WHERE step NOT IN ('drop_key', 'add_key', 'force', 'analyze')
    )
    SELECT array_agg(whole ORDER BY ordinality) FILTER (WHERE is_early),
        array_agg(whole ORDER BY ordinality) FILTER (WHERE is_early IS NOT TRUE)
    FROM part, LATERAL (SELECT precedes_widening OR is_copied AND step IN ('widen', 'freeze')) AS turn (is_early)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_split_plan
    IS 'the steps to run before the tables take the rows of their copies, and after';

-- Reads only small tables, and the newest key.  Changes nothing if the locks are not to be had, or if
-- the job no longer fits the tables.
CREATE FUNCTION snowflake_adopt.online_switch(INOUT call snowflake_adopt.online_call, tasks snowflake_adopt.online_task[],
        OUT is_done boolean)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    task online_task;
    columns id_column[];
    plan adopt_step[];
    locks adopt_lock[];
    state text[];
    read_tables oid[];
    to_validate oid[];
    while_empty adopt_step[];
    afterwards adopt_step[];
    next_id bigint;
    newest timestamptz;
BEGIN
    is_done := false;
    SELECT * INTO columns, plan, locks, state, read_tables, to_validate FROM online_plan_switch(call, tasks);
    IF plan IS NULL THEN
        RETURN;
    END IF;
    SELECT * INTO while_empty, afterwards FROM online_split_plan(plan, columns, tasks);
    next_id := core_compose((adopt_next_time()).earliest, 0, 0, core_layout()) FROM unnest(plan) WHERE step = 'pin';

    call := online_try_locks(call, locks);
    IF call.is_waiting OR state <> online_catalog_state(locks)
        OR EXISTS (SELECT FROM unnest(tasks) t WHERE online_is_outdated(t) OR online_missed_a_write(t))
        OR (SELECT sum(online_weight(rel)) FROM unnest(read_tables) AS rel) > online_weight_limit()
    THEN
        RETURN;
    END IF;

    -- Should anything else be locked, an error is better than keeping writers waiting.
    SET LOCAL lock_timeout = '100 ms';

    -- A key that is ahead of the generator is a blocker of the next plan.
    newest := online_newest_key_time(columns, next_id);
    IF newest IS NOT NULL THEN
        IF newest > (adopt_next_time()).latest THEN
            RETURN;
        END IF;
        PERFORM adopt_pass(core_layout(), core_compose(newest + '1 ms', 0, 0, core_layout()));
    END IF;

    PERFORM online_add_task(call.job, 'validate', conrelid, constraint_name => conname)
    FROM pg_constraint WHERE oid = ANY (to_validate);
    PERFORM online_add_task(call.job, 'analyze', rel)
    FROM (SELECT DISTINCT rel FROM unnest(columns) WHERE narrow AND NOT relispartition) AS widened;

    PERFORM adopt_run(ARRAY(SELECT s FROM unnest(plan) s WHERE step = 'drop_key'), call.path);
    FOREACH task IN ARRAY tasks LOOP
        PERFORM online_empty_table(task);
    END LOOP;

    PERFORM adopt_run(while_empty, call.path);
    FOREACH task IN ARRAY tasks LOOP
        PERFORM online_take_rows(task.rel, online_name(task.rel, 'copy')::regclass);
        PERFORM online_discard(call.job, task);
        task.stage := NULL;
        PERFORM online_save(call.job, task);
    END LOOP;
    PERFORM adopt_run(afterwards, call.path);

    -- Row security must hide no row until the foreign keys are back.
    PERFORM online_add_foreign_keys(plan, call.path);
    PERFORM adopt_run(ARRAY(SELECT s FROM unnest(plan) s WHERE step = 'force'), call.path);
    is_done := true;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_switch
    IS 'runs the plan on the emptied tables, and gives them the rows of their copies';
