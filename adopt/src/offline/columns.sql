
-- Finding all the columns that will hold IDs, and the sequences that filled them so far.

CREATE FUNCTION snowflake_adopt.adopt_machine_in(expression text) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT call[2]
    FROM regexp_match(expression, '^(.*)snowflake_(?:id|nextval|serial)[(]([0-9]*)[)]$') AS call
    WHERE call[1] IN (core_schema() || '.', '')     -- pg_catalog is not printed
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_machine_in
    IS 'the machine id in a default; empty if it has none, and NULL if it generates no IDs';

-- A column that references an ID holds one too.  Inheritance is followed both ways, since a column
-- has one type throughout its tree even if only one partition declares the foreign key.
--
-- The new default is snowflake_serial(), as the application may rely on lastval().  A key that gets
-- IDs already keeps its default, if it has the same machine id or if "keep_machine" says so.
CREATE FUNCTION snowflake_adopt.adopt_columns(tables regclass[], names name[], machine_id integer,
        also text[], path text, keep_machine boolean DEFAULT false, widen_only boolean DEFAULT false)
    RETURNS snowflake_adopt.id_column[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET jit = off SET quote_all_identifiers = off AS $$
    SELECT adopt_require(also, '"also"', 'Leave it out, or pass an empty array.'),
        adopt_require(widen_only, '"widen_only"', 'Pass true or false.');

    WITH RECURSIVE inherited(rel, attnum, child, child_attnum) AS (
        SELECT p.rel, p.attnum, c.rel, c.attnum
        FROM pg_inherits JOIN attribute p ON p.rel = inhparent
            JOIN attribute c ON c.rel = inhrelid AND c.attname = p.attname
    ), edge(rel, attnum, next_rel, next_attnum) AS MATERIALIZED (
        SELECT target_rel, target_attnum, rel, attnum FROM link
        UNION ALL TABLE inherited
        UNION ALL SELECT child, child_attnum, rel, attnum FROM inherited
    ), key(rel, attnum, machine) AS (
        SELECT rel, attnum, coalesce(CASE WHEN keep_machine THEN adopt_machine_in(old_default) END, concat(machine_id))
        FROM unnest(tables::oid[], names) AS named(rel, name) CROSS JOIN adopt_check_key(rel, name) AS attnum
            LEFT JOIN column_default USING (rel, attnum)
        UNION
        SELECT child, child_attnum, machine FROM key JOIN inherited USING (rel, attnum)
    ), reached(rel, attnum) AS (
        SELECT rel, attnum FROM key
        UNION
        SELECT named.* FROM unnest(also) AS entry, adopt_named_column(entry, 'also', path) AS named
        UNION
        SELECT next_rel, next_attnum FROM reached JOIN edge USING (rel, attnum)
    ), stale(rel, attnum) AS (
        -- SET DEFAULT reaches the partitions and children too.
        SELECT rel, attnum FROM key LEFT JOIN column_default USING (rel, attnum)
        WHERE adopt_machine_in(old_default) IS DISTINCT FROM machine AND NOT widen_only
        UNION
        SELECT child, child_attnum FROM stale JOIN inherited USING (rel, attnum)
    )
    SELECT ARRAY(
        SELECT (rel, attnum, attname, tbl, col, relkind, relispartition, atttypid, attinhcount, attidentity,
            machine IS NOT NULL, coalesce(narrow, false), wide_type, owned, (rel, attnum) IN (TABLE stale), old_default,
            CASE WHEN NOT widen_only THEN core_schema() || '.snowflake_serial(' || machine || ')' END)::id_column
        FROM reached JOIN attribute USING (rel, attnum) LEFT JOIN holding_type ON type = atttypid
            LEFT JOIN key USING (rel, attnum) LEFT JOIN column_default USING (rel, attnum)
        ORDER BY tbl COLLATE "C", attnum)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_columns
    IS 'checks the arguments, and finds the columns that will hold IDs';

CREATE FUNCTION snowflake_adopt.adopt_gives_ids(columns snowflake_adopt.id_column[]) RETURNS boolean
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT EXISTS (SELECT FROM unnest(columns) WHERE new_default IS NOT NULL)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_gives_ids IS 'are keys to get IDs, and not only to be widened?';

-- "owner" is the table whose key owns the sequence, if any does.  The catalogs' statistics are often
-- stale after many tables are made, and each lookup would then be a scan.
--
-- A default may name any role's sequence.  One that the table's owner may not use is never "owned", so
-- that a superuser's call leaves it alone.
CREATE FUNCTION snowflake_adopt.adopt_sequences(columns snowflake_adopt.id_column[])
    RETURNS TABLE (rel oid, relname name, tbl text, owned boolean, owner oid, is_identity boolean)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET jit = off SET enable_seqscan = off AS $$
    SELECT s.rel, s.relname, s.tbl,
        s.owned AND bool_or(pg_has_role(t.relowner, s.relowner, 'USAGE')
            OR has_sequence_privilege(t.relowner, s.rel, 'USAGE, UPDATE')),
        max(c.rel) FILTER (WHERE is_owner), bool_or(is_identity)
    FROM unnest(columns) c JOIN pg_class t ON t.oid = c.rel, LATERAL (
        SELECT * FROM column_sequence WHERE (rel, attnum) = (c.rel, c.attnum)
        OFFSET 0    -- makes for an index lookup
    ) AS used JOIN relation s ON s.rel = sequence
    WHERE is_key
    GROUP BY s.rel, s.relname, s.tbl, s.owned
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_sequences
    IS 'the sequences that the keys own, or that their defaults call';

-- The keys' own defaults do not count, since the plan drops or replaces them.  The exception is a
-- partition that shares its parent's identity: its default cannot be dropped before the identity is.
CREATE FUNCTION snowflake_adopt.adopt_sequence_users(columns snowflake_adopt.id_column[])
    RETURNS TABLE (sequence text, is_identity boolean, type text, identity text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT s.tbl, is_identity, type, identity
    FROM adopt_sequences(columns) s JOIN dependency d USING (rel), pg_identify_object(classid, objid, objsubid)
    WHERE (SELECT adopt_gives_ids(columns)) AND deptype = 'n' AND NOT EXISTS (
        SELECT FROM unnest(columns) c
        WHERE (classid, objid, objsubid) = ('pg_class'::regclass, c.rel, c.attnum)
            AND is_key AND (attidentity = '' OR NOT is_identity))
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_sequence_users IS 'what else calls the old sequences';

CREATE FUNCTION snowflake_adopt.adopt_lineage(columns snowflake_adopt.id_column[])
    RETURNS TABLE (rel oid, attname name, root text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH RECURSIVE lineage(rel, attname, root) AS (
        SELECT rel, attname, tbl FROM unnest(columns) WHERE narrow AND attinhcount = 0
        UNION
        SELECT inhrelid, attname, root FROM lineage JOIN pg_inherits ON inhparent = rel
    )
    TABLE lineage
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_lineage
    IS 'each narrow column, with the tables whose ALTER TABLE reaches it';
