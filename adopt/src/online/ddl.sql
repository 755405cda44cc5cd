
-- Noticing DDL that makes a copy or a plan useless.  See also version.c.

CREATE FUNCTION snowflake_adopt.online_version(tbl oid, indexes oid[]) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_online_version' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_version IS 'a number that changes for good when the table is altered';

-- The trigger checks only the table's version.  The job checks this too, for DDL that
-- spoils a copy but cannot make the trigger fail.  The trigger's xmin tells if it was
-- ever disabled.  Policies, views and the like are not here: the table keeps them.
CREATE FUNCTION snowflake_adopt.online_signature(tbl oid) RETURNS text
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT ROW(
        (SELECT relrowsecurity FROM pg_class WHERE oid = tbl),
        (SELECT xmin FROM pg_trigger WHERE (tgrelid, tgname) = (tbl, 'snowflake_capture')),
        ARRAY(SELECT (index, pg_relation_filenode(index)) FROM unnest(online_indexes(tbl)) AS index),
        ARRAY(SELECT online_version(to_regclass(online_name(tbl, kind)), '{}')
              FROM unnest('{copy,empty,log}'::text[]) AS kind))::text
$$;
COMMENT ON FUNCTION snowflake_adopt.online_signature IS 'a text that changes when DDL makes a table''s copy useless';

CREATE FUNCTION snowflake_adopt.online_is_outdated(task snowflake_adopt.online_task) RETURNS boolean
    LANGUAGE sql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT online_has_copy(task)
       AND (task.version, task.signature)
           IS DISTINCT FROM (online_version(task.rel, task.indexes), online_signature(task.rel))
$$;
COMMENT ON FUNCTION snowflake_adopt.online_is_outdated IS 'whether a table must be copied anew';

-- Changes with any DDL on these relations or on what depends on them.  It needs
-- only index lookups, where a plan reads whole catalogs.
CREATE FUNCTION snowflake_adopt.online_catalog_state(locks snowflake_adopt.adopt_lock[]) RETURNS text[]
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp
    SET enable_seqscan = off SET jit = off AS $$
    WITH locked AS (
        SELECT oid, reltype FROM pg_class WHERE oid = ANY (ARRAY(SELECT rel FROM unnest(locks)))
    ), dependant AS (
        SELECT d.tableoid, d.ctid, d.xmin, objid
        FROM locked c, LATERAL (VALUES
                ('pg_class'::regclass, c.oid), ('pg_type', reltype),
                ('pg_type', (SELECT typarray FROM pg_type t WHERE t.oid = reltype))) AS used (class, oid),
            LATERAL (SELECT tableoid, ctid, xmin, objid FROM pg_depend
                     WHERE (refclassid, refobjid) = (class, used.oid) OFFSET 0) d
    )
    SELECT array_agg(r::text ORDER BY r::text)
    FROM (SELECT ARRAY(SELECT oid FROM locked UNION SELECT objid FROM dependant) OFFSET 0) AS watched (oids), LATERAL (
        SELECT tableoid, ctid, xmin FROM dependant
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_class WHERE oid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_attribute WHERE attrelid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_index WHERE indrelid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_sequence WHERE seqrelid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_constraint WHERE oid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_trigger WHERE oid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_rewrite WHERE oid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_policy WHERE oid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_description WHERE objoid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_seclabel WHERE objoid = ANY (oids)
        UNION ALL SELECT tableoid, ctid, xmin FROM pg_default_acl) r
$$;
COMMENT ON FUNCTION snowflake_adopt.online_catalog_state IS 'the versions of the catalog rows that a plan rests on';
