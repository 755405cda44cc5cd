
-- Carrying policies and triggers through the switch
--
-- The server refuses to widen a column that one of them names.  Around
-- snowflake_adopt, the caller drops and creates them in one transaction.  The
-- caller has no part in the switch's transaction, so the job does it.

CREATE FUNCTION snowflake_internal.online_dependants(columns snowflake_internal.id_column[])
    RETURNS TABLE (rel oid, type text, identity text, definition text)
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    WITH used AS (
        SELECT DISTINCT classid, objid FROM unnest(columns)
            JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, rel, attnum)
        WHERE narrow
    ), dependant (classid, objid, rel, definition) AS (
        SELECT classid, objid, polrelid, concat(
            format('CREATE POLICY %I ON %s AS %s FOR %s TO ', polname, polrelid::regclass,
                CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
                CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END),
            (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(polroles) AS role),
            ' USING (' || pg_get_expr(polqual, polrelid) || ')',
            ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
        FROM used JOIN pg_policy p ON (p.tableoid, p.oid) = (classid, objid)
        UNION ALL
        SELECT classid, objid, tgrelid, format('%s; ALTER TABLE %s %s TRIGGER %I', pg_get_triggerdef(objid), tgrelid::regclass,
            CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE' END,
            tgname)
        FROM used JOIN pg_trigger t ON (t.tableoid, t.oid) = (classid, objid)
    )
    SELECT rel, type, identity, concat(definition, (
        SELECT format('; COMMENT ON %s %s IS %L', type, identity, description)
        FROM pg_description WHERE (classoid, objoid) = (classid, objid)))
    FROM dependant JOIN pg_class c ON c.oid = rel, pg_identify_object(classid, objid, 0)
    WHERE pg_has_role(relowner, 'USAGE')
$$;
COMMENT ON FUNCTION snowflake_internal.online_dependants IS 'the policies and triggers that name a narrow column';

-- A definition is run as a view's is: under the search_path that printed it.
CREATE FUNCTION snowflake_internal.online_carry_dependants(columns snowflake_internal.id_column[],
        plan snowflake_internal.adopt_step[])
    RETURNS snowflake_internal.adopt_step[]
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    WITH dependant AS (SELECT * FROM online_dependants(columns) ORDER BY type, identity)
    SELECT ARRAY(SELECT ('drop_view', format('DROP %s %s', type, identity), identity, NULL)::adopt_step FROM dependant)
        || ARRAY(SELECT s FROM unnest(plan) s WHERE NOT (step = 'blocker' AND EXISTS (
               SELECT FROM dependant WHERE identity = object AND starts_with(description, format('The %s uses', type)))))
        || ARRAY(SELECT ('view', definition, identity, NULL)::adopt_step FROM dependant)
        || ARRAY(SELECT (type, NULL, identity, 'Creates it again. If it casts IDs to integer, change it to bigint first.')::adopt_step
                 FROM dependant)
$$;
COMMENT ON FUNCTION snowflake_internal.online_carry_dependants IS 'a plan with steps in place of the blockers for policies and triggers';
