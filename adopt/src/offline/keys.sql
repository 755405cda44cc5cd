
-- Whether the generator can take over from the old keys.  It needs a machine id, and its IDs must
-- lie above them.

CREATE FUNCTION snowflake_adopt.adopt_key_range(rel oid, attname name, lowest bigint) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'snowflake_adopt_key_range' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_key_range
    IS 'the smallest and largest value from "lowest" up, whatever row-level security hides';

-- Each table is read as its own owner.  One that cannot be read so is a blocker if it has to change.
CREATE FUNCTION snowflake_adopt.adopt_tree_range(root oid, attname name, lowest bigint,
        OUT smallest bigint, OUT largest bigint)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH RECURSIVE tree(rel) AS (
        SELECT root UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = rel
    ), readable AS MATERIALIZED (
        SELECT rel FROM tree JOIN relation USING (rel)
        WHERE relkind <> 'p' AND owned AND has_schema_privilege(relowner, relnamespace, 'USAGE')
            AND NOT pg_is_other_temp_schema(relnamespace)
    )
    SELECT min(range[1]), max(range[2]) FROM readable, adopt_key_range(rel, attname, lowest) AS range
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_tree_range IS 'adopt_key_range() for a table with its partitions and children';

-- The status tells how far the generator is ahead, but not at which reading of the clock.  That lies
-- between two readings of ours.  A day of an interval has 24 hours only in a zone such as UTC.
CREATE FUNCTION snowflake_adopt.adopt_next_time(OUT earliest timestamptz, OUT latest timestamptz)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    before timestamptz := clock_timestamp();
    drift interval := (core_status()).drift;
BEGIN
    latest := date_trunc('milliseconds', clock_timestamp() + drift);
    earliest := date_trunc('milliseconds', before + drift);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_next_time IS 'the time of the next ID, without generating one';

-- The last step generates an ID, and may come after hours of rewriting.  So try that first, unless the
-- layout is not pinned: the trial would pin it, even for a call that then fails.
CREATE FUNCTION snowflake_adopt.adopt_check_generator() RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT core_generate() FROM core_status() WHERE pinned
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_generator IS 'raises the error that an insert would get from the generator';

-- Generating an ID pins the layout, and no later ID has an earlier time, even if the clock steps back.
-- It takes no right that an insert lacks.  The newest old key may be from this very millisecond, so
-- it can take a few IDs to pass it.
CREATE FUNCTION snowflake_adopt.adopt_pass(layout snowflake_adopt.layout, first_id bigint) RETURNS void
    LANGUAGE plpgsql STRICT SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    id bigint;
BEGIN
    LOOP
        id := core_generate();
        IF core_layout()::text <> layout::text THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('snowflake layout "%s" was pinned concurrently', core_layout()),
                HINT = 'Call snowflake_adopt() again.';
        END IF;
        EXIT WHEN id >= first_id;

        IF core_timestamp(id, layout) < core_timestamp(first_id, layout) - interval '1 s' THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = 'the next ID would not be above the old keys',
                HINT = 'Check the server''s clock, and call snowflake_adopt() again.';
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_pass IS 'generates IDs until one is at least first_id, which must be near';

-- A command can name the core's function only through its schema, whose owner may rename it meanwhile.
CREATE FUNCTION snowflake_adopt.adopt_check_default(tbl oid, number smallint) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET quote_all_identifiers = off AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM column_default
                   WHERE (rel, attnum) = (tbl, number) AND adopt_machine_in(old_default) IS NOT NULL) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the new default of table %s does not call the extension snowflake', tbl::regclass),
            HINT = 'Find out who renamed a schema during the adoption, and call again.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_default IS 'makes sure that a key''s new default is the planned one';

