
-- The plan of an adoption.  It covers only what is not yet as it should be, so a second call finds
-- nothing to do.

CREATE FUNCTION snowflake_adopt.adopt_freeze(rel oid) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_adopt_freeze' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_freeze IS 'lets older snapshots see the rows of one''s table, after a rewrite';

CREATE FUNCTION snowflake_adopt.adopt_table_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH altered AS (
        SELECT r.* FROM adopt_altered_tables(columns) AS rel JOIN relation r USING (rel)
    ), step(step, rel, command, object, description) AS (
        -- ALTER TABLE would check foreign keys against only the rows that the owner sees.
        SELECT step, rel, format('ALTER TABLE %s %s ROW LEVEL SECURITY', tbl, action), tbl, NULL
        FROM altered, (VALUES ('unforce', 'NO FORCE'), ('force', 'FORCE')) AS pair(step, action)
        WHERE relforcerowsecurity AND owned AND EXISTS (SELECT FROM unnest(columns) WHERE narrow)

        UNION ALL
        SELECT step, rel, command, identity, description FROM adopt_dependants(columns), LATERAL (VALUES
            ('drop_dependant', format('DROP %s %s', type, identity), NULL),
            ('recreate', definition,
                format('Drops the %s, and creates it again. Make sure that it casts no ID to integer.', type))
        ) AS pair(step, command, description)

        UNION ALL
        -- A child's default may call the sequence of its parent's identity.  And Citus widens no column
        -- whose default calls a sequence.
        SELECT 'drop_default', rel, format('ALTER TABLE %s ALTER %I DROP DEFAULT', tbl, attname), col, NULL
        FROM unnest(columns) JOIN column_sequence u USING (rel, attnum)
        WHERE new_default IS NOT NULL AND NOT is_owner AND (narrow AND attinhcount = 0
            OR u.sequence IN (SELECT rel FROM adopt_sequences(columns) WHERE is_identity))

        UNION ALL
        -- A partition that shares its parent's identity has no sequence, and loses it with the parent.
        SELECT 'identity', rel, format('ALTER TABLE %s ALTER %I DROP IDENTITY', tbl, attname), col,
            format('Drops the identity and its sequence %s. It was GENERATED %s AS IDENTITY '
                '(START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s%s).', sequence::regclass,
                CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, seqstart, seqincrement, seqmin, seqmax,
                seqcache, CASE WHEN seqcycle THEN ' CYCLE' END)
        FROM unnest(columns) JOIN column_sequence USING (rel, attnum) JOIN pg_sequence ON seqrelid = sequence
        WHERE new_default IS NOT NULL AND is_identity

        UNION ALL
        -- ALTER TYPE gives an identity's sequence a new file, but may leave it sure that its next numbers
        -- are in the WAL.  A crash would then repeat them.  Setting CACHE makes it log them anew.
        SELECT 'extend', sequence, format('ALTER SEQUENCE %s CACHE %s', sequence::regclass, seqcache), col, NULL
        FROM unnest(columns) JOIN column_sequence USING (rel, attnum) JOIN pg_sequence ON seqrelid = sequence
        WHERE new_default IS NULL AND is_identity AND narrow

        UNION ALL
        -- One command for all of a table's columns makes for one rewrite.
        SELECT 'widen', rel, format('ALTER TABLE %s %s', tbl,
            string_agg(format('ALTER %I TYPE %s', attname, new_type), ', ' ORDER BY attnum)), tbl, NULL
        FROM unnest(columns) WHERE narrow AND attinhcount = 0 GROUP BY rel, tbl

        UNION ALL
        SELECT 'widen', NULL, NULL, col, format('Changes the type from %s to %s.', atttypid::regtype, new_type)
        FROM unnest(columns) WHERE narrow

        UNION ALL
        SELECT DISTINCT 'freeze', rel, format('SELECT snowflake_adopt.adopt_freeze(%L)', rel), tbl, NULL
        FROM unnest(columns) WHERE narrow AND relkind = 'r'

        UNION ALL
        -- The parent's command reaches its children.
        SELECT 'default', rel,
            CASE WHEN (rel, attname) NOT IN (
                    SELECT inhrelid, attname FROM unnest(columns) JOIN pg_inherits ON inhparent = rel WHERE needs_default)
                THEN format('ALTER TABLE %s ALTER %I SET DEFAULT %s', tbl, attname, new_default) END,
            col, format('Sets the default to %s%s.', new_default, ', in place of ' || old_default)
        FROM unnest(columns) WHERE needs_default

        UNION ALL
        SELECT 'rewrite', NULL, NULL, tbl, format('Rewrites the table %s, under an ACCESS EXCLUSIVE lock.',
            CASE count(DISTINCT root) WHEN 1 THEN 'once' ELSE count(DISTINCT root) || ' times' END)
        FROM unnest(columns) JOIN adopt_lineage(columns) USING (rel, attname)
        WHERE relkind = 'r' GROUP BY tbl

        UNION ALL
        SELECT 'lock', NULL, NULL, tbl, 'Takes an ACCESS EXCLUSIVE lock, without a rewrite.'
        FROM altered WHERE rel NOT IN (SELECT rel FROM unnest(columns) WHERE narrow AND relkind = 'r')

        UNION ALL
        -- A new type voids the statistics.  ANALYZE reaches partitions, but not other children.
        SELECT DISTINCT 'analyze', rel, 'ANALYZE ' || tbl, tbl, NULL
        FROM unnest(columns) WHERE narrow AND NOT relispartition
    )
    SELECT step, adopt_as_owner(rel, command), object, description FROM step
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_table_steps IS 'the steps that change tables, in no order';

