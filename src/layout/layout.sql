
-- Sorting and hashing layouts, for DISTINCT, GROUP BY and joins.  The order is
-- that of the stored word, and has no further meaning.

CREATE FUNCTION snowflake_internal.layout_lt(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'int8lt' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_lt IS 'implementation of the < operator';

CREATE FUNCTION snowflake_internal.layout_le(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'int8le' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_le IS 'implementation of the <= operator';

CREATE FUNCTION snowflake_internal.layout_ge(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'int8ge' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_ge IS 'implementation of the >= operator';

CREATE FUNCTION snowflake_internal.layout_gt(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'int8gt' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_gt IS 'implementation of the > operator';

CREATE FUNCTION snowflake_internal.layout_cmp(snowflake_layout, snowflake_layout) RETURNS integer
    AS 'btint8cmp' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_cmp IS 'B-tree comparison of snowflake_layout';

CREATE FUNCTION snowflake_internal.layout_hash(snowflake_layout) RETURNS integer
    AS 'hashint8' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_hash IS 'hash of snowflake_layout';

CREATE OPERATOR < (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_lt, COMMUTATOR = >, NEGATOR = >=
);
COMMENT ON OPERATOR < (snowflake_layout, snowflake_layout) IS 'sorts before';

CREATE OPERATOR <= (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_le, COMMUTATOR = >=, NEGATOR = >
);
COMMENT ON OPERATOR <= (snowflake_layout, snowflake_layout) IS 'does not sort after';

CREATE OPERATOR >= (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_ge, COMMUTATOR = <=, NEGATOR = <
);
COMMENT ON OPERATOR >= (snowflake_layout, snowflake_layout) IS 'does not sort before';

CREATE OPERATOR > (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_gt, COMMUTATOR = <, NEGATOR = <=
);
COMMENT ON OPERATOR > (snowflake_layout, snowflake_layout) IS 'sorts after';

CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 snowflake_internal.layout_cmp;
COMMENT ON OPERATOR CLASS snowflake_layout_ops USING btree IS 'sorts layouts';
COMMENT ON OPERATOR FAMILY snowflake_layout_ops USING btree IS 'sorts layouts';

CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 snowflake_internal.layout_hash;
COMMENT ON OPERATOR CLASS snowflake_layout_ops USING hash IS 'hashes layouts';
COMMENT ON OPERATOR FAMILY snowflake_layout_ops USING hash IS 'hashes layouts';

-- ALTER OPERATOR can set these only from PostgreSQL 17 on.
UPDATE pg_catalog.pg_operator SET oprcanmerge = true, oprcanhash = true
WHERE oid = '=(snowflake_layout, snowflake_layout)'::pg_catalog.regoperator::pg_catalog.oid;


-- Lengths of time as numbers of IDs

CREATE FUNCTION snowflake_span(duration interval) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_span(interval) IS 'how many ID values a length of time covers';

CREATE FUNCTION snowflake_span(duration interval, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_span(interval, snowflake_layout) IS 'how many ID values a length of time covers, under this layout';
