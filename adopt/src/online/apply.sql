
-- Bringing changed rows into the copy
--
-- Only keys are logged.  To apply a key is to make the copy's row with that key
-- equal to the table's, whatever happened in between.  So the order of changes
-- does not matter, and it does no harm to apply a key twice.

-- The columns of each index that could identify a row.
CREATE FUNCTION snowflake_adopt.online_keys(tbl oid)
    RETURNS TABLE (key_index oid, is_primary boolean, usable boolean, place bigint, attname name, equals text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT indexrelid, indisprimary,
           -- The operator must be the type's own, and its name must lead to no other.
           -- For a domain over an enum, the name leads to none.
           coalesce(attnotnull AND opcdefault AND attcollation = key.collation_id AND amname = 'btree'
                    AND (oprleft = atttypid OR oprnamespace = 'pg_catalog'::regnamespace)
                    AND (oprleft <> 'anyenum'::regtype OR atttypid IN (SELECT enumtypid FROM pg_enum)), false),
           place, attname, format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
    FROM pg_index
        CROSS JOIN unnest(indkey::int2[], indclass::oid[], indcollation::oid[])
            WITH ORDINALITY AS key (attnum, class_id, collation_id, place)
        JOIN pg_opclass class ON class.oid = class_id
        JOIN pg_am am ON am.oid = opcmethod
        LEFT JOIN pg_attribute a ON (attrelid, a.attnum) = (indrelid, key.attnum)
        LEFT JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
        LEFT JOIN pg_operator o ON o.oid = amopopr
    WHERE indrelid = tbl AND indisunique AND indisvalid AND indpred IS NULL
$$;
COMMENT ON FUNCTION snowflake_adopt.online_keys IS 'the columns of a table''s unique indexes';

CREATE FUNCTION snowflake_adopt.online_key_index(tbl oid) RETURNS oid
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT key_index FROM online_keys(tbl) GROUP BY key_index, is_primary HAVING bool_and(usable)
    ORDER BY is_primary DESC, key_index LIMIT 1
$$;
COMMENT ON FUNCTION snowflake_adopt.online_key_index IS 'the best index by which to follow a table''s rows, or NULL';

CREATE TYPE snowflake_adopt.key_column AS (place bigint, attname name, equals text);
COMMENT ON TYPE snowflake_adopt.key_column IS 'a column by which a table''s rows are followed';

CREATE FUNCTION snowflake_adopt.online_key(task snowflake_adopt.online_task) RETURNS snowflake_adopt.key_column[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ARRAY(SELECT (place, attname, equals)::key_column FROM online_keys(task.rel)
                 WHERE key_index = task.key_index AND usable)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_key IS 'the columns by which a task follows its table''s rows';

-- In the pattern, %1$I is a column's name, %2$s its place and %3$s its operator.  %4$s and %5$s are
-- the trigger's parameters for its old and its new value.
CREATE FUNCTION snowflake_adopt.online_key_list(key snowflake_adopt.key_column[], pattern text,
        separator text DEFAULT ', ') RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT string_agg(format(pattern, attname, place, equals, '$' || 2 * place - 1, '$' || 2 * place),
                      separator ORDER BY place)
    FROM unnest(key)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_key_list IS 'a piece of SQL for each column of a key';

-- The command that applies the keys which it takes from the log, and those that
-- more_keys adds.  "entries" is the condition for the log.
--
-- A row is updated in place where it can be, so that a foreign key check or a
-- FOR UPDATE that spans the switch finds its next version.  If a unique value
-- changes, the row is deleted and inserted instead, since rows may trade values.
-- Counting "deleted" makes all deletes come before the first insert.
--
-- An insert can still find its value taken.  Say a statement has freed the value,
-- and a user's trigger uses it before our trigger has fired for the row that had
-- it.  The key then goes into the log, and that later trigger applies it.
--
-- OFFSET 0 and ctid force an index lookup for each key.  The plan is kept, and
-- one that scans a small table would be slow once the table has grown.
CREATE FUNCTION snowflake_adopt.online_apply_command(task snowflake_adopt.online_task,
        entries text, more_keys text DEFAULT '') RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT format($command$
        WITH logged AS (
            DELETE FROM %3$s WHERE %4$s RETURNING %6$s
        ), changed AS (
            SELECT DISTINCT * FROM (TABLE logged %5$s) k
        ), fresh AS (
            SELECT t.* FROM changed k, LATERAL (SELECT %11$s FROM ONLY %1$s t WHERE %8$s OFFSET 0) t
        ), updated AS (
            UPDATE %2$s t SET (%10$s) = ROW(f.*)
            FROM fresh f, LATERAL (
                SELECT t.ctid AS tid FROM %2$s t
                WHERE %9$s AND record_image_eq(ROW(%12$s), ROW(%13$s)) OFFSET 0) o
            WHERE t.ctid = o.tid RETURNING %7$s
        ), deleted AS (
            DELETE FROM %2$s t
            USING (TABLE changed EXCEPT TABLE updated) k,
                LATERAL (SELECT t.ctid AS tid FROM %2$s t WHERE %8$s OFFSET 0) o
            WHERE t.ctid = o.tid RETURNING 1
        ), inserted AS (
            INSERT INTO %2$s AS t (%10$s)
            SELECT * FROM fresh WHERE (SELECT count(*) FROM deleted) >= 0
            ON CONFLICT DO NOTHING RETURNING %7$s
        )
        INSERT INTO %3$s (%6$s)
        SELECT %7$s FROM fresh t EXCEPT TABLE updated EXCEPT TABLE inserted
        $command$,
        task.rel,                                                                                   -- 1
        online_name(task.rel, 'copy'),                                                              -- 2
        online_name(task.rel, 'log'),                                                               -- 3
        entries,                                                                                    -- 4
        more_keys,                                                                                  -- 5
        online_key_list(key, 'key_%2$s'),                                                           -- 6
        online_key_list(key, 't.%1$I'),                                                             -- 7
        online_key_list(key, 't.%1$I %3$s k.key_%2$s', ' AND '),                                    -- 8
        online_key_list(key, 't.%1$I %3$s f.%1$I', ' AND '),                                        -- 9
        string_agg(quote_ident(attname), ', ' ORDER BY attnum),                                     -- 10
        string_agg(value, ', ' ORDER BY attnum),                                                    -- 11
        string_agg('t.' || quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE is_unique),    -- 12
        string_agg('f.' || quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE is_unique))    -- 13
    FROM online_key(task) AS key, online_columns(task.rel, task.widened)
    WHERE value IS NOT NULL GROUP BY key
$$;
COMMENT ON FUNCTION snowflake_adopt.online_apply_command IS 'the command that brings changed rows into the copy';

CREATE FUNCTION snowflake_adopt.online_backlog(task snowflake_adopt.online_task, at_most bigint) RETURNS bigint
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
    SELECT online_rows(task.rel, format(
        'SELECT FROM %s WHERE xid >= %L LIMIT %s',
        online_name(task.rel, 'log'), task.oldest_xid, at_most))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_backlog IS 'how many logged keys are yet to be applied';

CREATE FUNCTION snowflake_adopt.online_refuse_conflict(tbl regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    RAISE EXCEPTION 'rows of table % conflict with each other in its copy', tbl
        USING ERRCODE = 'unique_violation',
              DETAIL = 'An index of the table is damaged, or uses a function that is not immutable.',
              HINT = 'Use REINDEX to find the rows, and then call again.';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_refuse_conflict IS 'the error for rows that a copy would not take';

CREATE FUNCTION snowflake_adopt.online_catch_up(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    oldest_running xid8 := pg_snapshot_xmin(pg_current_snapshot());
    keys bigint := online_backlog(task, 100000);
    started timestamptz := clock_timestamp();
BEGIN
    -- With all keys of one snapshot applied at once, no row is outdated.
    IF online_rows(task.rel, online_apply_command(task, format('xid >= %L', task.oldest_xid))) > 0 THEN
        PERFORM online_refuse_conflict(task.rel);
    END IF;

    -- Allow as many keys as take 50 ms at this pace.  Under a steady bulk load, the
    -- log would never get down to a fixed small number.
    task.short_backlog := greatest(500, keys * 0.05 / greatest(extract(epoch FROM clock_timestamp() - started), 0.001));
    task.oldest_xid := oldest_running;
    task.stage := 'start_mirror';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_catch_up IS 'applies the log to the copy';
