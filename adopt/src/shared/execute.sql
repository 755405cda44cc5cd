
-- Running commands as the owner of a table.  See execute.c.  The caller must be able to SET ROLE to
-- that owner, so these give no new right.

CREATE FUNCTION snowflake_adopt.adopt_check_call(action text, commits boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_adopt_check_call' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_check_call IS 'refuses a call that could not write, or not commit';

CREATE FUNCTION snowflake_adopt.adopt_execute(commands text) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_adopt_execute' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_execute IS 'runs commands, which an error names as its context';

CREATE FUNCTION snowflake_adopt.adopt_execute_as(role oid, commands text) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_adopt_execute_as' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_execute_as IS 'runs commands as a role that the caller may become';

CREATE FUNCTION snowflake_adopt.adopt_may_become(member oid, role oid) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT pg_has_role(member, role,
        CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_may_become IS 'may the first role SET ROLE to the second?';

-- ALTER TABLE calls the functions of constraints and indexes as whoever sent it, and even parsing a
-- constant can call those of a domain.  The role is looked up now, as a view will be gone by then.
--
-- A command also finds its object by name, and an owner may give that name to another role's object
-- meanwhile.  So no command of a plan has more rights than the owner of what it names.
CREATE FUNCTION snowflake_adopt.adopt_as_owner(rel oid, commands text) RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT CASE WHEN pg_get_userbyid(relowner) = current_user THEN commands
        ELSE format('SELECT snowflake_adopt.adopt_execute_as(%L, %L)', relowner, commands) END
    FROM pg_class WHERE oid = rel
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_as_owner IS 'a command that runs these commands as the owner of a relation';

CREATE FUNCTION snowflake_adopt.online_execute(tbl regclass, commands text) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_online_execute' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_execute IS 'runs commands as the owner of one''s table';

-- In these two, FORCE ROW LEVEL SECURITY hides no row of the given table.  See statement.c.
CREATE FUNCTION snowflake_adopt.online_rows(tbl regclass, statement text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_online_rows' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_rows(regclass, text)
    IS 'runs a statement as the owner of one''s table, with a new snapshot, and counts its rows';

CREATE FUNCTION snowflake_adopt.online_rows(tbl regclass, statement text, parameter anyelement) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_online_rows' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.online_rows(regclass, text, anyelement) IS 'the same, for a statement with a parameter';
