
-- The checks of machine ids, and of the nodes of a Citus cluster.
--
-- These are in PL/pgSQL, which looks for Citus's catalogs only when it reaches a query on them.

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
        SELECT *, rel IN (SELECT unnest(distributed)) AS is_distributed FROM generating g
        WHERE NOT EXISTS (
            SELECT FROM pg_inherits JOIN generating parent ON parent.rel = inhparent
            WHERE (inhrelid, parent.attname, parent.machine) = (g.rel, g.attname, g.machine))
    )
    SELECT 'machine_id', col, 'The default needs a machine id, but this server has none. Set snowflake.machine_id.'
    FROM own WHERE machine = '' AND server_id IS NULL
    UNION ALL
    SELECT 'literal', col, format('The default names machine id %s, %s. Change it to snowflake_id().%s', machine,
        CASE WHEN is_distributed THEN 'which Citus workers refuse'
             ELSE 'but that of this server is ' || server_id END,
        CASE WHEN is_distributed
             THEN ' For a distribution column, do that on every node, with citus.enable_ddl_propagation off.' END)
    FROM own WHERE machine <> '' AND is_distributed OR machine ~ '^[0-9]+$' AND machine <> server_id::text;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_machine_ids IS 'defaults that lack a machine id, or name the wrong one';

CREATE FUNCTION snowflake_internal.check_citus_nodes() RETURNS SETOF snowflake_internal.finding
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    question text := 'SELECT pg_catalog.row_to_json(s) FROM snowflake_internal.status() s';
    here json;
BEGIN
    IF to_regclass('pg_catalog.pg_dist_node') IS NULL THEN
        RETURN;
    END IF;

    EXECUTE question INTO here;
    RETURN QUERY
    WITH others AS (
        SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports, array_agg(question) AS questions
        FROM pg_dist_node
        WHERE isactive AND noderole = 'primary' AND groupid <> (SELECT groupid FROM pg_dist_local_group)
    ), answer AS (
        SELECT node_name || ':' || node_port AS node, success, result
        FROM others, master_run_on_worker(names, ports, questions, true)
    ), node AS (
        SELECT node, result::json ->> 'machine_id' AS machine, result::json ->> 'layout' AS layout
        FROM (SELECT node, result FROM answer WHERE success UNION ALL SELECT 'this node', here::text) AS answered
    )
    SELECT 'citus', node, 'The node could not be checked: ' || result FROM answer WHERE NOT success
    UNION ALL
    SELECT 'citus', a.node, format('The node shares machine id %s with %s. Give each node its own.',
        machine, string_agg(b.node, ', ' ORDER BY b.node))
    FROM node a JOIN node b USING (machine) WHERE a.node NOT IN (b.node, 'this node') GROUP BY a.node, machine
    UNION ALL
    SELECT 'citus', node, format('The node has the layout "%s", but this node has "%s".', layout, here ->> 'layout')
    FROM node WHERE layout <> here ->> 'layout';
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_citus_nodes IS 'Citus nodes that share a machine id or differ in layout';
