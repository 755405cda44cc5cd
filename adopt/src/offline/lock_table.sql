
-- Whether the server has room for all the locks of an adoption.

-- The commands also lock each object that they make or drop, until the transaction ends.  The weights are
-- those that pg_locks shows, with a tenth to spare.
--
-- "room" is what the manual promises, and "most" is what the table of locks can really hold.  Before
-- PostgreSQL 19, it grows into spare shared memory, to nearly twice its size.
CREATE FUNCTION snowflake_adopt.adopt_lock_budget(columns snowflake_adopt.id_column[],
        OUT needed bigint, OUT room bigint, OUT most bigint, OUT setting bigint)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH narrow AS (
        SELECT rel, array_agg(attnum) AS numbers FROM unnest(columns) WHERE narrow GROUP BY rel
    ), part(locks) AS (
        SELECT 1 FROM adopt_locks(columns)
        UNION ALL
        SELECT CASE reltoastrelid WHEN 0 THEN 3 ELSE 7 END FROM narrow JOIN pg_class c ON c.oid = rel WHERE relkind = 'r'
        UNION ALL
        SELECT CASE WHEN indkey::int2[] && numbers THEN 2 ELSE 1 END FROM narrow JOIN pg_index ON indrelid = rel
        UNION ALL
        SELECT CASE contype WHEN 'f' THEN 10 ELSE 1 END
        FROM narrow JOIN pg_constraint ON conrelid = rel WHERE conkey && numbers
        UNION ALL
        SELECT 2 FROM unnest(columns) WHERE needs_default OR narrow AND old_default IS NOT NULL
        UNION ALL
        SELECT 4 FROM adopt_views(columns)
    ), server(sessions, each_has) AS (
        SELECT current_setting('max_connections')::bigint + current_setting('max_prepared_transactions')::bigint,
            current_setting('max_locks_per_transaction')::bigint
    )
    SELECT needed, sessions * each_has,
        CASE WHEN current_setting('server_version_num')::integer < 190000 THEN sessions * each_has * 7 / 4
            ELSE each_has * (sessions + (SELECT sum(s.setting::integer) FROM pg_settings s
                WHERE name IN ('autovacuum_worker_slots', 'max_worker_processes', 'max_wal_senders'))) END,
        each_has + (needed + sessions - 1) / sessions
    FROM (SELECT 100 + coalesce(sum(locks), 0) * 11 / 10 FROM part) AS total(needed), server
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_lock_budget
    IS 'about how many locks a plan takes, how many the server has, and the setting that would make room';

-- All sessions share the table of locks, so filling it would stop others too.
CREATE FUNCTION snowflake_adopt.adopt_lock_table_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT CASE WHEN needed > most THEN 'blocker' ELSE 'setting' END, NULL, 'max_locks_per_transaction',
        format('The adoption takes about %s locks, but the server is sure to have only %s for all its sessions. '
            'Raise the setting to %s here and on each standby, and restart.', needed, room, setting)
    FROM adopt_lock_budget(columns) WHERE needed > room
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_lock_table_steps IS 'a warning or a blocker, if the table of locks is too small';
