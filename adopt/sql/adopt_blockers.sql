-- What snowflake_adopt() refuses
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = warning;
SELECT snowflake_reset();
CREATE SCHEMA adopt;
SET search_path = adopt, public;

CREATE FUNCTION blockers(tbl regclass, also text[] DEFAULT '{}') RETURNS SETOF text LANGUAGE sql AS $$
    SELECT object || ': ' || detail FROM snowflake_adopt(tbl, 'id', 1, also, true) WHERE kind = 'blocker'
$$;

-- Dependants, all at once.  Views, policies, most triggers and those of other columns are not in the way.
CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TABLE t (id serial PRIMARY KEY, note text, twice bigint GENERATED ALWAYS AS (id::bigint * 2) STORED);
CREATE TABLE r (t integer REFERENCES t, n integer) PARTITION BY LIST (n);
CREATE TABLE r_1 PARTITION OF r DEFAULT;
CREATE VIEW v AS SELECT id FROM t JOIN r ON r.t = id;
CREATE VIEW on_v AS SELECT count(*) FROM v;
CREATE MATERIALIZED VIEW m AS SELECT t FROM r_1;
CREATE VIEW harmless AS SELECT note FROM t;
CREATE POLICY p ON t USING (id > 0);
CREATE TRIGGER of_column AFTER UPDATE OF t ON r FOR EACH ROW EXECUTE FUNCTION noop();
CREATE TRIGGER with_when AFTER INSERT ON t FOR EACH ROW WHEN (new.id > 0) EXECUTE FUNCTION noop();
CREATE TRIGGER harmless AFTER UPDATE OF note ON t FOR EACH ROW EXECUTE FUNCTION noop();
CREATE RULE keep AS ON DELETE TO t WHERE old.id = 1 DO INSTEAD NOTHING;
CREATE FUNCTION newest() RETURNS bigint RETURN (SELECT max(id) FROM t);
SELECT * FROM snowflake_adopt('t', 'id');
\echo :LAST_ERROR_SQLSTATE
SELECT count(*) FROM blockers('t');

-- That list was complete.
DROP TRIGGER of_column ON r;
DROP RULE keep ON t;
DROP FUNCTION newest;
ALTER TABLE t DROP twice;
SELECT kind, object FROM snowflake_adopt('t', 'id', 1) WHERE kind IN ('widen', 'recreate');

-- A column that is wide may have any dependants.
CREATE RULE keep AS ON DELETE TO t WHERE old.id = 1 DO INSTEAD NOTHING;
SELECT object FROM snowflake_adopt('t', 'id', 2) WHERE kind = 'default';
DROP TABLE t, r CASCADE;

-- Policies and triggers that need a narrow column
CREATE FUNCTION is_odd(integer) RETURNS boolean RETURN $1 % 2 = 1;
CREATE TABLE t (id smallserial PRIMARY KEY);
CREATE POLICY by_argument ON t WITH CHECK (EXISTS (SELECT WHERE is_odd(t.id)));
CREATE POLICY hidden_cast ON t USING (id % 10 = 0);
CREATE TRIGGER by_argument AFTER UPDATE ON t FOR EACH ROW WHEN (is_odd(old.id)) EXECUTE FUNCTION noop();
CREATE TRIGGER harmless AFTER UPDATE OF id ON t FOR EACH ROW EXECUTE FUNCTION noop();
SELECT blockers('t');
DROP TABLE t;

-- Columns and tables that cannot change
CREATE DOMAIN small AS integer;
CREATE DOMAIN smaller AS small;
CREATE TYPE pair AS (t integer, n integer);
CREATE TABLE t (id serial PRIMARY KEY);
CREATE TABLE with_domain (t smaller REFERENCES t);
CREATE TABLE by_column (t integer REFERENCES t) PARTITION BY HASH (t);
CREATE TABLE by_column_0 PARTITION OF by_column FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE by_list (t integer REFERENCES t, n integer) PARTITION BY LIST (n);
CREATE TABLE by_expression PARTITION OF by_list DEFAULT PARTITION BY LIST ((t % 2));
CREATE TABLE computed (doc jsonb, t integer GENERATED ALWAYS AS ((doc ->> 't')::integer) STORED REFERENCES t);
CREATE TABLE typed OF pair (FOREIGN KEY (t) REFERENCES t);
CREATE TABLE mother (t integer REFERENCES t);
CREATE TABLE father (t integer);
CREATE TABLE child () INHERITS (mother, father);
CREATE FOREIGN DATA WRAPPER adopt_wrapper;
CREATE SERVER adopt_server FOREIGN DATA WRAPPER adopt_wrapper;
CREATE FOREIGN TABLE remote () INHERITS (mother) SERVER adopt_server;
CREATE TABLE member (t integer REFERENCES t);
ALTER EXTENSION snowflake ADD TABLE member;
CREATE TYPE wrapped AS (rows t[]);
CREATE TABLE history (plain t, nested wrapped);
CREATE INDEX bloom ON t USING brin (id int4_bloom_ops);
CREATE INDEX minmax ON t USING brin (id);
SELECT blockers('t');
ALTER EXTENSION snowflake DROP TABLE member;
DROP FOREIGN DATA WRAPPER adopt_wrapper CASCADE;
DROP TABLE t, with_domain, by_column, by_list, computed, typed, mother, father, member, history CASCADE;

