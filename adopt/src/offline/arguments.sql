
-- Checking the arguments of an adoption, and finding the columns that they name.

CREATE FUNCTION snowflake_adopt.adopt_require(value anyelement, what text, hint text) RETURNS void
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    IF value IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = what || ' must not be null', HINT = hint;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_require IS 'refuses a null argument';

CREATE FUNCTION snowflake_adopt.adopt_check_column(tbl oid, col name, argument text, hint_if_missing text)
    RETURNS smallint
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET jit = off SET enable_seqscan = off AS $$
DECLARE
    c record;
BEGIN
    SELECT relname, relkind, attnum, atttypid INTO c
    FROM pg_class r LEFT JOIN pg_attribute ON attrelid = r.oid AND attname = col AND NOT attisdropped
    WHERE r.oid = tbl;

    IF NOT FOUND THEN
        RAISE undefined_table USING MESSAGE = format('relation with OID %s does not exist', tbl),
            HINT = 'Pass the name of a table.';
    ELSIF c.relkind NOT IN ('r', 'p') OR tbl < 16384 THEN     -- initdb made those
        RAISE wrong_object_type USING MESSAGE = format('"%s" is not a user table', c.relname),
            HINT = 'Name the ordinary or partitioned table that stores the rows.';
    ELSIF c.attnum IS NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of relation "%s" does not exist', col, c.relname),
            HINT = hint_if_missing;
    ELSIF argument <> 'skip' AND NOT EXISTS (SELECT FROM integer_type WHERE type = c.atttypid)
        AND (argument = 'col' OR NOT EXISTS (SELECT FROM holding_type WHERE type = c.atttypid))
    THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column "%s" of relation "%s" is of type %s', col, c.relname, c.atttypid::regtype),
            HINT = format('Name a column of type smallint, integer or bigint%s.',
                CASE argument WHEN 'also' THEN ', or an array of those' END);
    END IF;
    RETURN c.attnum;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_column
    IS 'the number of a column, if it is in a table and its type suits the argument that names it';

CREATE FUNCTION snowflake_adopt.adopt_check_key(key_table oid, key_name name) RETURNS smallint
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    number smallint;
    key record;
BEGIN
    PERFORM adopt_require(key_table, 'table', 'Name the table that has the key.');
    PERFORM adopt_require(key_name, 'column', 'Name the key column.');
    number := adopt_check_column(key_table, key_name, 'col',
        'Give the column''s name as it is stored: in its exact case, and without double quotes.');
    SELECT * INTO key FROM attribute WHERE (rel, attnum) = (key_table, number);

    IF NOT key.owned THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', key.relname),
            HINT = 'Connect as its owner, or use SET ROLE.';
    ELSIF key.attinhcount > 0 THEN
        -- Rows that come through the parent would still get the old default.
        RAISE wrong_object_type USING
            MESSAGE = format('column "%s" of relation "%s" is inherited', key_name, key.relname),
            HINT = 'Name the topmost table that has the column; its partitions and children follow.';
    END IF;
    RETURN number;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_key
    IS 'the number of a key, which the caller must be able to adopt';

CREATE FUNCTION snowflake_adopt.adopt_find_table(table_name text, path text) RETURNS regclass
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', path, true);
    RETURN pg_catalog.to_regclass(table_name);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_find_table IS 'to_regclass() under another search_path';

CREATE FUNCTION snowflake_adopt.adopt_named_column(entry text, argument text, path text,
        OUT rel oid, OUT attnum smallint)
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    hint text := format('Write each element of "%s" as table.column or schema.table.column, '
        'with double quotes around names that need them in SQL.', argument);
    part text := '[[:space:]]*("(?:[^"]|"")+"|[^".[:space:]][^.[:space:]]*)[[:space:]]*';
    parts text[];
BEGIN
    PERFORM adopt_require(entry, 'column reference', hint);
    IF octet_length(entry) > 1024 THEN
        RAISE name_too_long USING MESSAGE = 'column reference is longer than 1024 bytes', HINT = hint;
    END IF;

    -- parse_ident() would ask for quotes around names that regclass takes without.
    parts := regexp_match(entry, format('^((?:%1$s[.])?%1$s)[.]%1$s$', part));
    IF parts IS NULL THEN
        RAISE invalid_name USING MESSAGE = format('invalid column reference "%s"', entry), HINT = hint;
    END IF;

    rel := adopt_find_table(parts[1], path);
    IF rel IS NULL THEN
        RAISE undefined_table USING MESSAGE = format('relation "%s" does not exist', parts[1]), HINT = hint;
    END IF;
    attnum := adopt_check_column(rel, CASE WHEN parts[4] LIKE '"%' THEN (parse_ident(parts[4]))[1]
        ELSE lower(parts[4] COLLATE "C") END::name, argument, hint);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_named_column IS 'the column that an element of "also" or "skip" names';
