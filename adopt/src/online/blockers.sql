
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
    WITH copied AS MATERIALIZED (
        SELECT c.*, c.oid::regclass::text AS tbl
        FROM online_tables(columns) JOIN pg_class c ON c.oid = rel
    ),
    tied AS (
        SELECT * FROM pg_constraint WHERE conrelid IN (SELECT oid FROM copied) OR confrelid IN (SELECT oid FROM copied)
    ),
    key_table AS (
        SELECT * FROM pg_class WHERE oid IN (SELECT rel FROM unnest(columns) WHERE is_key AND attinhcount = 0)
    ),
    blocker (object, description) AS (
        SELECT tbl, description FROM copied c, LATERAL (VALUES
            (relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
                           OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
             'The table has partitions, a parent or children. Use snowflake_adopt.'),
            (relpersistence <> 'p' OR reloptions::text ~ 'user_catalog_table',
             'The table is unlogged, temporary, or a user catalog table. Use snowflake_adopt.'),
            (relkind = 'r' AND relam <> (SELECT oid FROM pg_am WHERE amname = 'heap'),
             'The table does not use the access method heap. Use snowflake_adopt.'),
            (online_key_index(c.oid) IS NULL,
             'The table has no key by which to follow its rows. Add a primary key, or a unique index on NOT NULL columns.'),
            (relowner NOT IN (SELECT relowner FROM key_table),
             'The table has another owner than that of the key. Give them one owner, or use snowflake_adopt.'),
            (EXISTS (SELECT FROM online_columns(c.oid, '{}') WHERE type IS NULL),
             'A dropped column had a type of unusual size. Use snowflake_adopt.'),
            (EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = 'snowflake_capture')
                 AND c.oid NOT IN (SELECT rel FROM online_tasks(job)),
             'The table is part of another job, which snowflake_check() lists. Finish or abandon that job.')
        ) AS test (failed, description)
        WHERE failed

        UNION ALL
        SELECT DISTINCT rel::regclass::text, 'Citus or TimescaleDB keeps the rows of the table elsewhere. Use snowflake_adopt.'
        FROM (SELECT rel FROM unnest(columns) UNION SELECT unnest(ARRAY[conrelid, confrelid]) FROM tied) AS involved
        WHERE rel IN (SELECT online_sharded_tables())

        UNION ALL
        SELECT indexrelid::regclass::text, description
        FROM copied c JOIN pg_index ON indrelid = c.oid, LATERAL (VALUES
            (NOT indisvalid, 'The index is invalid. Drop or rebuild it.'),
            (concat(indexprs, indpred) LIKE '%:varattno 0 %',
             'The index uses the whole row. Drop it, and create it again afterwards.'),
            (NOT indimmediate, 'The index enforces a DEFERRABLE constraint. Use snowflake_adopt.')
        ) AS test (failed, description)
        WHERE failed

        UNION ALL
        SELECT format('%I on %s', conname, conrelid::regclass), description
        FROM tied JOIN pg_class own ON own.oid = conrelid
            LEFT JOIN pg_class target ON target.oid = confrelid, LATERAL (VALUES
            (contype = 'f' AND (conparentid <> 0 OR 'p' IN (own.relkind, target.relkind)),
             'The foreign key involves a partitioned table. Use snowflake_adopt.'),
            (NOT pg_has_role(own.relowner, 'USAGE'),
             format('The foreign key must be validated again. Call as a member of %s.', own.relowner::regrole)),
            (contype = 'n' AND NOT convalidated, 'The NOT NULL constraint is not valid. Validate it.')
        ) AS test (failed, description)
        WHERE failed

        UNION ALL
        SELECT rel::regclass::text,
               'The materialized view would be refreshed while writers wait. Drop it, and create it again afterwards.'
        FROM adopt_views(columns) JOIN pg_class c ON c.oid = rel
        WHERE relkind = 'm'

        UNION ALL
        SELECT col, 'Without an index, the largest key would be sought while writers wait. Create an index on the column.'
        FROM unnest(columns) k
        WHERE is_key AND relkind = 'r' AND NOT EXISTS (
            SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am a ON a.oid = i.relam
            WHERE indrelid = rel AND indkey[0] = k.attnum AND indpred IS NULL AND indisvalid AND amname = 'btree')

        -- The work tables lie beside the tables that they serve.
        UNION ALL
        SELECT relnamespace::regnamespace::text, description
        FROM (SELECT relnamespace, relowner FROM copied UNION SELECT relnamespace, relowner FROM key_table) AS place,
        LATERAL (VALUES
            (NOT has_schema_privilege(relowner, relnamespace, 'CREATE'),
             format('The job needs work tables in the schema. Grant CREATE on it to %s.', relowner::regrole)),
            (EXISTS (SELECT FROM pg_publication WHERE puballtables) OR EXISTS (
                 SELECT FROM pg_depend
                 WHERE (refclassid, refobjid) = ('pg_namespace'::regclass, relnamespace)
                   AND classid = to_regclass('pg_publication_namespace')),
             'A publication would send the work tables to its subscribers. Publish the tables by name, or use snowflake_adopt.')
        ) AS test (failed, description)
        WHERE failed

        -- A table's row type has its name, so looking at the types finds tables too.
        UNION ALL
        SELECT format('%s.%I', relnamespace::regnamespace, typname),
               format('The job needs this name for a work table, but it belongs to %s. Have it dropped or renamed.',
                      typowner::regrole)
        FROM (SELECT oid, relnamespace, relowner, unnest('{copy,empty,log}'::text[]) FROM copied
              UNION SELECT oid, relnamespace, relowner, 'job' FROM key_table) AS work (rel, relnamespace, relowner, kind)
            JOIN pg_type ON (typnamespace, typname) = (relnamespace, format('snowflake_%s_%s', kind, rel)::name)
        WHERE typowner <> relowner

        UNION ALL
        SELECT DISTINCT quote_ident(spcname),
               format('The job needs work tables in the tablespace. Grant CREATE on it to %s.', relowner::regrole)
        FROM pg_class c JOIN pg_tablespace s ON s.oid = reltablespace
        WHERE c.oid IN (SELECT unnest(oid || online_indexes(oid)) FROM copied UNION SELECT oid FROM key_table)
          AND NOT has_tablespace_privilege(relowner, s.oid, 'CREATE')
    )
    SELECT 'blocker', NULL, object, description FROM blocker ORDER BY object, description
$$;
COMMENT ON FUNCTION snowflake_adopt.online_blockers IS 'what stands in the way of an online adoption only';