CREATE TABLE t (n integer, id bigint GENERATED ALWAYS AS (n) STORED);
SELECT blockers('t');
DROP TABLE t;

-- A table keeps its replica identity, but a partition would not.
CREATE TABLE t (id serial PRIMARY KEY);
CREATE TABLE r (t integer REFERENCES t, n integer, PRIMARY KEY (t, n)) PARTITION BY LIST (n);
CREATE TABLE r_1 PARTITION OF r DEFAULT;
ALTER TABLE t REPLICA IDENTITY USING INDEX t_pkey;
ALTER TABLE r_1 REPLICA IDENTITY USING INDEX r_1_pkey;
SELECT blockers('t');
ALTER TABLE r_1 REPLICA IDENTITY DEFAULT;
SELECT object FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'default';
SELECT indisreplident FROM pg_index WHERE indrelid = 't'::regclass;
DROP TABLE t, r;

-- An identity's sequence cannot go while something else calls it.
CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME lent));
CREATE TABLE borrower (n integer DEFAULT nextval('lent'));
SELECT blockers('t');
DROP TABLE t, borrower;

-- Foreign keys that new IDs could not satisfy
CREATE TABLE t (id bigserial PRIMARY KEY);
CREATE TABLE detail (id bigint REFERENCES t);
CREATE TABLE stock (t integer UNIQUE);
CREATE TABLE shipment (t integer REFERENCES t REFERENCES stock (t));
SELECT blockers('detail');
SELECT blockers('t');
SELECT blockers('t', '{stock.t}');
DROP TABLE t, detail, stock, shipment;

-- Expressions that old keys pass and new IDs would not.  Those named ok_* are
-- fine, and those named maybe_* depend on the row.
CREATE FUNCTION takes_integer(integer) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT true';
CREATE FUNCTION is_small(bigint) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN $1 < 1000; END';
CREATE DOMAIN bounded AS bigint CHECK (VALUE < 1000);
CREATE TABLE t (id serial PRIMARY KEY, parent integer REFERENCES t, note text,
    CONSTRAINT ok_positive CHECK (id > 0),
    CONSTRAINT ok_unrelated CHECK (note IS NOT NULL),
    CONSTRAINT maybe_other CHECK (parent <> id),
    CONSTRAINT maybe_small CHECK (note = '' OR id < 1000),
    CONSTRAINT small CHECK (id < 1000),
    CONSTRAINT small_and_more CHECK (note <> '' AND id < 1000),
    CONSTRAINT short CHECK (length(id::text) <= 10),
    CONSTRAINT even CHECK (id % 2 = 0),
    CONSTRAINT odd CHECK (id % 2 = 1),
    CONSTRAINT by_function CHECK (is_small(id)),
    CONSTRAINT by_argument CHECK (takes_integer(id)),
    CONSTRAINT overlap EXCLUDE USING gist (int4range(id, parent) WITH &&));
CREATE TABLE r (t smallint REFERENCES t, limited bounded REFERENCES t, wide bigint REFERENCES t,
    copy integer GENERATED ALWAYS AS (wide) STORED);
ALTER TABLE r ADD CONSTRAINT unchecked CHECK (t < 1000) NOT VALID;
CREATE INDEX hidden_cast ON r (copy, (t % 10));
CREATE INDEX in_predicate ON r (copy) WHERE wide::integer > 0;
CREATE INDEX ok_partial ON r ((wide % 10), (wide < 0)) WHERE wide < 1000;
CREATE STATISTICS stats ON (wide::integer) FROM r;
SELECT * FROM snowflake_adopt('t', 'id', 1, dry_run => true) WHERE kind IN ('blocker', 'constraint');
DROP TABLE t, r;

-- Trying a constraint leaves no trace, and hides no error that is not its own.
CREATE TABLE calls (id bigint);
CREATE FUNCTION writes(bigint) RETURNS boolean LANGUAGE sql AS 'INSERT INTO calls VALUES ($1) RETURNING true';
CREATE TABLE t (id serial CHECK (writes(id)));
SELECT blockers('t');
SELECT count(*) FROM calls;
CREATE OR REPLACE FUNCTION writes(bigint) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
SELECT blockers('t');
DROP TABLE t, calls;

