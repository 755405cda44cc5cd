-- snowflake_nextval() and snowflake_currval() in one session
SELECT snowflake_reset();
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), n serial);

-- IDs rise through single rows, VALUES lists and bulk statements.
INSERT INTO t DEFAULT VALUES;
INSERT INTO t VALUES (DEFAULT), (DEFAULT), (DEFAULT);
SET debug_discard_caches = 0;  -- or the bulk statements would take an hour
INSERT INTO t SELECT FROM generate_series(1, 50000);
INSERT INTO t DEFAULT VALUES;
SELECT count(*), bool_and(id > previous) AS rising, min(id) > 0 AS positive
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM t) s;

-- The fields are where the design puts them.
SELECT bool_and(id >> 12 & 1023 = 20) AS machine,
       bool_and(abs((id >> 22) + 1672531200000 - extract(epoch FROM now()) * 1000) < 600000) AS time
FROM t;

-- Two tables never share an ID, even within a statement.
CREATE TABLE u (id bigint DEFAULT snowflake_nextval(20));
WITH new AS (INSERT INTO t SELECT FROM generate_series(1, 10000) RETURNING id)
INSERT INTO u SELECT FROM new;
SELECT count(*) FROM t JOIN u USING (id);

-- A new column gets an ID for each row.
SET snowflake.machine_id = 7;
ALTER TABLE u ADD COLUMN a bigint DEFAULT snowflake_nextval(20),
              ADD COLUMN b bigint DEFAULT snowflake_nextval();
SELECT count(DISTINCT a), count(DISTINCT b), max(snowflake_machine(b)) FROM u;
RESET snowflake.machine_id;

-- lastval() is left alone.
RESET debug_discard_caches;
SELECT nextval('t_n_seq');
SELECT snowflake_nextval(20) > 0 AS generated;
SELECT lastval();

-- snowflake_currval() lasts for the transaction, through a savepoint's rollback.
BEGIN;
INSERT INTO t DEFAULT VALUES RETURNING id \gset
SELECT snowflake_currval() = :id AS same;
SAVEPOINT s;
SELECT snowflake_nextval(3) AS id \gset
ROLLBACK TO s;
SELECT snowflake_currval() = :id AS same;
COMMIT;
SELECT outcome('snowflake_currval()');
BEGIN;
SELECT snowflake_nextval(3) > :id AS rising;
ROLLBACK;
SELECT outcome('snowflake_currval()');

-- INSERT is all that a role needs, whatever its search_path.
CREATE ROLE regress_writer;
GRANT INSERT ON u TO regress_writer;
ALTER TABLE u DROP COLUMN b;
SELECT snowflake_reset();
SET ROLE regress_writer;
SET search_path = '';
INSERT INTO public.u DEFAULT VALUES;
RESET search_path;
RESET ROLE;
SELECT pinned FROM snowflake_status;

-- Drawing, even with a new reservation, takes no transaction ID.
SELECT snowflake_reset();
SELECT snowflake_nextval(20) > 0 AS generated, pg_current_xact_id_if_assigned() AS xid;

DROP TABLE t, u;
DROP ROLE regress_writer;
