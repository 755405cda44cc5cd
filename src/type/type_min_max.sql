
-- min() and max() that keep the type, and still read one entry of an index.
-- min_max.c explains the state's type, and planner/type_order.c the operators.

CREATE TYPE snowflake_internal.extreme;

CREATE FUNCTION snowflake_internal.extreme_in(cstring) RETURNS snowflake_internal.extreme
    AS 'MODULE_PATHNAME', 'snowflake_extreme_in' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.extreme_in IS 'text input of extreme';

CREATE FUNCTION snowflake_internal.extreme_out(snowflake_internal.extreme) RETURNS cstring
    AS 'MODULE_PATHNAME', 'snowflake_extreme_out' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.extreme_out IS 'text output of extreme';

CREATE TYPE snowflake_internal.extreme (
    INPUT = snowflake_internal.extreme_in,
    OUTPUT = snowflake_internal.extreme_out,
    INTERNALLENGTH = 16,
    ALIGNMENT = double
);
COMMENT ON TYPE snowflake_internal.extreme IS 'state of min(snowflake) and max(snowflake)';

CREATE FUNCTION snowflake_internal.extreme_add(snowflake_internal.extreme, snowflake)
    RETURNS snowflake_internal.extreme
    AS 'MODULE_PATHNAME', 'snowflake_extreme_add' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.extreme_add IS 'transition function of min and max';

CREATE FUNCTION snowflake_internal.extreme_combine(snowflake_internal.extreme, snowflake_internal.extreme)
    RETURNS snowflake_internal.extreme
    AS 'MODULE_PATHNAME', 'snowflake_extreme_combine' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.extreme_combine IS 'combine function of min and max';

CREATE FUNCTION snowflake_internal.extreme_final(snowflake_internal.extreme) RETURNS snowflake
    AS 'MODULE_PATHNAME', 'snowflake_extreme_final' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.extreme_final IS 'final function of min and max';

DO $$
DECLARE
    o record;
BEGIN
    FOR o IN
        SELECT * FROM (VALUES ('#<', 'lt'), ('#<=', 'le'), ('#=', 'eq'), ('#>=', 'ge'), ('#>', 'gt'))
            AS operators (symbol, name)
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION snowflake_internal.id_%2$s(snowflake, snowflake) RETURNS boolean
                AS 'int8%2$s' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
            COMMENT ON FUNCTION snowflake_internal.id_%2$s IS 'implementation of the %1$s operator';
            CREATE OPERATOR snowflake_internal.%1$s (
                LEFTARG = snowflake, RIGHTARG = snowflake, FUNCTION = snowflake_internal.id_%2$s);
            COMMENT ON OPERATOR snowflake_internal.%1$s (snowflake, snowflake) IS 'for min and max only';
        $sql$, VARIADIC ARRAY[o.symbol, o.name]);
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.id_cmp(snowflake, snowflake) RETURNS integer
    AS 'btint8cmp' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.id_cmp IS 'comparison function of min_max_ops';

CREATE OPERATOR CLASS snowflake_internal.min_max_ops FOR TYPE snowflake USING btree AS
    OPERATOR 1 snowflake_internal.#<,
    OPERATOR 2 snowflake_internal.#<=,
    OPERATOR 3 snowflake_internal.#=,
    OPERATOR 4 snowflake_internal.#>=,
    OPERATOR 5 snowflake_internal.#>,
    FUNCTION 1 snowflake_internal.id_cmp(snowflake, snowflake);
COMMENT ON OPERATOR CLASS snowflake_internal.min_max_ops USING btree IS 'for min and max only';
COMMENT ON OPERATOR FAMILY snowflake_internal.min_max_ops USING btree IS 'for min and max only';

CREATE AGGREGATE min(snowflake) (
    STYPE = snowflake_internal.extreme, INITCOND = 'min', SORTOP = OPERATOR(snowflake_internal.#<),
    SFUNC = snowflake_internal.extreme_add, COMBINEFUNC = snowflake_internal.extreme_combine,
    FINALFUNC = snowflake_internal.extreme_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE min(snowflake) IS 'the smallest ID';

CREATE AGGREGATE max(snowflake) (
    STYPE = snowflake_internal.extreme, INITCOND = 'max', SORTOP = OPERATOR(snowflake_internal.#>),
    SFUNC = snowflake_internal.extreme_add, COMBINEFUNC = snowflake_internal.extreme_combine,
    FINALFUNC = snowflake_internal.extreme_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE max(snowflake) IS 'the largest ID';