-- Partition bounds.  A partition that takes no new IDs may have any CHECK.
CREATE TABLE t (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE t_old PARTITION OF t (CHECK (id < 1000)) FOR VALUES FROM (0) TO (1000);
CREATE TABLE hashed (t bigint REFERENCES t) PARTITION BY HASH (t);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE nested (n integer, t bigint REFERENCES t) PARTITION BY LIST (n);
CREATE TABLE nested_1 PARTITION OF nested FOR VALUES IN (1) PARTITION BY LIST (t);
CREATE TABLE nested_1a PARTITION OF nested_1 FOR VALUES IN (1, 2);
SELECT blockers('t');
CREATE TABLE t_new PARTITION OF t
    FOR VALUES FROM (snowflake_lower_bound(now() - interval '1 day')) TO (snowflake_lower_bound(now() + interval '1 day'));
CREATE TABLE nested_1b PARTITION OF nested_1 DEFAULT;
SELECT object FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'default';
INSERT INTO t DEFAULT VALUES RETURNING tableoid::regclass;
DROP TABLE t, hashed, nested;

-- Owners.  Another's table is in the way only if it has to change.
CREATE ROLE regress_adopt_owner;
CREATE ROLE regress_adopt_other;
GRANT ALL ON SCHEMA adopt TO regress_adopt_owner;
CREATE TABLE t (id serial PRIMARY KEY);
CREATE TABLE mine (t integer REFERENCES t);
CREATE TABLE theirs (t integer REFERENCES t);
CREATE SCHEMA adopt_closed CREATE TABLE hidden (t integer REFERENCES adopt.t);
INSERT INTO t VALUES (1);
INSERT INTO mine VALUES (1);
INSERT INTO theirs VALUES (1);
ALTER TABLE t OWNER TO regress_adopt_owner, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE mine OWNER TO regress_adopt_owner;
ALTER TABLE adopt_closed.hidden OWNER TO regress_adopt_owner;
ALTER TABLE theirs OWNER TO regress_adopt_other;
SET ROLE regress_adopt_owner;
SELECT blockers('t');
RESET ROLE;
ALTER TABLE theirs ALTER t TYPE bigint, OWNER TO CURRENT_USER;
DROP SCHEMA adopt_closed CASCADE;

-- Row-level security hides no key from a foreign key, nor from the check.
SET ROLE regress_adopt_owner;
SELECT kind, object FROM snowflake_adopt('t', 'id', 1) WHERE kind IN ('rewrite', 'lock');
RESET ROLE;
INSERT INTO t VALUES (9223372036854775807);
SET ROLE regress_adopt_owner;
SELECT blockers('t');
SELECT count(*) FROM t;
RESET ROLE;
DROP TABLE t, mine, theirs;

-- Keys at or above the next ID.  Each hint is followed to the letter.
CREATE TABLE t (id bigint);
CREATE FUNCTION hint_for(key bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    DELETE FROM t;
    INSERT INTO t VALUES (key);
    BEGIN
        PERFORM snowflake_adopt('t', 'id', 1);
    EXCEPTION WHEN object_not_in_prerequisite_state THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    END;
    RETURN hint;
END $$;
\set works 'SELECT count(*) > 0 FROM snowflake_adopt(''t'', ''id'', 1); INSERT INTO t DEFAULT VALUES RETURNING id > (SELECT max(id) FROM t)'

SELECT hint_for(snowflake_compose(now() + '1 hour', 1023, 4095)) AS hint \gset
SELECT replace(:'hint', id::text, 'KEY') FROM t;
SELECT substring(:'hint', 'snowflake_advance\(\d+\)') AS call \gset
SELECT :call;
:works;

-- Other generators.  The hint names each layout that fits, however old the key is.
-- Those whose date passes today as the years go by are left out here.
SELECT regexp_replace(hint_for(1785223470585921538), '20(2[6-9]|[3-9].)-[^'']* under ''[a-z]+'', |(?<=pin\()[^)]*', '', 'g');
SELECT snowflake_reset();
SELECT substring(hint_for(snowflake_compose(now(), 0, 0, 'epoch=0 machine_bits=10 sequence_bits=12')), 'Pin .*');
SELECT hint_for(snowflake_compose(now(), 0, 0, 'twitter')) AS hint \gset
SELECT substring(:'hint', 'snowflake_pin\(.*\)') AS call \gset
SELECT :call;
SELECT snowflake_current_layout() = 'twitter';
:works;

SELECT snowflake_reset();
DROP SCHEMA adopt CASCADE;
DROP ROLE regress_adopt_owner, regress_adopt_other;
