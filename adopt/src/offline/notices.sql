
-- What may need a change after an adoption, but only a person can judge.
--
-- The catalogs do not record what a function's text or a column's name means, so several of these
-- are guesses.  None of them stops an adoption.

CREATE FUNCTION snowflake_adopt.adopt_word(VARIADIC words text[]) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT format(E'(?i)(?<!\\w)(%s)(?!\\w)', string_agg(DISTINCT regexp_replace(word, E'\\W', '.', 'g'), '|'))
    FROM unnest(words) AS word HAVING count(*) > 0
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_word
    IS 'a regular expression that finds any of these names as a whole word';

CREATE FUNCTION snowflake_adopt.adopt_notices(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH routine AS MATERIALIZED (
        TABLE user_function
    ), sequence AS MATERIALIZED (
        SELECT *, adopt_word(relname) AS pattern FROM adopt_sequences(columns) WHERE (SELECT adopt_gives_ids(columns))
    ), caller(object, type, sequence) AS (
        SELECT identity, type, sequence FROM adopt_sequence_users(columns) WHERE NOT is_identity
        UNION
        SELECT signature, 'function', tbl
        FROM sequence JOIN routine ON CASE WHEN strpos(lower(body), lower(relname)) > 0 THEN body ~ pattern END
        WHERE NOT is_parsed
    ), key AS (
        SELECT * FROM unnest(columns) WHERE is_key AND attinhcount = 0
    ), notice(step, object, description) AS (
        SELECT 'javascript', core_layout()::text, 'IDs will be too large for JavaScript, which rounds numbers above 2^53. '
            'If keys reach a browser as numbers, run SELECT snowflake_pin(''javascript'') before the first ID, '
            'which fixes the layout.'
        FROM core_status()
        WHERE NOT pinned AND EXISTS (TABLE key)
            AND core_timestamp(1::bigint << 53, core_layout()) < now() + interval '10 years'
        UNION
        SELECT 'sequence', object, format('The %s still uses %s, which gives no IDs.%s', type, sequence,
            CASE WHEN type <> 'table column' THEN ' Its currval() no longer gives an adopted key; lastval() does.' END)
        FROM caller
        UNION
        SELECT 'sequence', col, 'The default names its sequence as text, so that sequence is not changed. '
            'If the application reads the key with currval(), only widen it.'
        FROM key WHERE (narrow OR needs_default) AND old_default LIKE 'nextval(%'
            AND (rel, attnum) NOT IN (SELECT rel, attnum FROM column_sequence)
        UNION
        SELECT 'sequence', s.tbl, format('The sequence fills %s keys, so the application may call it by name. '
            'If it reads a key with currval(), leave that key out, or only widen it.', count(*))
        FROM key JOIN column_sequence u USING (rel, attnum) JOIN sequence s ON s.rel = u.sequence
        WHERE NOT is_owner GROUP BY s.tbl HAVING count(*) > 1
        UNION
        SELECT 'similar', col, CASE WHEN targets && ARRAY(SELECT rel FROM key) IS NOT FALSE
            THEN 'The column is narrow and named like a reference. If it may hold this key, name it in "also".'
            ELSE 'The column is narrow and named after another table. Name it in "also" only if it may hold this key.' END
        FROM guessed_references() WHERE EXISTS (TABLE key) AND (rel, attnum) NOT IN (SELECT rel, attnum FROM unnest(columns))
        UNION
        SELECT 'function', signature,
            format('The function mentions %s, and has a narrow integer as an argument, result or variable.', mention)
        FROM routine, substring(body, (
            SELECT adopt_word(VARIADIC array_agg(relname::text))
            FROM unnest(columns) JOIN relation USING (rel) WHERE attinhcount = 0 AND (narrow OR needs_default))) AS mention
        WHERE mention IS NOT NULL AND (body ~ adopt_word('smallint', 'int', 'integer', 'int2', 'int4')
            OR types && ARRAY(SELECT type FROM holding_type WHERE narrow))
        UNION
        -- The bits are those of FOR EACH ROW, BEFORE and INSERT.
        SELECT 'trigger', format('%I on %s', tgname, tbl), 'The trigger mentions the key, and may overwrite new IDs.'
        FROM unnest(columns) JOIN pg_trigger ON tgrelid = rel JOIN routine ON function = tgfoid
        WHERE new_default IS NOT NULL AND tgparentid = 0 AND tgtype & 7 = 7
            AND body ~ adopt_word('new.' || attname, 'new."' || attname)
        UNION
        SELECT 'index', i.tbl, 'The indexes of its partitions are made anew from it, '
            'and lose any name, option or comment of their own.'
        FROM unnest(columns) c JOIN pg_index ON indrelid = c.rel JOIN relation i ON i.rel = indexrelid
        WHERE narrow AND i.relkind = 'I' AND NOT i.relispartition AND (attnum = ANY (indkey) OR EXISTS (
            SELECT FROM dependency d
            WHERE (d.rel, d.attnum, classid, objid) = (c.rel, c.attnum, 'pg_class'::regclass, i.rel)))
        UNION
        SELECT 'always', adopt_first_of(array_agg(col)), 'Without GENERATED ALWAYS, inserts and updates can set the key.'
        FROM key WHERE needs_default AND attidentity = 'a'
        UNION
        SELECT 'clients', adopt_first_of(array_agg(col)), concat_ws(' ',
            CASE WHEN EXISTS (SELECT FROM unnest(columns) WHERE narrow) THEN 'Restart the application afterwards, '
                'since clients remember column types and prepared statements.' END,
            CASE WHEN bool_or(needs_default) THEN 'Clients must read IDs as 64-bit integers, '
                'and get them from RETURNING or lastval(), not from currval().' END)
        FROM key WHERE EXISTS (SELECT FROM unnest(columns) WHERE narrow OR needs_default)
    )
    SELECT step, NULL, object, description FROM notice WHERE object IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_notices IS 'what a person should look at';
