
-- The layout type

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_internal.layout_in(cstring) RETURNS snowflake_layout
    AS 'MODULE_PATHNAME', 'snowflake_layout_in' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_in IS 'text input of snowflake_layout';

CREATE FUNCTION snowflake_internal.layout_out(snowflake_layout) RETURNS cstring
    AS 'MODULE_PATHNAME', 'snowflake_layout_out' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_out IS 'text output of snowflake_layout';

CREATE FUNCTION snowflake_internal.layout_recv(internal) RETURNS snowflake_layout
    AS 'MODULE_PATHNAME', 'snowflake_layout_recv' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_recv IS 'binary input of snowflake_layout';

CREATE FUNCTION snowflake_internal.layout_send(snowflake_layout) RETURNS bytea
    AS 'int8send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_send IS 'binary output of snowflake_layout';

CREATE TYPE snowflake_layout (
    INPUT = snowflake_internal.layout_in,
    OUTPUT = snowflake_internal.layout_out,
    RECEIVE = snowflake_internal.layout_recv,
    SEND = snowflake_internal.layout_send,
    LIKE = pg_catalog.int8
);
COMMENT ON TYPE snowflake_layout IS 'epoch and field widths of snowflake IDs';

CREATE FUNCTION snowflake_internal.layout_eq(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'int8eq' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_eq IS 'implementation of the = operator';

CREATE FUNCTION snowflake_internal.layout_ne(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'int8ne' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_ne IS 'implementation of the <> operator';

CREATE OPERATOR = (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_eq, COMMUTATOR = =, NEGATOR = <>, HASHES, MERGES,
    RESTRICT = pg_catalog.eqsel, JOIN = pg_catalog.eqjoinsel
);
COMMENT ON OPERATOR = (snowflake_layout, snowflake_layout) IS 'same layout';

CREATE OPERATOR <> (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = pg_catalog.neqsel, JOIN = pg_catalog.neqjoinsel
);
COMMENT ON OPERATOR <> (snowflake_layout, snowflake_layout) IS 'different layouts';

CREATE FUNCTION snowflake_internal.layout_names() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_layout_names' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.layout_names IS 'the names that stand for layouts';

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
