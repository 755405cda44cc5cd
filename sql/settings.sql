-- The layout settings as people type them
SELECT snowflake_reset();

CREATE FUNCTION layout_with(setting text, value text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    results text[];
BEGIN
    PERFORM set_config(setting, value, true);
    FOR i IN 1..3 LOOP
        PERFORM set_config('DateStyle', (ARRAY['ISO, YMD', 'German', 'SQL, MDY'])[i], true),
                set_config('TimeZone', (ARRAY['UTC', 'Asia/Tokyo', 'America/Lima'])[i], true),
                set_config(setting, value, true);
        results[i] := outcome('snowflake_current_layout()');
    END LOOP;
    ASSERT results[1] = ALL (results), 'depends on DateStyle or TimeZone';
    RETURN results[1];
END
$$;
\pset format unaligned
\pset fieldsep ' -> '
\pset tuples_only on

-- All of these are 2020-03-04 00:00 UTC, which is 1583280000000.
SELECT value, layout_with('snowflake.epoch', value) FROM unnest(ARRAY[
    '1583280000000', ' 1583280000000 ', '2020-03-04', '2020/03/04', '2020-3-4',
    '2020-03-04 00:00', '2020-03-04T00:00:00Z', '2020-03-04t00:00:00.000z',
    '2020-03-04 08:00+08', '2020-03-04 01:00 Europe/Paris', '2020-03-03 16:00 PST',
    'March 4, 2020', '4 MAR 2020', 'Wed, 04 Mar 2020 00:00:00 GMT', '20200304T000000']) value;

SELECT value, layout_with('snowflake.epoch', value) FROM unnest(ARRAY[
    '0', 'epoch', '1970-01-01', '2010-11-04 01:42:54.657', '01/01/2023', '13/01/2023']) value;

-- The session's abbreviations do not count, nor are they disturbed.
SET timezone_abbreviations = 'Australia';
SELECT value, layout_with('snowflake.epoch', value) FROM unnest(ARRAY[
    'Sat, 07 Mar 2020 00:00:00 GMT', '2020-03-07 00:00 UTC+00:00', '07-Mar-2020', '2020-Mar-07']) value;
RESET timezone_abbreviations;
SET TimeZone = 'Asia/Manila';
SELECT extract(epoch FROM '2020-03-04 00:00 PST'::timestamptz) AS before \gset
SELECT 'epoch=2020-03-03 16:00 PST machine_bits=1 sequence_bits=1'::snowflake_layout;
SELECT extract(epoch FROM '2020-03-04 00:00 PST'::timestamptz) = :before;
RESET TimeZone;

-- Refused
SELECT value, layout_with('snowflake.epoch', value) FROM unnest(ARRAY[
    'now', 'Today', 'yesterday 12:00', 'TOMORROW', '03/04/2020', '20-03-04',
    '2020', '20200304', '1583280000', '1969-12-31', '-1', '10000-01-01',
    '99999999999999999999', 'infinity', '-infinity', '2020-03-04 00:00:00.0005',
    '2020-02-30', '2020-03-04 Mars/Olympus', '12:00', '', 'soon']) value;
SELECT value, layout_with('snowflake.epoch', value) FROM unnest(ARRAY[
    '2020-02-20 02:20:02 GMT+8', '2020-02-20 02:20:02 utc-03:30', '2020-02-20 02:20 Etc/GMT+8',
    'Thu Feb 20 2020 02:20:02 GMT+0800', '2020-02-20 02:20:02 IST', '2020-02-20 02:20:02 cst']) value;
SELECT layout_with('snowflake.epoch', repeat('9', 1000000));

SELECT value, layout_with('snowflake.machine_bits', value)
FROM unnest(ARRAY['0', ' 8', '010', '12', '13', '21', '-1', '8.5', 'ten', '']) value;
SELECT value, layout_with('snowflake.sequence_bits', value)
FROM unnest(ARRAY['1', '14', '15', '0', '23']) value;

-- A mistyped value fails the first ID and pins nothing.
SET snowflake.machine_bits = 'ten';
SELECT snowflake_nextval(1);
\echo :SQLSTATE
SELECT layout, pinned, problem FROM snowflake_status;

-- Once pinned, the stored layout rules.  Defaults raise no warning...
SET snowflake.machine_bits = 8;
SELECT snowflake_machine(snowflake_nextval(255));
RESET snowflake.machine_bits;
SELECT snowflake_machine(snowflake_nextval(255));
SELECT layout, pinned, problem FROM snowflake_status;

-- ...and other values raise one a connection.
SET snowflake.machine_bits = 10;
SELECT snowflake_machine(snowflake_nextval(255));
SET snowflake.epoch = 'soon';
SELECT snowflake_machine(snowflake_nextval(255));
SELECT layout, pinned, problem FROM snowflake_status;

-- Even a mistyped one stops nothing.
\connect
SET snowflake.epoch = '2020-03-04 Mars/Olympus';
SELECT snowflake_machine(snowflake_nextval(255));

-- Only superusers set them.
CREATE ROLE regress_user;
SET ROLE regress_user;
SELECT name, left(outcome(format('set_config(%L, ''1'', true)', name)), 5), short_desc <> ''
FROM pg_settings WHERE name LIKE 'snowflake.%' ORDER BY name;
RESET ROLE;

DROP ROLE regress_user;
DROP FUNCTION layout_with;
