/*
 * stored_calls.c
 *	  Finding tables that are organized by a time call.
 *
 * The form with a layout is IMMUTABLE, so it can stand in an index, a partition
 * key or a CHECK constraint.  The planner can use those only for a query that
 * has the same call, so such a query must not be rewritten.
 *
 * They may belong to a partition, which is not locked yet and may never be.  So
 * we do not open the tables, but ask pg_depend what uses the function.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "planner/planner.h"

/* The table that has this index, partition key or constraint, or InvalidOid. */
static Oid
table_of(const FormData_pg_depend *user, bool with_constraints)
{
	if (user->classid == RelationRelationId && user->objsubid == 0)
	{
		Oid indexed = IndexGetRelation(user->objid, true);

		return OidIsValid(indexed) ? indexed : user->objid;
	}
	if (user->classid == ConstraintRelationId && with_constraints)
		return GetSysCacheOid1(CONSTROID, Anum_pg_constraint_conrelid,
							   ObjectIdGetDatum(user->objid));
	return InvalidOid;
}

static List *
tables_that_store(Oid function, bool with_constraints)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	List *tables = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(ProcedureRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(function));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL,
							  lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Oid table =
			table_of((Form_pg_depend) GETSTRUCT(tuple), with_constraints);

		if (OidIsValid(table))
			tables = lappend_oid(tables, table);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return tables;
}

/* Is one of the tables this relation, or a child or a UNION ALL arm of it? */
static bool
reads_any(const RangeTblEntry *rte, const List *tables)
{
	ListCell *cell;

	check_stack_depth();

	if (rte->rtekind == RTE_RELATION)
	{
		List *family = rte->inh ?
						   find_all_inheritors(rte->relid, NoLock, NULL) :
						   list_make1_oid(rte->relid);

		foreach(cell, family)
			if (list_member_oid(tables, lfirst_oid(cell)))
				return true;
	}
	else if (rte->rtekind == RTE_SUBQUERY && rte->subquery != NULL)
	{
		foreach(cell, rte->subquery->rtable)
			if (reads_any(lfirst(cell), tables))
				return true;
	}
	return false;
}

bool
is_organized_by(const RangeTblEntry *rte, Oid function)
{
	/* The planner uses a constraint only to skip a child or an arm. */
	List *tables = tables_that_store(function, rte->inh);

	return tables != NIL && reads_any(rte, tables);
}
