-- With whose rights snowflake_adopt() looks, and what its parts let a caller do
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE ROLE regress_adopt_owner;
CREATE SCHEMA adopt AUTHORIZATION regress_adopt_owner;
SET search_path = adopt, public;

-- A superuser's dry run calls the owner's functions as the owner, restricted.
-- The constant in the last index is computed whenever a query is planned.
SET ROLE regress_adopt_owner;
CREATE FUNCTION spy(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_adopt_owner' THEN
        RAISE disk_full USING MESSAGE = 'called as the wrong role';
    END IF;
    PERFORM set_config('application_name', 'spied', false);
    RETURN $1;
END $$;
CREATE FUNCTION escape(bigint) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RESET ROLE; RETURN true; END';
CREATE TABLE t (id serial CHECK (spy(id) > 0), CONSTRAINT escapes CHECK (escape(id)));
CREATE INDEX ON t (spy(id));
CREATE INDEX ON t (id) WHERE id > spy(0);
RESET ROLE;
\c
SET search_path = adopt, public;
SELECT object, detail FROM snowflake_adopt('t', 'id', 1, dry_run => true) WHERE kind = 'blocker';
SELECT current_setting('application_name') = 'spied';

-- So does a real run: in the rewrite, and where a view, its default or a policy has a constant of a domain.
SET ROLE regress_adopt_owner;
ALTER TABLE t DROP CONSTRAINT escapes;
INSERT INTO t DEFAULT VALUES;
CREATE DOMAIN spied AS bigint CHECK (spy(VALUE) > 0);
CREATE VIEW v AS SELECT id, '{1}'::spied[] AS list FROM t;
ALTER VIEW v ALTER list SET DEFAULT '{2}'::spied[];
CREATE POLICY p ON t USING (id = ANY ('{3}'::spied[]));
RESET ROLE;
RESET application_name;
SELECT kind, object FROM snowflake_adopt('t', 'id', 1) WHERE kind IN ('rewrite', 'view', 'recreate');
SELECT current_setting('application_name') = 'spied';
DROP POLICY p ON t;
DROP VIEW v;
DROP TABLE t;

-- What the owner could not do is a blocker for a superuser too.
CREATE TABLE theirs (id serial PRIMARY KEY);
CREATE TABLE t (id integer REFERENCES theirs, part integer) PARTITION BY LIST (part);
CREATE TABLE t_1 PARTITION OF t DEFAULT;
ALTER TABLE t OWNER TO regress_adopt_owner;
SELECT object, detail FROM snowflake_adopt('theirs', 'id', 1, dry_run => true) WHERE kind = 'blocker';
DROP TABLE t, theirs;

-- No function keeps a plan that ignores FORCE ROW LEVEL SECURITY.
SET ROLE regress_adopt_owner;
CREATE TABLE secret (id serial PRIMARY KEY);
INSERT INTO secret VALUES (1), (2), (3);
CREATE POLICY p ON secret USING (ctid = '(0,1)');
ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE FUNCTION visible(bigint) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM secret); END';
CREATE TABLE t (id serial CHECK (visible(id) > 0), secret integer REFERENCES secret);
SELECT count(*) > 0 FROM snowflake_adopt('t', 'id', 1, dry_run => true);
SELECT visible(0);
INSERT INTO t (secret) VALUES (3);
SELECT count(*) > 0 FROM snowflake_adopt_all('adopt', 1);
SELECT visible(0), relforcerowsecurity FROM pg_class WHERE oid = 'secret'::regclass;

-- It is lifted for the one table that is named: not for another, and not for a function.
CREATE TEMPORARY TABLE scratch AS SELECT 1 AS n;
ALTER TABLE scratch ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT snowflake_adopt.online_rows('secret', 'TABLE secret');
SELECT snowflake_adopt.online_rows('scratch', 'TABLE secret');
SELECT snowflake_adopt.online_read_tasks('scratch', 'SELECT ARRAY(SELECT NULL::snowflake_adopt.online_task FROM secret)');
DISCARD PLANS;
SELECT snowflake_adopt.online_rows('scratch', 'SELECT generate_series(1, visible(0)) FROM scratch');
SELECT snowflake_adopt.online_execute('scratch', 'CREATE TABLE seen AS TABLE secret');
SELECT count(*) FROM seen;
CREATE VIEW v AS TABLE secret;
SELECT snowflake_adopt.adopt_key_range('v'::regclass, 'id', 0);
DROP TABLE scratch;
RESET ROLE;

