
-- Finding the PL/pgSQL functions that a wider column would break, with the extension plpgsql_check.
--
-- A function that passes NEW.artist to one that takes an integer fails once the column is a bigint, on
-- old rows too.  The catalogs do not show that.  So each function is checked before and after the
-- change, and an error that is new is a blocker.
--
-- The change is tried on empty temporary tables, which hide the real ones by having their names.  A
-- function does not see them through a view, a schema's name or a search_path of its own.  Such a one
-- is checked once more when the real tables are wide, and the adoption fails rather than commit.

CREATE FUNCTION snowflake_adopt.adopt_check_function(checker oid, role oid, function oid, rel oid, path text) RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_adopt_check_function' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_function IS 'the place and message of each error that plpgsql_check finds';

CREATE FUNCTION snowflake_adopt.adopt_checker() RETURNS oid
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT p.oid FROM pg_extension e JOIN pg_depend ON (refclassid, refobjid, deptype) = (e.tableoid, e.oid, 'e')
        JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
    WHERE extname = 'plpgsql_check' AND proname = 'plpgsql_check_function_tb' AND proargtypes[0] = 'regprocedure'::regtype
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_checker IS 'the function of plpgsql_check, if that is installed';

CREATE TYPE snowflake_adopt.function_use AS (
    function oid,
    rel oid,                    -- a trigger's table, or 0
    role oid,                   -- as whom to check it, or NULL if the caller cannot
    sees_real_tables boolean    -- the temporary tables may not hide them from it
);
COMMENT ON TYPE snowflake_adopt.function_use IS 'a function that may meet a widened column';

