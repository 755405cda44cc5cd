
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

-- For categories.code, these are names that end in category_code, category_id or code.  A bare "id"
-- would match nearly every table.
CREATE FUNCTION snowflake_adopt.adopt_similar(columns snowflake_adopt.id_column[]) RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT col FROM attribute JOIN integer_type ON type = atttypid
    WHERE narrow AND relkind IN ('r', 'p', 'f') AND attinhcount = 0
        AND relnamespace::regnamespace::text !~ '^"?(pg_|information_schema)'
        AND (rel, attnum) NOT IN (SELECT rel, attnum FROM unnest(columns) UNION SELECT rel, attnum FROM link)
        AND snake_case(attname) ~ (
            SELECT '(^|_)(' || string_agg(format('%s(ies|es|[sye])?_?(id|%s)%s',
                regexp_replace(stem, '(ies|es|[sye])$', ''), key, '|' || nullif(key, 'id')), '|') || ')$'
            FROM unnest(columns) c JOIN relation USING (rel),
                regexp_replace(snake_case(relname), E'\\W', '.', 'g') AS stem,
                regexp_replace(snake_case(c.attname), E'\\W', '.', 'g') AS key
            WHERE is_key AND c.attinhcount = 0)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_similar IS 'narrow columns that are named as if they held a key';

CREATE FUNCTION snowflake_adopt.adopt_notices(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH routine AS (
        SELECT p.*, p.oid::regprocedure::text AS signature, coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS body
        FROM pg_proc p JOIN pg_language l ON l.oid = prolang
        WHERE lanname NOT IN ('c', 'internal') AND NOT EXISTS (
                SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
            AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
    ), sequence AS MATERIALIZED (
        SELECT *, adopt_word(relname) AS pattern FROM adopt_sequences(columns) WHERE adopt_switches(columns)
    ), notice(step, object, description) AS (
        SELECT 'sequence', tbl, 'The sequence no longer feeds the key. Drop it once nothing calls it.'
        FROM sequence WHERE NOT is_identity
        UNION
        SELECT 'sequence', identity, format('The %s still uses %s.', type, sequence)
        FROM adopt_sequence_users(columns) WHERE NOT is_identity
        UNION
        SELECT 'sequence', signature, format('The function mentions %s.', tbl)
        FROM sequence JOIN routine ON CASE WHEN strpos(lower(body), lower(relname)) > 0 THEN body ~ pattern END
        WHERE prosqlbody IS NULL
        UNION
        SELECT 'similar', adopt_similar(columns),
            'The column is narrow and has a similar name, but no foreign key. If it holds this key, name it in "also".'
        UNION
        SELECT 'function', signature,
            format('The function mentions %s, and has a narrow integer as an argument, result or variable.', mention)
        FROM routine, substring(body, (
            SELECT adopt_word(VARIADIC array_agg(relname::text))
            FROM unnest(columns) JOIN relation USING (rel) WHERE attinhcount = 0)) AS mention
        WHERE mention IS NOT NULL AND (body ~ adopt_word('smallint', 'int', 'integer', 'int2', 'int4') OR EXISTS (
            SELECT FROM pg_type t JOIN integer_type ON type = coalesce(nullif(typelem, 0), t.oid)
            WHERE narrow AND t.oid = ANY (coalesce(proallargtypes, proargtypes) || prorettype)))
        UNION
        -- The bits are those of FOR EACH ROW, BEFORE and INSERT.
        SELECT 'trigger', format('%I on %s', tgname, tbl), 'The trigger mentions the key, and may overwrite new IDs.'
        FROM unnest(columns) JOIN pg_trigger ON tgrelid = rel JOIN routine r ON r.oid = tgfoid
        WHERE new_default IS NOT NULL AND tgparentid = 0 AND tgtype & 7 = 7 AND body ~ adopt_word('new.' || attname, 'new."' || attname)
        UNION
        SELECT 'index', i.tbl, 'The indexes of its partitions are made anew from it, '
            'and lose any name, option or comment of their own.'
        FROM unnest(columns) c JOIN pg_index ON indrelid = c.rel JOIN relation i ON i.rel = indexrelid
        WHERE narrow AND i.relkind = 'I' AND NOT i.relispartition AND (attnum = ANY (indkey) OR EXISTS (
            SELECT FROM dependency d
            WHERE (d.rel, d.attnum, classid, objid) = (c.rel, c.attnum, 'pg_class'::regclass, i.rel)))
        UNION
        SELECT 'always', col, 'Without GENERATED ALWAYS, inserts and updates can set the key.'
        FROM unnest(columns) JOIN column_sequence USING (rel, attnum)
        WHERE new_default IS NOT NULL AND is_identity AND attidentity = 'a'
        UNION
        SELECT 'clients', col, 'Clients must prepare their statements again, and read IDs as 64-bit integers. '
            'They get them from RETURNING or lastval(), not from currval().'
        FROM unnest(columns)
        WHERE is_key AND attinhcount = 0 AND EXISTS (SELECT FROM unnest(columns) WHERE narrow OR needs_default)
    )
    SELECT step, NULL, object, description FROM notice WHERE object IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_notices IS 'what a person should look at';
