-- After snowflake_serial(), lastval() gives the ID.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA serial;
SET search_path = serial, public;
CREATE TABLE other (id serial);
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_serial(1), seen bigint DEFAULT lastval(), n integer UNIQUE);
CREATE VIEW newest_is_last AS SELECT max(id) = lastval() AND bool_and(id = seen) FROM t;

-- Each kind of insert, and in the middle of one.  Another sequence keeps its currval().
INSERT INTO other DEFAULT VALUES;
INSERT INTO t DEFAULT VALUES;
TABLE newest_is_last;
SELECT currval('other_id_seq');
SET debug_discard_caches = 0;  -- or this statement would take minutes
INSERT INTO t (n) SELECT generate_series(1, 20000);
RESET debug_discard_caches;
TABLE newest_is_last;
INSERT INTO t (n) VALUES (1), (0) ON CONFLICT DO NOTHING;
TABLE newest_is_last;
INSERT INTO other DEFAULT VALUES;
SELECT lastval();
COPY t (n) FROM stdin;
-1
-2
\.
TABLE newest_is_last;
SELECT count(*) FROM generate_series(1, 1000)
WHERE CASE WHEN nextval('other_id_seq') > 0 THEN snowflake_serial(1) END = lastval();

-- The other names leave it alone, in COPY too.
CREATE TABLE plain (id bigint DEFAULT snowflake_id(1), n integer);
COPY plain (n) FROM stdin;
1
\.
SELECT lastval() < id FROM plain;

-- COPY batches its inserts, so a check does not see the row before.
CREATE TABLE batched (id bigint DEFAULT snowflake_serial(1), n integer);
CREATE FUNCTION is_empty() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN NOT EXISTS (SELECT FROM batched); END';
ALTER TABLE batched ADD CHECK (is_empty());
COPY batched (n) FROM stdin;
1
2
\.
SELECT count(DISTINCT id), max(id) = lastval() FROM batched;

-- Any role may call it.  Whatever that role or a script does to the sequence changes nothing.
CREATE FUNCTION works_after(command text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(command, 'snowflake_internal.last_id');
    RETURN bool_and(snowflake_serial(1) = lastval()) AND snowflake_timestamp(lastval()) < now() + interval '1 minute'
        FROM generate_series(1, 100);
END
$$;
CREATE ROLE regress_serial;
GRANT USAGE ON SCHEMA serial TO regress_serial;
SET ROLE regress_serial;
SELECT works_after('SELECT setval(%L, 9223372036854775807)'), works_after('SELECT setval(%L, 1, false)'),
    works_after('SELECT nextval(%L)'), works_after('DISCARD SEQUENCES');
RESET ROLE;
BEGIN;
SELECT works_after('ALTER SEQUENCE %s RESTART'), works_after('ALTER SEQUENCE %s INCREMENT 64 CACHE 10');
ALTER SEQUENCE snowflake_internal.last_id RENAME TO lost;
SELECT snowflake_serial(1);
ROLLBACK;

-- The check knows the name.
SET snowflake.machine_id = 2;
SELECT snowflake_machine(snowflake_serial()), snowflake_machine(lastval());
SELECT kind, object FROM snowflake_check() WHERE object = 'serial.t.id';
RESET snowflake.machine_id;

SET client_min_messages = warning;
DROP SCHEMA serial CASCADE;
DROP ROLE regress_serial;
SELECT snowflake_reset();
