
-- Keys from before an adoption have no time.
--
-- The key 42 would read as the first millisecond of the epoch.  So the database has one bound, below
-- which the decoders give NULL.  It must lie above the old keys and all that their sequence may still
-- give, but below every real ID in any table.

-- adopt_pin() accepts no higher bound than this, so a caller cannot take the time from others' IDs.
-- "except_tables" are the caller's own.  The function runs as a superuser only to call
-- adopt_key_range() on the other tables, which reads each as its owner.  It must not wait long for
-- one, as the caller holds locks.
CREATE FUNCTION snowflake_internal.adopt_highest_bound(except_tables oid[]) RETURNS bigint
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = snowflake_internal, pg_temp
    SET quote_all_identifiers = off SET jit = off SET lock_timeout = '150ms' AS $$
DECLARE
    integer_end constant bigint := 1::bigint << 31;
    layout @extschema@.snowflake_layout := @extschema@.snowflake_current_layout();
    epoch timestamptz := @extschema@.snowflake_timestamp(0::bigint, layout);
    old_bound bigint := @extschema@.snowflake_lower_bound('-infinity'::timestamptz);
    status record;
    bound bigint;
    other record;
    key bigint;
BEGIN
    -- The bound is the smallest of three.  2^40 is the first four minutes of the default layout.  A layout
    -- with fewer bits loses only its first hour, or enough for all integer keys if that is more.  And a
    -- recent epoch loses only a part of the IDs up to now: a small part, if some may be in use.
    SELECT * INTO status FROM @extschema@.snowflake_status;
    bound := least(1::bigint << 40,
        greatest(2 * integer_end, @extschema@.snowflake_lower_bound(epoch + interval '1 hour', layout)),
        @extschema@.snowflake_lower_bound(adopt_next_time(), layout) / CASE WHEN status.pinned THEN 1024 ELSE 2 END);

    -- The bound must also stay below the first real ID of each other table.  A table that version 1.0
    -- adopted has old keys before that ID, which are skipped: first those that its sequence gave, and
    -- then all that fit an integer, unless the smallest looks like an ID from the table's own machine.
    FOR other IN
        WITH generated AS MATERIALIZED (
            SELECT adrelid AS rel, adnum AS attnum, adopt_machine_in(pg_get_expr(adbin, adrelid)) AS machine
            FROM pg_proc p JOIN pg_depend ON (refclassid, refobjid) = ('pg_proc'::regclass, p.oid)
                JOIN pg_attrdef d ON (classid, objid) = ('pg_attrdef'::regclass, d.oid)
            WHERE proname IN ('snowflake_id', 'snowflake_nextval') AND adrelid <> ALL (except_tables)
        )
        SELECT rel, attname, coalesce(nullif(machine, '')::integer, status.machine_id) AS machine,
            (SELECT max(pg_sequence_last_value(sequence)) + 1 FROM column_sequence s
             WHERE (s.rel, s.attnum) = (a.rel, a.attnum) AND NOT pg_is_in_recovery()) AS unused
        FROM generated JOIN attribute a USING (rel, attnum)
        WHERE bound > old_bound AND relkind = 'r' AND NOT pg_is_other_temp_schema(relnamespace)
            AND (SELECT relpersistence = 'p' OR NOT pg_is_in_recovery() FROM pg_class WHERE oid = rel)
            AND EXISTS (SELECT FROM pg_index WHERE indrelid = rel AND indkey[0] = attnum)
    LOOP
        BEGIN
            key := (adopt_key_range(other.rel, other.attname, greatest(old_bound, other.unused)))[1];
            IF key < integer_end AND (@extschema@.snowflake_timestamp(key, layout) = epoch
                    OR @extschema@.snowflake_machine(key, layout) IS DISTINCT FROM other.machine) THEN
                key := (adopt_key_range(other.rel, other.attname, integer_end))[1];
            END IF;
            bound := least(bound, key);
            RAISE SQLSTATE 'SF000';     -- gives the table's lock back
        EXCEPTION WHEN SQLSTATE 'SF000' OR undefined_table OR insufficient_privilege THEN
            NULL;
        END;
    END LOOP;

    RETURN greatest(bound, old_bound);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_highest_bound
    IS 'the highest bound that takes the time from no real ID';

-- Hibernate goes on calling the old sequence, so MAXVALUE keeps it below the bound.  Django and Rails
-- set a column's sequence to the largest key after loading data, so the key must no longer own it.
CREATE FUNCTION snowflake_internal.adopt_sequence_steps(columns snowflake_internal.id_column[], bound bigint)
    RETURNS SETOF snowflake_internal.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    WITH sequence AS (
        SELECT tbl, seqmax, owner IS NOT NULL AND alterable AS gets_parted,
            -- A limit that a person chose stays, and so does the sequence of another column.
            CASE WHEN alterable AND (seqmax >= bound OR seqmax IN (32767, 2147483647) AND NOT seqcycle)
                    AND (owner IS NOT NULL OR rel NOT IN (SELECT sequence FROM column_sequence WHERE is_owner))
                THEN greatest(seqstart, (adopt_key_range(rel, 'last_value', 0))[2]) < bound - 1
                ELSE false END AS gets_limit
        FROM adopt_sequences(columns) JOIN pg_sequence ON seqrelid = rel,
            LATERAL (SELECT owned AND rel NOT IN (SELECT adopt_untouchable())) AS a(alterable)
        WHERE NOT is_identity
    )
    SELECT 'retire',
        concat('ALTER SEQUENCE ', tbl, CASE WHEN gets_limit THEN ' AS bigint MAXVALUE ' || bound - 1 END,
            ' OWNED BY NONE'),
        tbl, concat_ws(' ', CASE WHEN gets_parted THEN 'Ends the key''s ownership of the sequence.' END,
            CASE WHEN gets_limit
                THEN format('Makes it end at %s, so that its values never read as times.', bound - 1) END)
    FROM sequence WHERE gets_limit OR gets_parted
    UNION ALL
    SELECT 'dates', NULL, tbl, format('Values of the sequence from %s up would read as times.', bound)
    FROM sequence WHERE NOT gets_limit AND seqmax >= bound
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_sequence_steps IS 'the steps that retire the old sequences';

CREATE FUNCTION snowflake_internal.adopt_own_tables(tables oid[]) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT ARRAY(SELECT rel FROM relation WHERE rel = ANY (tables) AND owned)
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_own_tables IS 'those of these tables that the caller owns';
