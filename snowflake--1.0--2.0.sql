-- Updates version 1.0 to 2.0.  The result must equal what the files in src/ make.
\echo Use "ALTER EXTENSION snowflake UPDATE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    found_here record;
BEGIN
    -- The owner of the extension's schema must not swap it for another meanwhile.
    PERFORM FROM pg_namespace n JOIN pg_extension ON extnamespace = n.oid
    WHERE extname = 'snowflake' AND n.oid = '@extschema@'::regnamespace FOR SHARE OF n;
    IF NOT FOUND THEN
        RAISE object_in_use USING MESSAGE = 'schema @extschema@ was renamed concurrently', HINT = 'Try again.';
    END IF;

    -- Another role may have owned restored_state, or put a trigger on it.  So it is
    -- neither read nor altered, but dropped, under whatever name it has now.
    FOR found_here IN
        SELECT c.oid::regclass AS name, CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END AS kind,
            c.oid = ANY (extconfig) AS is_member
        FROM pg_class c, pg_extension
        WHERE extname = 'snowflake' AND c.oid = ANY (extconfig || to_regclass('snowflake_internal.restored_state')::oid)
    LOOP
        IF found_here.is_member THEN
            EXECUTE format('ALTER EXTENSION snowflake DROP %s %s', found_here.kind, found_here.name);
        END IF;
        EXECUTE format('DROP %s %s', found_here.kind, found_here.name);
    END LOOP;

    -- Default privileges may have let other roles create objects in our schema.
    SELECT pg_describe_object(d.classid, d.objid, 0) AS name INTO found_here
    FROM pg_depend d JOIN pg_shdepend s USING (classid, objid) JOIN pg_roles r ON r.oid = s.refobjid
    WHERE (d.refclassid, d.refobjid) = ('pg_namespace'::regclass, 'snowflake_internal'::regnamespace)
        AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND s.deptype = 'o' AND NOT rolsuper;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s does not belong to a superuser', found_here.name),
            HINT = 'Drop it, or move it out of the schema snowflake_internal.';
    END IF;
END
$$;

DROP FUNCTION snowflake_internal.dump_state, snowflake_internal.restore_state;

SET LOCAL search_path = @extschema@, pg_temp;

-- Adoption is now in the extension snowflake_adopt.
DROP FUNCTION snowflake_adopt(regclass, name, integer, text[], boolean);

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

-- ALTER OPERATOR can set these only from PostgreSQL 17 on.
UPDATE pg_catalog.pg_operator SET oprcanmerge = true, oprcanhash = true
WHERE oid OPERATOR(pg_catalog.=) '=(snowflake_layout, snowflake_layout)'::pg_catalog.regoperator::pg_catalog.oid;

-- What a declaration of the layout needs (declaration.c)

CREATE FUNCTION snowflake_internal.declaration_handler() RETURNS language_handler
    AS 'MODULE_PATHNAME', 'snowflake_declaration_handler' LANGUAGE C;
COMMENT ON FUNCTION snowflake_internal.declaration_handler IS 'runs snowflake_pin.layout()';

CREATE FUNCTION snowflake_internal.declaration_validator(oid) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_declaration_validator' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_internal.declaration_validator IS 'pins the layout of a new snowflake_pin.layout()';

-- Whoever restores a dump must be able to create the function.  That is the
-- role that installed the extension or, after a superuser, the database's owner.
-- A grant would outlive its role in pg_init_privs, and then break every dump.
DO $$
BEGIN
    EXECUTE pg_catalog.format('CREATE SCHEMA snowflake_pin AUTHORIZATION %I', VARIADIC ARRAY(
        SELECT CASE WHEN r.rolsuper THEN 'pg_database_owner' ELSE r.rolname END
        FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) e.extowner
        WHERE e.extname OPERATOR(pg_catalog.=) 'snowflake'));
END
$$;
COMMENT ON SCHEMA snowflake_pin IS 'holds the pinned snowflake layout, so that it travels with the schema';

-- Generating, decoding and changing the stored state

ALTER FUNCTION snowflake_nextval(integer) PARALLEL RESTRICTED;
ALTER FUNCTION snowflake_nextval() PARALLEL RESTRICTED;
ALTER FUNCTION snowflake_currval() PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_nextval() IS 'the next ID for this server''s machine id';
COMMENT ON FUNCTION snowflake_currval() IS 'the last ID that this transaction generated';

