-- IDs as text
SELECT id, snowflake_to_text(id) FROM unnest(ARRAY[0, 31, 32, 9223372036854775807]) id;

SELECT count(*), bool_and(snowflake_from_text(text) = id) AS round_trip,
       bool_and(by_id = by_text) AS same_order
FROM (SELECT id, text, rank() OVER (ORDER BY id) AS by_id,
             rank() OVER (ORDER BY text COLLATE "C") AS by_text
      FROM generate_series(0, 9999) n, sample_id(n) id, snowflake_to_text(id) text) s;

-- As people type it
SELECT DISTINCT snowflake_from_text(value) FROM unnest(ARRAY[
    '0123456789ABC', '0123456789abc', '01234-56789-Abc', '  0123456789ABC ', E'\t0123456789ABC\r\n',
    'OI23456789ABC', 'ol23456789ABC', 'oL23456789ABC', 'Oi23456789ABC']) value;

SELECT value, outcome(format('snowflake_from_text(%L)', value)) FROM unnest(ARRAY[
    '', '---', '7', '0123456789AB', '0123456789ABCD', '38390726480144748', '0123456789ABU',
    '01234 56789ABC', '0123456789AB_', '8000000000000', 'ZZZZZZZZZZZZZ']) value;
SELECT outcome($$snowflake_from_text('0123456789AB' || convert_from('\xc3a9', 'UTF8'))$$);
SELECT outcome($$snowflake_from_text(repeat('junk', 262144))$$);
SELECT snowflake_from_text('0123456789AB');
