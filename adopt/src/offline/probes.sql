
-- Trying new IDs on constraints, indexes, domains, partition bounds and views.
--
-- ALTER TABLE rebuilds an expression by printing and parsing it, which keeps casts that nobody
-- wrote: on a smallint, id % 10 comes back as id::integer % 10, which passes every old row and fails
-- every new one.  So we print and parse it too, with an ID in the column's place.

CREATE FUNCTION snowflake_adopt.adopt_evaluate(rel oid, attname name, type oid, id bigint, expression text,
        path text) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_adopt_evaluate' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_evaluate
    IS 'says whether an expression passes or rejects an ID, or depends on other columns';

-- Always rolls back, since the expression may call functions that write.  A cancel, a deadlock or a
-- full disk says nothing about the expression, and is not caught.
CREATE FUNCTION snowflake_adopt.adopt_try(c snowflake_adopt.id_column, id bigint, expression text, path text,
        OUT verdict text, OUT error text)
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    verdict := adopt_evaluate(c.rel, c.attname, CASE WHEN c.narrow THEN c.new_type ELSE c.atttypid END,
        id, expression, path);
    RAISE SQLSTATE 'SF000';
EXCEPTION
    WHEN SQLSTATE 'SF000' THEN
        RETURN;
    WHEN data_exception OR integrity_constraint_violation OR syntax_error_or_access_rule_violation
            OR plpgsql_error THEN
        verdict := 'fails';
        error := SQLERRM;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_try
    IS 'adopt_evaluate(), which leaves no trace and returns its error';

-- A partition's bounds include the partition keys of its ancestors, which may be another owner's code.
CREATE FUNCTION snowflake_adopt.adopt_admits(c snowflake_adopt.id_column, id bigint, path text) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT CASE WHEN NOT c.relispartition THEN true
        WHEN EXISTS (
            SELECT FROM pg_partition_ancestors(c.rel) JOIN pg_class above ON above.oid = relid
                JOIN pg_class own ON own.oid = c.rel JOIN pg_partitioned_table ON partrelid = relid
            WHERE partexprs IS NOT NULL AND NOT adopt_may_become(above.relowner, own.relowner)) THEN true
        ELSE (adopt_try(c, id, pg_get_partition_constraintdef(c.rel), path)).verdict IN ('rejects', 'fails') IS NOT TRUE END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_admits
    IS 'could a row with this ID be routed to the column''s table?';

-- What a child inherits is tried on its parent.
CREATE FUNCTION snowflake_adopt.adopt_expressions(c snowflake_adopt.id_column)
    RETURNS TABLE (object text, noun text, expression text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    -- The detour through jsonb is for conenforced, which servers before 18 lack.
    SELECT format('%I on %s', conname, c.tbl), 'constraint', pg_get_expr(conbin, conrelid)
    FROM pg_constraint k
    WHERE conrelid = c.rel AND contype = 'c' AND coninhcount = 0 AND NOT to_jsonb(k) @> '{"conenforced": false}'
    UNION ALL
    SELECT tbl, 'index',
        'ROW(' || concat_ws(', ', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid)) || ')'
    FROM pg_index JOIN relation ON rel = indexrelid
    WHERE indrelid = c.rel AND NOT relispartition AND num_nonnulls(indexprs, indpred) > 0
    UNION ALL
    SELECT format('%s.%I', stxnamespace::regnamespace, stxname), 'statistics object',
        'ROW(' || pg_get_expr(stxexprs, stxrelid) || ')'
    FROM pg_statistic_ext WHERE stxrelid = c.rel AND stxexprs IS NOT NULL
    UNION ALL
    SELECT col, 'generated column', format('(%s)::%s', pg_get_expr(adbin, adrelid), atttypid::regtype)
    FROM attribute JOIN pg_attrdef ON (adrelid, adnum) = (rel, attnum)
    WHERE rel = c.rel AND attgenerated <> ''
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_expressions
    IS 'the expressions that a new row of the column''s table meets';

