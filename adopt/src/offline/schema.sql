
-- snowflake_adopt_all(): which columns of a schema it takes, and what it says of the others.

-- Keys that already get IDs count too, as they may still have an old sequence or narrow references.
-- A sequence may also fill a column such as an invoice number, which is no key and must stay small.
CREATE FUNCTION snowflake_adopt.adopt_candidates(schema regnamespace)
    RETURNS TABLE (rel oid, attnum smallint, attname name, col text, is_key boolean)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET quote_all_identifiers = off AS $$
    SELECT rel, attnum, attname, col,
        coalesce(attnum = ANY (conkey), true) OR (rel, attnum) IN (SELECT target_rel, target_attnum FROM link)
            OR adopt_machine_in(old_default) IS NOT NULL
    FROM attribute JOIN integer_type ON type = atttypid
        LEFT JOIN pg_constraint ON conrelid = rel AND contype = 'p'
        LEFT JOIN column_default USING (rel, attnum)
    WHERE relnamespace = schema AND relkind IN ('r', 'p') AND attinhcount = 0 AND NOT in_extension
        AND ((rel, attnum) IN (SELECT rel, attnum FROM column_sequence) OR old_default LIKE 'nextval(%'
            OR adopt_machine_in(old_default) IS NOT NULL)
    ORDER BY col COLLATE "C"
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_candidates
    IS 'the columns of a schema that a sequence or the generator fills';

CREATE FUNCTION snowflake_adopt.adopt_skipped(skip text[], path text) RETURNS TABLE (rel oid, attnum smallint)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT DISTINCT named.* FROM unnest(skip) AS entry, adopt_named_column(entry, 'skip', path) AS named
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_skipped IS 'the columns that "skip" names';

CREATE FUNCTION snowflake_adopt.adopt_guesses(schema regnamespace, skip text[], path text) RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT col FROM guessed_references() JOIN relation USING (rel)
    WHERE relnamespace = schema AND relkind <> 'f' AND (rel, attnum) NOT IN (
        SELECT * FROM adopt_skipped(skip, path) UNION ALL SELECT rel, attnum FROM adopt_candidates(schema))
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_guesses IS 'the columns of a schema that are widened for their names';

CREATE FUNCTION snowflake_adopt.adopt_schema(schema regnamespace, machine_id integer, also text[], dry_run boolean,
        widen_only boolean, skip text[], path text) RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT adopt_require((SELECT oid FROM pg_namespace WHERE oid = schema), 'schema',
            'Name the schema that has the tables.'),
        adopt_require(also, '"also"', 'Leave it out, or pass an empty array.'),
        adopt_require(skip, '"skip"', 'Leave it out, or pass an empty array.'),
        (SELECT count(*) FROM adopt_skipped(skip, path));

    SELECT adopt(coalesce(array_agg(rel::regclass), '{}'), coalesce(array_agg(attname), '{}'), machine_id,
        ARRAY(SELECT unnest(also) UNION ALL SELECT adopt_guesses(schema, skip, path)),
        dry_run, widen_only, path, schema, skip)
    FROM adopt_candidates(schema)
    WHERE is_key AND (rel, attnum) NOT IN (SELECT * FROM adopt_skipped(skip, path))
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_schema IS 'snowflake_adopt() for the keys and references of a schema';

-- Each column that the call leaves, and that is a key or narrow, gets one row.
CREATE FUNCTION snowflake_adopt.adopt_schema_steps(columns snowflake_adopt.id_column[], schema regnamespace,
        skip text[], path text) RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE STRICT SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off AS $$
    WITH skipped AS MATERIALIZED (
        SELECT * FROM adopt_skipped(skip, path)
    ), stays AS (
        SELECT col, atttypid::regtype AS type, narrow, (rel, attnum) IN (TABLE skipped) AS is_skipped,
            (rel, attnum) IN (SELECT rel, attnum FROM adopt_candidates(schema)) AS is_filled,
            (rel, ARRAY[attnum]) IN (SELECT conrelid, conkey FROM pg_constraint WHERE contype = 'p')
                AND (rel, attnum) NOT IN (SELECT rel, attnum FROM link) AS is_primary
        FROM attribute LEFT JOIN holding_type ON type = atttypid
        WHERE relnamespace = schema AND relkind IN ('r', 'p') AND attinhcount = 0 AND NOT in_extension
            AND (rel, attnum) NOT IN (SELECT rel, attnum FROM unnest(columns))
    )
    SELECT CASE WHEN is_skipped OR is_filled OR is_primary THEN 'skipped' ELSE 'remains' END, NULL, col, CASE
        WHEN is_skipped THEN 'The column is named in "skip".'
        WHEN is_filled THEN 'A sequence fills the column, but it is not a key. '
            'If it should get IDs, call snowflake_adopt() for it.'
        WHEN is_primary AND narrow IS NULL THEN format('The key is of type %s, which cannot hold an ID.', type)
        WHEN is_primary THEN 'No sequence fills the key, so its values are the application''s choice.'
        ELSE 'The column stays narrow. If it holds a key, name it in "also".' END
    FROM stays WHERE is_skipped OR is_filled OR is_primary OR narrow

    UNION ALL
    SELECT 'guess', NULL, col, 'The column is widened because it is named like a reference. '
        'If it holds no key, or stands in the way, name it in "skip".'
    FROM adopt_guesses(schema, skip, path) AS col

    UNION ALL
    SELECT 'blocker', NULL, col, 'The column is named in "skip", but must change with a column that is not: it refers '
        'to that, shares it with a parent or child, or is in "also". Skip both, or neither.'
    FROM unnest(columns) JOIN skipped USING (rel, attnum) WHERE narrow OR needs_default
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_schema_steps IS 'what a call for a schema guesses, and what it leaves';
