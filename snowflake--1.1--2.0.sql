-- Updates version 1.1 to 2.0.  The result must equal what the files in src/ make.
\echo Use "ALTER EXTENSION snowflake UPDATE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    found_here record;
BEGIN
    -- The owner of the extension's schema must not swap it for another meanwhile.
    PERFORM FROM pg_namespace n JOIN pg_extension ON extnamespace = n.oid
    WHERE extname = 'snowflake' AND n.oid = '@extschema@'::regnamespace FOR SHARE OF n;
    IF NOT FOUND THEN
        RAISE object_in_use USING MESSAGE = 'schema @extschema@ was renamed concurrently', HINT = 'Try again.';
    END IF;

    SELECT oid::regclass AS name INTO found_here FROM pg_class WHERE reloftype = 'snowflake_internal.online_task'::regtype;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot update extension "snowflake" while an online adoption is unfinished',
            DETAIL = format('Its job table is %s.', found_here.name),
            HINT = 'Finish it with the files of version 1.1. Or abandon it: drop its functions snowflake_capture_N '
                'with CASCADE, and its tables snowflake_copy_N, snowflake_empty_N, snowflake_log_N and snowflake_job_N.';
    END IF;

    -- Another role may have owned restored_state, or put a trigger on it.  So it is
    -- neither read nor altered, but dropped, under whatever name it has now.
    FOR found_here IN
        SELECT c.oid::regclass AS name, CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END AS kind,
            c.oid = ANY (extconfig) AS is_member
        FROM pg_class c, pg_extension
        WHERE extname = 'snowflake' AND c.oid = ANY (extconfig || to_regclass('snowflake_internal.restored_state')::oid)
    LOOP
        IF found_here.is_member THEN
            EXECUTE format('ALTER EXTENSION snowflake DROP %s %s', found_here.kind, found_here.name);
        END IF;
        EXECUTE format('DROP %s %s', found_here.kind, found_here.name);
    END LOOP;

    -- Default privileges may have let other roles create objects in our schema.
    SELECT pg_describe_object(d.classid, d.objid, 0) AS name INTO found_here
    FROM pg_depend d JOIN pg_shdepend s USING (classid, objid) JOIN pg_roles r ON r.oid = s.refobjid
    WHERE (d.refclassid, d.refobjid) = ('pg_namespace'::regclass, 'snowflake_internal'::regnamespace)
        AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND s.deptype = 'o' AND NOT rolsuper;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s does not belong to a superuser', found_here.name),
            HINT = 'Drop it, or move it out of the schema snowflake_internal.';
    END IF;
END
$$;

DROP FUNCTION snowflake_internal.dump_state, snowflake_internal.restore_state;
DROP EVENT TRIGGER snowflake_before_restore, snowflake_after_citus;
DROP FUNCTION snowflake_internal.follow_ddl();

-- Adoption is now in the extension snowflake_adopt.

DROP FUNCTION @extschema@.snowflake_adopt(regclass, name, integer, text[], boolean),
    @extschema@.snowflake_adopt_all(regnamespace, integer, text[], boolean);
DROP PROCEDURE @extschema@.snowflake_adopt_online(regclass, name, integer, text[]),
    @extschema@.snowflake_abandon_adoption(regclass);

DO $$
BEGIN
    EXECUTE 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
    WHERE pronamespace = 'snowflake_internal'::regnamespace AND proname ~ '^(adopt|online_|unfinished_jobs$)';
    EXECUTE 'DROP TYPE ' || string_agg(oid::regtype::text, ', ') FROM pg_type
    WHERE typnamespace = 'snowflake_internal'::regnamespace AND typname ~ '^(adopt_|online_|id_column$)';
END
$$;

DROP VIEW snowflake_internal.column_default, snowflake_internal.dependency;

SET LOCAL search_path = @extschema@, pg_temp;

CREATE FUNCTION snowflake_internal.layout_names() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_layout_names' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_names IS 'the names that stand for layouts';

