
-- Analyzing tables and validating constraints after the switch, while writers go on.  See validate.c.

CREATE FUNCTION snowflake_adopt.online_validate(constraint_id oid) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_online_validate' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_validate IS 'validates a constraint of one''s table as its owner, on all rows';

-- What has been dropped since the switch needs no more work.  The job's owner can write any task into
-- its table, so a task counts only if it concerns that owner.
CREATE FUNCTION snowflake_adopt.online_left_to_do(job regclass, task snowflake_adopt.online_task)
    RETURNS TABLE (command text, constraint_id oid)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT format('ANALYZE %s', task.rel), NULL::oid
    FROM pg_class c JOIN pg_class j USING (relowner) WHERE (c.oid, j.oid, task.stage) = (task.rel, job, 'analyze')
    UNION
    SELECT NULL, k.oid
    FROM pg_constraint k JOIN pg_class c ON c.oid IN (conrelid, confrelid) JOIN pg_class j USING (relowner)
    WHERE (conrelid, conname, j.oid) = (task.rel, task.constraint_name, job)
$$;
COMMENT ON FUNCTION snowflake_adopt.online_left_to_do
    IS 'the command to run or the constraint to validate, after the switch';

CREATE FUNCTION snowflake_adopt.online_analyze_or_validate(call snowflake_adopt.online_call,
        task snowflake_adopt.online_task) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    command text;
    constraint_id oid;
BEGIN
    SELECT * INTO command, constraint_id FROM online_left_to_do(call.job, task);

    -- The functions in a constraint may rely on the caller's search_path.
    PERFORM set_config('search_path', call.path, true);
    PERFORM snowflake_adopt.online_execute(task.rel, command), snowflake_adopt.online_validate(constraint_id);
END
$$;
COMMENT ON FUNCTION snowflake_adopt.online_analyze_or_validate
    IS 'analyzes a table or validates a constraint, after the switch';
