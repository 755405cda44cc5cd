
-- snowflake_advance() for all of a database's keys (advance.c)

CREATE FUNCTION snowflake_internal.advance_past(rel oid, attnum smallint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_advance_past' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.advance_past IS 'makes all later IDs exceed the keys of a column';

-- Citus hides its shards unless told.
CREATE FUNCTION snowflake_internal.advance_this_node() RETURNS bigint
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET citus.override_table_visibility = off AS $$
    -- No table has OID 0.  That call checks the caller's rights even if there are no keys.
    SELECT max(advance_past(rel, attnum)) FROM (SELECT rel, attnum FROM stored_key UNION SELECT 0, int2 '0') AS key
$$;
COMMENT ON FUNCTION snowflake_internal.advance_this_node IS 'advances past the keys on this server, and returns an ID as late';

CREATE FUNCTION snowflake_internal.advance_to(id bigint) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_advance' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.advance_to IS 'snowflake_advance(bigint), in a schema that nobody can rename';

-- A key that one Citus node made may be stored on another, so each must pass the keys of all.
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
