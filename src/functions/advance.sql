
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
