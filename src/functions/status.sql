
-- The generator's health (status.c)

CREATE FUNCTION snowflake_internal.status(
        OUT layout snowflake_layout, OUT pinned boolean, OUT machine_id integer,
        OUT exhausted_at timestamptz, OUT reserved_until timestamptz, OUT drift interval,
        OUT clock_regressions bigint, OUT waits bigint, OUT problem text, OUT machine_id_source text)
    AS 'MODULE_PATHNAME', 'snowflake_status' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.status IS 'the row of snowflake_status';

CREATE VIEW snowflake_status AS SELECT * FROM snowflake_internal.status();
COMMENT ON VIEW snowflake_status IS 'layout and health of this database''s generator';
COMMENT ON COLUMN snowflake_status.layout IS 'the pinned layout, or that of the settings until one is pinned';
COMMENT ON COLUMN snowflake_status.pinned IS 'is the layout stored in the database?';
COMMENT ON COLUMN snowflake_status.machine_id IS 'the machine id of snowflake_nextval() without an argument';
COMMENT ON COLUMN snowflake_status.exhausted_at IS 'when the time bits run out';
COMMENT ON COLUMN snowflake_status.reserved_until IS 'a stored time that no ID has reached';
COMMENT ON COLUMN snowflake_status.drift IS 'how far ahead of the clock the next ID would be';
COMMENT ON COLUMN snowflake_status.clock_regressions IS 'steps back of the clock seen since server start';
COMMENT ON COLUMN snowflake_status.waits IS 'calls that outran their layout since server start, in all databases';
COMMENT ON COLUMN snowflake_status.problem IS 'what needs attention, or NULL';
COMMENT ON COLUMN snowflake_status.machine_id_source IS 'where the machine id comes from: setting, hostname, network or citus';
