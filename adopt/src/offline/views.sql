
-- Carrying views and materialized views through an adoption.
--
-- The server refuses to change the type of a column that a view uses.  So the plan drops such views,
-- and those built on them, and creates them again with all that pg_dump would keep.

-- A view has a greater depth than each view that its query uses, so depth is the order in which to
-- create them.  A view's other rules do not count for that: they may form cycles, and are created last.
CREATE FUNCTION snowflake_adopt.adopt_views(columns snowflake_adopt.id_column[])
    RETURNS TABLE (rel oid, depth integer)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH RECURSIVE use AS NOT MATERIALIZED (
        SELECT rel, attnum, objid AS view, in_query
        FROM dependency WHERE classid = 'pg_class'::regclass AND in_query IS NOT NULL AND objid <> rel
    ), reached(rel, depth) AS (
        SELECT view, 0 FROM unnest(columns) JOIN use USING (rel, attnum) WHERE narrow
        UNION
        SELECT view, CASE WHEN in_query THEN depth + 1 ELSE 0 END
        FROM reached JOIN use USING (rel)
        WHERE depth < 1000      -- CREATE OR REPLACE can make even queries circular
    )
    SELECT rel, max(depth) FROM reached GROUP BY rel
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_views IS 'the views that must be created again';

CREATE FUNCTION snowflake_adopt.adopt_options(options text[], prefix text DEFAULT '') RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ') FROM pg_options_to_table(options)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_options IS 'stored options as SQL';

CREATE FUNCTION snowflake_adopt.adopt_grantee(role oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_grantee IS 'a role of a privilege or policy as SQL';

CREATE FUNCTION snowflake_adopt.adopt_check_owner(view regclass, owner oid) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE (oid, relowner) = (view, owner)) THEN
        RAISE object_in_use USING MESSAGE = format('view %s was renamed concurrently', view),
            HINT = 'Find out who renamed it or its schema during the adoption, and call again.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_owner IS 'makes sure that a name still means a relation of this owner';

