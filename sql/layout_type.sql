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
    'epoch=20200304 machine_bits=10 sequence_bits=12']) value;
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
    'epoch=0 machine_bits=12 sequence_bits=13']) value;
SELECT outcome($$repeat('epoch=', 200000)::snowflake_layout$$);
SELECT 'twiter'::snowflake_layout;

SELECT 'default'::snowflake_layout = 'pgedge', 'default'::snowflake_layout = 'tsid',
       'default'::snowflake_layout <> 'javascript';

-- The binary form is a stored format: epoch, five bits, five bits.
SELECT snowflake_internal.layout_send('epoch=1 machine_bits=2 sequence_bits=3');