CREATE FUNCTION snowflake_adopt.adopt_probe(columns snowflake_adopt.id_column[], ids bigint[], path text,
        errors_only boolean DEFAULT false) RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    -- A partition that no new ID can reach need not accept one.
    WITH sample AS MATERIALIZED (
        SELECT c, c.*, id FROM unnest(columns) c, unnest(ids) AS id
        WHERE CASE WHEN owned AND rel NOT IN (SELECT adopt_managed_relations()) THEN adopt_admits(c, id, path) END
    ), worst AS (
        SELECT DISTINCT ON (object, col) object, col, noun, verdict, error
        FROM sample, adopt_expressions(c), adopt_try(c, id, expression, path)
        WHERE verdict = 'fails' OR verdict <> 'passes' AND noun = 'constraint' AND NOT errors_only
        ORDER BY object, col, verdict <> 'fails', verdict <> 'rejects'
    )
    SELECT CASE verdict WHEN 'depends' THEN 'constraint' ELSE 'blocker' END, NULL, object, CASE verdict
        WHEN 'fails' THEN format('The %s fails for a new ID in %s: %s. '
            'Drop it, and create it afterwards in a form that takes a bigint.', noun, col, error)
        WHEN 'rejects' THEN format('The constraint would reject a new ID in %s. Drop or loosen it.', col)
        ELSE format('Whether it accepts a new ID in %s depends on other columns.', col) END
    FROM worst

    UNION
    SELECT 'blocker', NULL, col,
        format('The domain %s would reject a new ID. Drop or loosen its constraint.', atttypid::regtype)
    FROM sample JOIN pg_type t ON t.oid = atttypid
    WHERE CASE WHEN typtype = 'd' AND NOT narrow AND attinhcount = 0
        THEN (adopt_try(c, id, format('%I::%s::%s', attname, new_type, atttypid::regtype), path)).verdict = 'fails' END

    UNION
    -- With no partitions at all, new IDs fare no worse than old keys.
    SELECT 'blocker', NULL, p.col,
        'No partition would take a new ID. Add one, with bounds from snowflake_lower_bound(), or a default partition.'
    FROM sample p JOIN pg_inherits ON inhparent = p.rel
        JOIN unnest(columns) child ON (child.rel, child.attname) = (inhrelid, p.attname)
        LEFT JOIN sample s ON (s.rel, s.attname, s.id) = (inhrelid, p.attname, p.id)
    WHERE p.relkind = 'p' AND NOT p.narrow
    GROUP BY p.col, p.id HAVING count(s.rel) = 0 AND bool_and(child.owned)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_probe IS 'what these IDs would break';

CREATE FUNCTION snowflake_adopt.adopt_view_types(rel oid, changes oid[], query text) RETURNS oid[]
    AS 'MODULE_PATHNAME', 'snowflake_adopt_view_types' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_view_types
    IS 'the types of a query''s columns, if columns that it uses changed theirs; parsed as the owner of rel';

-- Each view's new types go into the trial of those built on it.  Policies and triggers come last,
-- with their conditions in the form of a query.
CREATE FUNCTION snowflake_adopt.adopt_probe_views(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    changes oid[] := ARRAY(
        SELECT unnest(ARRAY[rel, attnum::oid, new_type::oid]) FROM unnest(columns) WHERE narrow);
    types oid[];
    trial record;
BEGIN
    FOR trial IN
        SELECT rel, depth, 'view' AS type, tbl AS identity, rtrim(pg_get_viewdef(rel), ';') AS query
        FROM adopt_views(columns) JOIN relation USING (rel) WHERE owned
        UNION ALL
        SELECT rel, NULL, type, identity, query FROM adopt_dependants(columns)
        ORDER BY depth
    LOOP
        BEGIN
            types := adopt_view_types(trial.rel, changes, trial.query);
            changes := changes || ARRAY(
                SELECT unnest(ARRAY[trial.rel, attnum::oid, type])
                FROM unnest(types) WITH ORDINALITY AS result(type, attnum) WHERE trial.type = 'view');
        EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation OR feature_not_supported THEN
            RETURN NEXT ('blocker', NULL, trial.identity, format('The %s would not work with wide columns: %s. '
                'Drop it, and create it afterwards in a form that takes a bigint.', trial.type, SQLERRM))::adopt_step;
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_probe_views
    IS 'the views, policies and triggers that could not be created again, or would fail on an ID';
