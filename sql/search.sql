-- Searching by time through the primary key
SELECT snowflake_reset();
SET TimeZone = 'UTC';

CREATE TABLE events (id bigint PRIMARY KEY, created_at timestamptz) PARTITION BY RANGE (id);
CREATE TABLE events_jan PARTITION OF events
    FOR VALUES FROM (snowflake_lower_bound('2024-01-01')) TO (snowflake_lower_bound('2024-02-01'));
CREATE TABLE events_feb PARTITION OF events
    FOR VALUES FROM (snowflake_lower_bound('2024-02-01')) TO (snowflake_lower_bound('2024-03-01'));
CREATE TABLE events_later PARTITION OF events
    FOR VALUES FROM (snowflake_lower_bound('2024-03-01')) TO (MAXVALUE);

-- The largest ID of each millisecond, and the smallest of the next
INSERT INTO events
SELECT snowflake_compose(t, machine_id, sequence), t
FROM generate_series(timestamptz '2024-01-01 01:00', '2024-04-01', '1 hour') hour,
     LATERAL (VALUES (hour - interval '1 ms', 1023, 4095), (hour, 0, 0)) v (t, machine_id, sequence);
ANALYZE events;
SELECT tableoid::regclass, array_agg(DISTINCT to_char(created_at, 'Mon')) AS months
FROM events GROUP BY 1 ORDER BY 1;

SELECT count(*), bool_and(created_at >= '2024-02-06' AND created_at < '2024-02-07') AS exact
FROM events WHERE snowflake_between(id, '2024-02-06', '2024-02-07');

SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE snowflake_between(id, '2024-02-06', '2024-02-07');
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE snowflake_between(id, '2024-02-06', '2024-02-07', 'default');
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE snowflake_between(id, now() - interval '1 hour', now());

SET plan_cache_mode = force_generic_plan;
PREPARE search (timestamptz, timestamptz) AS SELECT * FROM events WHERE snowflake_between(id, $1, $2);
EXPLAIN (COSTS OFF) EXECUTE search('2024-01-09', '2024-01-10');

-- What stores a result must name the layout.
\set VERBOSITY sqlstate
CREATE INDEX ON events (snowflake_timestamp(id));
CREATE INDEX ON events (snowflake_timestamp(id, 'default'));

DROP TABLE events;
