
-- snowflake_adopt() and snowflake_adopt_all(), which move integer keys to snowflake IDs.
--
-- They find and lock every column that will hold an ID, make a plan, and run it.  The plan's rows
-- say what stands in the way, what will change and what deserves a look.  A dry run makes the same
-- plan under weaker locks and does not run it, so the two cannot tell different stories.
--
-- All changes are plain commands, with the rights of the caller or of the table's owner.  The server
-- thus keeps its catalogs sound, and an error undoes everything.
--
-- Each part can be called alone.  To look at a plan in psql:
--
--     SET search_path = snowflake_adopt;
--     SELECT * FROM adopt_plan(adopt_columns('{public.t}', '{id}', 1, '{}', 'public'), 1, 'public');
--
-- "path" is always the caller's search_path.  The names in "also" are looked up in it, and users'
-- functions in constraints and triggers may rely on it.
--
-- SQLSTATE SF000 never reaches a user.  A block raises and catches it to roll itself back, which is
-- the only way to give locks back before the transaction ends.

CREATE TYPE snowflake_adopt.id_column AS (
    rel oid,
    attnum smallint,
    attname name,
    tbl text,               -- these two are qualified and quoted
    col text,
    relkind "char",
    relispartition boolean,
    atttypid oid,
    attinhcount integer,
    attidentity "char",
    is_key boolean,         -- a key, in its table or in a partition or child
    narrow boolean,         -- must get the new type
    new_type regtype,       -- bigint, or bigint[]
    owned boolean,          -- the caller has the rights of the table's owner
    needs_default boolean,
    old_default text,
    new_default text        -- only for a key that is to get IDs
);
COMMENT ON TYPE snowflake_adopt.id_column IS 'a column that will hold IDs';

CREATE TYPE snowflake_adopt.adopt_step AS (step text, command text, object text, description text);
COMMENT ON TYPE snowflake_adopt.adopt_step
    IS 'a row of a plan: a command to run, something to tell, or both';

CREATE TYPE snowflake_adopt.adopt_lock AS (rel oid, mode text);
COMMENT ON TYPE snowflake_adopt.adopt_lock IS 'a lock, with its mode named as in pg_locks';


-- A blocker may come with a row of the step "hint", which is for this error alone.
CREATE FUNCTION snowflake_adopt.adopt_refuse(columns snowflake_adopt.id_column[],
        plan snowflake_adopt.adopt_step[]) RETURNS void
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    blockers text := string_agg(object || ': ' || description, E'\n') FROM unnest(plan) WHERE step = 'blocker';
BEGIN
    IF blockers IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot move %s to snowflake IDs',
                (SELECT CASE count(*) WHEN 0 THEN 'the columns' WHEN 1 THEN min(col) ELSE count(*) || ' keys' END
                 FROM unnest(columns) WHERE is_key AND attinhcount = 0)),
            DETAIL = blockers,
            HINT = coalesce((SELECT description FROM unnest(plan) WHERE step = 'hint' ORDER BY object LIMIT 1),
                'Clear each blocker and call again.');
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_refuse IS 'raises one error for all blockers of a plan';

-- The text of a view, policy or trigger means the same only under the search_path that printed it.
CREATE FUNCTION snowflake_adopt.adopt_run(plan snowflake_adopt.adopt_step[], path text) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    own_path text := current_setting('search_path');
    next record;
BEGIN
    FOR next IN
        SELECT step, command, CASE WHEN step IN ('view', 'recreate', 'renew') THEN own_path ELSE path END AS path
        FROM unnest(plan) WHERE command IS NOT NULL
    LOOP
        IF next.step = ANY ('{verify, pin}') THEN
            EXECUTE next.command;       -- a function of ours, which is no help as an error's context
        ELSE
            PERFORM pg_catalog.set_config('search_path', next.path, true);
            PERFORM snowflake_adopt.adopt_execute(next.command);
            PERFORM pg_catalog.set_config('search_path', own_path, true);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_run IS 'runs the commands of a plan';

-- The transaction's snapshot may be older than the locks, so all reading goes through
-- adopt_read_latest().  Citus cannot alter or analyze a table after a parallel or local read of it.
CREATE FUNCTION snowflake_adopt.adopt(tables regclass[], names name[], machine_id integer, also text[],
        dry_run boolean, widen_only boolean, path text, schema regnamespace DEFAULT NULL, skip text[] DEFAULT '{}')
    RETURNS SETOF snowflake_internal.finding
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET citus.multi_shard_modify_mode = sequential SET citus.enable_local_execution = off AS $$
DECLARE
    columns id_column[];
    held adopt_lock[] := '{}';
    needed adopt_lock[];
    plan adopt_step[];
    rows finding[];
