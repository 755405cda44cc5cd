-- Keys from before an adoption have no time, and real IDs keep theirs.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
SET client_min_messages = warning;
SELECT snowflake_reset();
CREATE SCHEMA adopt;
SET search_path = adopt, public;
\set bound 'SELECT snowflake_lower_bound(''-infinity'')'
\set start_over 'DROP SCHEMA adopt CASCADE; CREATE SCHEMA adopt; SELECT FROM snowflake_reset()'

-- Retention keeps the old rows, and no search by time finds them.
CREATE TABLE t (id serial PRIMARY KEY);
INSERT INTO t SELECT FROM generate_series(1, 1000);
SELECT * FROM snowflake_adopt('t', 'id', 1, dry_run => true) WHERE kind IN ('old_keys', 'dates');
:bound;
SELECT count(*) > 0 FROM snowflake_adopt('t', 'id', 1);
:bound;
INSERT INTO t VALUES (DEFAULT), (snowflake_compose('2023-06-01', 1, 0));
DELETE FROM t WHERE snowflake_timestamp(id) < now() - interval '2 years' RETURNING snowflake_machine(id);
SELECT count(*), count(snowflake_timestamp(id)) FROM t;
SELECT count(*) FROM t WHERE snowflake_between(id, '-infinity', 'infinity');

-- What Django and Rails run after loading data leaves the old sequence alone.
SELECT setval(pg_get_serial_sequence('t', 'id'), max(id)) IS NULL FROM t;
SELECT nextval('t_id_seq');

-- It outlasts the integers, and ends before its values would have a time.
SELECT snowflake_timestamp(setval('t_id_seq', 1099511627775)) IS NULL;
SELECT nextval('t_id_seq');
:start_over;

-- A table as version 1.0 left it has its sequence retired, and keeps its default.
CREATE TABLE t (id bigserial PRIMARY KEY);
CREATE TABLE other (id bigserial PRIMARY KEY);
CREATE TABLE was_identity (id bigint PRIMARY KEY DEFAULT snowflake_nextval(1));
SELECT setval('other_id_seq', 5000000000);
INSERT INTO t DEFAULT VALUES;
INSERT INTO other DEFAULT VALUES;
INSERT INTO was_identity VALUES (42), (2000000000);
ALTER TABLE t ALTER id SET DEFAULT snowflake_nextval(1);
ALTER TABLE other ALTER id SET DEFAULT snowflake_nextval(1);
INSERT INTO t DEFAULT VALUES;
SELECT kind, object FROM snowflake_adopt('t', 'id', 1);
SELECT count(*), count(snowflake_timestamp(id)) FROM t;
SELECT kind FROM snowflake_adopt('t', 'id', 1);
SELECT kind, object FROM snowflake_adopt_all('adopt');
:start_over;

-- A table with real IDs alone has no old keys.
CREATE TABLE t (id snowflake PRIMARY KEY);
INSERT INTO t VALUES (snowflake_id(1));
SELECT kind FROM snowflake_adopt('t', 'id', 1);
:start_over;

-- The bound is the layout's.  No adoption changes it, not even that of a temporary table.
SELECT snowflake_pin('javascript');
:bound;
CREATE TEMPORARY TABLE t (id serial PRIMARY KEY);
SELECT object FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'old_keys';
:bound;
DISCARD TEMP;
:start_over;

-- A layout whose IDs are still below its bound is refused before any work.
CREATE TABLE t (id serial PRIMARY KEY);
SELECT FROM set_config('snowflake.epoch', date_trunc('minute', now() - interval '1 minute')::text, false);
SELECT regexp_replace(outcome($$ SELECT count(*) FROM snowflake_adopt('t', 'id', 1, dry_run => true) $$), '".*"', '...');
RESET snowflake.epoch;
:start_over;

-- Large keys from a sequence would read as dates.  The hint says how to go on all the same.
CREATE TABLE t (id bigserial PRIMARY KEY);
CREATE TABLE "An Identity" (id bigint GENERATED ALWAYS AS IDENTITY (START 281474976710657));
INSERT INTO t VALUES (1099511627775);
SELECT count(*) FROM snowflake_adopt('t', 'id', 1, dry_run => true) WHERE kind = 'blocker';
INSERT INTO t VALUES (1099511627776);
INSERT INTO "An Identity" DEFAULT VALUES;
SELECT object, detail FROM snowflake_adopt_all('adopt', 1, dry_run => true) WHERE kind = 'blocker';
DO $$
DECLARE
    hint text;
BEGIN
    FOR i IN 1 .. 2 LOOP
        BEGIN
            PERFORM snowflake_adopt_all('adopt', 1);
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
            GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
            EXECUTE substring(hint, 'ALTER TABLE .*;');
        END;
    END LOOP;
END
$$;
SELECT kind, object FROM snowflake_adopt_all('adopt', 1);
:start_over;

-- Large keys from elsewhere keep a time, and it says which.  So do a sequence's large values.
CREATE TABLE t (id bigserial PRIMARY KEY);
ALTER TABLE t ALTER id DROP DEFAULT;
INSERT INTO t VALUES (7), (snowflake_compose('2012-01-01 00:00+00', 0, 0, 'twitter')),
    (snowflake_compose('2013-01-01 00:00+00', 0, 0, 'twitter'));
SELECT setval('t_id_seq', 1000000000000000);
SELECT object, regexp_replace(detail, '(?<=newest is from ).*(?=2013-01-01)|(?<=''twitter'').*', '...', 'g')
    FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'dates';
SELECT count(snowflake_timestamp(id)) FROM t;

-- A limit that a person chose stays, and so does the sequence of another column.
CREATE SEQUENCE small MAXVALUE 9999;
CREATE TABLE lender (id bigserial);
CREATE TABLE a (id integer DEFAULT nextval('small'));
CREATE TABLE b (id integer DEFAULT nextval('lender_id_seq'));
SELECT kind, object FROM unnest('{a, b}'::regclass[]) tbl, snowflake_adopt(tbl, 'id', 1) WHERE kind IN ('retire', 'dates');

DROP SCHEMA adopt CASCADE;
SELECT snowflake_reset();
