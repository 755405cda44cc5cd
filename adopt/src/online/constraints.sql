
-- Checking constraints again without reading a large table in the switch
--
-- The constraints of a copied table become NOT VALID in online_take_rows, and stay so through
-- ALTER TABLE.  That leaves foreign keys with no copied table at either end, and those of partitioned
-- tables.  They are dropped before the plan, and added again when all tables have their rows.

CREATE FUNCTION snowflake_adopt.online_constraints(columns snowflake_adopt.id_column[])
    RETURNS TABLE (id oid, rel oid, name name, target oid, is_partitioned boolean, is_remade boolean)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH copied AS MATERIALIZED (
        SELECT rel FROM online_tables(columns)
    ), rebuilt AS (
        SELECT k.oid FROM pg_constraint k, unnest(conkey, confkey) AS pair (attnum, target_attnum),
            LATERAL (VALUES (conrelid, pair.attnum), (confrelid, target_attnum)) AS side (rel, attnum)
        WHERE contype = 'f' AND (side.rel, side.attnum) IN (SELECT rel, attnum FROM unnest(columns) WHERE narrow)
    )
    SELECT k.oid, conrelid, conname, confrelid, relkind = 'p', relkind = 'p' OR NOT has_copy
    FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid,
        LATERAL (SELECT conrelid IN (TABLE copied) OR confrelid IN (TABLE copied)) AS ends (has_copy)
    WHERE contype IN ('c', 'f') AND convalidated AND conparentid = 0 AND (has_copy OR k.oid IN (TABLE rebuilt))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_constraints IS 'the constraints that the switch leaves to be checked again';

CREATE FUNCTION snowflake_adopt.online_foreign_key_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT step, adopt_as_owner(rel, command), NULL, NULL
    FROM online_constraints(columns), LATERAL (VALUES
        ('drop_key', format('ALTER TABLE %s DROP CONSTRAINT %I', rel::regclass, name)),
        ('add_key', concat(
            format('ALTER TABLE %s ADD CONSTRAINT %I %s', rel::regclass, name, pg_get_constraintdef(id)),
            CASE WHEN NOT is_partitioned THEN ' NOT VALID' END,
            format('; COMMENT ON CONSTRAINT %I ON %s IS %L', name, rel::regclass, obj_description(id, 'pg_constraint'))))
    ) AS pair (step, command)
    WHERE is_remade ORDER BY id
$$;
COMMENT ON FUNCTION snowflake_adopt.online_foreign_key_steps IS 'the steps that drop foreign keys, and add them again';

-- The settings make the check of a small partitioned table look up each of its rows, where the planner
-- might rather read all of the table to which it refers.
CREATE FUNCTION snowflake_adopt.online_add_foreign_keys(plan snowflake_adopt.adopt_step[], path text) RETURNS void
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
    SELECT adopt_run(ARRAY(SELECT s FROM unnest(plan) s WHERE step = 'add_key'), path)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_add_foreign_keys IS 'adds the foreign keys that the switch has dropped';
