
-- Turning a plan into the rows that a person reads.

CREATE FUNCTION snowflake_adopt.adopt_count(number bigint, noun text) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT concat(number, ' ', noun, CASE WHEN number <> 1 THEN 's' END)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_count IS 'a number with its noun';

CREATE FUNCTION snowflake_adopt.adopt_first_of(names text[]) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT min(name COLLATE "C") || coalesce(' and ' || nullif(count(*) - 1, 0) || ' more', '') FROM unnest(names) AS name
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_first_of IS 'the object of a row that is about several';

CREATE FUNCTION snowflake_adopt.adopt_summary(columns snowflake_adopt.id_column[]) RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH rewritten AS (
        SELECT tbl, pg_total_relation_size(rel) AS bytes
        FROM (SELECT rel FROM unnest(columns) WHERE narrow AND relkind = 'r'
              UNION SELECT rel FROM adopt_views(columns)) AS changed
            JOIN relation USING (rel)
        WHERE relkind <> 'v'
    ), summary(object, description) AS (
        SELECT 'changes', format('Widens %s, and sets the default of %s.',
            adopt_count(count(*) FILTER (WHERE narrow), 'column'), adopt_count(count(*) FILTER (WHERE needs_default), 'key'))
        FROM unnest(columns) WHERE attinhcount = 0
        UNION ALL
        SELECT 'disk', CASE count(*) WHEN 0 THEN 'Rewrites no table.' ELSE
            format('Rewrites %s, and needs about %s for a second copy with indexes.%s', adopt_count(count(*), 'table'),
                pg_size_pretty(sum(bytes)), CASE WHEN count(*) > 1 THEN format(' The largest is %s, with %s.',
                    (array_agg(tbl ORDER BY bytes DESC, tbl COLLATE "C"))[1], pg_size_pretty(max(bytes))) END) END
        FROM rewritten
        UNION ALL
        SELECT 'locks', format('Keeps readers and writers out of %s until the transaction ends. '
            'Takes about %s of the server''s %s locks.', adopt_count((
                SELECT count(*) FROM adopt_locks(columns) JOIN relation USING (rel)
                WHERE mode = 'AccessExclusiveLock' AND relkind <> 'S'), 'relation'), needed, room)
        FROM adopt_lock_budget(columns)
    )
    SELECT 'summary', NULL, object, description FROM summary
    WHERE EXISTS (SELECT FROM unnest(columns) WHERE narrow OR needs_default)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_summary IS 'how much a plan changes, rewrites and locks';

-- Blockers come first, then warnings, the summary, and the changes.
--
-- "fold" is for a person who must read it all: more than 20 rows that say the same become one.  That
-- row names every object of a warning, but only counts those of a change.
CREATE FUNCTION snowflake_adopt.adopt_report(plan snowflake_adopt.adopt_step[], fold boolean)
    RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH kind(step, place) AS (
        SELECT * FROM unnest(ARRAY['blocker', 'online',
            'javascript', 'status', 'setting', 'publication', 'constraint', 'dates', 'function', 'trigger', 'sequence',
            'index', 'similar', 'guess', 'remains', 'skipped', 'always', 'clients',
            'summary', 'unchanged', 'old_keys', 'first_id',
            'identity', 'widen', 'default', 'rewrite', 'lock', 'chunks', 'retire', 'extend', 'view', 'recreate', 'renew',
            'refresh']) WITH ORDINALITY
    ), told AS (
        SELECT step, place, object, description, ordinality,
            CASE WHEN place < (SELECT place FROM kind WHERE step = 'summary') THEN description END AS warning
        FROM unnest(plan) WITH ORDINALITY JOIN kind USING (step)
        WHERE description IS NOT NULL AND (step <> 'similar' OR object NOT IN (
            SELECT object FROM unnest(plan) WHERE step = 'skipped'))
    ), grouped AS (
        SELECT *, CASE WHEN NOT fold OR count(*) OVER (PARTITION BY step, warning) <= 20 THEN ordinality END AS alone
        FROM told
    )
    SELECT step, adopt_first_of(array_agg(object)), CASE
        WHEN alone IS NOT NULL OR warning IS NULL THEN (array_agg(description ORDER BY object COLLATE "C"))[1]
        ELSE warning || E'\n' || regexp_replace(string_agg(object, ', ' ORDER BY object COLLATE "C"),
            '(.{70}.*?,) ', E'\\1\n', 'g') END
    FROM grouped GROUP BY place, step, warning, alone
    ORDER BY place, CASE WHEN warning IS NULL THEN alone END, min(object COLLATE "C"), warning COLLATE "C"
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_report IS 'the rows of a plan that tell something, the most important first';