CREATE FUNCTION snowflake_adopt.adopt_date(key bigint, layout snowflake_adopt.layout) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT to_char(core_timestamp(key, layout) AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.MS "UTC"')
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_date IS 'the time of a key, for messages';

CREATE FUNCTION snowflake_adopt.adopt_guess_layouts(key bigint, OUT dates text, OUT likeliest text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT string_agg(format('%s under %L', adopt_date(key, layout), name), ', ' ORDER BY made DESC, name),
        (array_agg(name ORDER BY made DESC, name) FILTER (WHERE layout::text !~ 'unit_ms|machine_last'))[1]
    FROM unnest(layout_names() || text 'epoch=0 machine_bits=10 sequence_bits=12') AS name,
        CAST(name AS snowflake_adopt.layout) AS layout,
        core_timestamp(key, layout) AS made
    WHERE made <= clock_timestamp() + interval '1 day'
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_guess_layouts
    IS 'the date of a key under each known layout that fits, and the pinnable one that makes it newest';

CREATE FUNCTION snowflake_adopt.adopt_large_key_advice(key bigint) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT CASE
        WHEN core_timestamp(key, layout) <= clock_timestamp() + interval '1 day' THEN format(
            'The keys seem to come from a generator that is slightly ahead. '
            'Stop it, and call snowflake_advance(%s).', key)
        WHEN likeliest IS NULL THEN
            'No known layout fits the keys. Pin the layout that made them, or renumber them.'
        ELSE format('The keys seem to come from another generator. The newest would be from %s. '
            'Pin the layout that made them, for example with %s.', dates, format(CASE WHEN pinned
                THEN 'snowflake_reset(), snowflake_pin(%L) and snowflake_advance() with the largest ID in use, '
                    'in one transaction'
                ELSE 'snowflake_pin(%L)' END, likeliest))
        END
    FROM core_status(), core_layout() AS layout, adopt_guess_layouts(key)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_large_key_advice IS 'what to do about a key that is not below the next ID';

CREATE FUNCTION snowflake_adopt.adopt_key_steps(columns snowflake_adopt.id_column[], machine_id integer,
        path text) RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    layout snowflake_adopt.layout := core_layout();
    bound bigint := core_bound();
    has_old_keys boolean := EXISTS (SELECT FROM adopt_sequences(columns) WHERE NOT is_identity);
    is_new boolean := EXISTS (SELECT FROM unnest(columns) WHERE is_key AND attinhcount = 0 AND (narrow OR needs_default));
    first_time timestamptz := (adopt_next_time()).earliest;
    first_time_on_workers timestamptz;
    first_id bigint;
    key record;
    made timestamptz;
    way_out text;
BEGIN
    IF first_time NOT BETWEEN core_timestamp(0::bigint, layout)
            AND core_timestamp(9223372036854775807, layout) THEN
        RAISE datetime_field_overflow USING
            MESSAGE = format('snowflake layout "%s" has no IDs for the present time', layout),
            HINT = 'Correct the server''s clock, or choose another epoch.';
    ELSIF core_compose(first_time, 0, 0, layout) < bound THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the present IDs of snowflake layout "%s" are as small as old keys', layout),
            HINT = format('Choose an earlier epoch, or wait until %s.', adopt_date(bound, layout));
    END IF;

    FOR key IN
        SELECT * FROM unnest(columns), adopt_tree_range(rel, attname, 0)
        WHERE is_key AND attinhcount = 0 AND smallest IS NOT NULL
    LOOP
        has_old_keys := has_old_keys OR key.smallest < bound;
        made := core_timestamp(key.largest, layout);

        IF made > (adopt_next_time()).latest THEN
            RETURN NEXT ('blocker', NULL, key.col, format('The key %s is not below the next ID. %s',
                key.largest, adopt_large_key_advice(key.largest)))::adopt_step;
            RETURN NEXT ('hint', NULL, key.col, adopt_large_key_advice(key.largest))::adopt_step;
            CONTINUE;
        END IF;

        -- A Citus worker's bigserial starts at 2^48.  The sequence that is here now may be far lower.
        IF key.largest >= bound AND (key.attidentity <> '' OR key.old_default LIKE 'nextval(%') THEN
            way_out := format('If they are IDs, or if nothing will go by their time, run this and call again: '
                'ALTER TABLE %s %sALTER %I SET DEFAULT %s;', key.tbl,
                CASE WHEN key.attidentity <> '' THEN format('ALTER %I DROP IDENTITY, ', key.attname) END,
                key.attname, key.new_default);
            RETURN NEXT ('blocker', NULL, key.col, format('A sequence fills the column, but its keys from %s up would '
                'read as times, so a deletion by age would take new rows too. Renumber them. %s',
                bound, way_out))::adopt_step;
            RETURN NEXT ('hint', NULL, key.col, 'Renumber the large keys. ' || way_out)::adopt_step;
        END IF;

        -- Skip the key's whole millisecond, so that every machine id lands above it.
        first_time := greatest(first_time, made + interval '1 ms');
        IF key.largest >= bound AND key.needs_default AND adopt_is_on_workers(key.rel) THEN
            first_time_on_workers := greatest(first_time_on_workers, made + interval '1 ms');
        END IF;

        IF key.largest >= bound AND adopt_machine_in(key.old_default) IS NULL THEN
            RETURN NEXT ('dates', NULL, key.col, format('The keys from %s up are large enough to pass for IDs, '
                'and will read as %s to %s. If another generator made them, the newest is from %s.', bound,
                adopt_date((adopt_tree_range(key.rel, key.attname, bound)).smallest, layout),
                adopt_date(key.largest, layout), (adopt_guess_layouts(key.largest)).dates))::adopt_step;
        END IF;
    END LOOP;

    first_id := core_compose(first_time, 0, 0, layout);

    IF EXISTS (SELECT FROM unnest(columns) WHERE adopt_machine_in(new_default) = '') THEN
        RETURN QUERY
            SELECT 'blocker', NULL, 'snowflake.machine_id',
                concat_ws(' ', 'There is no machine id.', problem,
                    'Pass machine_id, or set snowflake.machine_id for the server.')
            FROM core_status() s WHERE s.machine_id IS NULL
            UNION ALL
            SELECT 'setting', NULL, name,
                'The setting holds only for this session or role. Inserts fail wherever it is not set.'
            FROM pg_settings WHERE name = 'snowflake.machine_id' AND setting <> ''
                AND source IN ('session', 'client', 'user', 'database user');
    END IF;
    RETURN QUERY SELECT 'status', NULL, 'snowflake_status', problem FROM core_status() s
        WHERE problem IS NOT NULL AND s.machine_id IS NOT NULL;
    machine_id := coalesce(machine_id, (core_status()).machine_id, 0);

    -- Two neighbors, so that a rule such as id % 2 = 0 cannot pass by luck.
    RETURN QUERY SELECT * FROM adopt_probe(columns, ARRAY[
        core_compose(first_time, machine_id, 0, layout),
        core_compose(first_time, machine_id, 1, layout)], path);

    RETURN QUERY
        SELECT * FROM adopt_sequence_steps(columns, bound)
        UNION ALL
        SELECT 'old_keys', NULL, bound::text, 'Keys below this have no time, in any table of the database.'
        WHERE has_old_keys AND is_new
        UNION ALL
        SELECT 'verify', format('SELECT snowflake_adopt.adopt_check_default(%L, %L)', rel, attnum), col, NULL
        FROM unnest(columns) WHERE needs_default
        UNION ALL
        SELECT 'verify', format('SELECT snowflake_adopt.adopt_pass_on_workers(%L, %s)',
            layout, core_compose(first_time_on_workers, 0, 0, layout)), NULL, NULL
        WHERE first_time_on_workers IS NOT NULL
        UNION ALL
        SELECT 'pin', format('SELECT snowflake_adopt.adopt_pass(%L, %s)', layout, first_id), NULL, NULL
        WHERE EXISTS (SELECT FROM unnest(columns) WHERE is_key)
        UNION ALL
        -- For a key that has been getting IDs already, this row would mislead.
        SELECT 'first_id', NULL, first_id::text, 'New IDs start here. Smaller keys are the old ones.' WHERE is_new;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_key_steps
    IS 'the rows of a plan that depend on the keys and the generator, in no order';
