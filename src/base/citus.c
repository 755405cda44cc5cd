/*
 * citus.c
 *	  What we need to know of Citus, from its catalogs.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/citus.h"

static bool group_id_is_known = false;
static int32 group_id;
static Oid group_table = InvalidOid;

/* Is this the table that citus_group_id() read?  Needs no catalog access. */
bool
citus_has_relation(Oid relid)
{
	return relid == group_table;
}

/* Installing Citus or joining a cluster sends an invalidation. */
static void
forget_group_id(Datum arg, Oid relid)
{
	group_id_is_known = false;
}

void
citus_init(void)
{
	CacheRegisterRelcacheCallback(forget_group_id, (Datum) 0);
}

static Oid
find_relation(const char *name)
{
	return get_relname_relid(name, PG_CATALOG_NAMESPACE);
}

/* The first column of the first row that matches, or -1. */
static int32
first_value(Oid table_oid, Oid index_oid, int nkeys, ScanKey keys)
{
	Relation relation;
	SysScanDesc scan;
	HeapTuple tuple;
	bool is_null;
	int32 value = -1;

	if (!OidIsValid(table_oid))
		return value;

	relation = table_open(table_oid, AccessShareLock);
	scan = systable_beginscan(relation, index_oid, OidIsValid(index_oid), NULL,
							  nkeys, keys);
	if ((tuple = systable_getnext(scan)) != NULL)
		value = DatumGetInt32(heap_getattr(tuple, 1, RelationGetDescr(relation),
										   &is_null));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);

	return value;
}

/*
 * This node's group: NOT_CITUS, CITUS_COORDINATOR, or a number that only this
 * worker and its standbys have.
 */
int32
citus_group_id(void)
{
	if (unlikely(!group_id_is_known))
	{
		group_table = find_relation("pg_dist_local_group");
		group_id = first_value(group_table, InvalidOid, 0, NULL);
		group_id_is_known = true;
	}
	return group_id;
}

/* Does Citus copy this function to every worker, later ones too? */
bool
citus_distributes_function(Oid function)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(ProcedureRelationId));
	ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(function));

	return first_value(find_relation("pg_dist_object"),
					   find_relation("pg_dist_object_pkey"), 2, keys) != -1;
}
