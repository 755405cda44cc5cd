/*
 * blockers.c
 *	  What the catalogs show to be in the way.
 *
 * Most of these would make ALTER TABLE fail, but one at a time, and perhaps
 * after hours of rewriting.  The rest would let it succeed, and break inserts
 * or restores afterwards.
 */
#include "postgres.h"

#include "adopt/adopt.h"

static const char unfit_tables[] =
	"SELECT tbl, detail FROM id_column c, LATERAL (VALUES"
	"  (NOT owned, format('The table belongs to %s."
	" Call as a member of that role, or change the owner.', relowner::regrole)),"
	"  (NOT has_schema_privilege(relnamespace, 'USAGE'),"
	"   'The table is in a schema that you may not use. Have USAGE granted.'),"
	"  (pg_is_other_temp_schema(relnamespace),"
	"   'The table is temporary and belongs to another session. End that session.'),"
	"  (narrow AND reloftype <> 0,"
	"   'The table is typed. Free it with ALTER TABLE ... NOT OF.'),"
	"  (narrow AND relkind = 'f', 'The table is foreign."
	" Detach it, widen it here and on its server, and attach it afterwards.'),"
	"  (rel IN (SELECT inhrelid FROM pg_inherits WHERE inhdetachpending),"
	"   'The partition is being detached. Finish with DETACH PARTITION ... FINALIZE.'),"
	"  (rel IN (SELECT objid FROM pg_depend"
	"           WHERE classid = 'pg_class'::regclass AND deptype = 'e'),"
	"   'The table is part of an extension, so a dump would lose the change."
	" Release it with ALTER EXTENSION ... DROP TABLE.')"
	" ) AS test(failed, detail)"
	" WHERE failed AND (narrow OR needs_default)";

/* A column of a partition key, even in an expression, is internal to its table. */
static const char unfit_columns[] =
	"SELECT col, detail FROM id_column c JOIN pg_type t ON t.oid = atttypid,"
	" LATERAL (VALUES"
	"  (narrow AND typtype = 'd' AND attinhcount = 0,"
	"   format('The domain %s is too narrow."
	" Change the column to bigint, or to a domain over bigint.', atttypid::regtype)),"
	"  (narrow AND (rel, attnum) IN (SELECT objid, objsubid FROM pg_depend"
	"     WHERE classid = 'pg_class'::regclass AND refobjid = objid AND deptype = 'i'),"
	"   'The column is in a partition key, whose type cannot change."
	" Move the rows to a table that is partitioned on a bigint.'),"
	"  ((narrow OR is_key) AND attgenerated <> '',"
	"   'The column is generated. Use ALTER TABLE ... DROP EXPRESSION,"
	" or drop the column and add it afterwards as a bigint.')"
	" ) AS test(failed, detail)"
	" WHERE failed";

static const char twice_inherited_columns[] =
	"SELECT col, format('The column is inherited from %s."
	" Use ALTER TABLE ... NO INHERIT to keep only one of them.',"
	"   string_agg(root, ' and ' ORDER BY root))"
	" FROM id_column JOIN lineage USING (rel, attname)"
	" GROUP BY col HAVING count(*) > 1";

/*
 * ALTER TABLE rebuilds indexes, constraints and statistics, and refuses every
 * other dependant.  To drop a view, one must drop what is built on it too.
 */
static const char dependants[] =
	"WITH RECURSIVE dependant(classid, objid, objsubid, used) AS ("
	"  SELECT classid, objid, objsubid, col"
	"  FROM id_column JOIN dependency USING (rel, attnum)"
	"  WHERE narrow AND CASE classid"
	"    WHEN 'pg_constraint'::regclass THEN false"
	"    WHEN 'pg_statistic_ext'::regclass THEN false"
	"    WHEN 'pg_trigger'::regclass THEN"
	"      (SELECT tgparentid = 0 FROM pg_trigger t WHERE t.oid = objid)"
	"    WHEN 'pg_class'::regclass THEN (objid, objsubid) <> (rel, attnum) AND"
	"      (SELECT r.relkind NOT IN ('i', 'I', 'S') FROM relation r WHERE r.rel = objid)"
	"    ELSE true END"
	"  UNION"
	"  SELECT d.classid, d.objid, d.objsubid, tbl"
	"  FROM dependant v JOIN relation ON rel = v.objid JOIN dependency d USING (rel)"
	"  WHERE v.classid = 'pg_class'::regclass AND relkind IN ('v', 'm')"
	"    AND deptype = 'n' AND d.objid <> rel)"
	" SELECT identity, format('The %s uses %s."
	" Drop it, and create it again afterwards.',"
	"   CASE WHEN objsubid > 0 THEN 'generated column' ELSE type END,"
	"   string_agg(used, ', ' ORDER BY used))"
	" FROM dependant, pg_identify_object(classid, objid, objsubid)"
	" GROUP BY identity, type, objsubid";

