-- The type snowflake_layout
\pset format unaligned
\pset fieldsep ' -> '
\pset tuples_only on

SELECT value, outcome(format('%L::snowflake_layout', value)) FROM unnest(ARRAY[
    'default', 'javascript', ' Discord ', 'PGEDGE',
    'epoch=1672531200000 machine_bits=10 sequence_bits=12',
    'SEQUENCE_BITS = 14, Machine_Bits= 8 ;  epoch =0',
    'epoch=March 4, 2020 01:00 Europe/Paris, machine_bits=0 sequence_bits=22',
    'machine_bits=20 sequence_bits=1 epoch=9999-12-31 23:59:59.999',
    'epoch=20200304 machine_bits=10 sequence_bits=12',
    'SonyFlake', 'Unit_MS = 1000, machine_last = OFF, epoch=0 machine_bits=31 sequence_bits=9',
    'epoch=0 machine_bits=9 sequence_bits=31 unit_ms=1 machine_last=TRUE']) value;
SELECT E'\tepoch=5\r\nmachine_bits=1\nsequence_bits=2\n'::snowflake_layout;

-- Refused
SELECT value, outcome(format('%L::snowflake_layout', value)) FROM unnest(ARRAY[
    '', 'twiter', '10/12', '=', '==', 'epoch=0', 'epoch=0 sequence_bits=12',
    'epoch=0 machine_bits=10 sequence_bits=12 EPOCH=0',
    'epoch=0 worker_bits=10 sequence_bits=12',
    'default machine_bits=8',
    'epoch= machine_bits=10 sequence_bits=12',
    'epoch=now machine_bits=10 sequence_bits=12',
    'epoch=03/04/2020 machine_bits=10 sequence_bits=12',
    'epoch=-1 machine_bits=10 sequence_bits=12',
    'epoch=18446744073709551616 machine_bits=10 sequence_bits=12',
    'epoch=0 machine_bits=4294967306 sequence_bits=12',
    'epoch=0 machine_bits=10 sequence_bits=0',
    'epoch=0 machine_bits=10 sequence_bits=12 more',
    'epoch=0 machine_bits=20 sequence_bits=21',
    'epoch=0 machine_bits=32 sequence_bits=1',
    'epoch=0 machine_bits=10 sequence_bits=12 unit_ms=100',
    'epoch=0 machine_bits=10 sequence_bits=12 unit_ms=1s',
    'epoch=0 machine_bits=10 sequence_bits=12 machine_last=maybe',
    'epoch=0 machine_bits=10 sequence_bits=12 machine_last=true machine_last=true']) value;
SELECT outcome($$repeat('epoch=', 200000)::snowflake_layout$$);
SELECT 'twiter'::snowflake_layout;

SELECT 'default'::snowflake_layout = 'pgedge', 'default'::snowflake_layout = 'tsid',
       'default'::snowflake_layout <> 'javascript';

-- Layouts can be grouped and joined, by sorting and by hashing.
CREATE TEMP TABLE named AS SELECT name, name::snowflake_layout AS layout
FROM unnest(ARRAY['default', 'pgedge', 'tsid', 'sonyflake']) name;
SET enable_nestloop = off;
SET enable_hashagg = off;
SET enable_hashjoin = off;
EXPLAIN (COSTS OFF) SELECT layout, count(*) FROM named a JOIN named b USING (layout) GROUP BY 1;
SELECT layout, count(*) FROM named a JOIN named b USING (layout) GROUP BY 1 ORDER BY 1;
RESET enable_hashagg;
RESET enable_hashjoin;
SET enable_sort = off;
EXPLAIN (COSTS OFF) SELECT DISTINCT layout FROM named a JOIN named b USING (layout);
SELECT count(*) FROM (SELECT DISTINCT layout FROM named a JOIN named b USING (layout)) s;
RESET ALL;

-- The binary form is a stored format.
SELECT snowflake_internal.layout_send('epoch=1 machine_bits=2 sequence_bits=3');
SELECT snowflake_internal.layout_send('epoch=1 machine_bits=2 sequence_bits=3 unit_ms=1000 machine_last=true');
