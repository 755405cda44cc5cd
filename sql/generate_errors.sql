-- Calls that must fail.  Those that need a clock or a standby are in t/.
SELECT snowflake_reset();

SELECT snowflake_nextval(NULL);
\echo :SQLSTATE
SELECT snowflake_nextval(1024);
\echo :SQLSTATE
SELECT snowflake_nextval(-1);
\echo :SQLSTATE
SELECT snowflake_nextval();
\echo :SQLSTATE
SELECT snowflake_currval();
\echo :SQLSTATE
BEGIN READ ONLY;
SELECT snowflake_nextval(1);
\echo :SQLSTATE
ROLLBACK;

SET snowflake.epoch = '2999-01-01';
SELECT snowflake_nextval(1);
\echo :SQLSTATE
SET snowflake.epoch = 0;
SET snowflake.sequence_bits = 14;
SELECT snowflake_nextval(1);
\echo :SQLSTATE
RESET ALL;

-- None of them left a trace.
SELECT pinned, reserved_until FROM snowflake_status;

-- The checks hold in the middle of a run too.
SELECT count(snowflake_nextval(n)) FROM generate_series(0, 1024) n;
DO $$
BEGIN
    FOR i IN 1..100 LOOP
        IF i = 50 THEN
            SET TRANSACTION READ ONLY;
        END IF;
        IF snowflake_nextval(1) > 0 AND i = 50 THEN
            RAISE 'generated an ID in a read-only transaction';
        END IF;
    END LOOP;
END
$$;

SELECT value,
       outcome(format('CASE WHEN set_config(''snowflake.machine_id'', %L, true) IS NOT NULL
                       THEN snowflake_machine(snowflake_nextval()) END', value))
FROM unnest(ARRAY['0', ' 1023 ', '010', '', '1024', '-1', '99999999999999999999', '1.5', 'db1']) value;
