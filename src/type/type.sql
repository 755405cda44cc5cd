
-- The type snowflake: a bigint that the JSON functions do not take for a
-- number, and so write as a string.
--
-- It relates to bigint as varchar does to text.  It has no comparisons,
-- arithmetic or default operator classes, so the server uses those of bigint,
-- under any search_path.  That is also why a column can change between the two
-- types and keep its indexes.

CREATE TYPE snowflake;

CREATE FUNCTION snowflake_internal.id_in(cstring) RETURNS snowflake
    AS 'int8in' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.id_in IS 'text input of snowflake';

CREATE FUNCTION snowflake_internal.id_out(snowflake) RETURNS cstring
    AS 'int8out' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.id_out IS 'text output of snowflake';

CREATE FUNCTION snowflake_internal.id_recv(internal) RETURNS snowflake
    AS 'int8recv' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.id_recv IS 'binary input of snowflake';

CREATE FUNCTION snowflake_internal.id_send(snowflake) RETURNS bytea
    AS 'int8send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.id_send IS 'binary output of snowflake';

-- COALESCE, CASE and UNION mix only types of one category; N is for numbers.
CREATE TYPE snowflake (
    INPUT = snowflake_internal.id_in,
    OUTPUT = snowflake_internal.id_out,
    RECEIVE = snowflake_internal.id_recv,
    SEND = snowflake_internal.id_send,
    LIKE = pg_catalog.int8,
    CATEGORY = 'N'
);
COMMENT ON TYPE snowflake IS 'a bigint that becomes a string in JSON';


-- This must stay the only implicit cast from the type.  With a second one, the
-- server could not choose an operator, or would compare IDs as floats.
CREATE CAST (snowflake AS bigint) WITHOUT FUNCTION AS IMPLICIT;
COMMENT ON CAST (snowflake AS bigint) IS 'the same 64 bits';

-- Casts from the integers are implicit so that COALESCE(id, 0) keeps the type.
CREATE CAST (bigint AS snowflake) WITHOUT FUNCTION AS IMPLICIT;
COMMENT ON CAST (bigint AS snowflake) IS 'the same 64 bits';

-- The other casts are those of bigint.  Each gets a function with its exact
-- types: on 14 and 15, pg_upgrade may create it before the two casts above.
DO $$
DECLARE
    c record;
BEGIN
    FOR c IN
        SELECT * FROM (VALUES
            ('smallint',  'snowflake', 'int28',        'IMPLICIT'),
            ('integer',   'snowflake', 'int48',        'IMPLICIT'),
            ('numeric',   'snowflake', 'numeric_int8', 'ASSIGNMENT'),
            ('snowflake', 'smallint',  'int82',        'ASSIGNMENT'),
            ('snowflake', 'integer',   'int84',        'ASSIGNMENT'),
            ('snowflake', 'numeric',   'int8_numeric', 'ASSIGNMENT'),
            ('snowflake', 'float8',    'i8tod',        'ASSIGNMENT')
        ) AS casts (source, target, builtin, context)
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION snowflake_internal.%1$s_to_%2$s(%1$s) RETURNS %2$s
                AS %3$L LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
            COMMENT ON FUNCTION snowflake_internal.%1$s_to_%2$s IS 'cast from %1$s to %2$s';
            CREATE CAST (%1$s AS %2$s) WITH FUNCTION snowflake_internal.%1$s_to_%2$s AS %4$s;
            COMMENT ON CAST (%1$s AS %2$s) IS 'as for bigint';
        $sql$, VARIADIC ARRAY[c.source, c.target, c.builtin, c.context]);
    END LOOP;
END
$$;