-- To check a function is to plan its queries, which can run its author's code.  So it is checked as the
-- table's owner, and functions.c limits what may run.  The triggers of a role that has no part in the
-- adoption are not checked, since their code could keep it waiting with all its locks.
--
-- The planner also calls operators on a column's statistics, and functions.c cannot stop one whose
-- function is built in.  So nothing is checked while another role has such an operator with side effects.
CREATE FUNCTION snowflake_adopt.adopt_function_uses(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.function_use
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH changed AS MATERIALIZED (
        SELECT DISTINCT rel, relname, relnamespace, relowner FROM unnest(columns) JOIN relation USING (rel) WHERE narrow
    ), pattern(tables, qualified, views) AS MATERIALIZED (
        SELECT (SELECT adopt_word(VARIADIC array_agg(relname::text)) FROM changed),
            (SELECT adopt_word(VARIADIC array_agg(nspname || dot || relname))
             FROM changed JOIN pg_namespace n ON n.oid = relnamespace, unnest(ARRAY['.', '."', '".', '"."']) AS dot),
            (SELECT adopt_word(VARIADIC array_agg(relname::text)) FROM adopt_views(columns) JOIN relation USING (rel))
    ), routine AS MATERIALIZED (
        SELECT f.*, body ~ tables OR body ~ views AS mentions_table,
            body ~ views OR body ~ tables AND (body ~ qualified OR proconfig::text ~ 'search_path') AS sees_real_tables
        FROM user_function f JOIN pg_proc p ON p.oid = function, pattern
    ), unsafe_operator AS MATERIALIZED (
        SELECT oprowner FROM pg_operator JOIN pg_proc p ON p.oid = oprcode WHERE provolatile = 'v' AND p.oid < 16384
    ), use(function, lanname, sees_real_tables, rel, role) AS (
        SELECT function, lanname, sees_real_tables, rel,
            CASE WHEN EXISTS (SELECT FROM changed c WHERE adopt_may_become(r.relowner, c.relowner)) THEN relowner END
        FROM routine JOIN pg_trigger ON tgfoid = function JOIN relation r ON rel = tgrelid
        WHERE tgparentid = 0 AND (mentions_table OR rel IN (SELECT rel FROM changed))
        UNION
        SELECT function, lanname, sees_real_tables, 0,
            (SELECT min(relowner) FROM changed WHERE adopt_may_become(proowner, relowner))
        FROM routine WHERE mentions_table AND prorettype <> 'trigger'::regtype
    )
    SELECT function, rel,
        CASE WHEN lanname = 'plpgsql' AND adopt_may_become(me.oid, role)
            AND NOT EXISTS (SELECT FROM unsafe_operator WHERE NOT adopt_may_become(oprowner, role)) THEN role END,
        sees_real_tables IS TRUE
    FROM use JOIN pg_roles me ON rolname = current_user
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_function_uses IS 'the functions that name a narrow table, or are its triggers';

-- An error is known by its place: function, table, line and SQLSTATE.  Its message may name a type, and
-- so change although the error was there before.
CREATE FUNCTION snowflake_adopt.adopt_function_errors(uses snowflake_adopt.function_use[], path text)
    RETURNS TABLE (function oid, place text, message text)
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT function, concat_ws(' ', function, rel, key), value
    FROM unnest(uses), json_each_text(json_object(adopt_check_function((SELECT adopt_checker()), role, function, rel, path)))
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_function_errors IS 'what plpgsql_check finds';

CREATE FUNCTION snowflake_adopt.adopt_broken_functions(uses snowflake_adopt.function_use[], known text[], path text)
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT DISTINCT 'blocker', NULL, function::regprocedure::text,
        format('With wide columns, the function fails %s. Make it, or what it calls, take a bigint.', message)
    FROM adopt_function_errors(uses, path) WHERE place <> ALL (known) ORDER BY 3, 4
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_broken_functions IS 'the errors that are at none of the known places';

CREATE FUNCTION snowflake_adopt.adopt_verify_functions(uses snowflake_adopt.function_use[], known text[], path text)
    RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT adopt_refuse('{}', ARRAY(SELECT adopt_broken_functions(uses, known, path)))
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_verify_functions IS 'raises an error if the widening has broken a function';

-- "unproven" are the functions that had errors before, which may hide new ones.  It is NULL if no
-- temporary table can be made, as on a standby.
CREATE FUNCTION snowflake_adopt.adopt_try_functions(columns snowflake_adopt.id_column[], uses snowflake_adopt.function_use[],
        path text, OUT blockers snowflake_adopt.adopt_step[], OUT unproven oid[])
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET client_min_messages = warning AS $$
DECLARE
    renew text := coalesce((SELECT string_agg(DISTINCT adopt_renewal(function), ';') FROM unnest(uses)), 'SELECT');
    widen text[] := '{}';
    known text[];
    t record;
BEGIN
    -- We act as the caller here.  Without USING, a cast that the table's owner made would be planned.
    FOR t IN
        SELECT rel, r.tbl, string_agg(format('ALTER %I TYPE %s USING NULL', attname, new_type), ', ') AS changes,
            format('pg_temp.%I', CASE
                WHEN adopt_find_table(quote_ident(relname), path) = rel AND relnamespace <> pg_my_temp_schema()
                THEN relname ELSE 'snowflake_trial_' || rel END) AS stand_in
        FROM unnest(columns) c JOIN relation r USING (rel)
        WHERE narrow AND c.owned AND (attinhcount = 0 OR rel IN (SELECT u.rel FROM unnest(uses) u))
        GROUP BY rel, r.tbl, relname, relnamespace
    LOOP
        EXECUTE format('CREATE TABLE %s (LIKE %s)', t.stand_in, t.tbl);
        widen := widen || format('ALTER TABLE %s %s', t.stand_in, t.changes);
        uses := ARRAY(
            SELECT (function, CASE rel WHEN t.rel THEN t.stand_in::regclass ELSE rel END, role, false)::function_use
            FROM unnest(uses));
    END LOOP;

    -- A compiled function remembers the tables that its declarations name.
    EXECUTE renew;
    SELECT coalesce(array_agg(place), '{}'), coalesce(array_agg(function), '{}') INTO known, unproven
    FROM adopt_function_errors(uses, path);
    EXECUTE array_to_string(widen || renew, ';');
    blockers := ARRAY(SELECT adopt_broken_functions(uses, known, path));
    RAISE SQLSTATE 'SF000';
EXCEPTION
    WHEN SQLSTATE 'SF000' THEN
        RETURN;
    WHEN read_only_sql_transaction OR insufficient_privilege THEN
        unproven := NULL;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_try_functions IS 'checks functions against wide stand-ins, and leaves no trace';

CREATE FUNCTION snowflake_adopt.adopt_function_steps(columns snowflake_adopt.id_column[], path text, notices boolean)
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    uses function_use[] := ARRAY(SELECT adopt_function_uses(columns));
    checked function_use[] := ARRAY(
        SELECT u FROM unnest(uses) u
        WHERE role IS NOT NULL AND has_function_privilege(role, (SELECT adopt_checker()), 'EXECUTE'));
    late function_use[] := ARRAY(SELECT u FROM unnest(checked) u WHERE sees_real_tables);
    blockers adopt_step[];
    unproven oid[];
BEGIN
    RETURN QUERY
        SELECT 'verify', format('SELECT snowflake_adopt.adopt_verify_functions(%L, %L, %L)',
            late, ARRAY(SELECT place FROM adopt_function_errors(late, path)), path), NULL, NULL
        WHERE late <> '{}';
    IF NOT notices THEN
        RETURN;
    END IF;

    IF checked <> '{}' THEN
        SELECT * INTO blockers, unproven FROM adopt_try_functions(columns, checked, path);
    END IF;
    RETURN QUERY
        WITH suspect AS (
            SELECT DISTINCT signature, mention
            FROM unnest(uses) u JOIN user_function USING (function), substring(body, (
                SELECT adopt_word(VARIADIC array_agg(attname::text)) FROM unnest(columns) WHERE narrow)) AS mention
            WHERE rel <> 0 AND mention IS NOT NULL AND (u = ANY (checked) AND function <> ALL (unproven)) IS NOT TRUE
        )
        SELECT 'function', NULL, signature,
            format('The trigger function mentions %s, and fails if it passes that where an integer is needed.', mention)
        FROM suspect
        UNION ALL
        SELECT * FROM unnest(blockers)
        UNION ALL
        SELECT DISTINCT 'function', NULL, function::regprocedure::text,
            'The function can be checked fully only at the end of a real run, which fails if it no longer works.'
        FROM unnest(late)
        UNION ALL
        SELECT 'function', NULL, 'plpgsql_check', CASE WHEN adopt_checker() IS NULL
            THEN 'For proof that PL/pgSQL functions work with wide columns, install this extension, '
                'run CREATE EXTENSION plpgsql_check, and call again.'
            ELSE 'It gives no proof for a function that is in another language, has errors already '
                'or needs another role''s code, nor where no temporary table can be made.' END
        WHERE EXISTS (TABLE suspect);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_function_steps IS 'the functions that would break, and the triggers that might';
