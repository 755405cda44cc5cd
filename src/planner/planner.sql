

-- Time filters (src/planner/planner.c)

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

CREATE FUNCTION snowflake_internal.timestamp_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_nextval_support' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_internal.timestamp_support IS 'planner support that lets a search by time use the key''s index';

-- A connection that still has the library of 1.0 takes that support function
-- for snowflake_nextval()'s, and during a COPY would replace the call with a
-- twin.  It looks the twins up by name, so under a new name it finds none.
ALTER FUNCTION snowflake_internal.nextval_in_copy(internal) RENAME TO nextval_twin;
ALTER FUNCTION snowflake_internal.nextval_in_copy(internal, integer) RENAME TO nextval_twin;

ALTER FUNCTION snowflake_timestamp(bigint) SUPPORT snowflake_internal.timestamp_support;
ALTER FUNCTION snowflake_timestamp(bigint, snowflake_layout) SUPPORT snowflake_internal.timestamp_support;
