
-- The core's public functions, as the rest of this extension calls them.
--
-- They may lie in a schema that another role can rename, or add functions to.  So no other file names
-- them.  The bodies below are bound to them by OID when this script runs, and pass arguments of the
-- exact types, so that no overload can be a better match.

SELECT set_config('search_path', format('%I, pg_temp', nspname), true)
FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'snowflake';

CREATE DOMAIN snowflake_adopt.layout AS snowflake_layout;
COMMENT ON DOMAIN snowflake_adopt.layout IS 'snowflake_layout';

CREATE FUNCTION snowflake_adopt.core_layout() RETURNS snowflake_adopt.layout
    LANGUAGE sql STABLE RETURN snowflake_current_layout();
COMMENT ON FUNCTION snowflake_adopt.core_layout IS 'snowflake_current_layout()';

CREATE FUNCTION snowflake_adopt.core_status(OUT pinned boolean, OUT machine_id integer, OUT drift interval, OUT problem text)
    LANGUAGE sql BEGIN ATOMIC SELECT s.pinned, s.machine_id, s.drift, s.problem FROM snowflake_status s; END;
COMMENT ON FUNCTION snowflake_adopt.core_status IS 'some columns of snowflake_status';

CREATE FUNCTION snowflake_adopt.core_bound() RETURNS bigint
    LANGUAGE sql STABLE RETURN snowflake_lower_bound('-infinity'::timestamptz);
COMMENT ON FUNCTION snowflake_adopt.core_bound IS 'the smallest key that has a time';

CREATE FUNCTION snowflake_adopt.core_timestamp(id bigint, layout snowflake_adopt.layout) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE RETURN snowflake_timestamp(id, layout::snowflake_layout);
COMMENT ON FUNCTION snowflake_adopt.core_timestamp IS 'snowflake_timestamp()';

CREATE FUNCTION snowflake_adopt.core_compose(made timestamptz, machine_id integer, sequence integer,
        layout snowflake_adopt.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE RETURN snowflake_compose(made, machine_id, sequence, layout::snowflake_layout);
COMMENT ON FUNCTION snowflake_adopt.core_compose IS 'snowflake_compose()';

CREATE FUNCTION snowflake_adopt.core_span(duration interval) RETURNS bigint
    LANGUAGE sql STABLE RETURN snowflake_span(duration);
COMMENT ON FUNCTION snowflake_adopt.core_span IS 'snowflake_span()';

-- Nobody keeps this ID, so any machine id will do on a server that has none.
CREATE FUNCTION snowflake_adopt.core_generate() RETURNS bigint
    LANGUAGE sql RETURN (
        SELECT CASE WHEN machine_id IS NULL THEN snowflake_nextval(0) ELSE snowflake_nextval() END
        FROM snowflake_status);
COMMENT ON FUNCTION snowflake_adopt.core_generate IS 'a new ID';

SET LOCAL search_path = snowflake_adopt, snowflake_internal, pg_temp;

CREATE FUNCTION snowflake_adopt.core_schema() RETURNS text
    LANGUAGE sql STABLE SET quote_all_identifiers = off
    RETURN (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'snowflake');
COMMENT ON FUNCTION snowflake_adopt.core_schema IS 'the present name of the core''s schema, for the text of a default';