BEGIN
    PERFORM adopt_require(dry_run, '"dry_run"', 'Pass true or false.');
    IF NOT dry_run THEN
        PERFORM adopt_check_call('snowflake_adopt()', commits => false);
        PERFORM adopt_check_generator() WHERE NOT widen_only;
    END IF;

    -- What to lock is known only after looking, and that may change while we wait.  So look again
    -- under the locks.  If they are not enough, give them all back before asking for more.
    LOOP
        BEGIN
            PERFORM adopt_take_locks(held);
            columns := adopt_read_latest('SELECT adopt_columns($1, $2, $3, $4, $5, $6, $7)', columns,
                tables, names, machine_id, also, path, schema IS NOT NULL, widen_only);
            needed := adopt_read_latest($q$ SELECT ARRAY(
                    SELECT (rel, CASE WHEN $2 THEN 'AccessShareLock' ELSE mode END)::adopt_lock
                    FROM adopt_locks($1)) $q$, needed, columns, dry_run);
            EXIT WHEN NOT EXISTS (SELECT * FROM unnest(needed) EXCEPT SELECT * FROM unnest(held));
            RAISE SQLSTATE 'SF000';
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            held := needed;
        END;
    END LOOP;

    plan := adopt_read_latest($q$ SELECT ARRAY(SELECT adopt_plan($1, $2, $3))
            || ARRAY(SELECT adopt_schema_steps($1, $4, $5, $3))
            || ARRAY(SELECT ('online', NULL, object, description)::adopt_step FROM online_blockers($1) WHERE $6) $q$,
        plan, columns, machine_id, path, schema, skip, dry_run AND tables <> '{}');

    -- After a real run, it is too late to choose a layout.
    rows := ARRAY(SELECT r FROM adopt_report(plan || ARRAY(SELECT adopt_summary(columns)), dry_run) r
                  WHERE r.kind <> 'javascript' OR dry_run OR widen_only);
    IF NOT dry_run THEN
        PERFORM adopt_refuse(columns, plan);
        PERFORM adopt_run(plan, path);
    END IF;
    RETURN QUERY SELECT * FROM unnest(rows);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt IS 'snowflake_adopt() for any number of keys';


-- These two set no search_path, as they must pass on the caller's.
CREATE FUNCTION @extschema@.snowflake_adopt(tbl regclass, col name, machine_id integer DEFAULT NULL,
        also text[] DEFAULT '{}', dry_run boolean DEFAULT false, widen_only boolean DEFAULT false)
    RETURNS TABLE (kind text, object text, detail text)
    LANGUAGE sql AS $$
    SELECT * FROM pg_catalog.unnest(snowflake_adopt.adopt_call(
        'SELECT ARRAY(SELECT snowflake_adopt.adopt(ARRAY[$1], ARRAY[$2], $3, $4, $5, $6, $7))',
        NULL::snowflake_internal.finding[], tbl, col, machine_id, also, dry_run, widen_only,
        pg_catalog.current_setting('search_path')))
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt(regclass, name, integer, text[], boolean, boolean)
    IS 'moves an integer key to snowflake IDs';

CREATE FUNCTION @extschema@.snowflake_adopt_all(schema regnamespace, machine_id integer DEFAULT NULL,
        also text[] DEFAULT '{}', dry_run boolean DEFAULT false, widen_only boolean DEFAULT false,
        skip text[] DEFAULT '{}')
    RETURNS TABLE (kind text, object text, detail text)
    LANGUAGE sql AS $$
    SELECT * FROM pg_catalog.unnest(snowflake_adopt.adopt_call(
        'SELECT ARRAY(SELECT snowflake_adopt.adopt_schema($1, $2, $3, $4, $5, $6, $7))',
        NULL::snowflake_internal.finding[], schema, machine_id, also, dry_run, widen_only, skip,
        pg_catalog.current_setting('search_path')))
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt_all(regnamespace, integer, text[], boolean, boolean, text[])
    IS 'moves all keys of a schema that a sequence fills to snowflake IDs';
