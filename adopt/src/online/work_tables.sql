
-- Making and dropping the tables that a job needs.  They lie beside the table that
-- they serve, and belong to its owner.

CREATE FUNCTION snowflake_internal.online_name(tbl oid, kind text) RETURNS text
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT format('%s.snowflake_%s_%s', relnamespace::regnamespace, kind, oid) FROM pg_class WHERE oid = tbl
$$;
COMMENT ON FUNCTION snowflake_internal.online_name IS 'the name of a work object that serves this table';

-- Lasts until the transaction ends.
CREATE FUNCTION snowflake_internal.online_use_tablespace_of(rel oid) RETURNS void
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT set_config('default_tablespace', coalesce(spcname, ''), true)
    FROM pg_class c LEFT JOIN pg_tablespace s ON s.oid = reltablespace WHERE c.oid = rel
$$;
COMMENT ON FUNCTION snowflake_internal.online_use_tablespace_of IS 'puts new relations where this one is';

-- Takes back what ALTER DEFAULT PRIVILEGES may have given.
CREATE FUNCTION snowflake_internal.online_revoke(tbl regclass, object text, acl aclitem[]) RETURNS void
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT online_execute(tbl, format('REVOKE ALL ON %s FROM %s', object,
               string_agg(adopt_grantee(grantee), ', ')))
    FROM aclexplode(acl) WHERE grantee <> grantor HAVING count(*) > 0
$$;
COMMENT ON FUNCTION snowflake_internal.online_revoke IS 'closes a work object to all but its owner';

-- Row security keeps out pg_read_all_data where the table's policies would.  The
-- replica identity keeps a publication that is made later from refusing writes.
CREATE FUNCTION snowflake_internal.online_create_table(tbl regclass, kind text, definition text) RETURNS regclass
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp SET default_table_access_method = heap AS $$
DECLARE
    name text := online_name(tbl, kind);
BEGIN
    PERFORM online_use_tablespace_of(tbl);
    PERFORM online_execute(tbl, format(
        'CREATE TABLE %1$s %2$s; ALTER TABLE %1$s REPLICA IDENTITY FULL, %3$s ROW LEVEL SECURITY',
        name, definition, CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END))
    FROM pg_class WHERE oid = tbl;
    PERFORM online_revoke(tbl, name, relacl) FROM pg_class WHERE oid = name::regclass;
    RETURN name;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_create_table IS 'makes a work table that serves this table';

-- Found by name in any schema, since the table may have moved or gone.
CREATE FUNCTION snowflake_internal.online_work_tables(job regclass, suffix oid) RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT ARRAY(
        SELECT oid FROM pg_class
        WHERE relname = ANY (ARRAY['snowflake_copy_' || suffix, 'snowflake_empty_' || suffix, 'snowflake_log_' || suffix]::name[])
          AND relkind = 'r' AND relowner = (SELECT relowner FROM pg_class WHERE oid = job))
$$;
COMMENT ON FUNCTION snowflake_internal.online_work_tables IS 'the work tables of one task';

CREATE FUNCTION snowflake_internal.online_discard(job regclass, suffix oid) RETURNS void
    LANGUAGE plpgsql STRICT SET search_path = snowflake_internal, pg_temp SET client_min_messages = warning AS $$
DECLARE
    tables oid[] := online_work_tables(job, suffix);
    functions oid[] := ARRAY(
        SELECT oid FROM pg_proc
        WHERE proname = ('snowflake_capture_' || suffix)::name AND proowner = (SELECT relowner FROM pg_class WHERE oid = job));
BEGIN
    PERFORM online_lock(
        ARRAY(SELECT tgrelid FROM pg_trigger WHERE tgfoid = ANY (functions)) || online_with_toast(tables),
        'AccessExclusiveLock');

    PERFORM online_execute(job, format('DROP FUNCTION %s CASCADE', function::regprocedure))
    FROM unnest(functions) AS function;
    PERFORM online_execute(job, format('DROP TABLE %s', rel::regclass))
    FROM unnest(tables) AS rel;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_discard IS 'drops the trigger and the work tables of one task';