CREATE FUNCTION snowflake_adopt.adopt_plan(columns snowflake_adopt.id_column[], machine_id integer, path text,
        notices boolean DEFAULT true) RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    -- "position" keeps the views in their order.  All else goes by name.
    WITH found(step, command, object, description, position) AS (
        SELECT *, NULL::bigint FROM adopt_key_steps(columns, machine_id, path) WHERE adopt_gives_ids(columns)
        UNION ALL SELECT *, NULL FROM adopt_widening_steps(columns, path) WHERE NOT adopt_gives_ids(columns)
        UNION ALL SELECT *, NULL FROM adopt_blockers(columns)
        UNION ALL SELECT *, NULL FROM adopt_lock_table_steps(columns)
        UNION ALL SELECT *, NULL FROM adopt_probe_views(columns)
        UNION ALL SELECT *, NULL FROM adopt_citus_steps(columns, machine_id)
        UNION ALL SELECT *, NULL FROM adopt_timescale_steps(columns)
        UNION ALL SELECT *, NULL FROM adopt_subscription_steps(columns)
        UNION ALL SELECT *, NULL FROM adopt_pglogical_steps(columns)
        UNION ALL SELECT *, NULL FROM adopt_table_steps(columns)
        UNION ALL SELECT *, NULL FROM adopt_cache_steps(columns)
        UNION ALL SELECT *, NULL FROM adopt_function_steps(columns, path, notices)
        UNION ALL SELECT *, NULL FROM adopt_notices(columns) WHERE notices
        UNION ALL SELECT * FROM adopt_view_steps(columns) WITH ORDINALITY
    ), plan AS (
        TABLE found
        UNION ALL
        SELECT 'unchanged', NULL, col,
            format('The key%s and all its columns are wide enough.',
                CASE WHEN new_default IS NOT NULL THEN ' has this default,' END), NULL
        FROM unnest(columns)
        WHERE is_key AND attinhcount = 0
            AND NOT EXISTS (SELECT FROM found WHERE step IN ('widen', 'default', 'chunks', 'retire', 'extend'))
    )
    SELECT step, command, object, description FROM plan
    ORDER BY array_position(ARRAY[
            'blocker', 'hint',
            'unforce', 'drop_dependant', 'drop_view', 'drop_default', 'identity', 'widen', 'freeze', 'default', 'force',
            'chunks', 'retire', 'extend', 'view', 'recreate', 'renew', 'refresh', 'analyze', 'verify',
            'pin'       -- the last command, because no rollback undoes it
            ], step), step,
        position, object COLLATE "C", description COLLATE "C"
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_plan
    IS 'the blockers of an adoption, its commands in their order, and its notices';
