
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
