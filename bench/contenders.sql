-- What the other contenders need, beside setup.sql.
CREATE SEQUENCE serial_sequence;

-- The generator that people paste.
CREATE SEQUENCE plpgsql_sequence CACHE 100;
CREATE FUNCTION plpgsql_snowflake(machine_id int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    ms bigint := floor(extract(epoch FROM clock_timestamp()) * 1000);
BEGIN
    RETURN (ms - 1672531200000) << 22 | (machine_id << 12) | nextval('plpgsql_sequence') % 4096;
END
$$;

-- Keys computed beforehand, for the floor and for decoding.  Rows that already
-- have the target's shape are copied whole; any others must be put together.
CREATE TABLE keyed_source AS SELECT snowflake_nextval(20) AS id, age FROM source;
CREATE TABLE floor_source AS SELECT age, id FROM keyed_source;
CREATE TABLE text_source AS
SELECT snowflake_to_text(id) AS text, id::text AS decimal, snowflake_timestamp(id) AS created_at
FROM keyed_source;
VACUUM (FREEZE, ANALYZE) keyed_source, floor_source, text_source;
