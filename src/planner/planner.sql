
-- The bounds that time filters become (functions/decode.c)

CREATE FUNCTION snowflake_internal.first_id(t timestamptz, inclusive boolean) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_first_id' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.first_id(timestamptz, boolean) IS 'where the IDs after a time start';

CREATE FUNCTION snowflake_internal.first_id(t timestamptz, inclusive boolean, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_first_id' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.first_id(timestamptz, boolean, snowflake_layout) IS 'where the IDs after a time start, under this layout';

CREATE FUNCTION snowflake_internal.last_id(t timestamptz, inclusive boolean) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_id' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.last_id(timestamptz, boolean) IS 'where the IDs before a time end';

CREATE FUNCTION snowflake_internal.last_id(t timestamptz, inclusive boolean, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_id' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.last_id(timestamptz, boolean, snowflake_layout) IS 'where the IDs before a time end, under this layout';

CREATE FUNCTION snowflake_internal.instant(timestamp) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_timestamp_instant' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.instant(timestamp) IS 'a cast to timestamptz that cannot overflow';

CREATE FUNCTION snowflake_internal.instant(date) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_date_instant' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.instant(date) IS 'a cast to timestamptz that cannot overflow';

-- What a time call becomes once the layout is pinned (calls.c)

CREATE FUNCTION snowflake_internal.time_of(id bigint, layout snowflake_layout, lowest bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_time_of' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.time_of IS 'when an ID was made, under this layout; NULL for a key below lowest';

-- Batched COPY.  copy.c explains these two and their COST.

CREATE FUNCTION snowflake_internal.nextval_in_copy(internal, machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval_in_copy' LANGUAGE C STABLE PARALLEL UNSAFE COST 100;
COMMENT ON FUNCTION snowflake_internal.nextval_in_copy(internal, integer) IS 'snowflake_nextval(integer) as COPY calls it';

CREATE FUNCTION snowflake_internal.nextval_in_copy(internal) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval_in_copy' LANGUAGE C STABLE PARALLEL UNSAFE COST 100;
COMMENT ON FUNCTION snowflake_internal.nextval_in_copy(internal) IS 'snowflake_nextval() as COPY calls it';

-- Where the planner calls us (planner.c)

CREATE FUNCTION snowflake_internal.planner_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_nextval_support' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_internal.planner_support IS 'lets COPY batch its inserts, and a search by time use the key''s index';

ALTER FUNCTION snowflake_nextval(integer) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_nextval() SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_id(integer) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_id() SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_serial(integer) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_serial() SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_timestamp(bigint) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_timestamp(bigint, snowflake_layout) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_internal.time_of(bigint, snowflake_layout, bigint) SUPPORT snowflake_internal.planner_support;
