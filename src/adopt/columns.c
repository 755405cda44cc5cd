/*
 * columns.c
 *	  Finding and locking all the columns that will hold IDs.
 */
#include "postgres.h"

#include "storage/lmgr.h"

#include "adopt/adopt.h"

/*
 * IDs flow against foreign keys.  Inheritance is followed both ways, since a
 * column has one type throughout its tree even if only one partition declares
 * the foreign key.  UNION ends any cycle.
 */
static const char reachable_columns[] =
	"WITH RECURSIVE"
	" inherited(parent, parent_attnum, child, child_attnum) AS ("
	"  SELECT p.rel, p.attnum, c.rel, c.attnum"
	"  FROM pg_inherits JOIN attribute p ON p.rel = inhparent"
	"    JOIN attribute c ON c.rel = inhrelid AND c.attname = p.attname),"
	" edge(rel, attnum, next_rel, next_attnum) AS MATERIALIZED ("
	"  SELECT target_rel, target_attnum, rel, attnum FROM link"
	"  UNION ALL TABLE inherited"
	"  UNION ALL SELECT child, child_attnum, parent, parent_attnum FROM inherited),"
	" reached(rel, attnum) AS ("
	"  SELECT * FROM unnest($3, $4)"
	"  UNION"
	"  SELECT next_rel, next_attnum FROM reached JOIN edge USING (rel, attnum))"
	" SELECT array_agg(rel), array_agg(attnum) FROM reached";

/* The key's table first, and then in an order that all callers agree on. */
static const char tables_to_lock[] =
	"SELECT rel, rel IN (TABLE locked), pg_has_role(relowner, 'USAGE')"
	" FROM relation"
	" WHERE rel IN (SELECT rel FROM id_column UNION TABLE locked)"
	" ORDER BY rel <> $1, rel";

static void
find_columns(Adoption *adoption)
{
	SPITupleTable *rows;

	adopt_resolve_names(adoption);
	rows = adopt_query(adoption, reachable_columns);
	adoption->relids = adopt_datum(rows, 0, 1);
	adoption->attnums = adopt_datum(rows, 0, 2);
}

/*
 * A table that stays as it is must gain no constraint, child or foreign key
 * behind our back, but its readers and writers may carry on.
 */
static LOCKMODE
lock_mode(const Adoption *adoption, bool is_altered, bool is_owned)
{
	if (adoption->dry_run)
		return AccessShareLock;
	if (is_altered)
		return AccessExclusiveLock;
	return is_owned ? ShareUpdateExclusiveLock : AccessShareLock;
}

/* Returns the locks in a form that equal() can compare. */
static List *
lock_tables(const Adoption *adoption)
{
	SPITupleTable *rows = adopt_query(adoption, tables_to_lock);
	List *locks = NIL;

	for (uint64 row = 0; row < rows->numvals; row++)
	{
		Oid relid = DatumGetObjectId(adopt_datum(rows, row, 1));
		LOCKMODE mode =
			lock_mode(adoption, DatumGetBool(adopt_datum(rows, row, 2)),
					  DatumGetBool(adopt_datum(rows, row, 3)));

		LockRelationOid(relid, mode);
		locks = lappend(locks, list_make2_oid(relid, (Oid) mode));
	}
	return locks;
}

/*
 * What to lock is known only after looking, and what we saw may change while
 * we wait.  So look again, until a search made under the locks asks for no
 * others.  Starting with a weak lock instead would invite deadlocks.
 */
void
adopt_find_and_lock(Adoption *adoption)
{
	List *locks = NIL;
	List *held;

	do
	{
		held = locks;
		find_columns(adoption);
		locks = lock_tables(adoption);
	} while (locks == NIL || !equal(locks, held));
}
