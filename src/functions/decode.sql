
-- Reading IDs, and searching by them (decode.c)

CREATE FUNCTION snowflake_current_layout() RETURNS snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_current_layout() IS 'the pinned layout, or that of the settings until one is pinned';

CREATE FUNCTION snowflake_timestamp(id bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint) IS 'when an ID was made';

CREATE FUNCTION snowflake_timestamp(id bigint, layout snowflake_layout) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint, snowflake_layout) IS 'when an ID was made, under this layout';

CREATE FUNCTION snowflake_machine(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_machine(bigint) IS 'the machine id of an ID';

CREATE FUNCTION snowflake_machine(id bigint, layout snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_machine(bigint, snowflake_layout) IS 'the machine id of an ID, under this layout';

CREATE FUNCTION snowflake_sequence(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_sequence(bigint) IS 'the sequence number of an ID';

CREATE FUNCTION snowflake_sequence(id bigint, layout snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_sequence(bigint, snowflake_layout) IS 'the sequence number of an ID, under this layout';

CREATE FUNCTION snowflake_decode(id bigint,
        OUT created_at timestamptz, OUT machine_id integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'all three fields of an ID';

CREATE FUNCTION snowflake_decode(id bigint, layout snowflake_layout,
        OUT created_at timestamptz, OUT machine_id integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS 'all three fields of an ID, under this layout';

CREATE FUNCTION snowflake_compose(created_at timestamptz, machine_id integer, sequence integer) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer) IS 'the ID with these fields';

CREATE FUNCTION snowflake_compose(created_at timestamptz, machine_id integer, sequence integer,
        layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer, snowflake_layout) IS 'the ID with these fields, under this layout';

CREATE FUNCTION snowflake_lower_bound(t timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_lower_bound(timestamptz) IS 'the smallest ID made at or after a time';

CREATE FUNCTION snowflake_lower_bound(t timestamptz, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_lower_bound(timestamptz, snowflake_layout) IS 'the smallest ID made at or after a time, under this layout';

-- Not STRICT, or the planner would not inline it and could not use an index.
CREATE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz) RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN id >= snowflake_lower_bound(since) AND id < snowflake_lower_bound(until);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz) IS 'was the ID made at or after since, and before until?';

CREATE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz,
        layout snowflake_layout) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= snowflake_lower_bound(since, layout) AND id < snowflake_lower_bound(until, layout);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz, snowflake_layout) IS 'was the ID made at or after since, and before until, under this layout?';

CREATE FUNCTION snowflake_span(duration interval) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_span(interval) IS 'how many ID values a length of time covers';

CREATE FUNCTION snowflake_span(duration interval, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_span(interval, snowflake_layout) IS 'how many ID values a length of time covers, under this layout';

-- IDs as text (text.c)

CREATE FUNCTION snowflake_to_text(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_text(bigint) IS 'an ID as 13 characters of Crockford base 32';

CREATE FUNCTION snowflake_from_text(text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_text(text) IS 'the ID for 13 characters of Crockford base 32';