CREATE FUNCTION snowflake_adopt.adopt_view_grants(view oid) RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH list(attnum, attname, acl) AS (
        SELECT 0, NULL, coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = view
        UNION ALL
        SELECT attnum, quote_ident(attname), attacl FROM pg_attribute WHERE attrelid = view
    ), command(attnum, position, text) AS (
        -- The owner's default privileges have just been applied, and must go.
        SELECT -1, 0,
            adopt_as_owner(view, format('REVOKE ALL ON %s FROM %s', view::regclass, string_agg(adopt_grantee(role), ', ')))
        FROM (SELECT relowner FROM pg_class WHERE oid = view
              UNION SELECT grantee FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r') AS holder(role)
        UNION ALL
        -- Who gave a right decides who can take it back, so act as that role where the session can.
        -- The name must not have come to mean a table of that role's own.
        SELECT attnum, ordinality, CASE
            WHEN grantor <> relowner AND adopt_may_become(quote_ident(session_user)::regrole, grantor)
                AND current_user IN (session_user, current_setting('role'))
            THEN format('%1$s; SET LOCAL ROLE %2$s; %3$s; SET LOCAL role = %4$L; %1$s',
                format('SELECT snowflake_adopt.adopt_check_owner(%L, %L)', view::regclass, relowner),
                grantor::regrole, give, current_setting('role'))
            ELSE adopt_as_owner(view, give) END
        FROM pg_class c, list, aclexplode(acl) WITH ORDINALITY,
            format('GRANT %s%s ON %s TO %s%s', privilege_type, ' (' || attname || ')', view::regclass,
                adopt_grantee(grantee), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) AS give
        WHERE c.oid = view
    )
    SELECT text FROM command ORDER BY attnum, position
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_view_grants
    IS 'the commands that give a new view the privileges of this one';

CREATE FUNCTION snowflake_adopt.adopt_view_parts(view oid) RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH own(rel) AS (
        SELECT view UNION ALL SELECT indexrelid FROM pg_index WHERE indrelid = view
    ), part(classoid, objoid, definition) AS (
        SELECT tableoid, oid, CASE WHEN oid <> view THEN pg_get_indexdef(oid) END
        FROM pg_class WHERE oid IN (TABLE own)
        UNION ALL
        SELECT tableoid, oid, CASE WHEN ev_type <> '1' THEN pg_get_ruledef(oid) END
        FROM pg_rewrite WHERE ev_class = view
        UNION ALL
        SELECT tableoid, oid, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = view
        UNION ALL
        SELECT tableoid, oid, pg_get_statisticsobjdef(oid) FROM pg_statistic_ext WHERE stxrelid = view
    ), note(classoid, objoid, objsubid, verb, text) AS (
        SELECT classoid, objoid, objsubid, 'COMMENT', description FROM pg_description
        UNION ALL
        SELECT classoid, objoid, objsubid, 'SECURITY LABEL FOR ' || quote_ident(provider), label FROM pg_seclabel
    ), command(position, text) AS (
        SELECT 1, definition FROM part
        UNION ALL
        SELECT 2, format('ALTER STATISTICS %s.%I SET STATISTICS %s',
            stxnamespace::regnamespace, stxname, coalesce(stxstattarget, -1))
        FROM pg_statistic_ext WHERE stxrelid = view
        UNION ALL
        SELECT 2, format('ALTER INDEX %s SET TABLESPACE %I', rel::regclass, spcname)
        FROM own JOIN pg_class c ON c.oid = rel JOIN pg_tablespace t ON t.oid = reltablespace WHERE rel <> view
        UNION ALL
        SELECT 2, format('ALTER TABLE %s CLUSTER ON %I', view::regclass, relname)
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = view AND indisclustered
        UNION ALL
        SELECT 2, format('ALTER TABLE %s ALTER %s ', rel::regclass,
            CASE rel WHEN view THEN quote_ident(attname) ELSE attnum::text END) || action
        FROM own JOIN relation USING (rel) JOIN pg_attribute ON attrelid = rel AND attnum > 0
            JOIN pg_type t ON t.oid = atttypid
            LEFT JOIN pg_attrdef ON (adrelid, adnum) = (rel, attnum),
            unnest(ARRAY[
                'SET STATISTICS ' || nullif(attstattarget, -1),
                'SET DEFAULT ' || pg_get_expr(adbin, adrelid),
                CASE WHEN relkind = 'm' THEN 'SET (' || adopt_options(attoptions) || ')' END,
                'SET COMPRESSION ' || CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
                'SET STORAGE ' || CASE nullif(attstorage, typstorage)
                    WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END
            ]) AS action
        WHERE rel = view OR action LIKE 'SET STATISTICS%'
        UNION ALL
        SELECT 2, format('%s ON %s %s IS %L', verb,
            CASE WHEN objsubid > 0 THEN 'COLUMN' ELSE upper(replace(type, ' object', '')) END, identity, text)
        FROM part JOIN note USING (classoid, objoid), pg_identify_object(classoid, objoid, objsubid)
    )
    SELECT adopt_as_owner(view, text) FROM command WHERE text IS NOT NULL ORDER BY position, text COLLATE "C"
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_view_parts
    IS 'the commands that give a new view the rules, triggers, indexes, column settings and comments of this one';

-- The settings make constants come back exactly as they were.
CREATE FUNCTION snowflake_adopt.adopt_view_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET jit = off SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 AS $$
    WITH view AS (
        SELECT rel, depth, tbl, c.relkind = 'm' AND c.relispopulated AS has_rows,
            CASE c.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS noun,
            concat(' USING ' || quote_ident(amname),
                ' WITH (' || nullif(concat_ws(', ',
                    adopt_options(c.reloptions), adopt_options(toast.reloptions, 'toast.')), '') || ')',
                ' TABLESPACE ' || quote_ident(spcname),
                ' AS ', rtrim(pg_get_viewdef(rel), ';'), CASE c.relkind WHEN 'm' THEN ' WITH NO DATA' END) AS definition
        FROM adopt_views(columns) JOIN relation USING (rel) JOIN pg_class c ON c.oid = rel
            LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
            LEFT JOIN pg_am am ON am.oid = c.relam
            LEFT JOIN pg_tablespace t ON t.oid = c.reltablespace
    ), command(phase, depth, tbl, position, step, text, description) AS (
        SELECT 1, 0, tbl, 0::bigint, 'drop_view', adopt_as_owner(rel, format('DROP RULE %I ON %s', rulename, tbl)), NULL
        FROM view JOIN pg_rewrite ON ev_class = rel WHERE ev_type <> '1'
        UNION ALL
        -- Citus has a connection for each role, and the ALTER TABLE must see that the view is gone.
        SELECT 2, -depth, tbl, 0, 'drop_view', adopt_as_owner(rel, format('DROP %s %s', noun, tbl)), NULL FROM view
        UNION ALL
        SELECT 3, depth, tbl, 0, 'view', adopt_as_owner(rel, format('CREATE %s %s%s', noun, tbl, definition)),
            format('Drops the %s, and creates it again with all that belongs to it.', lower(noun))
        FROM view
        UNION ALL
        SELECT 4, depth, tbl, n, 'view', text, NULL FROM view, adopt_view_parts(rel) WITH ORDINALITY AS part(text, n)
        UNION ALL
        SELECT 5, depth, tbl, n, 'view', text, NULL FROM view, adopt_view_grants(rel) WITH ORDINALITY AS part(text, n)
        UNION ALL
        SELECT 6, depth, tbl, 0, 'refresh', adopt_as_owner(rel, format('REFRESH MATERIALIZED VIEW %1$s; ANALYZE %1$s', tbl)),
            'Fills the materialized view with what its query gives now.'
        FROM view WHERE has_rows
    )
    SELECT step, text, tbl, description FROM command ORDER BY phase, depth, tbl COLLATE "C", position
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_view_steps IS 'the steps that drop and restore views, in order';
