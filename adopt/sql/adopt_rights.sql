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
DROP TABLE t;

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
RESET ROLE;

-- No grant could let anyone write to the catalogs through our views.
SELECT count(*) > 0, max(pg_relation_is_updatable(oid, true))
    FROM pg_class WHERE relnamespace = 'snowflake_internal'::regnamespace AND relkind = 'v';

-- The parts give nothing on other roles' tables.
CREATE TABLE theirs (id integer);
SET ROLE regress_adopt_owner;
SELECT snowflake_internal.adopt_lock_one('theirs'::regclass, 'AccessExclusiveLock', 'infinity');
SELECT snowflake_internal.adopt_key_range('theirs'::regclass, 'id', 0);
SELECT snowflake_internal.adopt_evaluate('theirs'::regclass, 'id', 'int8'::regtype, 1, 'id > 0', '');
SELECT snowflake_internal.adopt_view_types('theirs'::regclass, '{}', 'SELECT 1');

-- Nor do they move the generator, choose its layout, or take the time from IDs.
SELECT snowflake_internal.adopt_pin('default', snowflake_lower_bound(now() + '1 hour'), 0, '{}');
SELECT snowflake_internal.adopt_pin('twitter', 0, 0, '{}');
SELECT snowflake_internal.adopt_pin('default', 0, snowflake_lower_bound('2023-01-02'), '{}');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA adopt CASCADE;
DROP ROLE regress_adopt_owner;
SELECT snowflake_reset();
