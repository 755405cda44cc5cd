-- Scripts that go through every sequence or table change nothing.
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

-- Is the state as it was before this command, and is the next ID right?
CREATE FUNCTION pg_temp.survives(setup text, command text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    before record;
    id bigint;
BEGIN
    PERFORM snowflake_reset();
    EXECUTE setup;
    SELECT layout, pinned, reserved_until, problem INTO before FROM snowflake_status;
    CALL pg_temp.on_each_sequence(command);
    ASSERT before IS NOT DISTINCT FROM (SELECT (layout, pinned, reserved_until, problem) FROM snowflake_status);

    id := snowflake_nextval(1);
    RETURN snowflake_current_layout() = before.layout
        AND snowflake_timestamp(id) BETWEEN now() - interval '1 s' AND clock_timestamp() + interval '5 s';
END
$$;

SELECT command, count(*) FILTER (WHERE pg_temp.survives(setup, command)) AS of_four
FROM unnest(ARRAY[
        'SELECT', 'SELECT snowflake_nextval(1)', $$SELECT snowflake_pin('twitter'), snowflake_nextval(1)$$,
        $$SELECT snowflake_internal.restore_state('discord', 0, NULL), snowflake_nextval(1)$$]) setup,
    unnest(ARRAY[
        'SELECT setval(%1$L, last_value + 1) FROM %1$s',
        'SELECT setval(%1$L, last_value + 1000) FROM %1$s',
        'SELECT setval(%1$L, last_value + 1000000000) FROM %1$s',
        'SELECT setval(%1$L, last_value + 1000000000, false) FROM %1$s',
        'SELECT setval(%L, 4611686018427387904, false)',
        'SELECT nextval(%L)',
        'ALTER SEQUENCE %s RESTART',
        'ALTER SEQUENCE %s INCREMENT 64 CACHE 10']) command
GROUP BY command ORDER BY command COLLATE "C";
CALL pg_temp.on_each_sequence('ALTER SEQUENCE %s INCREMENT 1 CACHE 1');

-- The next write mends the columns, which are all that pg_upgrade carries.
SELECT snowflake_reset(), snowflake_pin('twitter');
SELECT last_value AS as_written FROM snowflake_internal.pinned_layout \gset
CALL pg_temp.on_each_sequence('SELECT setval(%1$L, last_value + 1000) FROM %1$s');
SELECT snowflake_advance(1);
SELECT last_value = :as_written AS mended, is_called FROM snowflake_internal.pinned_layout;

-- An ID is not forgotten along with a sequence's new file.
SELECT snowflake_advance(snowflake_compose(now() + '1 hour', 0, 0));
BEGIN;
ALTER SEQUENCE snowflake_internal.reserved_until RESTART;
SELECT snowflake_nextval(1) AS rolled_back \gset
ROLLBACK;
SELECT snowflake_nextval(1) > :rolled_back AS rises;
SELECT snowflake_reset(), snowflake_pin('twitter');

-- The usual step at a cut-over passes the state by.
SELECT count(last_value) FROM pg_sequences WHERE schemaname = 'snowflake_internal' AND sequencename <> 'last_id';

-- A script that drops every function but those of extensions is noticed, and loses no layout.
DROP FUNCTION snowflake_pin.layout();
SELECT layout = 'twitter' AS twitter, problem FROM snowflake_status;
SELECT snowflake_pin(snowflake_current_layout());
SELECT problem FROM snowflake_status;
