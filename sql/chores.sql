-- Scripts that go through every sequence or table are harmless, or are noticed.
SELECT snowflake_reset(), snowflake_pin('twitter');
SELECT snowflake_nextval(1) AS first \gset

CREATE PROCEDURE pg_temp.on_each_sequence(command text) LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT format('%I.%I', schemaname, sequencename) FROM pg_sequences
                WHERE schemaname = 'snowflake_internal'
    LOOP
        EXECUTE format(command, name);
    END LOOP;
END
$$;
CREATE TEMP VIEW status AS SELECT layout = 'twitter' AS twitter, problem FROM snowflake_status;

-- The usual step at a cut-over passes ours by.
SELECT setval(format('%I.%I', schemaname, sequencename), last_value + n)
FROM pg_sequences, unnest('{1, 1000}'::int[]) n WHERE schemaname = 'snowflake_internal';
TABLE status;

-- These do move them.
CALL pg_temp.on_each_sequence('SELECT setval(%1$L, last_value + 1) FROM %1$s');
TABLE status;
CALL pg_temp.on_each_sequence('SELECT setval(%1$L, last_value + 1000) FROM %1$s');
CALL pg_temp.on_each_sequence('SELECT nextval(%L)');
TABLE status;
SELECT snowflake_advance(:first);
SELECT is_called AS still_moved FROM snowflake_internal.pinned_layout;
ALTER SEQUENCE snowflake_internal.pinned_layout RESTART;
TABLE status;
SELECT snowflake_nextval(1) > :first AS above;

CALL pg_temp.on_each_sequence('SELECT setval(%1$L, last_value + 1, false) FROM %1$s');
TABLE status;

-- While there is no declaration to go by, a move is noticed.
SELECT snowflake_reset();
CALL pg_temp.on_each_sequence('SELECT setval(%1$L, last_value + 1) FROM %1$s');
TABLE status;
SELECT snowflake_reset();
BEGIN;
SELECT snowflake_pin('twitter');
ROLLBACK;
CALL pg_temp.on_each_sequence('SELECT setval(%1$L, last_value + 1) FROM %1$s');
TABLE status;

-- A declaration that is dropped still counts, and comes back with the next ID.
SELECT snowflake_reset();
SELECT snowflake_internal.restore_state('twitter', 0, 1000);
DROP FUNCTION snowflake_pin.layout();
\connect
SELECT snowflake_timestamp(999), snowflake_nextval(1) > 0 AS generated;
SELECT snowflake_pin.layout();

-- It cannot say anything else, and its language is for nothing else.
\set VERBOSITY terse
CREATE OR REPLACE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin AS 'discord';
SELECT snowflake_pin.layout();
CREATE OR REPLACE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin AS 'sonyflake';
CREATE FUNCTION other() RETURNS text LANGUAGE snowflake_pin AS 'twitter';

-- Anyone may empty every table, and a rewrite brings back no layout.
INSERT INTO snowflake_internal.restored_state VALUES ('twitter', 0);
SELECT snowflake_reset();
UPDATE snowflake_internal.restored_state SET reserved_until_ms = 1;
SELECT pinned FROM snowflake_status;
CREATE ROLE regress_user;
SET ROLE regress_user;
TRUNCATE snowflake_internal.restored_state;
DELETE FROM snowflake_internal.restored_state;
RESET ROLE;
DROP ROLE regress_user;
