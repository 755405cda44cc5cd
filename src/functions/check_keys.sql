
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

-- A column too wide costs four bytes, and one too narrow is an outage.  So a name such as author_id is
-- enough, whatever the tables are called, and so is a long one such as memberid.  Names such as userid,
-- user_no and artist count only if a table's key explains them.  "targets" are those tables.
--
-- A foreign key says what a column holds, unless it leads to a wide column that is a guess itself.
CREATE FUNCTION snowflake_internal.guessed_references() RETURNS TABLE (rel oid, attnum smallint, col text, targets oid[])
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH key AS (
        SELECT rel, snake_case(relname) AS plural, replace(snake_case(attname), '_', '') AS name
        FROM (SELECT rel, relname, attname FROM counting_column JOIN pg_index ON (indrelid, indkey[0]) = (rel, attnum)
              WHERE indisprimary AND indnkeyatts = 1
              UNION SELECT rel, relname, attname FROM snowflake_key) AS filled
    ), known(spelling, target) AS MATERIALIZED (
        SELECT replace(regexp_replace(plural, ending || '$', singular), '_', '') || suffix, rel
        FROM (SELECT *, unnest(ARRAY['id', name]) AS suffix FROM key) AS k,
            (VALUES ('', ''), ('s', ''), ('es', ''), ('ies', 'y')) AS form(ending, singular)
        UNION
        SELECT name, rel FROM key WHERE name <> 'id'
    ), candidate AS MATERIALIZED (
        SELECT rel, attnum, col, narrow, attname, regexp_replace(snake_case(attname), 'ids$', 'id') AS name
        FROM checked_column c JOIN holding_type ON type = atttypid
        WHERE attinhcount = 0 AND NOT in_extension
            AND NOT EXISTS (SELECT FROM column_sequence WHERE (rel, attnum) = (c.rel, c.attnum))
    ), named AS MATERIALIZED (
        -- The whole name, its last two words, its last, and artist as if it were artist_id.  A plural
        -- or a version is more likely a counter.
        SELECT rel, attnum, col, narrow, array_agg(DISTINCT target) FILTER (WHERE target IS NOT NULL) AS targets
        FROM (SELECT *, replace(unnest(ARRAY[name, substring(name, '[^_]+_[^_]+$'), substring(name, '[^_]+$'),
                  substring(nullif(name, 'version'), '.*(?:[^s]|ss|us)$') || 'id']), '_', '') AS spelling FROM candidate) AS spelled
            LEFT JOIN known USING (spelling)
        WHERE target IS NOT NULL OR name ~ '[_ -]id$|^id_' OR attname ~ '.Ids?$'
            OR name ~ '^[a-z]{5,}id$' AND name !~ '(paid|valid|grid|oid)$'
        GROUP BY rel, attnum, col, narrow
    )
    SELECT rel, attnum, col, targets FROM named n
    WHERE narrow AND NOT EXISTS (
        SELECT FROM link WHERE (rel, attnum) = (n.rel, n.attnum)
            AND (target_rel, target_attnum) NOT IN (SELECT rel, attnum FROM named WHERE NOT narrow))
$$;
COMMENT ON FUNCTION snowflake_internal.guessed_references IS 'the narrow columns that are named like references';

-- A name that points only to tables with sequences is no danger yet.
CREATE FUNCTION snowflake_internal.check_names() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT 'similar', col, format('The column is narrow, and named as if it held keys of %s. If it does, change it to bigint.',
        coalesce(min(key), 'any table'))
    FROM (SELECT col, unnest(coalesce(targets, '{0}')) AS rel FROM guessed_references()) AS guess
        LEFT JOIN (SELECT rel, col AS key FROM snowflake_key) AS known USING (rel)
    WHERE (key IS NOT NULL OR rel = 0) AND EXISTS (TABLE snowflake_key) AND col NOT IN (SELECT object FROM check_references())
    GROUP BY col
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
