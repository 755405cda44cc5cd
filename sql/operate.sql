-- snowflake_status, snowflake_pin(), snowflake_advance() and snowflake_reset()
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SELECT snowflake_reset();

CREATE TEMP VIEW status AS
SELECT layout, pinned, machine_id, exhausted_at, reserved_until > now() AS reserved, problem
FROM snowflake_status;
TABLE status;

-- A pin refuses what can only be a slip, and what IDs can only be read with.
SELECT layout, regexp_replace(outcome(format('snowflake_pin(%L)', layout)), '-.* until.*,', '...') FROM unnest(ARRAY[
    'epoch=1420070400 machine_bits=10 sequence_bits=12', 'epoch=2015 machine_bits=10 sequence_bits=12',
    'epoch=14200070400000 machine_bits=10 sequence_bits=12', 'epoch=0 machine_bits=12 sequence_bits=12',
    'sonyflake']) layout;
SELECT pinned FROM snowflake_status;

-- Such a layout from 1.0 still opens, and can be pinned again after a reset.
SELECT snowflake_internal.restore_state('epoch=1420070400 machine_bits=10 sequence_bits=12', 0, 0);
SELECT snowflake_reset(), snowflake_pin(layout), layout FROM snowflake_status;
SELECT snowflake_reset();

-- Pin
SELECT snowflake_pin('javascript');
SELECT snowflake_pin('epoch=2023-01-01 machine_bits=4 sequence_bits=8');
SELECT snowflake_pin('default');
\echo :SQLSTATE
SELECT snowflake_pin(NULL);
\echo :SQLSTATE
TABLE status;
SET snowflake.machine_id = 15;
SELECT snowflake_nextval() < 2 ^ 53 AS exact_in_javascript;
TABLE status;
SET snowflake.machine_id = 16;
SELECT problem FROM snowflake_status;
RESET snowflake.machine_id;

-- Advance: above the ID for every machine id, and never back
SELECT snowflake_compose(now() + '1 hour', 15, 255) AS ahead \gset
SELECT snowflake_advance(:ahead);
SELECT snowflake_advance(1), snowflake_advance(NULL);
SELECT snowflake_nextval(0) > :ahead AS above;
SELECT drift BETWEEN '50 min' AND '61 min' AS drift, left(problem, 31) AS problem FROM snowflake_status;
SELECT left(outcome('snowflake_advance(snowflake_compose(now() + ''25 hours'', 0, 0))'), 5);
SELECT outcome('snowflake_advance(-1)');

-- It takes effect in the middle of a batch.
SELECT snowflake_compose(now() + '2 hours', 15, 255) AS ahead \gset
SELECT count(*) FILTER (WHERE id > :ahead) AS after_advance
FROM (SELECT CASE WHEN n = 41 THEN snowflake_advance(:ahead + n - n)::text END, snowflake_nextval(0) AS id
      FROM generate_series(1, 100) n OFFSET 0) s;

-- A reset rolls back, so a change of layout is all or nothing.
BEGIN;
SELECT snowflake_reset(), snowflake_pin('twitter');
SAVEPOINT s;
SELECT snowflake_reset(), snowflake_pin('discord'), snowflake_nextval(0) > 0 AS generated;
ROLLBACK TO s;
SELECT snowflake_current_layout() = 'twitter' AS twitter;
ROLLBACK;
SELECT snowflake_current_layout() = 'javascript' AS javascript, snowflake_nextval(0) > :ahead AS above;

SELECT snowflake_reset();
TABLE status;

-- A refused advance pins nothing.
SELECT snowflake_advance(9223372036854775807);
SELECT pinned FROM snowflake_status;

-- The end of the layout is announced a year before.
CREATE FUNCTION pg_temp.ending_in(remaining interval) RETURNS text LANGUAGE sql AS $$
    SELECT snowflake_reset();
    SELECT snowflake_internal.restore_state(format('epoch=%s machine_bits=10 sequence_bits=14',
        (extract(epoch FROM now() + remaining) * 1000 - 2 ^ 39)::bigint)::snowflake_layout, 0, 0);
    SELECT snowflake_pin(layout) FROM snowflake_status;
    SELECT substring(problem FROM '^\D*') FROM snowflake_status;
$$;
SELECT remaining, pg_temp.ending_in(remaining)
FROM unnest(ARRAY['366 days', '364 days', '-1 day', '18 years']::interval[]) remaining;

-- Only the database's owner makes changes, and only where it can write.
SELECT snowflake_reset();
CREATE ROLE regress_user;
SET ROLE regress_user;
SELECT count(*) FROM snowflake_status;
SELECT call, outcome(call) FROM unnest(ARRAY[
    'snowflake_pin(''default'')', 'snowflake_advance(1)', 'snowflake_reset()',
    'snowflake_internal.restore_state(''twitter'', 0, 0)']) call;
RESET ROLE;
DROP ROLE regress_user;
BEGIN READ ONLY;
SELECT call, outcome(call) FROM unnest(ARRAY[
    'snowflake_pin(''default'')', 'snowflake_advance(1)', 'snowflake_reset()']) call;
ROLLBACK;
