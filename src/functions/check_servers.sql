
-- The checks of machine ids, of keys from other servers, and of the nodes of a Citus cluster.
--
-- Some are in PL/pgSQL, which looks for Citus's catalogs only when it reaches a query on them.

CREATE FUNCTION snowflake_internal.check_machine_ids() RETURNS SETOF snowflake_internal.finding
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

CREATE FUNCTION snowflake_internal.check_citus_nodes() RETURNS SETOF snowflake_internal.finding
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
