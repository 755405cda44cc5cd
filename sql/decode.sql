-- Taking IDs apart and putting them together
SELECT snowflake_reset();
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

CREATE TEMP TABLE layouts AS SELECT name, name::snowflake_layout AS layout FROM unnest(ARRAY[
    'default', 'javascript', 'instagram', 'mastodon',
    'epoch=0 machine_bits=2 sequence_bits=22',
    'epoch=1672502400000 machine_bits=20 sequence_bits=4',
    'sonyflake', 'epoch=7 machine_bits=31 sequence_bits=9 unit_ms=1000',
    'epoch=7 machine_bits=1 sequence_bits=31 unit_ms=10 machine_last=true']) name;

-- Round trips over the whole range, from 0 to 2^63-1
SELECT name, count(*),
       bool_and(snowflake_compose(d.created_at, d.machine_id, d.sequence, layout) = id) AS round_trip,
       bool_and((snowflake_timestamp(id, layout), snowflake_machine(id, layout),
                 snowflake_sequence(id, layout)) = (d.created_at, d.machine_id, d.sequence)) AS agree
FROM layouts, generate_series(0, 2999) n, sample_id(n) id, snowflake_decode(id, layout) d
GROUP BY name ORDER BY name COLLATE "C";

SELECT id, d.* FROM unnest(ARRAY[0, 1099511627775, 1099511627776, 9223372036854775807]) id, snowflake_decode(id) d;

-- The law of the lower bound, at each microsecond around the edge of a time unit,
-- for the last ID before the edge and the first after it
SELECT name, count(*),
       bool_and((id >= snowflake_lower_bound(t, layout)) = (snowflake_timestamp(id, layout) >= t)) AS law
FROM layouts, unnest(ARRAY[sample_id(3), 1::bigint << 40]) some_id,
     snowflake_timestamp(some_id, layout) edge, snowflake_compose(edge, 0, 0, layout) first,
     unnest(ARRAY[first - 1, first]) id,
     generate_series(edge - interval '1001 us', edge + interval '1001 us', '1 us') t
GROUP BY name ORDER BY name COLLATE "C";

-- It clamps outside the layout's years.
SELECT t, snowflake_lower_bound(t) FROM unnest(ARRAY[
    '-infinity', '4713-01-01 BC', '2023-01-01', '2023-01-01 00:00:00.000001',
    '2092-09-06 15:47:35.551', '2092-09-06 15:47:35.551001', '294276-12-31', 'infinity']::timestamptz[]) t;

-- A layout may outlast timestamptz.
\set wide '''epoch=0 machine_bits=0 sequence_bits=1'''
SELECT snowflake_timestamp(snowflake_compose('294276-12-31 23:59:59.999', 0, 1, :wide), :wide),
       snowflake_lower_bound('infinity', :wide);
SELECT snowflake_timestamp(9223372036854775807, :wide);
\echo :SQLSTATE
SELECT snowflake_compose('infinity', 0, 0, :wide);
\echo :SQLSTATE
\set wide '''epoch=0 machine_bits=0 sequence_bits=1 unit_ms=1000'''
SELECT outcome(format('snowflake_timestamp(9223372036854775807, %L)', :wide)),
       snowflake_lower_bound('294276-12-31 23:59:58.5', :wide)
           = snowflake_compose('294276-12-31 23:59:59.5', 0, 0, :wide) AS rounded;

-- The last time unit of a layout has a bound, and a time after its start has none.
SELECT snowflake_lower_bound(t, 'sonyflake') AS last, snowflake_lower_bound(t + '1 us', 'sonyflake') AS none
FROM snowflake_timestamp(9223372036854775807, 'sonyflake') t;

-- A span is the distance between two bounds.
SELECT name, bool_and(snowflake_span(d, layout)
                      = snowflake_lower_bound(t + d, layout) - snowflake_lower_bound(t, layout)) AS law
FROM layouts, snowflake_timestamp(0, layout) t,
     unnest(ARRAY['0', '1 s', '1 day', '1 week -1 hour']::interval[]) d
GROUP BY name ORDER BY name COLLATE "C";

SELECT d, outcome(format('snowflake_span(%L)', d)) FROM unnest(ARRAY[
    '1 day', '1.9 ms', '25451 days', '25452 days', '2147483647 days', '-1 us', '1 month', '1 year']) d;

-- An ID has the millisecond that holds its time, also before 2000.
SELECT snowflake_timestamp(snowflake_compose(t, 0, 0, 'mastodon'), 'mastodon')
FROM unnest(ARRAY['1999-12-31 23:59:59.9999', '2000-01-01 00:00:00.0009']::timestamptz[]) t;

SELECT call, outcome(call) FROM unnest(ARRAY[
    'snowflake_timestamp(-1, ''default'')', 'snowflake_machine(-1, ''default'')',
    'snowflake_sequence(-1, ''tsid'')',
    'snowflake_decode(-1, ''default'')', 'snowflake_to_text(-1)',
    'snowflake_compose(now(), 1024, 0)', 'snowflake_compose(now(), -1, 0)',
    'snowflake_compose(now(), 0, 4096)', 'snowflake_compose(now(), 0, -1)',
    'snowflake_compose(''2022-12-31 23:59:59.9999'', 0, 0)',
    'snowflake_compose(''2092-09-06 15:47:35.552'', 0, 0)',
    'snowflake_compose(''-infinity'', 0, 0)']) call;

SELECT num_nonnulls(
    snowflake_timestamp(NULL), snowflake_timestamp(1, NULL), snowflake_machine(NULL),
    snowflake_sequence(NULL), snowflake_decode(NULL), snowflake_compose(now(), NULL, 0),
    snowflake_lower_bound(NULL), snowflake_span(NULL), snowflake_to_text(NULL), snowflake_from_text(NULL),
    snowflake_between(NULL, '-infinity', 'infinity'), snowflake_between(1, NULL, 'infinity'),
    snowflake_between(1::bigint << 40, '-infinity', NULL), snowflake_between(1, '-infinity', 'infinity', NULL));

-- The answers do not depend on the session, nor on who computes them.
CREATE TABLE ids AS SELECT sample_id(n) AS id FROM generate_series(0, 999) n;
CREATE VIEW digest AS
SELECT sum(extract(epoch FROM snowflake_timestamp(id)) + snowflake_machine(id) + snowflake_sequence(id)
           + snowflake_lower_bound(snowflake_timestamp(id)) % 1000003) AS sum,
       count(*) FILTER (WHERE snowflake_between(id, '2024-01-01 00:00+00', '2050-01-01 00:00+00'))
FROM ids;
SELECT snowflake_pin('epoch=1672502400000 machine_bits=8 sequence_bits=14');
TABLE digest;

SET TimeZone = 'Asia/Kathmandu';
SET DateStyle = 'German';
SET search_path = '';
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
DO $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) TABLE public.digest' INTO plan;
    ASSERT plan::text LIKE '%"Gather"%';
END
$$;
TABLE public.digest;

DROP TABLE public.ids CASCADE;
