
-- The sequences that filled the keys so far.  They get a limit if the keys are to get IDs, and lose
-- their limit if the keys are only widened.
--
-- The key 42 would read as the first millisecond of the epoch.  So each layout has a bound, below which
-- the core's decoders give NULL.  All that an old sequence may still give must stay below that bound.

-- Hibernate goes on calling the old sequence, so MAXVALUE keeps it below the bound.  Django and Rails
-- set a column's sequence to the largest key after loading data, so the key must no longer own it.
CREATE FUNCTION snowflake_adopt.adopt_sequence_steps(columns snowflake_adopt.id_column[], bound bigint)
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH sequence AS (
        SELECT rel, tbl, seqmax, owner IS NOT NULL AND alterable AS gets_disowned,
            -- A limit that a person chose stays, and so does the sequence of another column.
            CASE WHEN alterable AND (seqmax >= bound OR seqmax IN (32767, 2147483647) AND NOT seqcycle)
                    AND (owner IS NOT NULL OR rel NOT IN (SELECT sequence FROM column_sequence WHERE is_owner))
                THEN greatest(seqstart, (adopt_key_range(rel, 'last_value', 0))[2]) < bound - 1
                ELSE false END AS gets_limit
        FROM adopt_sequences(columns) JOIN pg_sequence ON seqrelid = rel,
            LATERAL (SELECT owned AND rel NOT IN (SELECT adopt_managed_relations())) AS a(alterable)
        WHERE NOT is_identity
    )
    SELECT 'retire',
        adopt_as_owner(rel, concat('ALTER SEQUENCE ', tbl,
            CASE WHEN gets_limit THEN ' AS bigint MAXVALUE ' || bound - 1 END, ' OWNED BY NONE')),
        tbl, concat_ws(' ', CASE WHEN gets_disowned THEN 'Ends the key''s ownership of the sequence.' END,
            CASE WHEN gets_limit
                THEN format('Makes it end at %s, so that its values never read as times.', bound - 1) END)
    FROM sequence WHERE gets_limit OR gets_disowned
    UNION ALL
    SELECT 'dates', NULL, tbl, format('Values of the sequence from %s up would read as times.', bound)
    FROM sequence WHERE NOT gets_limit AND seqmax >= bound
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_sequence_steps IS 'the steps that retire the old sequences';

-- A limit that a person chose stays.  When a large key is tried on the constraints, only errors count,
-- since a constraint that rejects such keys did so before.
CREATE FUNCTION snowflake_adopt.adopt_widening_steps(columns snowflake_adopt.id_column[], path text)
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH sequence AS (
        SELECT *, owned AND rel NOT IN (SELECT adopt_managed_relations()) AND NOT seqcycle AS alterable,
            seqmax IN (32767, 2147483647) AS ends_with_type
        FROM adopt_sequences(columns) JOIN pg_sequence ON seqrelid = rel
        WHERE seqmax <= 2147483647 AND seqincrement > 0
    )
    SELECT 'extend', adopt_as_owner(rel, format('ALTER SEQUENCE %s AS bigint NO MAXVALUE', tbl)), tbl,
        format('Lets the sequence go on after %s.', seqmax)
    FROM sequence WHERE alterable AND ends_with_type
    UNION ALL
    SELECT 'sequence', NULL, tbl, format('The sequence still ends at %s. Have its owner raise MAXVALUE.', seqmax)
    FROM sequence WHERE NOT (alterable AND ends_with_type)
    UNION ALL
    SELECT * FROM adopt_probe(ARRAY(SELECT c FROM unnest(columns) c WHERE narrow), '{2147483648}', path, errors_only => true)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_widening_steps IS 'the rows of a plan that keeps the defaults';
