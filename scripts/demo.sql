CREATE EXTENSION snowflake;

CREATE TABLE source AS SELECT n % 100 AS age FROM generate_series(1, :rows) n;
CREATE TABLE target (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), age int);
CREATE TABLE serial_target (id bigserial PRIMARY KEY, age int);
CREATE TABLE times (key text, took interval);
VACUUM (FREEZE, ANALYZE) source;

CREATE PROCEDURE time_insert(key text, tbl regclass) LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
BEGIN
    EXECUTE format('TRUNCATE %s', tbl);
    COMMIT;
    started := clock_timestamp();
    EXECUTE format('INSERT INTO %s (age) SELECT age FROM source', tbl);
    COMMIT;
    INSERT INTO times VALUES (key, clock_timestamp() - started);
END
$$;

-- In turns, since the first insert also pays for a cold server.
SELECT 'CHECKPOINT', $$CALL time_insert('bigserial', 'serial_target')$$,
       'CHECKPOINT', $$CALL time_insert('snowflake_nextval(20)', 'target')$$
FROM generate_series(1, 3) \gexec

\pset footer off
\pset title 'INSERT INTO target (age) SELECT age FROM source'
SELECT key, round(extract(epoch FROM percentile_disc(0.5) WITHIN GROUP (ORDER BY took)), 3)
       AS "seconds (median of 3)"
FROM times GROUP BY key ORDER BY key DESC;

\pset title 'The first and last IDs'
SELECT id, d.*
FROM ((SELECT id FROM target ORDER BY id LIMIT 3)
      UNION (SELECT id FROM target ORDER BY id DESC LIMIT 3)) ends,
     snowflake_decode(id) d
ORDER BY id;
