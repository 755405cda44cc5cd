
-- Whether the generator can take over from the old keys.  It needs a machine id, and its IDs must
-- lie above them.

CREATE FUNCTION snowflake_internal.adopt_key_range(rel oid, attname name, lowest bigint) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'snowflake_adopt_key_range' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION snowflake_internal.adopt_key_range
    IS 'the smallest and largest value from "lowest" up, whatever row-level security hides';

CREATE FUNCTION snowflake_internal.adopt_pin(layout snowflake_layout, first_id bigint, bound bigint, tables oid[])
    RETURNS void AS 'MODULE_PATHNAME', 'snowflake_adopt_pin' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_internal.adopt_pin
    IS 'pins the layout, and takes the time from keys below the bound';

CREATE FUNCTION snowflake_internal.adopt_next_time() RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_adopt_next_time' LANGUAGE C;
COMMENT ON FUNCTION snowflake_internal.adopt_next_time IS 'the time of the next ID, without generating one';

CREATE FUNCTION snowflake_internal.adopt_date(key bigint, layout snowflake_layout) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT to_char(@extschema@.snowflake_timestamp(key, layout) AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.MS "UTC"')
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_date IS 'the time of a key, for messages';

CREATE FUNCTION snowflake_internal.adopt_layout_names() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_adopt_layout_names' LANGUAGE C IMMUTABLE;
COMMENT ON FUNCTION snowflake_internal.adopt_layout_names IS 'the names that stand for layouts';

CREATE FUNCTION snowflake_internal.adopt_guess_layouts(key bigint, OUT dates text, OUT likeliest text)
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT string_agg(format('%s under %L', adopt_date(key, layout), name), ', ' ORDER BY made DESC, name),
        (array_agg(name ORDER BY made DESC, name) FILTER (WHERE layout::text !~ 'unit_ms|machine_last'))[1]
    FROM unnest(adopt_layout_names() || text 'epoch=0 machine_bits=10 sequence_bits=12') AS name,
        CAST(name AS @extschema@.snowflake_layout) AS layout,
        @extschema@.snowflake_timestamp(key, layout) AS made
    WHERE made <= clock_timestamp() + interval '1 day'
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_guess_layouts
    IS 'the date of a key under each known layout that fits, and the pinnable one that makes it newest';

CREATE FUNCTION snowflake_internal.adopt_advice(key bigint) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT CASE
        WHEN @extschema@.snowflake_timestamp(key, layout) <= clock_timestamp() + interval '1 day' THEN format(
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
    FROM @extschema@.snowflake_status, adopt_guess_layouts(key)
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_advice IS 'what to do about a key that is not below the next ID';

CREATE FUNCTION snowflake_internal.adopt_machine_problem() RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_adopt_machine_problem' LANGUAGE C;
COMMENT ON FUNCTION snowflake_internal.adopt_machine_problem IS 'why the server has no machine id, or NULL';

CREATE FUNCTION snowflake_internal.adopt_key_steps(columns snowflake_internal.id_column[], machine_id integer,
        path text) RETURNS SETOF snowflake_internal.adopt_step
    LANGUAGE plpgsql STABLE SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    layout @extschema@.snowflake_layout := @extschema@.snowflake_current_layout();
    old_bound bigint := @extschema@.snowflake_lower_bound('-infinity'::timestamptz);
    bound bigint := adopt_highest_bound('{}');
    needs_bound boolean := EXISTS (SELECT FROM adopt_sequences(columns) WHERE NOT is_identity);
    first_time timestamptz := adopt_next_time();
    first_id bigint;
    key record;
    made timestamptz;
BEGIN
    IF first_time NOT BETWEEN @extschema@.snowflake_timestamp(0::bigint, layout)
            AND @extschema@.snowflake_timestamp(9223372036854775807, layout) THEN
        RAISE datetime_field_overflow USING
            MESSAGE = format('snowflake layout "%s" has no IDs for the present time', layout),
            HINT = 'Correct the server''s clock, or choose another epoch.';
    END IF;

    FOR key IN
        SELECT c.*, range[1] AS smallest, range[2] AS largest
        FROM unnest(columns) c, adopt_key_range(rel, attname, old_bound) AS range
        WHERE is_key AND attinhcount = 0 AND range[1] IS NOT NULL
    LOOP
        needs_bound := needs_bound OR key.smallest < bound;
        made := @extschema@.snowflake_timestamp(key.largest, layout);

        IF made > adopt_next_time() THEN
            RETURN NEXT ('blocker', NULL, key.col, format('The key %s is not below the next ID. %s',
                key.largest, adopt_advice(key.largest)))::adopt_step;
            CONTINUE;
        END IF;

        -- Skip the key's whole millisecond, so that every machine id lands above it.
        first_time := greatest(first_time, made + interval '1 ms');

        IF key.largest >= bound AND adopt_machine_in(key.old_default) IS NULL THEN
            RETURN NEXT ('dates', NULL, key.col, format('The keys from %s up are large enough to pass for IDs, '
                'and will read as %s to %s. If another generator made them, the newest is from %s.', bound,
                adopt_date((adopt_key_range(key.rel, key.attname, bound))[1], layout),
                adopt_date(key.largest, layout), (adopt_guess_layouts(key.largest)).dates))::adopt_step;
        END IF;
    END LOOP;

    first_id := @extschema@.snowflake_compose(first_time, 0, 0, layout);
    IF NOT needs_bound THEN
        bound := old_bound;
    END IF;

    IF EXISTS (SELECT FROM unnest(columns) WHERE adopt_machine_in(new_default) = '') THEN
        RETURN QUERY
            SELECT 'blocker', NULL, 'snowflake.machine_id',
                problem || ' Pass machine_id, or set snowflake.machine_id for the server.'
            FROM adopt_machine_problem() AS problem WHERE problem IS NOT NULL
            UNION ALL
            SELECT 'setting', NULL, name,
                'The setting holds only for this session or role. Inserts fail wherever it is not set.'
            FROM pg_settings WHERE name = 'snowflake.machine_id' AND setting <> ''
                AND source IN ('session', 'client', 'user', 'database user');
    END IF;
    machine_id := coalesce(machine_id, (SELECT s.machine_id FROM @extschema@.snowflake_status s), 0);

    -- Two neighbors, so that a rule such as id % 2 = 0 cannot pass by luck.
    RETURN QUERY SELECT * FROM adopt_probe(columns, ARRAY[
        @extschema@.snowflake_compose(first_time, machine_id, 0, layout),
        @extschema@.snowflake_compose(first_time, machine_id, 1, layout)], path);

    RETURN QUERY
        SELECT * FROM adopt_sequence_steps(columns, bound)
        UNION ALL
        SELECT 'old_keys', NULL, bound::text, 'Keys below this have no time, in any table of the database.'
        WHERE bound > old_bound
        UNION ALL
        SELECT 'pin', format('SELECT snowflake_internal.adopt_pin(%L, %s, %s, %L)',
            layout, first_id, bound, array_agg(rel)), NULL, NULL
        FROM unnest(columns) WHERE is_key AND owned HAVING count(*) > 0
        UNION ALL
        -- For a key that has been getting IDs already, this row would mislead.
        SELECT 'first_id', NULL, first_id::text, 'New IDs start here. Smaller keys are the old ones.'
        WHERE EXISTS (SELECT FROM unnest(columns) WHERE is_key AND attinhcount = 0 AND (narrow OR needs_default));
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_key_steps
    IS 'the rows of a plan that depend on the keys and the generator, in no order';
