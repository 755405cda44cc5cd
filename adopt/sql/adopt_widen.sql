-- widen_only, and the switch that follows it
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
SELECT snowflake_reset();
CREATE SCHEMA adopt;
SET search_path = adopt, public;

CREATE SEQUENCE chosen AS integer MAXVALUE 1000;
CREATE TABLE a (id serial PRIMARY KEY CHECK (id < 3000000000));
CREATE TABLE b (id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, a integer REFERENCES a, owner_id integer);
CREATE TABLE c (id integer PRIMARY KEY DEFAULT nextval('chosen'));
SELECT setval('a_id_seq', 2147483646), setval('b_id_seq', 32766);
INSERT INTO a DEFAULT VALUES;
INSERT INTO b (a) SELECT id FROM a;

SELECT outcome($$ SELECT count(*) FROM snowflake_adopt('a', 'id', widen_only => NULL) $$);

-- An expression that fails on a large key is in the way, but a constraint that rejects one is not.
CREATE INDEX narrowing ON b ((a::text::integer));
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt('a', 'id', widen_only => true) $$);
DROP INDEX narrowing;

-- It needs no machine id, and pins nothing.
SELECT * FROM snowflake_adopt_all('adopt', widen_only => true) WHERE kind NOT IN ('summary', 'rewrite');
SELECT pinned FROM snowflake_status;
INSERT INTO a DEFAULT VALUES RETURNING id;
INSERT INTO b (a) SELECT max(id) FROM a RETURNING id, a;
INSERT INTO c DEFAULT VALUES RETURNING id;
SELECT outcome($$ SELECT pg_get_serial_sequence('a', 'id') $$), attidentity FROM pg_attribute WHERE attrelid = 'b'::regclass AND attnum = 1;
SELECT kind, object FROM snowflake_adopt('a', 'id', widen_only => true);

-- The switch rewrites nothing.
ALTER TABLE a DROP CONSTRAINT a_id_check;
CREATE TEMP TABLE files AS SELECT oid, relfilenode FROM pg_class WHERE relnamespace = 'adopt'::regnamespace AND relkind <> 'S';
SELECT kind, object, CASE WHEN object = 'disk' THEN detail END FROM snowflake_adopt_all('adopt', 1) WHERE kind <> 'first_id';
SELECT count(*), count(c.oid) FROM files LEFT JOIN pg_class c USING (oid, relfilenode);
INSERT INTO a DEFAULT VALUES RETURNING snowflake_machine(id);
INSERT INTO b (a) SELECT max(id) FROM a RETURNING snowflake_machine(id), snowflake_machine(a);

-- A script that names the retired sequence fails.
SELECT left(outcome($$ SELECT setval('a_id_seq', max(id)) FROM a $$), 5);

-- A key that gets IDs keeps them.
SELECT kind FROM snowflake_adopt('a', 'id', 2, widen_only => true);
INSERT INTO a DEFAULT VALUES RETURNING snowflake_machine(id);

DROP SCHEMA adopt CASCADE;
SELECT snowflake_reset();
