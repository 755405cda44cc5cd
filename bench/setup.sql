-- The tables of the reference test.  To replay it in a database of your own:
--   psql -c 'CREATE EXTENSION snowflake' -v rows=2000000 -f bench/setup.sql
--   pgbench -n -t 1 -f bench/insert.sql
CREATE TABLE source AS SELECT n % 100 AS age FROM generate_series(1, :rows) n;
CREATE TABLE target (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), age int);
VACUUM (FREEZE, ANALYZE) source;
