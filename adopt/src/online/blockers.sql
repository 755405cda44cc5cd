
-- What snowflake_adopt can do and snowflake_adopt_online cannot

-- In PL/pgSQL, so that the other extensions' catalogs need not exist.
CREATE FUNCTION snowflake_adopt.online_sharded_tables() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    IF adopt_has_extension('citus') THEN
        RETURN QUERY SELECT logicalrelid::oid FROM pg_dist_partition;
    END IF;
    IF adopt_has_extension('timescaledb') THEN
        RETURN QUERY
            SELECT c.oid FROM _timescaledb_catalog.hypertable JOIN pg_namespace n ON nspname = schema_name
                JOIN pg_class c ON (relnamespace, relname) = (n.oid, table_name);
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_sharded_tables IS 'the tables of Citus, and the hypertables';

-- The columns may be those of several keys.  "job" is the one that the call goes on with.
CREATE FUNCTION snowflake_adopt.online_blockers(columns snowflake_adopt.id_column[], job regclass DEFAULT NULL)
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH widened AS MATERIALIZED (
        SELECT * FROM pg_class WHERE oid IN (SELECT rel FROM unnest(columns) WHERE narrow)
    ),
    key_table AS MATERIALIZED (
        SELECT * FROM pg_class WHERE oid IN (SELECT rel FROM unnest(columns) WHERE is_key AND attinhcount = 0)
    ),
    checked AS MATERIALIZED (
        SELECT * FROM online_constraints(columns)
    ),
    blocker (object, description) AS (
        SELECT * FROM online_size_blockers(columns)

        -- These would stand in the way of a rewrite in the switch too.
        UNION ALL
        SELECT c.oid::regclass::text, description FROM widened c, LATERAL (VALUES
            (reloptions::text ~ 'user_catalog_table', 'The table is a user catalog table. Reset that option.'),
            (relkind = 'r' AND relam <> (SELECT oid FROM pg_am WHERE amname = 'heap'),
             'The table does not use the access method heap. Use snowflake_adopt.'),
            (relowner NOT IN (SELECT relowner FROM key_table),
             'The table has another owner than that of the key. Give them one owner, or use snowflake_adopt.'),
            (c.oid IN (SELECT tgrelid FROM pg_trigger WHERE tgname = 'snowflake_capture')
                 AND c.oid NOT IN (SELECT rel FROM online_tasks(job)),
             'The table is part of another job, which snowflake_check() lists. Finish or abandon that job.')
        ) AS test (failed, description)
        WHERE failed

        UNION ALL
        SELECT indexrelid::regclass::text, 'The index is invalid. Drop or rebuild it.'
        FROM widened c JOIN pg_index ON indrelid = c.oid WHERE NOT indisvalid AND relkind = 'r'

        UNION ALL
        SELECT rel::regclass::text, 'Citus or TimescaleDB keeps the rows of the table elsewhere. Use snowflake_adopt.'
        FROM online_sharded_tables() AS rel
        WHERE rel IN (SELECT c.rel FROM unnest(columns) c UNION SELECT unnest(ARRAY[k.rel, target]) FROM checked k)

        UNION ALL
        SELECT format('%I on %s', name, rel::regclass), description
        FROM checked JOIN pg_class own ON own.oid = rel JOIN pg_class other ON other.oid = target, LATERAL (VALUES
            (NOT pg_has_role(own.relowner, 'USAGE'),
             format('The foreign key must be validated again. Call as a member of %s.', own.relowner::regrole)),
            (is_remade AND own.relowner <> other.relowner,
             'The foreign key must be made anew, and joins tables of two owners. '
             'Give them one owner, or use snowflake_adopt.')
        ) AS test (failed, description)
        WHERE failed

        UNION ALL
        SELECT rel::regclass::text,
               'The materialized view would be refreshed while writers wait. Drop it, and create it again afterwards.'
        FROM adopt_views(columns) JOIN pg_class c ON c.oid = rel
        WHERE relkind = 'm'

        -- The work tables double the locks.  adopt_lock_table_steps() reports
        -- a plan that has no room even without them.
        UNION ALL
        SELECT 'max_locks_per_transaction', format('The switch takes about %s locks, but the server is sure to have only %s '
            'for all its sessions. Raise the setting to %s here and on each standby, and restart.',
            2 * needed, room, 2 * setting)
        FROM adopt_lock_budget(columns)
        WHERE (SELECT count(*) = 1 FROM key_table) AND most BETWEEN needed AND 2 * needed
            AND EXISTS (SELECT FROM online_tables(columns))

        -- The job table lies beside the key's table.
        UNION ALL
        SELECT rel::regclass::text, problem FROM online_placement_problems(ARRAY(SELECT oid FROM key_table))
        UNION ALL
        SELECT oid::regclass::text, 'The table is temporary. Use snowflake_adopt.' FROM key_table WHERE relpersistence = 't'

        -- A table's row type has its name, so looking at the types finds tables too.
        UNION ALL
        SELECT format('%s.%I', relnamespace::regnamespace, typname),
               format('The job needs this name for a work table, but it belongs to %s. Have it dropped or renamed.',
                      typowner::regrole)
        FROM (SELECT oid, relnamespace, relowner, unnest('{copy,empty,log}'::text[]) FROM widened
              UNION SELECT oid, relnamespace, relowner, 'job' FROM key_table) AS work (rel, relnamespace, relowner, kind)
            JOIN pg_type ON (typnamespace, typname) = (relnamespace, format('snowflake_%s_%s', kind, rel)::name)
        WHERE typowner <> relowner
    )
    SELECT 'blocker', NULL, object, description FROM blocker ORDER BY object, description
$$;
COMMENT ON FUNCTION snowflake_adopt.online_blockers IS 'what stands in the way of an online adoption only';
