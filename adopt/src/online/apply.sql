
-- Bringing changed rows into the copy
--
-- Only keys are logged, and apply.c does the rest for each.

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

CREATE FUNCTION snowflake_adopt.online_apply(tbl oid, key_index oid, VARIADIC key "any") RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_online_apply' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_apply IS 'makes the copy of one''s table equal to it, for the row with this key';

-- The entries of transactions that had not ended when the log was last applied.  The index leads
-- straight to them, however long the log is, and however old some other transaction.
CREATE FUNCTION snowflake_adopt.online_new_entries(task snowflake_adopt.online_task) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT format('SELECT * FROM %1$s WHERE xid >= %2$L UNION ALL SELECT * FROM %1$s WHERE xid = ANY (%3$L)',
        online_name(task.rel, 'log'), pg_snapshot_xmax(task.applied), ARRAY(SELECT pg_snapshot_xip(task.applied)))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_new_entries IS 'a query for the log''s entries that are yet to be applied';

CREATE FUNCTION snowflake_adopt.online_backlog(task snowflake_adopt.online_task, at_most bigint) RETURNS bigint
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
    SELECT online_rows(task.rel, format('%s LIMIT %s', online_new_entries(task), at_most))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_backlog IS 'how many logged keys are yet to be applied';

CREATE FUNCTION snowflake_adopt.online_is_far_behind(task snowflake_adopt.online_task) RETURNS boolean
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_backlog(task, task.short_backlog + 1) > task.short_backlog
$$;
COMMENT ON FUNCTION snowflake_adopt.online_is_far_behind IS 'whether writers would wait too long for the rest of the log';

-- A trigger that mirrors logs only what it could not do.
CREATE FUNCTION snowflake_adopt.online_missed_a_write(task snowflake_adopt.online_task) RETURNS boolean
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT CASE WHEN task.stage = 'mirror' THEN online_backlog(task, 1) > 0 ELSE false END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_missed_a_write IS 'whether a write went to a table and not to its copy';

CREATE FUNCTION snowflake_adopt.online_catch_up(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    applied pg_snapshot := pg_current_snapshot();       -- the statement below sees at least this much
    key text := string_agg('key_' || place, ', ' ORDER BY place) FROM unnest(online_key(task));
    started timestamptz := clock_timestamp();
    keys bigint;
BEGIN
    keys := online_rows(task.rel, format(
        'SELECT online_apply(%s, %s, %3$s) FROM (SELECT DISTINCT %3$s FROM (%4$s) entry ORDER BY %3$s) changed',
        task.rel::oid, task.key_index, key, online_new_entries(task)));

    -- Allow as many keys as take 20 ms at this pace.  Under a steady bulk load, the
    -- log would never get down to a fixed small number.
    task.short_backlog := greatest(500, task.short_backlog,
        keys * 0.02 / greatest(extract(epoch FROM clock_timestamp() - started), 0.001));
    task.applied := applied;
    task.stage := 'start_mirror';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_catch_up IS 'applies the log to the copy';
