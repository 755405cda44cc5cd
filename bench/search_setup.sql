-- A plan holds the layout only once it is pinned, as by this first ID.
SELECT FROM snowflake_nextval(20);

CREATE TABLE with_column AS
SELECT snowflake_compose(created_at, 20, 0) AS id, n % 100 AS age, created_at
FROM generate_series(0, :rows - 1) n,
     LATERAL (SELECT timestamptz '2024-01-01 00:00+00' + n * interval '1 second') s (created_at);
ALTER TABLE with_column ADD PRIMARY KEY (id);
CREATE INDEX ON with_column (created_at);

CREATE TABLE with_key AS SELECT id, age FROM with_column;
ALTER TABLE with_key ADD PRIMARY KEY (id);
CREATE VIEW with_view AS SELECT *, snowflake_timestamp(id) AS created_at FROM with_key;

CREATE INDEX ON with_column (age, created_at);
CREATE INDEX ON with_key (age, id);

CREATE TABLE with_column_in_utc AS SELECT id, age, created_at AT TIME ZONE 'UTC' AS created_at FROM with_column;
CREATE INDEX ON with_column_in_utc (created_at);
CREATE VIEW with_view_in_utc AS SELECT *, snowflake_timestamp(id) AT TIME ZONE 'UTC' AS created_at FROM with_key;

CREATE TABLE with_column_by_day (LIKE with_column) PARTITION BY RANGE (created_at);
CREATE INDEX ON with_column_by_day (created_at);
CREATE TABLE with_key_by_day (LIKE with_key, PRIMARY KEY (id)) PARTITION BY RANGE (id);
CREATE VIEW with_view_by_day AS SELECT *, snowflake_timestamp(id) AS created_at FROM with_key_by_day;

SET TimeZone = 'UTC';
SELECT format('CREATE TABLE column_day%s PARTITION OF with_column_by_day FOR VALUES FROM (%L) TO (%L)', n, t, t + '1 day'),
       format('CREATE TABLE key_day%s PARTITION OF with_key_by_day FOR VALUES FROM (%s) TO (%s)',
              n, snowflake_lower_bound(t), snowflake_lower_bound(t + '1 day'))
FROM generate_series(timestamptz '2024-01-01', '2025-12-30', '1 day') WITH ORDINALITY days (t, n) \gexec
INSERT INTO column_day1 SELECT * FROM with_column ORDER BY id LIMIT 500;
INSERT INTO key_day1 SELECT * FROM with_key ORDER BY id LIMIT 500;

VACUUM (FREEZE, ANALYZE) with_column, with_key, with_column_in_utc, column_day1, key_day1;
