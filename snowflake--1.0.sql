\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

-- Nothing that users need to name lives here, so neither their search_path
-- nor their GRANT ... IN SCHEMA reaches it.
CREATE SCHEMA snowflake_internal;
COMMENT ON SCHEMA snowflake_internal IS 'state and helpers of the snowflake extension';
GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;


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
    FUNCTION = snowflake_internal.layout_eq, COMMUTATOR = =, NEGATOR = <>,
    RESTRICT = pg_catalog.eqsel, JOIN = pg_catalog.eqjoinsel
);
COMMENT ON OPERATOR = (snowflake_layout, snowflake_layout) IS 'same layout';

CREATE OPERATOR <> (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = pg_catalog.neqsel, JOIN = pg_catalog.neqjoinsel
);
COMMENT ON OPERATOR <> (snowflake_layout, snowflake_layout) IS 'different layouts';


-- What is durable (src/store.c)
--
-- Each value is 2^61 plus the data.  The bounds make the server refuse a stray
-- setval(), the increment leaves nextval() no room, and a RESTART lands below
-- 2^61, where it is noticed.

CREATE SEQUENCE snowflake_internal.reserved_until
    MINVALUE 2305843009213693951 MAXVALUE 4611686018427387903 INCREMENT 4611686018427387904;
COMMENT ON SEQUENCE snowflake_internal.reserved_until IS 'a time that no ID has reached; do not alter';

CREATE SEQUENCE snowflake_internal.pinned_layout
    MINVALUE 2305843009213693951 MAXVALUE 4611686018427387903 INCREMENT 4611686018427387904;
COMMENT ON SEQUENCE snowflake_internal.pinned_layout IS 'the layout of this database''s IDs; do not alter';

SELECT pg_catalog.setval('snowflake_internal.pinned_layout', 2305843009213693952),
       pg_catalog.setval('snowflake_internal.reserved_until', 2305843009213693952);

-- Take back what ALTER DEFAULT PRIVILEGES may have given.
DO $$
DECLARE
    grantee pg_catalog.text;
BEGIN
    FOR grantee IN
        SELECT CASE acl.grantee WHEN 0::pg_catalog.oid THEN 'PUBLIC'
               ELSE acl.grantee::pg_catalog.regrole::pg_catalog.text END
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) acl
        WHERE c.oid = 'snowflake_internal.reserved_until'::pg_catalog.regclass::pg_catalog.oid
          AND acl.grantee <> c.relowner
    LOOP
        EXECUTE pg_catalog.concat('REVOKE ALL ON ALL SEQUENCES IN SCHEMA snowflake_internal FROM ', grantee);
    END LOOP;
END
$$;


-- Dump and restore
--
-- pg_dump would restore a sequence with setval(), over whatever the target
-- holds.  So it dumps the table below instead, with a filter that yields the
-- live state in place of the table's rows, and loading that row merges it into
-- the target's.  A CHECK does that because --disable-triggers cannot skip one.

CREATE FUNCTION snowflake_internal.dump_state(OUT layout snowflake_layout, OUT reserved_until_ms bigint)
    AS 'MODULE_PATHNAME', 'snowflake_dump_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.dump_state IS 'the layout and reservation, for pg_dump';

