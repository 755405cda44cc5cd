
-- Which tables cannot be copied, and whether they are small enough to be read while writers wait
--
-- A table that cannot be copied keeps its rows in the switch, and the plan rewrites it there as
-- snowflake_adopt would.  The catalogs alone decide which tables go this way.  Their size decides
-- only whether the job may run.

CREATE FUNCTION snowflake_adopt.online_placement_problems(tables oid[]) RETURNS TABLE (rel oid, problem text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT c.oid, problem FROM unnest(tables) AS rel JOIN pg_class c ON c.oid = rel, LATERAL (VALUES
        (NOT has_schema_privilege(relowner, relnamespace, 'CREATE'),
         format('The job needs work tables in schema %s. Grant CREATE on it to %s.',
             relnamespace::regnamespace, relowner::regrole)),
        (reltablespace <> 0 AND NOT has_tablespace_privilege(relowner, reltablespace, 'CREATE'),
         format('The job needs work tables in the tablespace of the table. Grant CREATE on it to %s.', relowner::regrole)),
        (EXISTS (SELECT FROM pg_publication WHERE puballtables) OR relnamespace IN (
             SELECT refobjid FROM pg_depend WHERE classid = to_regclass('pg_publication_namespace')),
         'A publication would send the work tables to its subscribers. Publish the tables by name.')
    ) AS test (failed, problem)
    WHERE failed
$$;
COMMENT ON FUNCTION snowflake_adopt.online_placement_problems IS 'why work tables cannot lie beside these tables';

CREATE FUNCTION snowflake_adopt.online_obstacles(columns snowflake_adopt.id_column[]) RETURNS TABLE (rel oid, reason text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH widened AS MATERIALIZED (
        SELECT *, oid IN (SELECT inhrelid FROM pg_inherits UNION SELECT inhparent FROM pg_inherits)
            OR relkind = 'p' AS in_tree
        FROM pg_class WHERE oid IN (SELECT rel FROM unnest(columns) WHERE narrow)
    ), plain AS (
        SELECT * FROM widened WHERE NOT in_tree
    )
    SELECT oid, 'The table has partitions, a parent or children.' FROM widened WHERE in_tree
    UNION ALL
    SELECT c.oid, reason FROM plain c, LATERAL (VALUES
        (relpersistence <> 'p', 'The table is unlogged.'),
        (online_key_index(c.oid) IS NULL,
         'The table has no key by which to follow its rows. Add a primary key, or a unique index on NOT NULL columns.'),
        (c.oid IN (SELECT attrelid FROM pg_attribute WHERE attisdropped)
             AND EXISTS (SELECT FROM online_columns(c.oid, '{}') WHERE type IS NULL),
         'A dropped column had a type of unusual size.'),
        (c.oid IN (SELECT conrelid FROM pg_constraint WHERE contype = 'n' AND NOT convalidated),
         'A NOT NULL constraint is not valid. Validate it.')
    ) AS test (failed, reason)
    WHERE failed
    UNION ALL
    SELECT c.oid, format(reason, indexrelid::regclass, c.relowner::regrole)
    FROM plain c JOIN pg_index ON indrelid = c.oid JOIN pg_class i ON i.oid = indexrelid, LATERAL (VALUES
        (concat(indexprs, indpred) LIKE '%:varattno 0 %',
         'Index %s uses the whole row. Drop it, and create it again afterwards.'),
        (NOT indimmediate, 'Index %s enforces a DEFERRABLE constraint.'),
        (i.reltablespace <> 0 AND NOT has_tablespace_privilege(c.relowner, i.reltablespace, 'CREATE'),
         'The job needs a copy in the tablespace of index %s. Grant CREATE on it to %s.')
    ) AS test (failed, reason)
    WHERE failed
    UNION ALL
    SELECT * FROM online_placement_problems(ARRAY(SELECT oid FROM plain))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_obstacles IS 'the tables to widen that cannot be copied, and why';

-- The switch reads more than the tables that it rewrites.  Not every server version allows a NOT VALID
-- foreign key on a partitioned table, so its rows are checked at once.  And the largest key is sought
-- under the locks, unless the column is narrow and so has no large ones.
CREATE FUNCTION snowflake_adopt.online_read_tables(columns snowflake_adopt.id_column[]) RETURNS TABLE (rel oid, reason text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT * FROM online_obstacles(columns)
    UNION
    SELECT relid, format('The table has partitions, and its foreign key %I must be checked again.', name)
    FROM online_constraints(columns), pg_partition_tree(rel) WHERE is_partitioned
    UNION
    SELECT rel, format('The largest key must be sought without an index. Create one on column %I.', attname)
    FROM unnest(columns) k
    WHERE is_key AND NOT narrow AND new_default IS NOT NULL AND relkind = 'r' AND NOT EXISTS (
        SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am a ON a.oid = i.relam
        WHERE indrelid = rel AND indkey[0] = k.attnum AND indpred IS NULL AND indisvalid AND amname = 'btree')
$$;
COMMENT ON FUNCTION snowflake_adopt.online_read_tables IS 'the tables whose rows the switch reads, and why';

-- Making and syncing a file takes about as long as rewriting 32 kB, which adds up with many partitions.
CREATE FUNCTION snowflake_adopt.online_weight(tbl oid) RETURNS bigint
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT greatest(pg_total_relation_size(tbl), 32768 * (1 + count(*))) FROM pg_index WHERE indrelid = tbl
$$;
COMMENT ON FUNCTION snowflake_adopt.online_weight IS 'the bytes that a table and its indexes count for, in the switch';

CREATE FUNCTION snowflake_adopt.online_weight_limit() RETURNS bigint
    LANGUAGE sql IMMUTABLE RETURN 2 * 1024 * 1024;
COMMENT ON FUNCTION snowflake_adopt.online_weight_limit IS 'the bytes that the switch may read while writers wait';

-- The lightest tables are let through, so that only those which make the difference are named.  In a
-- dry run for several keys, each would get a job of its own, so their tables are not added up.
CREATE FUNCTION snowflake_adopt.online_size_blockers(columns snowflake_adopt.id_column[])
    RETURNS TABLE (object text, description text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH part AS MATERIALIZED (
        SELECT coalesce(pg_partition_root(rel), rel::regclass) AS root, rel, reason FROM online_read_tables(columns)
    ), weighed AS (
        SELECT root, sum(online_weight(rel)) AS weight FROM (SELECT DISTINCT root, rel FROM part) AS once GROUP BY root
    ), added AS (
        SELECT *, sum(weight) OVER (ORDER BY weight, root::text) AS so_far FROM weighed
    )
    SELECT root::text, format('%s So the switch would read it while writers wait. All such tables may have %s '
            'with their indexes. This one counts for %s%s. Make it smaller, or use snowflake_adopt.',
            reasons, pg_size_pretty(online_weight_limit()), pg_size_pretty(weight),
            CASE WHEN weight <= online_weight_limit() THEN ', and smaller ones for ' || pg_size_pretty(so_far - weight) END)
    FROM added
        JOIN (SELECT root, string_agg(DISTINCT reason, ' ') FROM part GROUP BY root) AS told (root, reasons) USING (root)
    WHERE online_weight_limit() < CASE (SELECT count(*) FROM unnest(columns) WHERE is_key AND attinhcount = 0)
        WHEN 1 THEN so_far ELSE weight END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_size_blockers IS 'the tables that would keep writers waiting too long';
