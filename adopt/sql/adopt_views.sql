-- Views that snowflake_adopt() cannot carry over.  t/014_adopt_views.pl has those that it can.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA adopt;
SET search_path = adopt, public;
CREATE TABLE t (id serial PRIMARY KEY, note text);
CREATE TABLE r (t smallint REFERENCES t);
\set blockers 'SELECT object, detail FROM snowflake_adopt(''t'', ''id'', 1, dry_run => true) WHERE kind = ''blocker'''

-- Queries that need a narrow column.  Those named ok_* do not.
CREATE FUNCTION takes_integer(integer) RETURNS boolean LANGUAGE sql AS 'SELECT true';
CREATE VIEW ok_base AS SELECT max(id) AS id, count(*)::integer AS n FROM t;
CREATE VIEW ok_joined AS SELECT id, r.t + 1::smallint AS next FROM t JOIN r ON r.t = id WHERE id IN (1, 2);
CREATE VIEW ok_other AS SELECT takes_integer(n) FROM ok_base;
CREATE VIEW by_argument AS SELECT (SELECT takes_integer(id)) FROM ok_base;
CREATE VIEW hidden_cast AS SELECT coalesce(t, 0) FROM r;
CREATE RECURSIVE VIEW walk (n) AS SELECT 1 UNION SELECT id FROM t, walk WHERE id > n;
:blockers;
DROP VIEW by_argument, hidden_cast, walk;

-- What is built on a view, and is no view itself
CREATE FUNCTION rows_of_view() RETURNS SETOF ok_base LANGUAGE sql AS 'TABLE ok_base';
CREATE FUNCTION reads_view() RETURNS bigint RETURN (SELECT id FROM ok_base);
CREATE TABLE snapshot (rows ok_base[]);
CREATE POLICY p ON snapshot USING (EXISTS (TABLE ok_other));
:blockers;
DROP FUNCTION rows_of_view, reads_view;
DROP TABLE snapshot;

-- Views that the caller could not create again
CREATE ROLE regress_adopt_owner;
CREATE ROLE regress_adopt_other;
GRANT USAGE ON SCHEMA adopt TO regress_adopt_owner;
DROP VIEW ok_other;
ALTER TABLE t OWNER TO regress_adopt_owner;
ALTER TABLE r OWNER TO regress_adopt_owner;
ALTER VIEW ok_base OWNER TO regress_adopt_owner;
ALTER VIEW ok_joined OWNER TO regress_adopt_other;
SET ROLE regress_adopt_owner;
:blockers;
RESET ROLE;

-- A superuser can, once each view's owner could.  A temporary view stays temporary.
:blockers;
GRANT ALL ON SCHEMA adopt TO regress_adopt_owner, regress_adopt_other;
CREATE TEMPORARY VIEW scratch AS SELECT id FROM t;
SELECT kind, object, detail FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'view' AND object LIKE 'adopt.%';
SELECT pg_typeof(max(id)) FROM pg_temp.scratch;

DROP SCHEMA adopt CASCADE;
DROP ROLE regress_adopt_owner, regress_adopt_other;
SELECT snowflake_reset();
