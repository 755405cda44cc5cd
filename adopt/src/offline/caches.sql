
-- Making other connections forget the narrow types.
--
-- PL/pgSQL keeps the type of NEW.id in a plan that does not depend on the table, and that plan fails
-- once the column is wide.  It keeps the type of a %TYPE variable until the function changes.

CREATE FUNCTION snowflake_adopt.adopt_reset_plans(rel oid) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_adopt_reset_plans' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_reset_plans
    IS 'drops the plans of all connections, after one''s table has changed';

-- Any ALTER ROUTINE makes each connection compile the function again, so we set what is set already.
CREATE FUNCTION snowflake_adopt.adopt_renewal(function oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET extra_float_digits = 3 AS $$
    SELECT format('SELECT snowflake_adopt.adopt_execute_as(%L, %L)', proowner, format('ALTER ROUTINE %s %s',
        function::regprocedure, CASE prokind WHEN 'f' THEN 'COST ' || procost ELSE 'SECURITY INVOKER' END))
    FROM pg_proc p JOIN pg_roles me ON rolname = current_user
    WHERE p.oid = function AND (prokind = 'f' OR NOT prosecdef) AND adopt_may_become(me.oid, proowner)
        AND has_schema_privilege(proowner, pronamespace, 'USAGE') AND NOT pg_is_other_temp_schema(pronamespace)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_renewal
    IS 'a command that has a function compiled again, or NULL if there is none for this caller';

-- Only the column's name is matched, since it does no harm to compile a function again.
CREATE FUNCTION snowflake_adopt.adopt_cache_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    WITH changed(name) AS (
        SELECT attname FROM unnest(columns) WHERE narrow
        UNION
        SELECT attname FROM adopt_views(columns) JOIN attribute USING (rel) JOIN holding_type ON type = atttypid WHERE narrow
    ), routine AS (
        SELECT p.oid::regprocedure::text AS signature, adopt_renewal(p.oid) AS command
        FROM pg_proc p JOIN pg_language l ON l.oid = prolang
        WHERE lanname = 'plpgsql' AND pronamespace <> 'snowflake_adopt'::regnamespace
            AND prosrc ~ (SELECT adopt_word(VARIADIC array_agg(name::text)) || E'"?\\s*%\\s*type\\M' FROM changed)
    )
    SELECT 'renew', command, signature, 'Makes each connection compile the function again, for its %TYPE.'
    FROM routine WHERE command IS NOT NULL
    UNION ALL
    SELECT 'function', NULL, signature, 'The function may have a %TYPE of a narrow column, which open connections keep. '
        'Have its owner run CREATE OR REPLACE for it afterwards.'
    FROM routine WHERE command IS NULL
    UNION ALL
    SELECT 'renew', format('SELECT snowflake_adopt.adopt_reset_plans(%L)', min(rel)), NULL, NULL
    FROM unnest(columns) WHERE narrow HAVING count(*) > 0
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_cache_steps IS 'the steps that renew cached plans and functions';
