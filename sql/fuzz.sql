-- Seeded mutations of valid input.  A parser gives a value that survives a
-- round trip, or its own error.  FUZZ_ROUNDS makes the run longer.
\set rounds `echo "${FUZZ_ROUNDS:-2000}"`
SET fuzz.rounds = :rounds;
SELECT snowflake_reset();
SELECT setseed(0.42);

CREATE FUNCTION pick(choices text[]) RETURNS text
    RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE FUNCTION mutated(seeds text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text := pick(seeds);
BEGIN
    FOR i IN 0..floor(random() * 4) LOOP
        result := overlay(result
            PLACING CASE WHEN random() < 0.4 THEN chr(1 + floor(random() * 127)::int)
                    ELSE pick(ARRAY['', ' ', '=', ',', '-', '+', '.', ':', '/', '%s', '0', '7', 'Z', 'T', 'J',
                                    'epoch', 'epoch=', 'now', 'BC', 'Europe/Paris', '9223372036854775808',
                                    convert_from('\xc3a9', 'UTF8'), repeat('9', 300), repeat(' ', 990)]) END
            FROM 1 + floor(random() * (length(result) + 1))::int FOR floor(random() * 3)::int);
    END LOOP;
    RETURN result;
END
$$;

CREATE FUNCTION fuzz(parse text, print text, seeds text[], sqlstate text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    input text;
    result text;
    accepted int := 0;
    refused int := 0;
BEGIN
    FOR i IN 1..current_setting('fuzz.rounds')::int LOOP
        input := mutated(seeds);
        result := outcome(format(parse, input));
        IF starts_with(result, sqlstate || ' ') THEN
            ASSERT result NOT LIKE '%NO HINT', input;
            refused := refused + 1;
        ELSE
            ASSERT outcome(format(print, result)) = result, format('%L gave %s', input, result);
            accepted := accepted + 1;
        END IF;
    END LOOP;
    RETURN format('some accepted: %s, some refused: %s', accepted > 20, refused > 20);
END
$$;

SELECT fuzz('snowflake_from_text(%L)', 'snowflake_from_text(snowflake_to_text(%L))',
            ARRAY['0123456789ABC', '7ZZZZ-ZZZZ-ZZZZ', ' 1asd13xh1f8oo '], '22P02');

SELECT fuzz('%L::snowflake_layout', '%L::snowflake_layout',
            ARRAY['twitter', 'epoch=0 unit_ms=10 machine_bits=16 sequence_bits=8 machine_last=true',
                  'epoch=1672531200000 machine_bits=10 sequence_bits=12',
                  'sequence_bits = 8, epoch = 4 Mar 2020 01:00+01, machine_bits = 4'], '22P02');

SELECT fuzz('CASE WHEN set_config(''snowflake.epoch'', %L, true) IS NOT NULL
             THEN snowflake_current_layout() END', '%L::snowflake_layout',
            ARRAY['1672531200000', '2020-03-04T00:00:00.000Z', 'March 4, 2020 1:00 Europe/Paris'], '22023');

DROP FUNCTION fuzz, mutated, pick;