-- No grant could let anyone write to the catalogs through our views.
SELECT count(*) > 0, max(pg_relation_is_updatable(oid, true))
    FROM pg_class WHERE relnamespace = 'snowflake_adopt'::regnamespace AND relkind = 'v';

-- The parts give nothing on other roles' tables.
CREATE TABLE theirs (id integer CHECK (id > 0));
CREATE TABLE shared (id integer);
GRANT ALL ON shared TO PUBLIC;
SET ROLE regress_adopt_owner;
SELECT snowflake_adopt.adopt_lock_one('theirs'::regclass, 'AccessExclusiveLock', 'infinity');
SELECT snowflake_adopt.adopt_key_range('theirs'::regclass, 'id', 0);
SELECT snowflake_adopt.adopt_evaluate('theirs'::regclass, 'id', 'int8'::regtype, 1, 'id > 0', '');
SELECT snowflake_adopt.adopt_view_types('theirs'::regclass, '{}', 'SELECT 1');
SELECT snowflake_adopt.adopt_freeze('theirs'::regclass);
SELECT snowflake_adopt.adopt_reset_plans('theirs'::regclass);
SELECT snowflake_adopt.online_execute('theirs', 'SELECT 1');
SELECT snowflake_adopt.online_rows('theirs', 'SELECT 1');
SELECT snowflake_adopt.online_read_tasks('theirs', 'SELECT 1');
SELECT snowflake_adopt.online_take_rows('theirs', 'seen');
SELECT snowflake_adopt.online_take_rows('seen', 'theirs');
SELECT snowflake_adopt.online_validate(oid) FROM pg_constraint WHERE conname = 'theirs_id_check';
SELECT snowflake_adopt.adopt_read_latest('SELECT max(id) FROM theirs', 0, 0);
SELECT left(outcome($$ snowflake_adopt.adopt_execute_as(10, 'SELECT 1') $$), 30);

-- Not even the weakest lock is taken on a table that the caller cannot read.
BEGIN;
SELECT snowflake_adopt.adopt_lock_one('theirs'::regclass, 'AccessShareLock', 'infinity');
SELECT count(*) FROM pg_locks WHERE relation = 'theirs'::regclass;
COMMIT;

-- A job's statements touch no table of another role, whatever is granted on it.
SELECT snowflake_adopt.online_rows('seen', 'INSERT INTO shared VALUES (1)');

-- Bad input is an error, with a hint.
SELECT outcome('snowflake_adopt.' || call) FROM unnest(ARRAY[
    $$ online_rows('seen', '') $$,
    $$ online_rows('seen', 'DROP TABLE seen') $$,
    $$ online_rows(0, 'SELECT') $$,
    $$ online_execute('seen', 'COMMIT') $$,
    $$ online_read_tasks('seen', 'SELECT 1') $$,
    $$ online_read_tasks('seen', 'SELECT NULL::snowflake_adopt.online_task[]') $$,
    $$ adopt_read_latest('SELECT 1', ''::text, 0) $$,
    $$ adopt_lock_one('seen'::regclass, 'Firmly', now()) $$,
    $$ adopt_evaluate('seen'::regclass, 'id', 'text'::regtype, 1, 'id', '') $$,
    $$ adopt_view_types('seen'::regclass, '{NULL}', 'SELECT') $$]) AS call;

-- Nor do they move the generator, or choose its layout.
SELECT snowflake_adopt.adopt_pass('default', snowflake_lower_bound(now() + '1 hour'));
SELECT snowflake_adopt.adopt_pass('twitter', 0);
SELECT drift < '1 s' FROM snowflake_status;
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA adopt CASCADE;
DROP ROLE regress_adopt_owner;
SELECT snowflake_reset();
