
-- What the catalogs show to be in the way of an adoption.
--
-- Most of these would make ALTER TABLE fail, but one at a time, and perhaps after hours of
-- rewriting.  The rest would let it succeed, and break inserts or restores afterwards.

CREATE FUNCTION snowflake_adopt.adopt_table_blockers(columns snowflake_adopt.id_column[])
    RETURNS TABLE (object text, description text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH changed(rel, narrow, noun) AS (
        SELECT rel, narrow, 'table' FROM unnest(columns) WHERE narrow OR needs_default
        UNION
        SELECT rel, false, 'view' FROM adopt_views(columns)
    )
    SELECT tbl, description FROM changed JOIN relation USING (rel), LATERAL (VALUES
        (NOT owned, format('The %s belongs to %s. Call as a member of that role, or change the owner.',
            noun, relowner::regrole)),
        (NOT has_schema_privilege(relnamespace, 'USAGE'),
            format('The %s is in a schema that you may not use. Have USAGE granted.', noun)),
        (owned AND has_schema_privilege(relnamespace, 'USAGE') AND NOT has_schema_privilege(relowner, relnamespace, 'USAGE'),
            format('The %s is changed as its owner, who may not use its schema. Have USAGE granted.', noun)),
        (noun = 'view' AND owned AND NOT has_schema_privilege(relowner, relnamespace, 'CREATE'),
            'The view must be created again, but its owner may not create in its schema. Have CREATE granted.'),
        (pg_is_other_temp_schema(relnamespace),
            format('The %s is temporary and belongs to another session. End that session.', noun)),
        (in_extension, format('The %s is part of an extension, so a dump would lose the change. '
            'Release it with ALTER EXTENSION ... DROP %s.', noun, upper(noun))),
        (narrow AND reloftype <> 0, 'The table is typed. Free it with ALTER TABLE ... NOT OF.'),
        (narrow AND relkind = 'f',
            'The table is foreign. Detach it, widen it here and on its server, and attach it afterwards.'),
        (rel IN (SELECT inhrelid FROM pg_inherits WHERE inhdetachpending),
            'The partition is being detached. Finish with DETACH PARTITION ... FINALIZE.')
    ) AS test(failed, description)
    WHERE failed

    UNION ALL
    -- A parent's command reaches its children.  A rewrite would run their functions as the parent's owner.
    SELECT child.tbl, format('The table has another owner than its parent %s. Give them one owner.', parent.tbl)
    FROM changed JOIN relation child USING (rel) JOIN pg_inherits ON inhrelid = child.rel
        JOIN relation parent ON parent.rel = inhparent
    WHERE parent.rel IN (SELECT rel FROM changed) AND child.owned AND parent.owned AND child.relowner <> parent.relowner
        AND (narrow OR NOT pg_has_role(parent.relowner, child.relowner, 'USAGE'))

    UNION ALL
    -- To rebuild a foreign key takes the right that it takes to create one.
    SELECT format('%I on %s', conname, c.tbl),
        format('The foreign key is rebuilt as %s, who may not refer to %s. Have REFERENCES granted.',
            relowner::regrole, t.col)
    FROM unnest(columns) c JOIN link USING (rel, attnum) JOIN (SELECT oid, relowner FROM pg_class) own ON own.oid = c.rel
        JOIN (SELECT rel, attnum, col FROM attribute) t ON (t.rel, t.attnum) = (target_rel, target_attnum)
    WHERE narrow AND owned AND conparentid = 0 AND NOT has_column_privilege(relowner, t.rel, t.attnum, 'REFERENCES')

    UNION ALL
    -- To check it again is to plan a query on both tables, which calls the functions of their indexes
    -- and statistics.  Those of the other table would run as the owner of the one that is widened.
    SELECT format('%I on %s', conname, conrelid::regclass),
        'The foreign key joins tables of two owners. Give them one owner. Or drop it, '
        'name its column in "also", and add it again afterwards.'
    FROM unnest(columns) c JOIN relation own USING (rel)
        JOIN pg_constraint ON conrelid = rel AND attnum = ANY (conkey) OR confrelid = rel AND attnum = ANY (confkey)
        JOIN relation other ON other.rel IN (conrelid, confrelid)
    WHERE narrow AND c.owned AND contype = 'f' AND convalidated AND NOT adopt_may_become(other.relowner, own.relowner)

    UNION ALL
    SELECT format('%s.%I', stxnamespace::regnamespace, stxname),
        format('The statistics object has another owner than %s, which must be created again. Give them one owner.', tbl)
    FROM adopt_views(columns) JOIN relation USING (rel) JOIN pg_statistic_ext ON stxrelid = rel
    WHERE stxowner <> relowner

    UNION ALL
    SELECT tbl, format('The view must be created again, but its owner may not create in tablespace %I. '
        'Have CREATE granted.', spcname)
    FROM adopt_views(columns) JOIN relation r USING (rel) LEFT JOIN pg_index ON indrelid = rel
        JOIN pg_class part ON part.oid IN (rel, indexrelid) JOIN pg_tablespace t ON t.oid = reltablespace
    WHERE NOT has_tablespace_privilege(r.relowner, t.oid, 'CREATE')

    UNION ALL
    -- ALTER TABLE would forget it, and updates of a published table then fail.
    SELECT c.tbl, format('The partition would lose %s as its replica identity. '
        'Set that to DEFAULT or FULL, and to the new index afterwards.', i.tbl)
    FROM unnest(columns) c JOIN pg_index ON indrelid = c.rel JOIN relation i ON i.rel = indexrelid
    WHERE narrow AND attnum = ANY (indkey) AND indisreplident AND i.relispartition

    UNION ALL
    -- From PostgreSQL 17 on, partitions share their parent's identity.  ATTACH PARTITION passes it
    -- down one level only, and DROP IDENTITY trips over that.
    SELECT c.tbl, 'The partition lacks the identity of its parent. Detach it, and attach it again.'
    FROM unnest(columns) c JOIN pg_inherits ON inhrelid = c.rel JOIN unnest(columns) p ON p.rel = inhparent
    WHERE c.is_key AND p.attname = c.attname AND c.attidentity = '' AND p.attidentity <> ''
        AND (p.rel, p.attnum) NOT IN (SELECT rel, attnum FROM column_sequence WHERE is_identity)
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_table_blockers IS 'tables and views that cannot change';

CREATE FUNCTION snowflake_adopt.adopt_column_blockers(columns snowflake_adopt.id_column[])
    RETURNS TABLE (object text, description text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT c.col, description
    FROM unnest(columns) c JOIN attribute USING (rel, attnum) JOIN pg_type t ON t.oid = c.atttypid, LATERAL (VALUES
        (narrow AND c.attinhcount = 0 AND t.oid <> ALL ('{int2, int4, int2[], int4[]}'::regtype[]),
            format('The domain %s is too narrow. Change the column to %2$s, or to a domain over %2$s.',
                t.oid::regtype, new_type)),
        -- A column of a partition key, even in an expression, is internal to its table.
        (narrow AND EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass
                AND (objid, objsubid) = (rel, attnum) AND refobjid = objid AND deptype = 'i'),
            'The column is in a partition key, whose type cannot change. '
            'Move the rows to a table that is partitioned on a bigint.'),
        ((narrow OR new_default IS NOT NULL) AND attgenerated <> '',
            'The column is generated. Use ALTER TABLE ... DROP EXPRESSION, '
            'or drop the column and add it afterwards as a bigint.')
    ) AS test(failed, description)
    WHERE failed

    UNION ALL
    SELECT col, format('The column is inherited from %s. Use ALTER TABLE ... NO INHERIT to keep only one of them.',
        string_agg(root, ' and ' ORDER BY root))
    FROM unnest(columns) JOIN adopt_lineage(columns) USING (rel, attname)
    GROUP BY col HAVING count(*) > 1

    UNION ALL
    -- A new ID must also exist wherever its column points.  Other partitions of a referencing column
    -- may point elsewhere, so this is judged table by table.
    SELECT format('%I on %s', conname, c.tbl),
        format('The foreign key would look for new IDs in %s. %s, or drop the constraint.', t.col,
            CASE WHEN is_key THEN 'Adopt that column instead' ELSE 'Name that column in "also"' END)
    FROM unnest(columns) c JOIN link USING (rel, attnum)
        JOIN attribute t ON (t.rel, t.attnum) = (target_rel, target_attnum)
    WHERE conparentid = 0 AND (t.rel, t.attnum) NOT IN (SELECT rel, attnum FROM unnest(columns))
        AND (new_default IS NOT NULL OR t.attlen IN (2, 4) AND (c.rel, c.attnum) IN (
            SELECT l.rel, l.attnum
            FROM link l JOIN unnest(columns) id ON (id.rel, id.attnum) = (l.target_rel, l.target_attnum)))
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_column_blockers IS 'columns that cannot take IDs';

CREATE FUNCTION snowflake_adopt.adopt_dependant_blockers(columns snowflake_adopt.id_column[])
    RETURNS TABLE (object text, description text)
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    WITH RECURSIVE view AS (
        SELECT rel, tbl FROM adopt_views(columns) JOIN relation USING (rel)
    ), dependant AS (
        -- ALTER TABLE rebuilds indexes, constraints and statistics, and refuses all else.
        SELECT classid, objid, objsubid, col AS used
        FROM unnest(columns) JOIN dependency d USING (rel, attnum)
        WHERE narrow AND CASE classid
            WHEN 'pg_constraint'::regclass THEN false
            WHEN 'pg_statistic_ext'::regclass THEN false
            WHEN 'pg_trigger'::regclass THEN (SELECT tgparentid = 0 FROM pg_trigger t WHERE t.oid = objid)
            WHEN 'pg_class'::regclass THEN (objid, objsubid) <> (rel, attnum)
                AND (SELECT r.relkind NOT IN ('i', 'I', 'S') FROM pg_class r WHERE r.oid = objid)
            ELSE true END
        UNION
        SELECT classid, objid, objsubid, tbl FROM view JOIN dependency USING (rel) WHERE deptype = 'n'
    ), container(type, source) AS (
        -- Stored values of a row type cannot follow it, however deeply it is nested.
        SELECT reltype, c.tbl FROM unnest(columns) c JOIN relation USING (rel) WHERE narrow
        UNION
        SELECT coalesce(reltype, objid), source
        FROM container JOIN pg_depend ON refclassid = 'pg_type'::regclass AND refobjid = type
            LEFT JOIN relation ON classid = 'pg_class'::regclass AND rel = objid
        WHERE classid = 'pg_type'::regclass OR relkind IN ('c', 'f', 'v')
    )
    SELECT identity, format('The %s uses %s. Drop it, and create it again afterwards.',
        CASE WHEN objsubid > 0 AND type = 'table column' AND bool_and(used NOT IN (SELECT tbl FROM view))
            THEN 'generated column' ELSE type END,
        string_agg(used, ', ' ORDER BY used))
    FROM dependant, pg_identify_object(classid, objid, objsubid)
    WHERE (classid, objid) NOT IN (SELECT 'pg_class'::regclass, rel FROM view)
        AND (classid, objid) NOT IN (SELECT classid, objid FROM adopt_dependants(columns))
    GROUP BY identity, type, objsubid

    UNION ALL
    SELECT col, format('The column stores rows of %s. Drop it, or change it to another type such as jsonb.', source)
    FROM container JOIN attribute ON atttypid = type
    WHERE relkind NOT IN ('c', 'f', 'v') AND attinhcount = 0 AND rel NOT IN (SELECT rel FROM view)

    UNION ALL
    -- A rebuilt index picks the new default operator class, but keeps any other.
    SELECT i.tbl, format('The index uses the operator class %I for %s. '
        'Drop it, and create it afterwards with a class for bigint.', opcname, col)
    FROM unnest(columns) c JOIN pg_index ON indrelid = c.rel JOIN relation i ON i.rel = indexrelid,
        unnest(indkey::int2[], indclass::oid[]) AS k(attnum, class) JOIN pg_opclass o ON o.oid = class
    WHERE narrow AND k.attnum = c.attnum AND NOT i.relispartition
        AND (NOT opcdefault AND opcintype = ANY ('{int2, int4}'::regtype[])
            OR opcintype = ANY ('{int2[], int4[]}'::regtype[]))

    UNION ALL
    -- ALTER TABLE reads constraints with the transaction's snapshot, as pg_get_constraintdef() does.
    SELECT identity, 'The constraint is newer than the snapshot of this transaction. Start another.'
    FROM unnest(columns) JOIN dependency USING (rel, attnum), pg_identify_object(classid, objid, objsubid)
    WHERE narrow AND classid = 'pg_constraint'::regclass AND pg_get_constraintdef(objid) IS NULL

    UNION ALL
    SELECT identity, format('The %s uses %s, which goes with the identity. '
        'Give it a sequence of its own, or drop it.', type, sequence)
    FROM adopt_sequence_users(columns) WHERE is_identity
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_dependant_blockers IS 'objects that cannot follow the change';

-- An object that was dropped meanwhile has no name, and is left out.
CREATE FUNCTION snowflake_adopt.adopt_blockers(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT 'blocker', NULL, object, description
    FROM (SELECT * FROM adopt_table_blockers(columns)
          UNION SELECT * FROM adopt_column_blockers(columns)
          UNION SELECT * FROM adopt_dependant_blockers(columns)) AS found
    WHERE object IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_blockers IS 'all blockers that the catalogs show';