/* Stored values of a row type cannot follow it, however deeply it is nested. */
static const char row_type_users[] =
	"WITH RECURSIVE container(type, source) AS ("
	"  SELECT reltype, tbl FROM id_column WHERE narrow"
	"  UNION"
	"  SELECT coalesce(reltype, objid), source"
	"  FROM container"
	"    JOIN pg_depend ON refclassid = 'pg_type'::regclass AND refobjid = type"
	"    LEFT JOIN relation ON classid = 'pg_class'::regclass AND rel = objid"
	"  WHERE classid = 'pg_type'::regclass OR relkind IN ('c', 'f', 'v'))"
	" SELECT col, format('The column stores rows of %s."
	" Drop it, or change it to another type such as jsonb.', source)"
	" FROM container JOIN attribute ON atttypid = type"
	" WHERE relkind NOT IN ('c', 'f', 'v') AND attinhcount = 0";

/* A rebuilt index picks the new default operator class, but keeps any other. */
static const char narrow_operator_classes[] =
	"SELECT i.tbl, format('The index uses the operator class %I for %s."
	" Drop it, and create it afterwards with a class for bigint.', opcname, col)"
	" FROM id_column c JOIN pg_index ON indrelid = c.rel"
	"   JOIN relation i ON i.rel = indexrelid,"
	"   unnest(indkey::int2[], indclass::oid[]) AS k(attnum, class)"
	"   JOIN pg_opclass o ON o.oid = class"
	" WHERE narrow AND k.attnum = c.attnum AND NOT i.relispartition"
	"   AND NOT opcdefault AND opcintype IN ('int2'::regtype, 'int4'::regtype)";

/* ALTER TABLE would forget it, and updates of a published table then fail. */
static const char partition_replica_identities[] =
	"SELECT c.tbl, format('The partition would lose %s as its replica identity."
	" Set that to DEFAULT or FULL, and to the new index afterwards.', i.tbl)"
	" FROM id_column c JOIN pg_index ON indrelid = c.rel"
	"   JOIN relation i ON i.rel = indexrelid"
	" WHERE narrow AND attnum = ANY (indkey) AND indisreplident AND i.relispartition";

/* ALTER TABLE reads constraints with the transaction's snapshot, as this does. */
static const char unseen_constraints[] =
	"SELECT identity, 'The constraint is newer than the snapshot of this transaction."
	" Start another.'"
	" FROM id_column JOIN dependency USING (rel, attnum),"
	"   pg_identify_object(classid, objid, objsubid)"
	" WHERE narrow AND classid = 'pg_constraint'::regclass"
	"   AND pg_get_constraintdef(objid) IS NULL";

static const char identity_sequence_users[] =
	"SELECT identity, format('The %s uses %s, which goes with the identity."
	" Give it a sequence of its own, or drop it.', type, sequence)"
	" FROM sequence_user WHERE is_identity";

/*
 * From PostgreSQL 17 on, partitions share their parent's identity.  ATTACH
 * PARTITION passes it down one level only, and DROP IDENTITY trips over that.
 */
static const char partitions_without_identity[] =
	"SELECT c.tbl, 'The partition lacks the identity of its parent."
	" Detach it, and attach it again.'"
	" FROM id_column c JOIN pg_inherits ON inhrelid = c.rel"
	"   JOIN id_column p ON p.rel = inhparent AND p.is_key"
	" WHERE c.is_key AND c.attidentity = '' AND p.attidentity <> ''"
	"   AND NOT EXISTS (SELECT FROM old_sequence WHERE is_identity AND owner = p.rel)";

/*
 * A new ID must also exist wherever its column points.  Other partitions of a
 * referencing column may point elsewhere, so this is judged table by table.
 */
static const char dead_end_foreign_keys[] =
	"SELECT format('%I on %s', conname, c.tbl),"
	"   format('The foreign key would look for new IDs in %s."
	" %s, or drop the constraint.', t.col, CASE WHEN is_key"
	"     THEN 'Adopt that column instead' ELSE 'Name that column in \"also\"' END)"
	" FROM id_column c JOIN link USING (rel, attnum)"
	"   JOIN attribute t ON (t.rel, t.attnum) = (target_rel, target_attnum)"
	" WHERE conparentid = 0"
	"   AND (t.rel, t.attnum) NOT IN (SELECT rel, attnum FROM id_column)"
	"   AND (is_key OR t.attlen IN (2, 4) AND (c.rel, c.attnum) IN"
	"     (SELECT rel, attnum FROM link WHERE (target_rel, target_attnum) IN"
	"       (SELECT rel, attnum FROM id_column)))";

static const Survey blockers[] = {
	{BLOCKER, unfit_tables},
	{BLOCKER, unfit_columns},
	{BLOCKER, twice_inherited_columns},
	{BLOCKER, dependants},
	{BLOCKER, row_type_users},
	{BLOCKER, narrow_operator_classes},
	{BLOCKER, partition_replica_identities},
	{BLOCKER, unseen_constraints},
	{BLOCKER, identity_sequence_users},
	{BLOCKER, partitions_without_identity},
	{BLOCKER, dead_end_foreign_keys},
};

void
adopt_find_blockers(Adoption *adoption)
{
	adopt_survey(adoption, blockers, lengthof(blockers));
}
