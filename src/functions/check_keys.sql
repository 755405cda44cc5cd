
-- The checks of keys, and of the columns that refer to them.

CREATE FUNCTION snowflake_internal.percent_used(sequence oid, column_bytes smallint) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_percent_used' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.percent_used IS 'how much of its range a sequence has used, if at least half';

CREATE FUNCTION snowflake_internal.holds_ids(index oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_holds_ids' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.holds_ids IS 'does an index hold a key that looks like a snowflake ID?';

-- A narrow column that references a wider key runs out before the key does.
CREATE FUNCTION snowflake_internal.check_ranges() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH key AS (
        TABLE counting_column
    ), reference AS MATERIALIZED (
        SELECT col, attlen, target_rel, target_attnum FROM link JOIN checked_column USING (rel, attnum)
        WHERE conparentid = 0 AND attlen IN (2, 4)
    ), filled(col, attlen, sequence, advice) AS (
        SELECT col, attlen, sequence, 'Move it to snowflake IDs with snowflake_adopt().' FROM key
        UNION
        SELECT c.col, c.attlen, sequence, format('Make it as wide as %s, which it references.', key.col)
        FROM reference c JOIN key ON (key.rel, key.attnum) = (target_rel, target_attnum)
        WHERE c.attlen < key.attlen
    ), measured AS MATERIALIZED (
        SELECT *, percent_used(sequence, attlen) AS percent FROM filled JOIN pg_sequence ON seqrelid = sequence
        WHERE NOT seqcycle
    )
    SELECT 'range', col,
        format('Sequence %s has used %s%% of the range that the column can get. %s', sequence::regclass, percent, advice)
    FROM measured WHERE percent IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_internal.check_ranges IS 'integer keys past half their range';

CREATE FUNCTION snowflake_internal.check_references() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH RECURSIVE reached(rel, attnum, key) AS (
        SELECT rel, attnum, col FROM snowflake_key
        UNION
        SELECT link.rel, link.attnum, key
        FROM reached JOIN link ON (target_rel, target_attnum) = (reached.rel, reached.attnum)
        WHERE conparentid = 0
    )
    SELECT 'narrow', col, format('The column is too narrow for the IDs of %s. Change it to bigint.', min(key))
    FROM reached JOIN checked_column USING (rel, attnum) JOIN integer_type ON type = atttypid
    WHERE narrow GROUP BY col
$$;
COMMENT ON FUNCTION snowflake_internal.check_references IS 'narrow columns that must hold snowflake IDs';

CREATE FUNCTION snowflake_internal.name_stem(name text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN pg_catalog.rtrim(name, '_eisy');
COMMENT ON FUNCTION snowflake_internal.name_stem IS 'what category and categories have in common';

-- Trying a pattern for each key on each column is too slow for a large database.  So each ending of a
-- column's name is looked up: for parent_category_id, these are parent_category_id and category_id.
--
-- Rails writes a reference to any table as commentable_id, or as owner_id beside owner_type.  Django
-- writes object_id.
CREATE FUNCTION snowflake_internal.check_names() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH key AS (
        SELECT DISTINCT col, name_stem(regexp_replace(snake_case(name), '_id$', '')) AS stem
        FROM snowflake_key, unnest(ARRAY[relname, nullif(attname, 'id')]) AS name
    ), unlinked AS (
        SELECT rel, col, regexp_replace(snake_case(attname), '_?id$', '') AS name
        FROM checked_column c JOIN integer_type ON type = atttypid
        WHERE narrow AND attinhcount = 0 AND NOT in_extension AND attname ~* '.id$'
            AND NOT EXISTS (SELECT FROM link WHERE (rel, attnum) = (c.rel, c.attnum))
            AND NOT EXISTS (SELECT FROM column_sequence WHERE (rel, attnum) = (c.rel, c.attnum))
    ), ending AS MATERIALIZED (
        SELECT col, name_stem(array_to_string(words[first:], '_')) AS stem
        FROM (SELECT *, generate_subscripts(words, 1) AS first FROM (
            SELECT col, string_to_array(name, '_') AS words FROM unlinked) AS split) AS endings
    ), guess(col, key) AS (
        SELECT ending.col, key.col FROM ending JOIN key USING (stem) WHERE stem <> ''
        UNION ALL
        SELECT col, NULL FROM unlinked
        WHERE EXISTS (TABLE key) AND (
            name ~ '(able|^object)$' AND name !~ '(^|_)(c|t|vari)able$' OR (rel, name || '_type') IN (
                SELECT attrelid, snake_case(attname) FROM pg_attribute WHERE attname ~* 'type$'))
    )
    SELECT 'similar', col, format('The column is narrow, and named as if it held keys of %s. If it does, change it to bigint.',
        coalesce(min(key), 'any table'))
    FROM guess GROUP BY col
$$;
COMMENT ON FUNCTION snowflake_internal.check_names IS 'narrow columns that look as if they held snowflake IDs';

-- The catalogs forget an old default, so the evidence is the column's type, or the IDs in it.  A
-- sequence that was made to start high has always given such numbers.
CREATE FUNCTION snowflake_internal.check_sequences() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH RECURSIVE key AS (
        SELECT c.*, seqstart FROM counting_column c JOIN pg_sequence ON seqrelid = sequence WHERE attlen = 8
    ), part(col, rel, attname) AS (
        SELECT col, rel, attname FROM key WHERE seqstart < 2 ^ 40 AND (SELECT pinned FROM status())
        UNION
        SELECT col, inhrelid, attname FROM part JOIN pg_inherits ON inhparent = rel
    ), probed AS MATERIALIZED (
        SELECT col, holds_ids(indexrelid) AS holds_ids
        FROM part JOIN pg_attribute a ON (attrelid, a.attname) = (rel, part.attname)
            JOIN pg_index ON (indrelid, indkey[0]) = (rel, attnum)
    )
    SELECT 'sequence', col,
        format('The column is for snowflake IDs, but sequence %s fills it. Call snowflake_adopt() on it.', sequence::regclass)
    FROM key WHERE is_snowflake OR col IN (SELECT col FROM probed WHERE holds_ids)
$$;
COMMENT ON FUNCTION snowflake_internal.check_sequences IS 'snowflake keys whose default went back to a sequence';
