-- The type snowflake, as a key
CREATE SCHEMA type_keys;
SET search_path = type_keys, public;

-- The scans and joins of a query's plan, whose other lines differ between versions.
CREATE FUNCTION plan(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
        RETURN QUERY SELECT substring(line FROM '\w.*') WHERE line ~ 'Scan|Join|Sort$|\mAggregate';
    END LOOP;
END
$$;

CREATE TABLE posts (id snowflake PRIMARY KEY, n int);
INSERT INTO posts SELECT n, n FROM generate_series(1, 10000) n;
CREATE TABLE numbers AS SELECT n::smallint AS h, n AS i, n::bigint AS b FROM generate_series(1, 10000) n;
VACUUM ANALYZE posts, numbers;

-- A connection's first query finds min and max in the index.
\connect
SET search_path = type_keys, public;
SELECT plan('SELECT min(id), max(id) FROM posts');
SELECT to_json(min(id)) AS min, to_json(max(id)) AS max FROM posts WHERE id < 500;

SET enable_bitmapscan = off;
SELECT clause, plan('SELECT * FROM posts ' || clause) FROM (VALUES
    ('WHERE id = 5'), ('WHERE id = 5::smallint'), ('WHERE id = 5::bigint'), ('WHERE id = ''5'''),
    ('WHERE id = 5::snowflake'), ('WHERE id IN (1, 2)'), ('WHERE id = ANY (''{1,2}''::snowflake[])'),
    ('WHERE id > 9990'), ('WHERE id > 10'), ('ORDER BY id DESC LIMIT 1')
) c (clause);
RESET enable_bitmapscan;

-- Hash and merge joins with each integer type
\set joins 'SELECT count(*) FROM posts p JOIN numbers ON p.id = h JOIN posts q ON q.id = i JOIN posts r ON r.id = b'
SET enable_nestloop = off;
SET enable_mergejoin = off;
SELECT * FROM plan(:'joins') WHERE plan ~ 'Join';
:joins;
RESET enable_mergejoin;
SET enable_hashjoin = off;
SELECT * FROM plan(:'joins') WHERE plan ~ 'Join';
:joins;
RESET enable_hashjoin;
RESET enable_nestloop;

-- Other kinds of index
CREATE TABLE others AS SELECT id AS hashed, id AS ranged, ARRAY[id] AS listed FROM posts;
CREATE INDEX ON others USING hash (hashed);
CREATE INDEX ON others USING brin (ranged);
CREATE INDEX ON others USING gin (listed);
SET enable_seqscan = off;
SELECT clause, outcome('SELECT count(*) FROM others WHERE ' || clause) AS rows, plan
FROM (VALUES ('hashed = 5'), ('ranged < 5'), ('listed && ''{5,6}''')) c (clause),
     plan('SELECT * FROM others WHERE ' || clause)
WHERE plan ~ 'Index';
RESET enable_seqscan;

-- Foreign keys in both directions
CREATE TABLE wide (id bigint PRIMARY KEY REFERENCES posts ON DELETE CASCADE, i int REFERENCES posts);
CREATE TABLE typed (id snowflake REFERENCES wide ON DELETE CASCADE, post snowflake REFERENCES posts);
INSERT INTO wide VALUES (1, 2);
INSERT INTO typed VALUES (1, 2);
\set VERBOSITY sqlstate
INSERT INTO wide VALUES (0, 2);
INSERT INTO typed VALUES (2, 2);
CREATE TABLE narrow (id int PRIMARY KEY, parent snowflake REFERENCES narrow);
\set VERBOSITY default
DELETE FROM posts WHERE id = 1;
SELECT count(*) FROM typed;

-- A change of type, either way, keeps the files of the table and its indexes.
CREATE VIEW files AS
SELECT relname, relfilenode FROM pg_class WHERE relnamespace = 'type_keys'::regnamespace;
CREATE TEMP TABLE files_before AS TABLE files;
ALTER TABLE wide ALTER id TYPE snowflake;
ALTER TABLE posts ALTER id TYPE bigint;
ALTER TABLE posts ALTER id TYPE snowflake;
TABLE files EXCEPT TABLE files_before;

-- Partitions are pruned, and hash partitions agree with those of bigint.
CREATE TABLE ranged (id snowflake PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE ranged_low PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO (5000);
CREATE TABLE ranged_high PARTITION OF ranged FOR VALUES FROM (5000) TO (MAXVALUE);
INSERT INTO ranged SELECT id FROM posts;
VACUUM ANALYZE ranged;
SELECT plan('SELECT * FROM ranged WHERE id >= 5000');
SELECT plan('SELECT max(id) FROM ranged');

-- The same for a UNION ALL
CREATE VIEW united AS SELECT id FROM ranged_high UNION ALL SELECT id FROM ranged_low;
SELECT plan('SELECT min(id) FROM united');
SELECT min(id), max(id) FROM united;

CREATE TABLE hashed (id snowflake) PARTITION BY HASH (id);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE hashed_bigint (id bigint) PARTITION BY HASH (id);
INSERT INTO hashed SELECT sample_id(n) FROM generate_series(0, 999) n;
SELECT bool_and(satisfies_hash_partition('hashed_bigint'::regclass, 2, 0, id::bigint) =
                (tableoid = 'hashed_0'::regclass)) AS agree
FROM hashed;
SELECT plan('SELECT * FROM hashed WHERE id = 5');

-- A generic plan prunes for a list only with the cast that the docs give.
SET plan_cache_mode = force_generic_plan;
PREPARE listed AS SELECT * FROM hashed WHERE id::bigint IN ($1, $2);
SELECT plan('EXECUTE listed(5, 5)');
RESET plan_cache_mode;

-- min and max combine their parts, of which one is empty here.
SET enable_partitionwise_aggregate = on;
SELECT plan('SELECT min(id), max(id), count(*) FROM ranged WHERE id + 0 > 6000');
SELECT min(id), max(id), count(*) FROM ranged WHERE id + 0 > 6000;
SELECT min(id), max(id), count(*) FROM ranged;

-- Binary COPY has the format of bigint.
CREATE TABLE copied (id snowflake, b bigint);
\copy (SELECT id::bigint, id FROM hashed) TO 'results/type_keys.bin' (FORMAT binary)
\copy copied FROM 'results/type_keys.bin' (FORMAT binary)
SELECT count(*) FROM copied JOIN hashed USING (id) WHERE id = b AND id > 1000000;
SELECT count(*) FROM hashed WHERE id > 1000000;

-- snowflake_id() fills either type from the generator of snowflake_nextval().
CREATE TABLE filled (s snowflake DEFAULT snowflake_id(7), b bigint DEFAULT snowflake_id());
SET snowflake.machine_id = 8;
INSERT INTO filled DEFAULT VALUES
RETURNING snowflake_machine(s), snowflake_machine(b), b = snowflake_currval() AS is_current;

-- Nothing above needs the extension's schema in the search_path.
SET search_path = type_keys;
SELECT plan('SELECT * FROM posts WHERE id = 5');

SET client_min_messages = warning;
DROP SCHEMA type_keys CASCADE;
