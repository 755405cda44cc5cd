
-- The catalogs in the shape that an adoption asks about.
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

CREATE VIEW column_default AS
    SELECT adrelid AS rel, adnum AS attnum, pg_get_expr(adbin, adrelid) AS old_default
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum);
COMMENT ON VIEW column_default IS 'the text of each default';

CREATE VIEW link AS
    SELECT conname, conparentid, conrelid AS rel, attnum, confrelid AS target_rel, target_attnum
    FROM pg_constraint, unnest(conkey, confkey) AS pair(attnum, target_attnum)
    WHERE contype = 'f';
COMMENT ON VIEW link IS 'each pair of columns in each foreign key';

-- A use of a row type counts as a use of its relation.  A view stands for its rules, and a column
-- for its default.
CREATE VIEW dependency AS
    SELECT c.oid AS rel, refobjsubid AS attnum, deptype,
        CASE WHEN coalesce(v.oid, adrelid) IS NULL THEN classid ELSE 'pg_class'::regclass END AS classid,
        coalesce(v.oid, adrelid, objid) AS objid,
        coalesce(adnum, objsubid) AS objsubid,
        ev_type = '1' AS in_query
    FROM pg_class c LEFT JOIN pg_type t ON t.oid = c.reltype
        CROSS JOIN LATERAL (VALUES (c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, typarray)) AS used(class, oid)
        JOIN pg_depend ON (refclassid, refobjid) = (class, used.oid) AND (class = c.tableoid OR deptype = 'n')
        LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
        LEFT JOIN pg_class v ON v.oid = ev_class AND v.relkind IN ('v', 'm')
        LEFT JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND d.oid = objid;
COMMENT ON VIEW dependency IS 'what depends on each relation and column';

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

GRANT SELECT ON relation, attribute, column_default, link, dependency, column_sequence, integer_type TO PUBLIC;

SET LOCAL search_path = @extschema@, pg_temp;
