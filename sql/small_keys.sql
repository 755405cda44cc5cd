-- Under the database's layout, small keys have no time.
SELECT snowflake_reset();
SELECT id, snowflake_timestamp(id) IS NOT NULL AS has_time, snowflake_machine(id), snowflake_sequence(id),
       snowflake_decode(id) IS NULL AS no_fields, snowflake_between(id, '-infinity', 'infinity'),
       snowflake_sequence(abs(id), 'default') AS with_layout
FROM unnest('{-1, 0, 999, 1099511627775, 1099511627776}'::bigint[]) id;

-- The bound is the end of the layout's first hour, but from 2^32 to 2^40.
CREATE FUNCTION pg_temp.bound_of(layout snowflake_layout) RETURNS bigint LANGUAGE sql AS $$
    SELECT snowflake_reset(), snowflake_pin(layout);
    SELECT snowflake_lower_bound('-infinity');
$$;
SELECT layout, pg_temp.bound_of(layout::snowflake_layout) FROM unnest(ARRAY[
    'twitter', 'mastodon', 'javascript', 'epoch=2020-01-01 machine_bits=0 sequence_bits=4']) layout;

-- So the recipe that deletes old rows spares those of a sequence, with no adoption.
SELECT snowflake_reset();
CREATE TEMP TABLE t (id bigserial PRIMARY KEY);
INSERT INTO t SELECT FROM generate_series(1, 100);
ALTER TABLE t ALTER id SET DEFAULT snowflake_id(1);
INSERT INTO t VALUES (DEFAULT), (snowflake_compose('2023-06-01', 1, 0));
WITH gone AS (DELETE FROM t WHERE snowflake_timestamp(id) < now() - interval '30 days' RETURNING id)
SELECT count(*) AS deleted FROM gone;
SELECT count(*) AS kept FROM t;

-- A layout whose IDs would be that small is not pinned, in any of the three ways.
SELECT snowflake_reset();
SELECT set_config('snowflake.epoch', (extract(epoch FROM now()) * 1000 - 1000)::bigint::text, false) IS NOT NULL AS set;
SELECT call, outcome(call) FROM unnest(ARRAY[
    'snowflake_pin(snowflake_current_layout())', 'snowflake_nextval(1)', 'snowflake_advance(1)']) call;
SELECT pinned FROM snowflake_status;
