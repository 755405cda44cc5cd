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

-- A table as version 1.0 left it is mended, and keeps its default.  Another
-- such table does not hold the bound down, however large its old keys are.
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

-- A table with real IDs alone needs no bound.
CREATE TABLE early (id snowflake PRIMARY KEY DEFAULT snowflake_id(1));
INSERT INTO early VALUES (snowflake_compose('2023-01-01 00:00:00.1+00', 1, 0)), (DEFAULT);
SELECT kind FROM snowflake_adopt('early', 'id', 1);

-- The bound stays below them, whatever the owner of another table asks for.
CREATE ROLE regress_adopt_owner;
GRANT ALL ON SCHEMA adopt TO regress_adopt_owner;
SET ROLE regress_adopt_owner;
CREATE TABLE t (id serial PRIMARY KEY);
INSERT INTO t DEFAULT VALUES;
SELECT snowflake_internal.adopt_pin('default', 0, 1099511627776, ARRAY['early'::regclass::oid]);
SELECT kind, object FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'old_keys';
RESET ROLE;
SELECT (SELECT count(snowflake_timestamp(id)) FROM early), (SELECT count(snowflake_timestamp(id)) FROM t);
:start_over;
DROP ROLE regress_adopt_owner;

-- A layout with few bits gives up no more than an hour, and a young one little of its past.
CREATE TABLE t (id serial PRIMARY KEY);
SELECT snowflake_pin('javascript');
SELECT snowflake_timestamp(object::bigint) - snowflake_timestamp(0)
    FROM snowflake_adopt('t', 'id', 1, dry_run => true) WHERE kind = 'old_keys';
SELECT FROM snowflake_reset();
SELECT snowflake_pin(format('epoch=%s machine_bits=10 sequence_bits=12',
    extract(epoch FROM now() - interval '1 hour')::bigint * 1000)::snowflake_layout);
SELECT snowflake_timestamp(object::bigint) - snowflake_timestamp(0) BETWEEN '3 s' AND '5 s'
    FROM snowflake_adopt('t', 'id', 1, dry_run => true) WHERE kind = 'old_keys';
:start_over;

-- Large keys keep a time, and it says which.  So do a sequence's large values.
CREATE TABLE t (id bigserial PRIMARY KEY);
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
