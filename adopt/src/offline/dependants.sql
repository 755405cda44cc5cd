
-- Carrying policies and triggers through an adoption.
--
-- The server refuses to widen a column, or to drop a view, that one of them names.  So the plan drops
-- them and creates them again.  Any that adopt_dependants() leaves out is a blocker.

-- "query" has the object's conditions, for adopt_probe_views().  The settings make constants come back
-- exactly as they were.
CREATE FUNCTION snowflake_adopt.adopt_dependants(columns snowflake_adopt.id_column[])
    RETURNS TABLE (classid oid, objid oid, rel oid, type text, identity text, definition text, query text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET jit = off SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 AS $$
    WITH used AS (
        SELECT classid, objid FROM unnest(columns) JOIN dependency USING (rel, attnum) WHERE narrow
        UNION
        SELECT classid, objid FROM adopt_views(columns) JOIN dependency USING (rel)
    ), dependant(classid, objid, rel, definition, query) AS (
        SELECT classid, objid, polrelid,
            format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', polname, polrelid::regclass,
                CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
                CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'
                    ELSE 'ALL' END,
                (SELECT string_agg(adopt_grantee(role), ', ') FROM unnest(polroles) AS role),
                ' USING (' || qual || ')', ' WITH CHECK (' || with_check || ')'),
            format('SELECT %s FROM %s', concat_ws(', ', qual, with_check), polrelid::regclass)
        FROM used JOIN pg_policy p ON (p.tableoid, p.oid) = (classid, objid),
            pg_get_expr(polqual, polrelid) AS qual, pg_get_expr(polwithcheck, polrelid) AS with_check
        UNION ALL
        -- Not the triggers that partitions and chunks got from their table, which could lose their own settings.
        SELECT classid, objid, rel,
            format('%s; ALTER TABLE %s %s TRIGGER %I', definition, tbl,
                CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA'
                    ELSE 'ENABLE' END, tgname),
            format('SELECT %s FROM %2$s old, %2$s new', substring(definition, ' WHEN (.*) EXECUTE FUNCTION '), tbl)
        FROM used JOIN pg_trigger t ON (t.tableoid, t.oid) = (classid, objid) JOIN relation ON rel = tgrelid
            JOIN pg_proc f ON f.oid = tgfoid, pg_get_triggerdef(t.oid) AS definition
        WHERE relkind = 'r' AND tgparentid = 0 AND rel NOT IN (SELECT adopt_managed_relations())
            AND has_function_privilege(relowner, tgfoid, 'EXECUTE') AND has_schema_privilege(relowner, pronamespace, 'USAGE')
    )
    SELECT classid, objid, rel, type, identity, concat(definition, (
            SELECT format('; COMMENT ON %s %s IS %L', type, identity, description)
            FROM pg_description WHERE (classoid, objoid) = (classid, objid))), query
    FROM dependant JOIN relation USING (rel), pg_identify_object(classid, objid, 0)
    WHERE owned AND has_schema_privilege(relnamespace, 'USAGE')
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_dependants IS 'the policies and triggers that must be created again';
