
-- Making and filling the copy of a table
--
-- The copy has the table's columns and indexes and nothing else: no defaults,
-- triggers, or constraints that look at other tables.

-- The columns of a work table whose rows must have the same form as the table's.
-- A dropped column still takes its place in each row, so it gets a stand-in of the
-- same size.  "value" reads the column from the table t, and is NULL if nothing is
-- stored.  "afterwards" is for an ALTER TABLE on the new work table.
CREATE FUNCTION snowflake_adopt.online_columns(tbl oid, widened name[])
    RETURNS TABLE (attnum smallint, attname name, type text, not_null boolean, value text, afterwards text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT attnum, name,
           CASE WHEN attisdropped THEN (
                    SELECT format_type(min(oid), NULL) FROM pg_type
                    WHERE (typlen, typalign, typtype, typnamespace) = (attlen, attalign, 'b', 'pg_catalog'::regnamespace))
                WHEN new_type IS NOT NULL THEN new_type
                ELSE concat(format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, 0)::regcollation) END,
           attnotnull AND is_stored,
           CASE WHEN is_stored THEN format('t.%I%s', attname, '::' || new_type) END,
           CASE WHEN attisdropped THEN format('DROP COLUMN %I', name)
                WHEN attlen = -1 THEN format(
                    'ALTER %1$I SET STORAGE %2$s, ALTER %1$I SET COMPRESSION %3$s', name,
                    CASE attstorage WHEN 'p' THEN 'plain' WHEN 'm' THEN 'main' WHEN 'e' THEN 'external' ELSE 'extended' END,
                    CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' ELSE 'default' END) END
    FROM pg_attribute, LATERAL (
        SELECT CASE WHEN attisdropped THEN 'snowflake_dropped_' || attnum ELSE attname END,
               NOT attisdropped AND attgenerated <> 'v',
               CASE WHEN attname = ANY (widened) THEN CASE attlen WHEN -1 THEN 'bigint[]' ELSE 'bigint' END END
        ) AS derived (name, is_stored, new_type)
    WHERE attrelid = tbl AND attnum > 0
$$;
COMMENT ON FUNCTION snowflake_adopt.online_columns IS 'the columns of a work table with the form of this table';

CREATE FUNCTION snowflake_adopt.online_indexes(tbl oid) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = tbl ORDER BY indexrelid)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_indexes IS 'the indexes of a table';

CREATE FUNCTION snowflake_adopt.online_create_like(tbl regclass, kind text, widened name[]) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_create_table(tbl, kind, format('(%s) %s',
               string_agg(format('%I %s %s', attname, type, CASE WHEN not_null THEN 'NOT NULL' END), ', ' ORDER BY attnum),
               (SELECT 'WITH (' || adopt_options(reloptions) || ')' FROM pg_class WHERE oid = tbl)))
    FROM online_columns(tbl, widened);

    SELECT online_execute(tbl, format('ALTER TABLE %s %s',
               online_name(tbl, kind), string_agg(afterwards, ', ')))
    FROM online_columns(tbl, widened) HAVING count(afterwards) > 0;
$$;
COMMENT ON FUNCTION snowflake_adopt.online_create_like IS 'makes a work table whose rows have the form of a table''s';

CREATE FUNCTION snowflake_adopt.online_create_index(tbl regclass, kind text, index oid) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_use_tablespace_of(index);

    SELECT online_execute(tbl, CASE
        WHEN indisexclusion THEN (
            SELECT format('ALTER TABLE %s ADD %s', work_table, pg_get_constraintdef(oid))
            FROM pg_constraint WHERE conrelid = tbl AND conindid = index AND contype <> 'f')
        ELSE format('%s ON %s %s', verb, work_table,
                    substr(pg_get_indexdef(index), length(format('%s %I ON %s ', verb, relname, tbl)) + 1)) END)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid, LATERAL (
        SELECT CASE WHEN indisunique THEN 'CREATE UNIQUE INDEX' ELSE 'CREATE INDEX' END,
               online_name(tbl, kind)) AS part (verb, work_table)
    WHERE (indexrelid, indrelid) = (index, tbl);
$$;
COMMENT ON FUNCTION snowflake_adopt.online_create_index IS 'gives a work table one of the table''s indexes';

-- Besides the copy and the log there is an empty table of the old form.  The switch
-- empties the table by giving it those files, since TRUNCATE would fire triggers and
-- be published.
CREATE FUNCTION snowflake_adopt.online_prepare(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    task.indexes := online_indexes(task.rel);
    task.key_index := online_key_index(task.rel);
    task.version := online_version(task.rel, task.indexes);

    PERFORM online_create_like(task.rel, 'copy', task.widened);
    PERFORM online_create_like(task.rel, 'empty', '{}');
    PERFORM online_create_index(task.rel, 'empty', index) FROM unnest(task.indexes) AS index;

    PERFORM online_create_table(task.rel, 'log', format('(%s, xid xid8)',
                string_agg(format('key_%s %s', place, type), ', ' ORDER BY place)))
    FROM unnest(online_key(task)) JOIN online_columns(task.rel, '{}') USING (attname);
    PERFORM online_execute(task.rel, format('CREATE INDEX ON %s (xid)', online_name(task.rel, 'log')));

    task.signature := online_signature(task.rel);
    task.stage := 'capture';
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_prepare IS 'makes the work tables of a table';

-- Copies the next pages, each batch with a snapshot of its own.  A row that does
-- not change stays on its page, and so is copied once.  Any other row may be
-- missed or copied twice, but is in the log, and is deleted again at the end.
-- What remains was in the table all along, and so fits its unique indexes.
CREATE FUNCTION snowflake_adopt.online_copy(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET enable_nestloop = off SET jit = off AS $$
DECLARE
    batch_end bigint := least(task.pages_done + 1024, task.pages);
    copy text := online_name(task.rel, 'copy');
BEGIN
    SELECT task.rows_done + online_rows(task.rel, format(
               'INSERT INTO %s (%s) SELECT %s FROM ONLY %s t WHERE t.ctid >= ''(%s,0)'' AND t.ctid < ''(%s,0)''',
               copy, string_agg(quote_ident(attname), ', ' ORDER BY attnum), string_agg(value, ', ' ORDER BY attnum),
               task.rel, task.pages_done, batch_end))
    INTO task.rows_done
    FROM online_columns(task.rel, task.widened) WHERE value IS NOT NULL;
    task.pages_done := batch_end;

    IF task.pages_done = task.pages THEN
        -- The log has the old types, and arrays of two types cannot be compared.
        PERFORM online_rows(task.rel, format('DELETE FROM %s t WHERE EXISTS (SELECT FROM %s k WHERE %s)',
            copy, online_name(task.rel, 'log'), string_agg(format('t.%I %s k.key_%s%s',
                attname, equals, place, CASE WHEN attname = ANY (task.widened) THEN '::' || type END), ' AND ')))
        FROM unnest(online_key(task)) JOIN online_columns(task.rel, task.widened) USING (attname);
        task.stage := 'index';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_copy IS 'copies a batch of rows';

CREATE FUNCTION snowflake_adopt.online_index(INOUT task snowflake_adopt.online_task)
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    task.indexes_done := task.indexes_done + 1;
    PERFORM online_create_index(task.rel, 'copy', task.indexes[task.indexes_done]);
    IF task.indexes_done = cardinality(task.indexes) THEN
        task.stage := 'catch_up';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_index IS 'builds the next index of the copy';