COMMENT ON FUNCTION snowflake_internal.declaration_validator IS 'pins the layout of a new snowflake_pin.layout()';
COMMENT ON LANGUAGE snowflake_pin IS 'only for snowflake_pin.layout()';

CREATE OR REPLACE FUNCTION snowflake_pin(layout snowflake_layout) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE OR REPLACE FUNCTION snowflake_reset() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_reset_store' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_reset() IS 'forgets the layout and which IDs were generated, once the transaction commits';

-- Dump and restore (restore.c)
--
-- pg_dump would restore a sequence with setval(), over whatever the target
-- holds.  So it dumps the table below instead, with a filter that yields the
-- live state in place of the table's rows, and loading that row merges it into
-- the target's.  A CHECK does that because --disable-triggers cannot skip one.
--
-- first_dated_id is not used.  It is there for the dumps of version 1.1.

CREATE FUNCTION snowflake_internal.dump_state(
        OUT layout snowflake_layout, OUT reserved_until_ms bigint, OUT first_dated_id bigint)
    AS 'MODULE_PATHNAME', 'snowflake_dump_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.dump_state IS 'the stored state, for pg_dump';

CREATE FUNCTION snowflake_internal.restore_state(
        layout snowflake_layout, reserved_until_ms bigint, first_dated_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_restore_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.restore_state IS 'merges the state of a dump into the stored state';

CREATE TABLE snowflake_internal.restored_state (
    layout snowflake_layout,
    reserved_until_ms bigint NOT NULL,
    first_dated_id bigint,
    CONSTRAINT merge_into_stored_state
        CHECK (snowflake_internal.restore_state(layout, reserved_until_ms, first_dated_id))
);
COMMENT ON TABLE snowflake_internal.restored_state IS 'the stored state of each dump restored here';

-- Without this, a publication of all tables would forbid DELETE.
ALTER TABLE snowflake_internal.restored_state REPLICA IDENTITY FULL;

SELECT pg_catalog.pg_extension_config_dump('snowflake_internal.restored_state',
    'WHERE false UNION ALL SELECT * FROM snowflake_internal.dump_state() WHERE reserved_until_ms IS NOT NULL');

-- The planner

ALTER FUNCTION snowflake_internal.nextval_twin(internal) RENAME TO nextval_in_copy;
ALTER FUNCTION snowflake_internal.nextval_twin(internal, integer) RENAME TO nextval_in_copy;

ALTER FUNCTION snowflake_internal.nextval_support(internal) RENAME TO planner_support;
COMMENT ON FUNCTION snowflake_internal.planner_support IS 'lets COPY batch its inserts, and a search by time use the key''s index';
ALTER FUNCTION snowflake_timestamp(bigint) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_timestamp(bigint, snowflake_layout) SUPPORT snowflake_internal.planner_support;

CREATE FUNCTION snowflake_internal.time_of(id bigint, layout snowflake_layout, lowest bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_time_of' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT snowflake_internal.planner_support;
COMMENT ON FUNCTION snowflake_internal.time_of IS 'when an ID was made, under this layout; NULL for a key below lowest';
DROP FUNCTION snowflake_internal.timestamp_support(internal);

-- The status.  Users' views may depend on ours, so that is replaced and not dropped.

ALTER FUNCTION snowflake_internal.status() RENAME TO old_status;

CREATE FUNCTION snowflake_internal.status(
        OUT layout snowflake_layout, OUT pinned boolean, OUT machine_id integer,
        OUT exhausted_at timestamptz, OUT reserved_until timestamptz, OUT drift interval,
        OUT clock_regressions bigint, OUT waits bigint, OUT problem text, OUT machine_id_source text)
    AS 'MODULE_PATHNAME', 'snowflake_status' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.status IS 'the row of snowflake_status';

CREATE OR REPLACE VIEW snowflake_status AS SELECT * FROM snowflake_internal.status();
COMMENT ON COLUMN snowflake_status.machine_id_source IS 'where the machine id comes from: setting, hostname, network or citus';
DROP FUNCTION snowflake_internal.old_status();
DROP FUNCTION snowflake_internal.name_stem(text);
DROP FUNCTION snowflake_internal.machine_id_source(integer);

-- The check

SET LOCAL search_path = snowflake_internal, pg_temp;

CREATE VIEW online_job AS
    SELECT j.oid::regclass AS job, j.relowner AS owner, (
        SELECT min(d.refobjid) FROM pg_constraint c JOIN pg_depend d ON (d.classid, d.objid) = (c.tableoid, c.oid)
        WHERE (conrelid, conname) = (j.oid, 'adopts') AND d.refclassid = j.tableoid AND d.refobjid <> j.oid
    )::regclass AS tbl
    FROM pg_extension e
        JOIN pg_depend member ON (member.refclassid, member.refobjid) = (e.tableoid, e.oid)
        JOIN pg_type t ON (t.tableoid, t.oid) = (member.classid, member.objid)
        JOIN pg_depend typed ON (typed.refclassid, typed.refobjid) = (t.tableoid, t.oid)
        JOIN pg_class j ON (j.tableoid, j.oid, j.reloftype) = (typed.classid, typed.objid, t.oid)
    WHERE extname = 'snowflake_adopt' AND typname = 'online_task';
COMMENT ON VIEW online_job IS 'the online adoptions that have begun and not ended';

CREATE VIEW holding_type AS
    SELECT type, narrow, 'int8'::regtype AS wide_type FROM integer_type
    UNION ALL
    SELECT t.oid, narrow, 'int8[]'::regtype
    FROM integer_type JOIN pg_type element ON element.oid = type
        JOIN pg_type t ON coalesce(nullif(t.typbasetype, 0), t.oid) = element.typarray;
COMMENT ON VIEW holding_type IS 'the types that can hold keys: integers, and arrays of them';

CREATE FUNCTION snake_case(name name) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN lower(regexp_replace(name, '([a-z])[ -]?([A-Z])', E'\\1_\\2', 'g'));
COMMENT ON FUNCTION snake_case IS 'turns customerId into customer_id';

CREATE OR REPLACE VIEW generating_column AS
    WITH caller AS (
        SELECT classid, objid FROM pg_depend JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND refobjid = p.oid
        WHERE prosupport::oid = 'planner_support'::regproc::oid AND provolatile = 'v'
    ), found(rel, attnum, expression) AS (
        SELECT adrelid, adnum, adbin FROM pg_attrdef WHERE (tableoid, oid) IN (TABLE caller)
        UNION ALL
        SELECT attrelid, attnum, typdefaultbin FROM pg_type t JOIN pg_attribute ON atttypid = t.oid
        WHERE (t.tableoid, t.oid) IN (TABLE caller) AND NOT atthasdef
    )
    SELECT c.*, substring(pg_get_expr(expression, 0), 'snowflake_(?:id|nextval|serial)[(]([^)]*)') AS machine
    FROM found JOIN checked_column c USING (rel, attnum) WHERE attgenerated = '';

CREATE VIEW stored_key AS
    WITH RECURSIVE key(rel, attname, machine) AS (
        SELECT rel, attname, machine FROM generating_column
        UNION
        SELECT rel, attname, '' FROM snowflake_key WHERE (rel, attnum) NOT IN (SELECT rel, attnum FROM generating_column)
        UNION
        SELECT inhrelid, attname, machine FROM key JOIN pg_inherits ON inhparent = rel
    )
    SELECT rel, attnum, col,
        CASE WHEN machine ~ '^[0-9]{1,9}$' THEN machine::integer ELSE (SELECT machine_id FROM status()) END AS machine_id
    FROM key JOIN checked_column USING (rel, attname) JOIN integer_type ON type = atttypid
    WHERE relkind = 'r' AND NOT narrow;
COMMENT ON VIEW stored_key IS 'each table, partition or child that stores a snowflake key, with the machine id that fills it';

CREATE OR REPLACE FUNCTION snowflake_internal.check_machine_ids() RETURNS SETOF snowflake_internal.finding
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    server_id integer := machine_id FROM status();
    distributed oid[] := '{}';
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
        distributed := ARRAY(SELECT logicalrelid FROM pg_dist_partition);
    END IF;

    -- A partition is left out if its parent has the same default.
    RETURN QUERY
    WITH generating AS (
        TABLE generating_column
    ), own AS (
        SELECT *, rel IN (SELECT unnest(distributed)) AS is_distributed,
            rel IN (SELECT unnest(ARRAY[srrelid, pg_partition_root(srrelid)]) FROM pg_subscription_rel) AS is_subscribed
        FROM generating g
        WHERE NOT EXISTS (
            SELECT FROM pg_inherits JOIN generating parent ON parent.rel = inhparent
            WHERE (inhrelid, parent.attname, parent.machine) = (g.rel, g.attname, g.machine))
    )
    SELECT 'machine_id', col, 'The default needs a machine id, but this server has none. Set snowflake.machine_id.'
    FROM own WHERE machine = '' AND server_id IS NULL
    UNION ALL
    SELECT 'literal', col, format('The default names machine id %s, %s. Call its function without one.%s', machine,
        CASE WHEN is_distributed THEN 'which Citus workers refuse'
             WHEN is_subscribed THEN 'which the publisher of this table may use too, so that keys would collide'
             ELSE 'but that of this server is ' || server_id END,
        CASE WHEN is_distributed
             THEN ' For a distribution column, do that on every node, with citus.enable_ddl_propagation off.' END)
    FROM own WHERE machine <> '' AND is_distributed OR machine ~ '^[0-9]+$' AND (is_subscribed OR machine <> server_id::text);
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_machine_ids IS 'defaults that lack a machine id, or name the wrong one';

-- Citus hides its shards unless told.
CREATE FUNCTION snowflake_internal.columns_ahead() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_columns_ahead' LANGUAGE C VOLATILE SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET citus.override_table_visibility = off;
COMMENT ON FUNCTION snowflake_internal.columns_ahead IS 'the columns with a key that this server could generate again';

CREATE FUNCTION snowflake_internal.ask_other_nodes(question text) RETURNS TABLE (node text, success boolean, result text)
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_node') IS NOT NULL THEN
        RETURN QUERY
        SELECT node_name || ':' || node_port, answer.success, answer.result
        FROM (SELECT array_agg(nodename), array_agg(nodeport), array_agg(question) FROM pg_dist_node
              WHERE isactive AND noderole = 'primary' AND groupid <> (SELECT groupid FROM pg_dist_local_group)
             ) AS others (names, ports, questions), master_run_on_worker(names, ports, questions, true) AS answer;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.ask_other_nodes IS 'the answer of each other Citus node to a query';

CREATE OR REPLACE FUNCTION snowflake_internal.check_citus_nodes() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH answer AS (
        SELECT * FROM ask_other_nodes('SELECT pg_catalog.row_to_json(s) FROM (
            SELECT *, (snowflake_internal.columns_ahead())[1] AS ahead FROM snowflake_internal.status()) s')
    ), node AS (
        SELECT node, fields.* FROM answer,
            json_to_record(CASE WHEN success THEN result::json END) AS fields (machine_id integer, layout text, ahead text)
        UNION ALL
        SELECT 'this node', machine_id, layout::text, NULL FROM status()
    )
    SELECT 'citus', node, 'The node could not be checked: ' || result FROM answer WHERE NOT success
    UNION ALL
    SELECT 'citus', a.node, format('The node shares machine id %s with %s. Give each node its own.',
        machine_id, string_agg(b.node, ', ' ORDER BY b.node))
    FROM node a JOIN node b USING (machine_id) WHERE a.node NOT IN (b.node, 'this node') GROUP BY a.node, machine_id
    UNION ALL
    SELECT 'citus', node, 'The node has no machine id. Its snowflake_status says why.'
    FROM node JOIN answer USING (node) WHERE success AND machine_id IS NULL
    UNION ALL
    SELECT 'citus', a.node, format('The node has the layout "%s", but this node has "%s".', a.layout, b.layout)
    FROM node a JOIN node b ON b.node = 'this node' AND a.layout <> b.layout
    UNION ALL
    SELECT 'ahead', node, format('The node could generate a key of %s again. Call snowflake_advance().', ahead)
    FROM node WHERE ahead IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_internal.check_citus_nodes IS 'Citus nodes whose machine id, layout or next ID is wrong';

CREATE FUNCTION snowflake_internal.guessed_references() RETURNS TABLE (rel oid, attnum smallint, col text, targets oid[])
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH key AS (
        SELECT rel, snake_case(relname) AS plural, replace(snake_case(attname), '_', '') AS name
        FROM (SELECT rel, relname, attname FROM counting_column JOIN pg_index ON (indrelid, indkey[0]) = (rel, attnum)
              WHERE indisprimary AND indnkeyatts = 1
              UNION SELECT rel, relname, attname FROM snowflake_key) AS filled
    ), known(spelling, target) AS MATERIALIZED (
        SELECT replace(regexp_replace(plural, ending || '$', singular), '_', '') || suffix, rel
        FROM (SELECT *, unnest(ARRAY['id', name]) AS suffix FROM key) AS k,
            (VALUES ('', ''), ('s', ''), ('es', ''), ('ies', 'y')) AS form(ending, singular)
        UNION
        SELECT name, rel FROM key WHERE name <> 'id'
    ), candidate AS MATERIALIZED (
        SELECT rel, attnum, col, narrow, attname, regexp_replace(snake_case(attname), 'ids$', 'id') AS name
        FROM checked_column c JOIN holding_type ON type = atttypid
        WHERE attinhcount = 0 AND NOT in_extension
            AND NOT EXISTS (SELECT FROM column_sequence WHERE (rel, attnum) = (c.rel, c.attnum))
    ), named AS MATERIALIZED (
        -- The whole name, its last two words, its last, and artist as if it were artist_id.  A plural
        -- or a version is more likely a counter.
        SELECT rel, attnum, col, narrow, array_agg(DISTINCT target) FILTER (WHERE target IS NOT NULL) AS targets
        FROM (SELECT *, replace(unnest(ARRAY[name, substring(name, '[^_]+_[^_]+$'), substring(name, '[^_]+$'),
                  substring(nullif(name, 'version'), '.*(?:[^s]|ss|us)$') || 'id']), '_', '') AS spelling FROM candidate) AS spelled
            LEFT JOIN known USING (spelling)
        WHERE target IS NOT NULL OR name ~ '[_ -]id$|^id_' OR attname ~ '.Ids?$'
            OR name ~ '^[a-z]{5,}id$' AND name !~ '(paid|valid|grid|oid)$'
        GROUP BY rel, attnum, col, narrow
    )
    SELECT rel, attnum, col, targets FROM named n
    WHERE narrow AND NOT EXISTS (
        SELECT FROM link WHERE (rel, attnum) = (n.rel, n.attnum)
            AND (target_rel, target_attnum) NOT IN (SELECT rel, attnum FROM named WHERE NOT narrow))
$$;
COMMENT ON FUNCTION snowflake_internal.guessed_references IS 'the narrow columns that are named like references';

-- A name that points only to tables with sequences is no danger yet.
CREATE OR REPLACE FUNCTION snowflake_internal.check_names() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT 'similar', col, format('The column is narrow, and named as if it held keys of %s. If it does, change it to bigint.',
        coalesce(min(key), 'any table'))
    FROM (SELECT col, unnest(coalesce(targets, '{0}')) AS rel FROM guessed_references()) AS guess
        LEFT JOIN (SELECT rel, col AS key FROM snowflake_key) AS known USING (rel)
    WHERE (key IS NOT NULL OR rel = 0) AND EXISTS (TABLE snowflake_key) AND col NOT IN (SELECT object FROM check_references())
    GROUP BY col
$$;

SET LOCAL search_path = @extschema@, pg_temp;

CREATE OR REPLACE FUNCTION snowflake_check() RETURNS TABLE (kind text, object text, detail text)
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET quote_all_identifiers = off AS $$
    SELECT * FROM (
        SELECT 'status', 'snowflake_status', problem FROM status() WHERE problem IS NOT NULL
        UNION ALL SELECT * FROM check_ranges()
        UNION ALL SELECT * FROM check_references()
        UNION ALL SELECT * FROM check_names()
        UNION ALL SELECT * FROM check_sequences()
        UNION ALL SELECT * FROM check_machine_ids()
        UNION ALL
        SELECT DISTINCT 'ahead', unnest(columns_ahead()),
            'This server could generate a key of the column again. Call snowflake_advance().'
        UNION ALL SELECT * FROM check_citus_nodes()
        UNION ALL
        SELECT 'unfinished', coalesce(tbl, job)::text, concat_ws(' ', 'An online adoption is unfinished.',
            'Last report: ' || obj_description(job, 'pg_class') || '.',
            format('Unless it is running, repeat its CALL, or CALL snowflake_abandon_adoption(%L).', coalesce(tbl, job)))
        FROM online_job
    ) AS found(kind, object, detail)
    ORDER BY kind COLLATE "C", object COLLATE "C", detail COLLATE "C"
$$;

-- snowflake_advance() for all of a database's keys (advance.c)

-- Citus hides its shards unless told.
CREATE FUNCTION snowflake_internal.advance_this_node() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_advance_this_node' LANGUAGE C VOLATILE SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET citus.override_table_visibility = off;
COMMENT ON FUNCTION snowflake_internal.advance_this_node IS 'advances past the keys on this server, and returns an ID with the time of the newest';

CREATE FUNCTION snowflake_internal.advance_to(id bigint) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_advance' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.advance_to IS 'snowflake_advance(bigint), in a schema that nobody can rename';

-- A key that one Citus node made may be stored on another.  So in a first round each node passes its
-- own keys and reports the newest, and in a second round each passes the newest of all.
CREATE FUNCTION snowflake_advance() RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    largest bigint := advance_this_node();
    answer record;
BEGIN
    -- New connections to the workers would wait for this very transaction.
    IF to_regclass('pg_catalog.pg_dist_node') IS NOT NULL AND EXISTS (
        SELECT FROM pg_locks WHERE (pid, relation, mode) = (pg_backend_pid(), 'reserved_until'::regclass, 'AccessExclusiveLock'))
    THEN
        RAISE active_sql_transaction USING
            MESSAGE = 'cannot advance all Citus nodes in the transaction that changes their layout',
            HINT = 'Pass the largest ID, or commit first.';
    END IF;

    FOR round IN 1..2 LOOP
        FOR answer IN
            SELECT * FROM ask_other_nodes(CASE round WHEN 1 THEN 'SELECT snowflake_internal.advance_this_node()'
                ELSE format('SELECT snowflake_internal.advance_to(%L)', largest) END)
        LOOP
            IF NOT answer.success THEN
                RAISE object_not_in_prerequisite_state USING MESSAGE = format('could not advance Citus node %s', answer.node),
                    DETAIL = answer.result, HINT = 'Remove the cause, and call again.';
            END IF;
            largest := greatest(largest, nullif(answer.result, '')::bigint);
        END LOOP;
    END LOOP;
    PERFORM advance_to(largest);
END
$$;
COMMENT ON FUNCTION snowflake_advance() IS 'makes all later IDs exceed every snowflake key of the database; not undone by a rollback';

-- Who may use what, whatever ALTER DEFAULT PRIVILEGES says

SET LOCAL search_path = pg_catalog, pg_temp;

-- A trigger on our table, or a function in our schema, would run for other roles.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid OR c.oid = '@extschema@.snowflake_status'::regclass,
            aclexplode(nspacl || relacl) acl
        WHERE nspname = 'snowflake_internal' AND acl.grantee NOT IN (nspowner, relowner)
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON ALL TABLES IN SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON ALL SEQUENCES IN SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON %2$s FROM %1$s CASCADE', grantee, '@extschema@.snowflake_status');
    END LOOP;
END
$$;

GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_internal TO PUBLIC;
GRANT SELECT ON ALL TABLES IN SCHEMA snowflake_internal TO PUBLIC;
GRANT SELECT ON @extschema@.snowflake_status TO PUBLIC;

-- The constraint checks who inserts what.  Whoever may delete may also lock the
-- table against a dump, so only the database's owner may.
GRANT INSERT ON snowflake_internal.restored_state TO PUBLIC;
GRANT DELETE, TRUNCATE ON snowflake_internal.restored_state TO pg_database_owner;

-- The sequences come last, as IDs wait from here until the commit.

CREATE FUNCTION snowflake_internal.format_store() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_format_store' LANGUAGE C;
SELECT snowflake_internal.format_store();
DROP FUNCTION snowflake_internal.format_store();

ALTER SEQUENCE snowflake_internal.reserved_until INCREMENT 1 MINVALUE 4611686018427387904 NO MAXVALUE START 4611686018427387904;
ALTER SEQUENCE snowflake_internal.pinned_layout INCREMENT 1 MINVALUE 4611686018427387904 NO MAXVALUE START 4611686018427387904;

-- The sequences now hold the layout, so the default one needs no declaration.  Another keeps its
-- own, less the bound for old keys.  CREATE OR REPLACE may not touch it, as it is no member.
DO $$
DECLARE
    declaration regprocedure;
BEGIN
    UPDATE pg_proc SET prosrc = split_part(prosrc, ' first_dated_id=', 1)
    WHERE oid = to_regprocedure('snowflake_pin.layout()')
        AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'snowflake_pin')
    RETURNING oid INTO declaration;

    IF FOUND AND (SELECT layout::text FROM snowflake_internal.dump_state())
            = 'epoch=1672531200000 machine_bits=10 sequence_bits=12' THEN
        BEGIN
            EXECUTE format('DROP FUNCTION %s', declaration);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;  -- a user's view calls it, and it does no harm
        END;
    END IF;
END
$$;

SET LOCAL search_path = @extschema@, pg_temp;

-- Generating IDs that lastval() gives too (serial.c)

-- With CYCLE, no value that a role sets can make nextval() fail.  The server fills the cache number by
-- number, so a larger one would slow down single rows.  UNLOGGED would save a little WAL, but break
-- scripts that read every sequence on a standby.
CREATE SEQUENCE snowflake_internal.last_id MINVALUE 0 CACHE 64 CYCLE;
COMMENT ON SEQUENCE snowflake_internal.last_id IS 'carries an ID to lastval(); its value does not matter';

-- A parallel query cannot use a sequence.
CREATE FUNCTION snowflake_serial(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_serial(integer) IS 'the next ID for this machine id, which lastval() then gives';

CREATE FUNCTION snowflake_serial() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_serial() IS 'the next ID for this server''s machine id, which lastval() then gives';

ALTER FUNCTION snowflake_serial(integer) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_serial() SUPPORT snowflake_internal.planner_support;

-- For lastval() and setval().  See serial.c.
GRANT USAGE, UPDATE ON SEQUENCE snowflake_internal.last_id TO PUBLIC;
