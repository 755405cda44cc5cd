-- The type snowflake, in expressions
CREATE TEMP TABLE v (s snowflake, b bigint, i int, h smallint);
INSERT INTO v VALUES (529940945576137173, 529940945576137172, 7, 3);

-- Every way into JSON gives a string, and both forms come back exact.
SELECT to_json(s), to_jsonb(s), to_json(ARRAY[s]) AS array, jsonb_build_object('id', s) FROM v;
SELECT json_agg(v), jsonb_object_agg(s, s) FROM v;
SELECT s FROM json_populate_recordset(NULL::v, '[{"s": "529940945576137173"}, {"s": 529940945576137173}]');

-- Input is that of bigint.
SELECT input, outcome(format('%L::snowflake', input))
FROM unnest('{" +12 ",-1,9223372036854775807,9223372036854775808,1.0,""}'::text[]) input;

-- What chooses among IDs keeps the type.  What computes gives a number.
CREATE FUNCTION pg_temp.try(expression text) RETURNS text
    RETURN outcome(format('SELECT concat(pg_typeof(x), '' '', x) FROM (SELECT %s AS x FROM v) q', expression));
SELECT expression, pg_temp.try(expression) FROM (VALUES
    ('min(s)'), ('max(s)'), ('array_agg(s)'), ('coalesce(s, 0)'), ('coalesce(i, s)'), ('coalesce(s, b)'),
    ('coalesce(b, s)'), ('greatest(s, b, i, h)'), ('CASE WHEN false THEN 0 ELSE s END'), ('nullif(s, 0)'),
    ('(SELECT s UNION SELECT b ORDER BY 1 LIMIT 1)'), ('ARRAY[s, 1] || b'), ('lag(s, 1, 0) OVER ()'),
    ('s + 1'), ('s - b'), ('s - s'), ('s % 16'), ('s >> 22'), ('s & 4095'), ('-s'), ('abs(s)'),
    ('sum(s)'), ('avg(s)'), ('to_hex(s)'), ('''#'' || s'), ('s::text'), ('s::text::snowflake'),
    ('s::numeric'), ('s::numeric::snowflake'), ('s::float8'), ('h::snowflake::smallint'),
    ('i::snowflake::int'), ('s::int'), ('snowflake_machine(s)'), ('snowflake_to_text(s)')
) e (expression);

-- Comparisons are exact: s and b are the same number as floats.
SELECT s = b AS eq, s <> b AS ne, s > b AS gt, b < s AS lt, s >= i AS int, h <= s AS smallint,
       s = '529940945576137173' AS literal, s IN (1, '2', 529940945576137172) AS list,
       s = ANY ('{529940945576137173}') AS array, s = ANY (ARRAY[b]) AS bigints,
       b = ANY (ARRAY[s]) AS snowflakes, s IS DISTINCT FROM b AS distinct
FROM v;

-- A parameter that is compared with an ID is a bigint, which every driver knows.
PREPARE find AS SELECT s FROM v WHERE s = $1 OR s = ANY ($2);
SELECT parameter_types FROM pg_prepared_statements WHERE name = 'find';
EXECUTE find('529940945576137173', '{}');

-- Expressions without the type mean what they did.
CREATE DOMAIN pg_temp.whole AS int;
SELECT expression, pg_temp.try(expression) FROM (VALUES
    ('max(h)'), ('max(i)'), ('max(b)'), ('max(''1'')'), ('min(NULL)'), ('max(i::pg_temp.whole)'),
    ('coalesce(h, i, b)'), ('i + ''1'''), ('i = 7.0')
) e (expression);
PREPARE plain AS SELECT max($1), snowflake_id($2), snowflake_nextval($3), snowflake_timestamp($4);
SELECT parameter_types FROM pg_prepared_statements WHERE name = 'plain';

-- min and max agree with those of bigint, at the ends of the range too.
CREATE TEMP TABLE samples AS
SELECT n % 7 AS g, n, (sample_id(n) * (1 - n % 3))::snowflake AS s FROM generate_series(0, 999) n
UNION ALL VALUES (7, 1000, NULL::snowflake), (8, 1001, '-9223372036854775808'), (9, 1002, '9223372036854775807');
SELECT count(*), bool_and(same) FROM (
    SELECT (min(s), max(s)) IS NOT DISTINCT FROM (min(s::bigint), max(s::bigint)) FROM samples GROUP BY g
    UNION ALL
    SELECT (min(s) OVER w, max(s) OVER w) IS NOT DISTINCT FROM (min(s::bigint) OVER w, max(s::bigint) OVER w)
    FROM samples WINDOW w AS (ORDER BY n ROWS 2 PRECEDING)
) q (same);
SELECT min(s), max(s) FROM samples WHERE false;

-- Outside an aggregate, the state is not changed in place.
SELECT snowflake_internal.extreme_add(state, 5), state
FROM unnest('{min,min 3,max 3}'::snowflake_internal.extreme[]) state;
SELECT outcome($$'mi'::snowflake_internal.extreme$$);
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'min_max_ops';
