-- Bad input to snowflake_adopt()
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
SELECT snowflake_reset();
CREATE SCHEMA adopt;
SET search_path = adopt, public;

CREATE TABLE t (id serial, note text, "Mixed" integer) PARTITION BY LIST (note);
CREATE TABLE t_1 PARTITION OF t DEFAULT;
CREATE VIEW v AS SELECT 1 AS id;

CREATE FUNCTION try(tbl regclass, col name, machine_id integer DEFAULT 1, also text[] DEFAULT '{}',
        dry_run boolean DEFAULT false) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    PERFORM snowflake_adopt(tbl, col, machine_id, also, dry_run);
    RETURN 'success';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN format(E'%s: %s\n%s', SQLSTATE, SQLERRM, hint);
END $$;

SELECT try(NULL, 'id');
SELECT try('t', NULL);
SELECT try('t', 'id', also => NULL);
SELECT try('t', 'id', dry_run => NULL);

SELECT try(0, 'id');
SELECT try('v', 'id');
SELECT try('pg_class', 'relpages');
SELECT try('t_1', 'id');
SELECT try('t', 'ID');
SELECT try('t', 'note');
SELECT try('t', 'ctid');

SELECT try('t', 'id', -1);
SELECT try('t', 'id', 1024, dry_run => true);
SET snowflake.machine_id = 1024;
SET quote_all_identifiers = on;
SELECT * FROM snowflake_adopt('t', 'id', dry_run => true) WHERE kind = 'blocker';
RESET quote_all_identifiers;
RESET snowflake.machine_id;
SET snowflake.epoch = '9000-01-01';
SELECT try('t', 'id');
RESET snowflake.epoch;

SELECT try('t', 'id', also => '{NULL}');
SELECT entry, split_part(try('t', 'id', also => ARRAY[entry]), E'\n', 1)
    FROM unnest(ARRAY['', 'id', 't.', 't id', 't."id', 'a.b.c.d', 't.id, t.id', 't.id; SELECT 1',
        'missing.id', 'missing.t.id', 't.Mixed', 't.note', 'v.id', 'pg_class.relpages']) AS entry;
SELECT try('t', 'id', also => ARRAY['t.' || repeat('x', 1000000)]);

CREATE ROLE regress_adopt_stranger;
GRANT USAGE ON SCHEMA adopt TO regress_adopt_stranger;
SET ROLE regress_adopt_stranger;
SELECT try('t', 'id', dry_run => true);
RESET ROLE;

BEGIN READ ONLY;
SELECT try('t', 'id');
SELECT try('t', 'id', dry_run => true);
COMMIT;

-- None of that changed anything.
SELECT pg_typeof(max(id)), (SELECT pinned FROM snowflake_status) FROM t;

DROP SCHEMA adopt CASCADE;
DROP ROLE regress_adopt_stranger;