CREATE FUNCTION snowflake_internal.restore_state(layout snowflake_layout, reserved_until_ms bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_restore_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.restore_state IS 'takes in the layout and reservation of a dump';

CREATE TABLE snowflake_internal.restored_state (
    layout snowflake_layout,
    reserved_until_ms bigint NOT NULL,
    CONSTRAINT take_in CHECK (snowflake_internal.restore_state(layout, reserved_until_ms))
);
COMMENT ON TABLE snowflake_internal.restored_state IS 'the layout and reservation of each dump restored here';

SELECT pg_catalog.pg_extension_config_dump('snowflake_internal.restored_state',
    'WHERE false UNION ALL SELECT * FROM snowflake_internal.dump_state() WHERE reserved_until_ms IS NOT NULL');

GRANT SELECT ON snowflake_internal.restored_state TO PUBLIC;
GRANT INSERT ON snowflake_internal.restored_state TO pg_database_owner;


-- Generate

CREATE FUNCTION snowflake_internal.nextval_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_nextval_support' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_internal.nextval_support IS 'planner support that lets COPY batch its inserts';

-- src/copy.c explains these twins and their COST.
CREATE FUNCTION snowflake_internal.nextval_in_copy(internal, machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval_in_copy' LANGUAGE C STABLE PARALLEL UNSAFE COST 100;
COMMENT ON FUNCTION snowflake_internal.nextval_in_copy(internal, integer) IS 'snowflake_nextval(integer) as COPY calls it';

CREATE FUNCTION snowflake_internal.nextval_in_copy(internal) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval_in_copy' LANGUAGE C STABLE PARALLEL UNSAFE COST 100;
COMMENT ON FUNCTION snowflake_internal.nextval_in_copy(internal) IS 'snowflake_nextval() as COPY calls it';

CREATE FUNCTION snowflake_nextval(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE SUPPORT snowflake_internal.nextval_support;
COMMENT ON FUNCTION snowflake_nextval(integer) IS 'the next ID for this machine id';

CREATE FUNCTION snowflake_nextval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE SUPPORT snowflake_internal.nextval_support;
COMMENT ON FUNCTION snowflake_nextval() IS 'the next ID for snowflake.machine_id';

CREATE FUNCTION snowflake_currval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_currval() IS 'the last ID that this transaction drew';


-- Read and search

CREATE FUNCTION snowflake_current_layout() RETURNS snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_current_layout() IS 'the pinned layout, or that of the settings until one is pinned';

CREATE FUNCTION snowflake_timestamp(id bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint) IS 'when an ID was made';

CREATE FUNCTION snowflake_timestamp(id bigint, layout snowflake_layout) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint, snowflake_layout) IS 'when an ID was made, under this layout';

CREATE FUNCTION snowflake_machine(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_machine(bigint) IS 'the machine id of an ID';

CREATE FUNCTION snowflake_machine(id bigint, layout snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_machine(bigint, snowflake_layout) IS 'the machine id of an ID, under this layout';

CREATE FUNCTION snowflake_sequence(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_sequence(bigint) IS 'the sequence number of an ID';

CREATE FUNCTION snowflake_sequence(id bigint, layout snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_sequence(bigint, snowflake_layout) IS 'the sequence number of an ID, under this layout';

CREATE FUNCTION snowflake_decode(id bigint,
        OUT created_at timestamptz, OUT machine_id integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'all three fields of an ID';

CREATE FUNCTION snowflake_decode(id bigint, layout snowflake_layout,
        OUT created_at timestamptz, OUT machine_id integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS 'all three fields of an ID, under this layout';

CREATE FUNCTION snowflake_compose(created_at timestamptz, machine_id integer, sequence integer) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer) IS 'the ID with these fields';

CREATE FUNCTION snowflake_compose(created_at timestamptz, machine_id integer, sequence integer,
        layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer, snowflake_layout) IS 'the ID with these fields, under this layout';

CREATE FUNCTION snowflake_lower_bound(t timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_lower_bound(timestamptz) IS 'the smallest ID made at or after a time';

CREATE FUNCTION snowflake_lower_bound(t timestamptz, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_lower_bound(timestamptz, snowflake_layout) IS 'the smallest ID made at or after a time, under this layout';

-- Not STRICT, or the planner would not inline it and could not use an index.
CREATE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz) RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN id >= snowflake_lower_bound(since) AND id < snowflake_lower_bound(until);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz) IS 'was the ID made at or after since, and before until?';

CREATE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz,
        layout snowflake_layout) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= snowflake_lower_bound(since, layout) AND id < snowflake_lower_bound(until, layout);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz, snowflake_layout) IS 'was the ID made at or after since, and before until, under this layout?';


-- Convert

CREATE FUNCTION snowflake_to_text(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_text(bigint) IS 'an ID as 13 characters of Crockford base 32';

CREATE FUNCTION snowflake_from_text(text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_text(text) IS 'the ID for 13 characters of Crockford base 32';


-- Operate

CREATE FUNCTION snowflake_internal.status(
        OUT layout snowflake_layout, OUT pinned boolean, OUT machine_id integer,
        OUT exhausted_at timestamptz, OUT reserved_until timestamptz, OUT drift interval,
        OUT clock_regressions bigint, OUT waits bigint, OUT problem text)
    AS 'MODULE_PATHNAME', 'snowflake_status' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.status IS 'the row of snowflake_status';

CREATE VIEW snowflake_status AS SELECT * FROM snowflake_internal.status();
GRANT SELECT ON snowflake_status TO PUBLIC;
COMMENT ON VIEW snowflake_status IS 'layout and health of this database''s generator';
COMMENT ON COLUMN snowflake_status.layout IS 'the pinned layout, or that of the settings until one is pinned';
COMMENT ON COLUMN snowflake_status.pinned IS 'is the layout stored in the database?';
COMMENT ON COLUMN snowflake_status.machine_id IS 'the value of snowflake.machine_id';
COMMENT ON COLUMN snowflake_status.exhausted_at IS 'when the time bits run out';
COMMENT ON COLUMN snowflake_status.reserved_until IS 'a stored time that no ID has reached';
COMMENT ON COLUMN snowflake_status.drift IS 'how far ahead of the clock the next ID would be';
COMMENT ON COLUMN snowflake_status.clock_regressions IS 'steps back of the clock seen since server start';
COMMENT ON COLUMN snowflake_status.waits IS 'calls that outran their layout since server start, in all databases';
COMMENT ON COLUMN snowflake_status.problem IS 'what needs attention, or NULL';

CREATE FUNCTION snowflake_pin(layout snowflake_layout) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_pin(snowflake_layout) IS 'stores this database''s layout before its first ID; not undone by a rollback';

CREATE FUNCTION snowflake_advance(id bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_advance(bigint) IS 'makes all later IDs exceed this one; not undone by a rollback';

CREATE FUNCTION snowflake_reset() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_reset() IS 'forgets the layout and which IDs were drawn, once the transaction commits';

CREATE FUNCTION snowflake_adopt(tbl regclass, col name, machine_id integer DEFAULT NULL,
        also text[] DEFAULT '{}', dry_run boolean DEFAULT false)
    RETURNS TABLE (kind text, object text, detail text)
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_adopt(regclass, name, integer, text[], boolean) IS 'moves an integer key to snowflake IDs';

-- Dumps, COPY and the view must work whatever the default privileges are.
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_internal TO PUBLIC;
