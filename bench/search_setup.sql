CREATE TABLE with_column AS
SELECT snowflake_compose(created_at, 20, 0) AS id, n % 100 AS age, created_at
FROM generate_series(0, :rows - 1) n,
     LATERAL (SELECT timestamptz '2024-01-01 00:00+00' + n * interval '1 second') s (created_at);
ALTER TABLE with_column ADD PRIMARY KEY (id);
CREATE INDEX ON with_column (created_at);

CREATE TABLE with_key AS SELECT id, age FROM with_column;
ALTER TABLE with_key ADD PRIMARY KEY (id);
CREATE VIEW with_view AS SELECT *, snowflake_timestamp(id) AS created_at FROM with_key;

VACUUM (FREEZE, ANALYZE) with_column, with_key;
