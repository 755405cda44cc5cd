
-- Errors and notices without our own functions in their context.  See message.c.

-- Each public function does its work through this one.  The query is parsed under the caller's
-- search_path, so it must qualify every name.
CREATE FUNCTION snowflake_adopt.adopt_call(query text, result anyelement, VARIADIC arguments "any")
    RETURNS anyelement AS 'MODULE_PATHNAME', 'snowflake_adopt_call' LANGUAGE C;
COMMENT ON FUNCTION snowflake_adopt.adopt_call IS 'the value of a query, whose errors lose their context';

CREATE FUNCTION snowflake_adopt.adopt_notice(message text, detail text DEFAULT '', is_warning boolean DEFAULT false)
    RETURNS void AS 'MODULE_PATHNAME', 'snowflake_adopt_notice' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_adopt.adopt_notice IS 'RAISE NOTICE or WARNING, with no context';