CREATE FUNCTION snowflake_id(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_id(integer) IS 'the next ID for this machine id';

CREATE FUNCTION snowflake_id() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION snowflake_id() IS 'the next ID for this server''s machine id';

CREATE FUNCTION snowflake_span(duration interval) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_span(interval) IS 'how many ID values a length of time covers';

CREATE FUNCTION snowflake_span(duration interval, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_span(interval, snowflake_layout) IS 'how many ID values a length of time covers, under this layout';

ALTER FUNCTION snowflake_advance(bigint) CALLED ON NULL INPUT;

CREATE OR REPLACE FUNCTION snowflake_reset() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_reset_store' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_reset() IS 'forgets the layout and which IDs were generated, once the transaction commits';

-- Dump and restore (restore.c)
--
-- pg_dump would restore a sequence with setval(), over whatever the target
-- holds.  So it dumps the table below instead, with a filter that yields the
-- live state in place of the table's rows, and loading that row merges it into
-- the target's.  A CHECK does that because --disable-triggers cannot skip one.
--
-- first_dated_id is not used.  It is there for the dumps of version 1.1.

CREATE FUNCTION snowflake_internal.dump_state(
        OUT layout snowflake_layout, OUT reserved_until_ms bigint, OUT first_dated_id bigint)
    AS 'MODULE_PATHNAME', 'snowflake_dump_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.dump_state IS 'the stored state, for pg_dump';

CREATE FUNCTION snowflake_internal.restore_state(
        layout snowflake_layout, reserved_until_ms bigint, first_dated_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_restore_state' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION snowflake_internal.restore_state IS 'merges the state of a dump into the stored state';

CREATE TABLE snowflake_internal.restored_state (
    layout snowflake_layout,
    reserved_until_ms bigint NOT NULL,
    first_dated_id bigint,
    CONSTRAINT merge_into_stored_state
        CHECK (snowflake_internal.restore_state(layout, reserved_until_ms, first_dated_id))
);
COMMENT ON TABLE snowflake_internal.restored_state IS 'the stored state of each dump restored here';

-- Without this, a publication of all tables would forbid DELETE.
ALTER TABLE snowflake_internal.restored_state REPLICA IDENTITY FULL;

SELECT pg_catalog.pg_extension_config_dump('snowflake_internal.restored_state',
    'WHERE false UNION ALL SELECT * FROM snowflake_internal.dump_state() WHERE reserved_until_ms IS NOT NULL');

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

-- The bounds that time filters become (functions/decode.c)

CREATE FUNCTION snowflake_internal.first_id(t timestamptz, inclusive boolean) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_first_id' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.first_id(timestamptz, boolean) IS 'where the IDs after a time start';

CREATE FUNCTION snowflake_internal.first_id(t timestamptz, inclusive boolean, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_first_id' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.first_id(timestamptz, boolean, snowflake_layout) IS 'where the IDs after a time start, under this layout';

CREATE FUNCTION snowflake_internal.last_id(t timestamptz, inclusive boolean) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_id' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.last_id(timestamptz, boolean) IS 'where the IDs before a time end';

CREATE FUNCTION snowflake_internal.last_id(t timestamptz, inclusive boolean, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_id' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.last_id(timestamptz, boolean, snowflake_layout) IS 'where the IDs before a time end, under this layout';

CREATE FUNCTION snowflake_internal.instant(timestamp) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_timestamp_instant' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.instant(timestamp) IS 'a cast to timestamptz that cannot overflow';

CREATE FUNCTION snowflake_internal.instant(date) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_date_instant' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.instant(date) IS 'a cast to timestamptz that cannot overflow';

ALTER FUNCTION snowflake_internal.nextval_support(internal) RENAME TO planner_support;
COMMENT ON FUNCTION snowflake_internal.planner_support IS 'lets COPY batch its inserts, and a search by time use the key''s index';

ALTER FUNCTION snowflake_id(integer) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_id() SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_timestamp(bigint) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_timestamp(bigint, snowflake_layout) SUPPORT snowflake_internal.planner_support;

CREATE FUNCTION snowflake_internal.time_of(id bigint, layout snowflake_layout, lowest bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_time_of' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT snowflake_internal.planner_support;
COMMENT ON FUNCTION snowflake_internal.time_of IS 'when an ID was made, under this layout; NULL for a key below lowest';

-- The status.  Users' views may depend on ours, so that is replaced and not dropped.

ALTER FUNCTION snowflake_internal.status() RENAME TO old_status;

CREATE FUNCTION snowflake_internal.status(
        OUT layout snowflake_layout, OUT pinned boolean, OUT machine_id integer,
        OUT exhausted_at timestamptz, OUT reserved_until timestamptz, OUT drift interval,
        OUT clock_regressions bigint, OUT waits bigint, OUT problem text, OUT machine_id_source text)
    AS 'MODULE_PATHNAME', 'snowflake_status' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.status IS 'the row of snowflake_status';

CREATE OR REPLACE VIEW snowflake_status AS SELECT * FROM snowflake_internal.status();
DROP FUNCTION snowflake_internal.old_status();
COMMENT ON COLUMN snowflake_status.machine_id IS 'the machine id of snowflake_nextval() without an argument';
COMMENT ON COLUMN snowflake_status.machine_id_source IS 'where the machine id comes from: setting, hostname, network or citus';

-- The catalogs in the shape that snowflake_check() and the extension snowflake_adopt ask about.
--
-- A superuser owns these views, so none may be writable, whatever is granted on it.  Each has a join
-- or a UNION, which makes a view read-only.

-- A view's operators are chosen now, so keep those of the extension's schema out of sight.
SET LOCAL search_path = snowflake_internal, pg_temp;

CREATE VIEW relation AS
    SELECT c.oid AS rel, format('%I.%I', nspname, relname) AS tbl,
        pg_has_role(relowner, 'USAGE') AS owned,
        EXISTS (SELECT FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') AS in_extension,
        relname, relnamespace, relkind, relowner, reltype, reloftype, relispartition, relforcerowsecurity
    FROM pg_class c LEFT JOIN pg_namespace n ON n.oid = relnamespace;
COMMENT ON VIEW relation IS 'pg_class, with names that mean the same under any search_path';

CREATE VIEW attribute AS
    SELECT r.*, format('%s.%I', tbl, attname) AS col,
        attnum, attname, atttypid, attlen, attinhcount, attidentity, attgenerated
    FROM relation r JOIN pg_attribute ON attrelid = rel
    WHERE attnum > 0 AND NOT attisdropped;
COMMENT ON VIEW attribute IS 'pg_attribute, with names that mean the same under any search_path';

CREATE VIEW link AS
    SELECT conname, conparentid, conrelid AS rel, attnum, confrelid AS target_rel, target_attnum
    FROM pg_constraint, unnest(conkey, confkey) AS pair(attnum, target_attnum)
    WHERE contype = 'f';
COMMENT ON VIEW link IS 'each pair of columns in each foreign key';

CREATE VIEW column_sequence AS
    SELECT refobjid AS rel, refobjsubid AS attnum, seqrelid AS sequence,
        true AS is_owner, deptype = 'i' AS is_identity
    FROM pg_sequence JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid
    WHERE refclassid = 'pg_class'::regclass
    UNION ALL
    SELECT adrelid, adnum::integer, seqrelid, false, false
    FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
        JOIN pg_sequence ON refclassid = 'pg_class'::regclass AND refobjid = seqrelid;
COMMENT ON VIEW column_sequence IS 'the sequences that each column owns, or that its default calls';

-- A domain has the output function of its base type.
CREATE VIEW integer_type AS
    SELECT t.oid AS type, t.typlen < 8 AS narrow
    FROM pg_type t JOIN pg_type base USING (typoutput)
    WHERE base.oid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, '@extschema@.snowflake'::regtype);
COMMENT ON VIEW integer_type IS 'the types that a key may have';

CREATE VIEW holding_type AS
    SELECT type, narrow, 'int8'::regtype AS wide_type FROM integer_type
    UNION ALL
    SELECT t.oid, narrow, 'int8[]'::regtype
    FROM integer_type JOIN pg_type element ON element.oid = type
        JOIN pg_type t ON coalesce(nullif(t.typbasetype, 0), t.oid) = element.typarray;
COMMENT ON VIEW holding_type IS 'the types that can hold keys: integers, and arrays of them';

-- A job of snowflake_adopt_online is a table of that extension's type online_task.  Its constraint
-- "adopts" depends on the table that has the key.
CREATE VIEW online_job AS
    SELECT j.oid::regclass AS job, j.relowner AS owner, (
        SELECT min(d.refobjid) FROM pg_constraint c JOIN pg_depend d ON (d.classid, d.objid) = (c.tableoid, c.oid)
        WHERE (conrelid, conname) = (j.oid, 'adopts') AND d.refclassid = j.tableoid AND d.refobjid <> j.oid
    )::regclass AS tbl
    FROM pg_extension e
        JOIN pg_depend member ON (member.refclassid, member.refobjid) = (e.tableoid, e.oid)
        JOIN pg_type t ON (t.tableoid, t.oid) = (member.classid, member.objid)
        JOIN pg_depend typed ON (typed.refclassid, typed.refobjid) = (t.tableoid, t.oid)
        JOIN pg_class j ON (j.tableoid, j.oid, j.reloftype) = (typed.classid, typed.objid, t.oid)
    WHERE extname = 'snowflake_adopt' AND typname = 'online_task';
COMMENT ON VIEW online_job IS 'the online adoptions that have begun and not ended';

CREATE FUNCTION snake_case(name name) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN lower(regexp_replace(name, '([a-z])[ -]?([A-Z])', E'\\1_\\2', 'g'));
COMMENT ON FUNCTION snake_case IS 'turns customerId into customer_id';

SET LOCAL search_path = @extschema@, pg_temp;

-- The columns that snowflake_check() looks at, and the rows that it gives.

SET LOCAL search_path = snowflake_internal, pg_temp;

CREATE TYPE finding AS (kind text, object text, detail text);
COMMENT ON TYPE finding IS 'a row of snowflake_check';

CREATE VIEW checked_column AS
    SELECT a.*, t.typoutput::oid = 'id_out'::regproc::oid AS is_snowflake
    FROM attribute a JOIN pg_type t ON t.oid = atttypid JOIN pg_class c ON c.oid = rel
    WHERE a.relkind IN ('r', 'p', 'f') AND relpersistence <> 't'
        AND a.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace);
COMMENT ON VIEW checked_column IS 'the columns of users'' lasting tables';

-- "machine" is the text of the call's argument, and empty if it has none.  Given no relation,
-- pg_get_expr() takes no lock, but would fail on the expression of a generated column.
CREATE VIEW generating_column AS
    WITH caller AS (
        SELECT classid, objid FROM pg_depend JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND refobjid = p.oid
        WHERE prosupport::oid = 'planner_support'::regproc::oid AND provolatile = 'v'
    ), found(rel, attnum, expression) AS (
        SELECT adrelid, adnum, adbin FROM pg_attrdef WHERE (tableoid, oid) IN (TABLE caller)
        UNION ALL
        SELECT attrelid, attnum, typdefaultbin FROM pg_type t JOIN pg_attribute ON atttypid = t.oid
        WHERE (t.tableoid, t.oid) IN (TABLE caller) AND NOT atthasdef
    )
    SELECT c.*, substring(pg_get_expr(expression, 0), 'snowflake_(?:id|nextval|serial)[(]([^)]*)') AS machine
    FROM found JOIN checked_column c USING (rel, attnum) WHERE attgenerated = '';
COMMENT ON VIEW generating_column IS 'the columns whose default, or whose domain''s default, generates an ID';

CREATE VIEW snowflake_key AS
    SELECT rel, attnum, relname, attname, col FROM generating_column JOIN integer_type ON type = atttypid
    WHERE attinhcount = 0
    UNION
    SELECT rel, attnum, relname, attname, col
    FROM checked_column JOIN pg_index ON (indrelid, indkey[0]) = (rel, attnum)
    WHERE is_snowflake AND indisunique AND indnkeyatts = 1 AND attinhcount = 0;
COMMENT ON VIEW snowflake_key IS 'the keys that hold snowflake IDs, by their default or their type';

CREATE VIEW stored_key AS
    WITH RECURSIVE key(rel, attname, machine) AS (
        SELECT rel, attname, machine FROM generating_column
        UNION
        SELECT rel, attname, '' FROM snowflake_key WHERE (rel, attnum) NOT IN (SELECT rel, attnum FROM generating_column)
        UNION
        SELECT inhrelid, attname, machine FROM key JOIN pg_inherits ON inhparent = rel
    )
    SELECT rel, attnum, col,
        CASE WHEN machine ~ '^[0-9]{1,9}$' THEN machine::integer ELSE (SELECT machine_id FROM status()) END AS machine_id
    FROM key JOIN checked_column USING (rel, attname) JOIN integer_type ON type = atttypid
    WHERE relkind = 'r' AND NOT narrow;
COMMENT ON VIEW stored_key IS 'each table, partition or child that stores a snowflake key, with the machine id that fills it';

-- A column that only owns a sequence is not filled by it.
CREATE VIEW counting_column AS
    SELECT c.*, sequence FROM column_sequence JOIN checked_column c USING (rel, attnum)
    WHERE (is_identity OR NOT is_owner) AND attinhcount = 0 AND atttypid IN (SELECT type FROM integer_type);
COMMENT ON VIEW counting_column IS 'the integer columns that a sequence fills';

SET LOCAL search_path = @extschema@, pg_temp;

-- The checks of keys, and of the columns that refer to them.

CREATE FUNCTION snowflake_internal.percent_used(sequence oid, column_bytes smallint) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_percent_used' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.percent_used IS 'how much of its range a sequence has used, if at least half';

CREATE FUNCTION snowflake_internal.holds_ids(index oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_holds_ids' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.holds_ids IS 'does an index hold a key that looks like a snowflake ID?';

-- A narrow column that references a wider key runs out before the key does.
CREATE FUNCTION snowflake_internal.check_ranges() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH key AS (
        TABLE counting_column
    ), reference AS MATERIALIZED (
        SELECT col, attlen, target_rel, target_attnum FROM link JOIN checked_column USING (rel, attnum)
        WHERE conparentid = 0 AND attlen IN (2, 4)
    ), filled(col, attlen, sequence, advice) AS (
        SELECT col, attlen, sequence, 'Move it to snowflake IDs with snowflake_adopt().' FROM key
        UNION
        SELECT c.col, c.attlen, sequence, format('Make it as wide as %s, which it references.', key.col)
        FROM reference c JOIN key ON (key.rel, key.attnum) = (target_rel, target_attnum)
        WHERE c.attlen < key.attlen
    ), measured AS MATERIALIZED (
        SELECT *, percent_used(sequence, attlen) AS percent FROM filled JOIN pg_sequence ON seqrelid = sequence
        WHERE NOT seqcycle
    )
    SELECT 'range', col,
        format('Sequence %s has used %s%% of the range that the column can get. %s', sequence::regclass, percent, advice)
    FROM measured WHERE percent IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_internal.check_ranges IS 'integer keys past half their range';

CREATE FUNCTION snowflake_internal.check_references() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH RECURSIVE reached(rel, attnum, key) AS (
        SELECT rel, attnum, col FROM snowflake_key
        UNION
        SELECT link.rel, link.attnum, key
        FROM reached JOIN link ON (target_rel, target_attnum) = (reached.rel, reached.attnum)
        WHERE conparentid = 0
    )
    SELECT 'narrow', col, format('The column is too narrow for the IDs of %s. Change it to bigint.', min(key))
    FROM reached JOIN checked_column USING (rel, attnum) JOIN integer_type ON type = atttypid
    WHERE narrow GROUP BY col
$$;
COMMENT ON FUNCTION snowflake_internal.check_references IS 'narrow columns that must hold snowflake IDs';

-- A column too wide costs four bytes, and one too narrow is an outage.  So a name such as author_id is
-- enough, whatever the tables are called, and so is a long one such as memberid.  Names such as userid,
-- user_no and artist count only if a table's key explains them.  "targets" are those tables.
--
-- A foreign key says what a column holds, unless it leads to a wide column that is a guess itself.
CREATE FUNCTION snowflake_internal.guessed_references() RETURNS TABLE (rel oid, attnum smallint, col text, targets oid[])
    LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH key AS (
        SELECT rel, snake_case(relname) AS plural, replace(snake_case(attname), '_', '') AS name
        FROM (SELECT rel, relname, attname FROM counting_column JOIN pg_index ON (indrelid, indkey[0]) = (rel, attnum)
              WHERE indisprimary AND indnkeyatts = 1
              UNION SELECT rel, relname, attname FROM snowflake_key) AS filled
    ), known(spelling, target) AS MATERIALIZED (
        SELECT replace(regexp_replace(plural, ending || '$', singular), '_', '') || suffix, rel
        FROM (SELECT *, unnest(ARRAY['id', name]) AS suffix FROM key) AS k,
            (VALUES ('', ''), ('s', ''), ('es', ''), ('ies', 'y')) AS form(ending, singular)
        UNION
        SELECT name, rel FROM key WHERE name <> 'id'
    ), candidate AS MATERIALIZED (
        SELECT rel, attnum, col, narrow, attname, regexp_replace(snake_case(attname), 'ids$', 'id') AS name
        FROM checked_column c JOIN holding_type ON type = atttypid
        WHERE attinhcount = 0 AND NOT in_extension
            AND NOT EXISTS (SELECT FROM column_sequence WHERE (rel, attnum) = (c.rel, c.attnum))
    ), named AS MATERIALIZED (
        -- The whole name, its last two words, its last, and artist as if it were artist_id.  A plural
        -- or a version is more likely a counter.
        SELECT rel, attnum, col, narrow, array_agg(DISTINCT target) FILTER (WHERE target IS NOT NULL) AS targets
        FROM (SELECT *, replace(unnest(ARRAY[name, substring(name, '[^_]+_[^_]+$'), substring(name, '[^_]+$'),
                  substring(nullif(name, 'version'), '.*(?:[^s]|ss|us)$') || 'id']), '_', '') AS spelling FROM candidate) AS spelled
            LEFT JOIN known USING (spelling)
        WHERE target IS NOT NULL OR name ~ '[_ -]id$|^id_' OR attname ~ '.Ids?$'
            OR name ~ '^[a-z]{5,}id$' AND name !~ '(paid|valid|grid|oid)$'
        GROUP BY rel, attnum, col, narrow
    )
    SELECT rel, attnum, col, targets FROM named n
    WHERE narrow AND NOT EXISTS (
        SELECT FROM link WHERE (rel, attnum) = (n.rel, n.attnum)
            AND (target_rel, target_attnum) NOT IN (SELECT rel, attnum FROM named WHERE NOT narrow))
$$;
COMMENT ON FUNCTION snowflake_internal.guessed_references IS 'the narrow columns that are named like references';

-- A name that points only to tables with sequences is no danger yet.
CREATE FUNCTION snowflake_internal.check_names() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT 'similar', col, format('The column is narrow, and named as if it held keys of %s. If it does, change it to bigint.',
        coalesce(min(key), 'any table'))
    FROM (SELECT col, unnest(coalesce(targets, '{0}')) AS rel FROM guessed_references()) AS guess
        LEFT JOIN (SELECT rel, col AS key FROM snowflake_key) AS known USING (rel)
    WHERE (key IS NOT NULL OR rel = 0) AND EXISTS (TABLE snowflake_key) AND col NOT IN (SELECT object FROM check_references())
    GROUP BY col
$$;
COMMENT ON FUNCTION snowflake_internal.check_names IS 'narrow columns that look as if they held snowflake IDs';

-- The catalogs forget an old default, so the evidence is the column's type, or the IDs in it.  A
-- sequence that was made to start high has always given such numbers.
CREATE FUNCTION snowflake_internal.check_sequences() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH RECURSIVE key AS (
        SELECT c.*, seqstart FROM counting_column c JOIN pg_sequence ON seqrelid = sequence WHERE attlen = 8
    ), part(col, rel, attname) AS (
        SELECT col, rel, attname FROM key WHERE seqstart < 2 ^ 40 AND (SELECT pinned FROM status())
        UNION
        SELECT col, inhrelid, attname FROM part JOIN pg_inherits ON inhparent = rel
    ), probed AS MATERIALIZED (
        SELECT col, holds_ids(indexrelid) AS holds_ids
        FROM part JOIN pg_attribute a ON (attrelid, a.attname) = (rel, part.attname)
            JOIN pg_index ON (indrelid, indkey[0]) = (rel, attnum)
    )
    SELECT 'sequence', col,
        format('The column is for snowflake IDs, but sequence %s fills it. Call snowflake_adopt() on it.', sequence::regclass)
    FROM key WHERE is_snowflake OR col IN (SELECT col FROM probed WHERE holds_ids)
$$;
COMMENT ON FUNCTION snowflake_internal.check_sequences IS 'snowflake keys whose default went back to a sequence';

-- The checks of machine ids, of keys from other servers, and of the nodes of a Citus cluster.
--
-- Some are in PL/pgSQL, which looks for Citus's catalogs only when it reaches a query on them.

CREATE FUNCTION snowflake_internal.check_machine_ids() RETURNS SETOF snowflake_internal.finding
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    server_id integer := machine_id FROM status();
    distributed oid[] := '{}';
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
        distributed := ARRAY(SELECT logicalrelid FROM pg_dist_partition);
    END IF;

    -- A partition is left out if its parent has the same default.
    RETURN QUERY
    WITH generating AS (
        TABLE generating_column
    ), own AS (
        SELECT *, rel IN (SELECT unnest(distributed)) AS is_distributed,
            rel IN (SELECT unnest(ARRAY[srrelid, pg_partition_root(srrelid)]) FROM pg_subscription_rel) AS is_subscribed
        FROM generating g
        WHERE NOT EXISTS (
            SELECT FROM pg_inherits JOIN generating parent ON parent.rel = inhparent
            WHERE (inhrelid, parent.attname, parent.machine) = (g.rel, g.attname, g.machine))
    )
    SELECT 'machine_id', col, 'The default needs a machine id, but this server has none. Set snowflake.machine_id.'
    FROM own WHERE machine = '' AND server_id IS NULL
    UNION ALL
    SELECT 'literal', col, format('The default names machine id %s, %s. Call its function without one.%s', machine,
        CASE WHEN is_distributed THEN 'which Citus workers refuse'
             WHEN is_subscribed THEN 'which the publisher of this table may use too, so that keys would collide'
             ELSE 'but that of this server is ' || server_id END,
        CASE WHEN is_distributed
             THEN ' For a distribution column, do that on every node, with citus.enable_ddl_propagation off.' END)
    FROM own WHERE machine <> '' AND is_distributed OR machine ~ '^[0-9]+$' AND (is_subscribed OR machine <> server_id::text);
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_machine_ids IS 'defaults that lack a machine id, or name the wrong one';

-- Citus hides its shards unless told.
CREATE FUNCTION snowflake_internal.columns_ahead() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_columns_ahead' LANGUAGE C VOLATILE SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET citus.override_table_visibility = off;
COMMENT ON FUNCTION snowflake_internal.columns_ahead IS 'the columns with a key that this server could generate again';

CREATE FUNCTION snowflake_internal.ask_other_nodes(question text) RETURNS TABLE (node text, success boolean, result text)
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_node') IS NOT NULL THEN
        RETURN QUERY
        SELECT node_name || ':' || node_port, answer.success, answer.result
        FROM (SELECT array_agg(nodename), array_agg(nodeport), array_agg(question) FROM pg_dist_node
              WHERE isactive AND noderole = 'primary' AND groupid <> (SELECT groupid FROM pg_dist_local_group)
             ) AS others (names, ports, questions), master_run_on_worker(names, ports, questions, true) AS answer;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.ask_other_nodes IS 'the answer of each other Citus node to a query';

CREATE FUNCTION snowflake_internal.check_citus_nodes() RETURNS SETOF snowflake_internal.finding
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    WITH answer AS (
        SELECT * FROM ask_other_nodes('SELECT pg_catalog.row_to_json(s) FROM (
            SELECT *, (snowflake_internal.columns_ahead())[1] AS ahead FROM snowflake_internal.status()) s')
    ), node AS (
        SELECT node, fields.* FROM answer,
            json_to_record(CASE WHEN success THEN result::json END) AS fields (machine_id integer, layout text, ahead text)
        UNION ALL
        SELECT 'this node', machine_id, layout::text, NULL FROM status()
    )
    SELECT 'citus', node, 'The node could not be checked: ' || result FROM answer WHERE NOT success
    UNION ALL
    SELECT 'citus', a.node, format('The node shares machine id %s with %s. Give each node its own.',
        machine_id, string_agg(b.node, ', ' ORDER BY b.node))
    FROM node a JOIN node b USING (machine_id) WHERE a.node NOT IN (b.node, 'this node') GROUP BY a.node, machine_id
    UNION ALL
    SELECT 'citus', node, 'The node has no machine id. Its snowflake_status says why.'
    FROM node JOIN answer USING (node) WHERE success AND machine_id IS NULL
    UNION ALL
    SELECT 'citus', a.node, format('The node has the layout "%s", but this node has "%s".', a.layout, b.layout)
    FROM node a JOIN node b ON b.node = 'this node' AND a.layout <> b.layout
    UNION ALL
    SELECT 'ahead', node, format('The node could generate a key of %s again. Call snowflake_advance().', ahead)
    FROM node WHERE ahead IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_internal.check_citus_nodes IS 'Citus nodes whose machine id, layout or next ID is wrong';

-- snowflake_check(): what is wrong, or about to go wrong, with this database's keys.
--
-- Each check_* function finds one or two kinds of row.  They use the catalog views of
-- catalog.sql.  None of them waits for a lock on a user's table, or needs rights on one.

-- Nested loops are off because the catalogs' statistics are often stale after many tables are made.
CREATE FUNCTION snowflake_check() RETURNS TABLE (kind text, object text, detail text)
    LANGUAGE sql SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET quote_all_identifiers = off AS $$
    SELECT * FROM (
        SELECT 'status', 'snowflake_status', problem FROM status() WHERE problem IS NOT NULL
        UNION ALL SELECT * FROM check_ranges()
        UNION ALL SELECT * FROM check_references()
        UNION ALL SELECT * FROM check_names()
        UNION ALL SELECT * FROM check_sequences()
        UNION ALL SELECT * FROM check_machine_ids()
        UNION ALL
        SELECT DISTINCT 'ahead', unnest(columns_ahead()),
            'This server could generate a key of the column again. Call snowflake_advance().'
        UNION ALL SELECT * FROM check_citus_nodes()
        UNION ALL
        SELECT 'unfinished', coalesce(tbl, job)::text, concat_ws(' ', 'An online adoption is unfinished.',
            'Last report: ' || obj_description(job, 'pg_class') || '.',
            format('Unless it is running, repeat its CALL, or CALL snowflake_abandon_adoption(%L).', coalesce(tbl, job)))
        FROM online_job
    ) AS found(kind, object, detail)
    ORDER BY kind COLLATE "C", object COLLATE "C", detail COLLATE "C"
$$;
COMMENT ON FUNCTION snowflake_check() IS 'what is wrong or about to go wrong with this database''s keys';

-- snowflake_advance() for all of a database's keys (advance.c)

-- Citus hides its shards unless told.
CREATE FUNCTION snowflake_internal.advance_this_node() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_advance_this_node' LANGUAGE C VOLATILE SET search_path = snowflake_internal, pg_temp
    SET jit = off SET enable_nestloop = off SET citus.override_table_visibility = off;
COMMENT ON FUNCTION snowflake_internal.advance_this_node IS 'advances past the keys on this server, and returns an ID with the time of the newest';

CREATE FUNCTION snowflake_internal.advance_to(id bigint) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_advance' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_internal.advance_to IS 'snowflake_advance(bigint), in a schema that nobody can rename';

-- A key that one Citus node made may be stored on another.  So in a first round each node passes its
-- own keys and reports the newest, and in a second round each passes the newest of all.
CREATE FUNCTION snowflake_advance() RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    largest bigint := advance_this_node();
    answer record;
BEGIN
    -- New connections to the workers would wait for this very transaction.
    IF to_regclass('pg_catalog.pg_dist_node') IS NOT NULL AND EXISTS (
        SELECT FROM pg_locks WHERE (pid, relation, mode) = (pg_backend_pid(), 'reserved_until'::regclass, 'AccessExclusiveLock'))
    THEN
        RAISE active_sql_transaction USING
            MESSAGE = 'cannot advance all Citus nodes in the transaction that changes their layout',
            HINT = 'Pass the largest ID, or commit first.';
    END IF;

    FOR round IN 1..2 LOOP
        FOR answer IN
            SELECT * FROM ask_other_nodes(CASE round WHEN 1 THEN 'SELECT snowflake_internal.advance_this_node()'
                ELSE format('SELECT snowflake_internal.advance_to(%L)', largest) END)
        LOOP
            IF NOT answer.success THEN
                RAISE object_not_in_prerequisite_state USING MESSAGE = format('could not advance Citus node %s', answer.node),
                    DETAIL = answer.result, HINT = 'Remove the cause, and call again.';
            END IF;
            largest := greatest(largest, nullif(answer.result, '')::bigint);
        END LOOP;
    END LOOP;
    PERFORM advance_to(largest);
END
$$;
COMMENT ON FUNCTION snowflake_advance() IS 'makes all later IDs exceed every snowflake key of the database; not undone by a rollback';

-- Who may use what, whatever ALTER DEFAULT PRIVILEGES says

SET LOCAL search_path = pg_catalog, pg_temp;

-- A trigger on our table, or a function in our schema, would run for other roles.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid OR c.oid = '@extschema@.snowflake_status'::regclass,
            aclexplode(nspacl || relacl) acl
        WHERE nspname = 'snowflake_internal' AND acl.grantee NOT IN (nspowner, relowner)
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON ALL TABLES IN SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON ALL SEQUENCES IN SCHEMA snowflake_internal FROM %1$s CASCADE;
            REVOKE ALL ON %2$s FROM %1$s CASCADE', grantee, '@extschema@.snowflake_status');
    END LOOP;
END
$$;

GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_internal TO PUBLIC;
GRANT SELECT ON ALL TABLES IN SCHEMA snowflake_internal TO PUBLIC;
GRANT SELECT ON @extschema@.snowflake_status TO PUBLIC;

-- The constraint checks who inserts what.  Whoever may delete may also lock the
-- table against a dump, so only the database's owner may.
GRANT INSERT ON snowflake_internal.restored_state TO PUBLIC;
GRANT DELETE, TRUNCATE ON snowflake_internal.restored_state TO pg_database_owner;

-- The sequences come last, as IDs wait from here until the commit.

CREATE FUNCTION snowflake_internal.format_store() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_format_store' LANGUAGE C;
SELECT snowflake_internal.format_store();
DROP FUNCTION snowflake_internal.format_store();

ALTER SEQUENCE snowflake_internal.reserved_until INCREMENT 1 MINVALUE 4611686018427387904 NO MAXVALUE START 4611686018427387904;
ALTER SEQUENCE snowflake_internal.pinned_layout INCREMENT 1 MINVALUE 4611686018427387904 NO MAXVALUE START 4611686018427387904;

-- A Citus node will ignore its settings, but other nodes may have pinned what they say.
SELECT snowflake_internal.restore_state(layout, 0, NULL) FROM snowflake_internal.status()
WHERE NOT pinned AND to_regclass('pg_catalog.pg_dist_local_group') IS NOT NULL
    AND layout::text <> 'epoch=1672531200000 machine_bits=10 sequence_bits=12';

-- Only now, since the library knows the sequences of 1.0 by the lack of this language.
CREATE TRUSTED LANGUAGE snowflake_pin
    HANDLER snowflake_internal.declaration_handler VALIDATOR snowflake_internal.declaration_validator;
COMMENT ON LANGUAGE snowflake_pin IS 'only for snowflake_pin.layout()';

SET LOCAL search_path = @extschema@, pg_temp;

-- Generating IDs that lastval() gives too (serial.c)

-- With CYCLE, no value that a role sets can make nextval() fail.  The server fills the cache number by
-- number, so a larger one would slow down single rows.  UNLOGGED would save a little WAL, but break
-- scripts that read every sequence on a standby.
CREATE SEQUENCE snowflake_internal.last_id MINVALUE 0 CACHE 64 CYCLE;
COMMENT ON SEQUENCE snowflake_internal.last_id IS 'carries an ID to lastval(); its value does not matter';

-- A parallel query cannot use a sequence.
CREATE FUNCTION snowflake_serial(machine_id integer) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_serial(integer) IS 'the next ID for this machine id, which lastval() then gives';

CREATE FUNCTION snowflake_serial() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_serial() IS 'the next ID for this server''s machine id, which lastval() then gives';

ALTER FUNCTION snowflake_serial(integer) SUPPORT snowflake_internal.planner_support;
ALTER FUNCTION snowflake_serial() SUPPORT snowflake_internal.planner_support;

-- For lastval() and setval().  See serial.c.
GRANT USAGE, UPDATE ON SEQUENCE snowflake_internal.last_id TO PUBLIC;
