
-- Tables that Citus or TimescaleDB manages.  Both allow less than plain PostgreSQL does.
--
-- The functions that read their catalogs are in PL/pgSQL, so that those need not exist.

CREATE FUNCTION snowflake_adopt.adopt_has_extension(name name) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_extension WHERE extname = name)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_has_extension IS 'is this extension in the database?';

CREATE FUNCTION snowflake_adopt.adopt_managed_relations() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    IF adopt_has_extension('citus') THEN
        RETURN QUERY
            SELECT sequence FROM column_sequence JOIN pg_dist_partition ON logicalrelid = rel
            UNION
            SELECT seqrelid FROM pg_sequence JOIN pg_dist_object ON (classid, objid) = ('pg_class'::regclass, seqrelid);
    END IF;
    IF adopt_has_extension('timescaledb') THEN
        RETURN QUERY
            SELECT rel FROM _timescaledb_catalog.chunk JOIN pg_namespace n ON nspname = schema_name
                JOIN relation ON (relnamespace, relname) = (n.oid, table_name);
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_managed_relations
    IS 'sequences that Citus lets nobody alter, and chunks, whose constraints are TimescaleDB''s business';

CREATE FUNCTION snowflake_adopt.adopt_citus_steps(columns snowflake_adopt.id_column[], machine_id integer)
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    way_out text := ' Call undistribute_table(), adopt the key, and distribute the table again.';
BEGIN
    IF adopt_has_extension('citus') THEN
        RETURN QUERY
            SELECT 'blocker', NULL, col, description
            FROM unnest(columns) c JOIN pg_dist_partition ON logicalrelid = rel, LATERAL (VALUES
                ((narrow OR needs_default) AND attname = column_to_column_name(logicalrelid, partkey),
                    'Citus cannot change a distribution column.' || way_out),
                ((narrow OR needs_default) AND attidentity <> '', 'Citus cannot change an identity.' || way_out),
                (narrow AND attidentity = ''
                        AND (rel, attnum) IN (SELECT rel, attnum FROM column_sequence WHERE is_owner OR new_default IS NULL),
                    'Citus cannot widen a serial column.' || way_out),
                (new_default IS NOT NULL AND machine_id IS NOT NULL,
                    'All Citus nodes would share the machine id. Leave it out, so that each uses its own.')
            ) AS test(failed, description)
            WHERE failed AND attinhcount = 0;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_citus_steps IS 'the blockers of tables that Citus manages';

CREATE FUNCTION snowflake_adopt.adopt_set_chunk_interval(schema oid, rel oid, length bigint, attname name) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_adopt_set_chunk_interval' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_set_chunk_interval IS 'TimescaleDB''s set_chunk_time_interval(), and no overload';

CREATE FUNCTION snowflake_adopt.adopt_timescale_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    IF adopt_has_extension('timescaledb') THEN
        RETURN QUERY
            WITH hyper AS (
                SELECT c.*, compression_state, partitioning_func, interval_length
                FROM unnest(columns) c
                    JOIN _timescaledb_catalog.hypertable h
                        ON format('%I.%I', schema_name, table_name) = rel::regclass::text
                    LEFT JOIN _timescaledb_catalog.dimension ON (hypertable_id, column_name) = (h.id, attname)
            )
            SELECT 'blocker', NULL, col, 'TimescaleDB cannot widen a column while compression is enabled. '
                'Decompress the chunks and disable it, and enable it again afterwards.'
            FROM hyper WHERE narrow AND compression_state <> 0
            UNION ALL
            SELECT 'blocker', NULL, col, 'TimescaleDB cannot widen a column that it partitions by a hash or function. '
                'Move the rows to a hypertable that is partitioned on a bigint.'
            FROM hyper WHERE narrow AND partitioning_func IS NOT NULL
            UNION ALL
            SELECT DISTINCT 'blocker', NULL, format('%I.%I', user_view_schema, user_view_name),
                'The continuous aggregate uses a column that must widen. Drop it, and create it again afterwards.'
            FROM _timescaledb_catalog.continuous_agg JOIN adopt_views(columns)
                ON format('%I.%I', direct_view_schema, direct_view_name) = rel::regclass::text
            UNION ALL
            -- An interval that suited a sequence would give nearly every new ID a chunk of its own.
            SELECT 'chunks', adopt_as_owner(rel, format('SELECT snowflake_adopt.adopt_set_chunk_interval(%L, %L, %L, %L)',
                    extnamespace, rel, week, attname)),
                tbl, 'Makes each new chunk hold the IDs of a week.'
            FROM hyper, pg_extension, core_span(interval '7 days') AS week
            WHERE extname = 'timescaledb' AND adopt_gives_ids(columns) AND partitioning_func IS NULL
                AND interval_length < core_span(interval '1 minute');
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_timescale_steps IS 'the blockers and steps of hypertables';

-- Each worker generates from its own clock, so the coordinator's ID says nothing about theirs.
CREATE FUNCTION snowflake_adopt.adopt_pass_on_workers(layout snowflake_adopt.layout, first_id bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    failures text;
BEGIN
    SELECT string_agg(format('%s:%s: %s', nodename, nodeport, result), E'\n' ORDER BY nodename, nodeport) INTO failures
    FROM run_command_on_workers(format('SELECT snowflake_adopt.adopt_pass(%L, %s)', layout, first_id))
    WHERE NOT success;

    IF failures IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'could not make sure that the IDs of every Citus worker lie above the old keys',
            DETAIL = failures, HINT = 'Correct the clock of each such worker, or bring it back, and call again.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_pass_on_workers IS 'adopt_pass() on every Citus worker';

CREATE FUNCTION snowflake_adopt.adopt_is_on_workers(rel oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    IF adopt_has_extension('citus') THEN
        RETURN rel IN (SELECT logicalrelid FROM pg_dist_partition);
    END IF;
    RETURN false;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_is_on_workers IS 'can Citus workers insert into this table?';
