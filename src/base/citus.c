/*
 * citus.c
 *	  What we need to know of Citus, from its catalogs.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/citus.h"

#define NO_ROW (-1)

static bool node_is_known = false;
static CitusNode node;
static Oid group_table = InvalidOid;
static Oid node_table = InvalidOid;

/* Is this a table that citus_node() read?  Needs no catalog access. */
bool
citus_has_relation(Oid relid)
{
	return relid == group_table || relid == node_table;
}

/* Installing Citus or changing a cluster sends an invalidation. */
static void
forget_node(Datum arg, Oid relid)
{
	node_is_known = false;
}

void
citus_init(void)
{
	CacheRegisterRelcacheCallback(forget_node, (Datum) 0);
}

static Oid
find_relation(const char *name)
{
	return get_relname_relid(name, PG_CATALOG_NAMESPACE);
}

/* The first column of the first row that matches, or NO_ROW. */
static int32
first_value(Oid table_oid, Oid index_oid, int nkeys, ScanKey keys)
{
	Relation relation = table_open(table_oid, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(relation, index_oid, OidIsValid(index_oid), NULL,
						   nkeys, keys);
	HeapTuple tuple = systable_getnext(scan);
	bool is_null;
	int32 value = NO_ROW;

	if (tuple != NULL)
		value = DatumGetInt32(heap_getattr(tuple, 1, RelationGetDescr(relation),
										   &is_null));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);

	return value;
}

/* Does Citus copy this object to every worker, later ones too? */
bool
citus_distributes(Oid class, Oid object)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(class));
	ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object));

	return first_value(find_relation("pg_dist_object"),
					   find_relation("pg_dist_object_pkey"), 2, keys) != NO_ROW;
}

static bool
lists_unsynced_worker(void)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], get_attnum(node_table, "isactive"),
				BTEqualStrategyNumber, F_BOOLEQ, BoolGetDatum(true));
	ScanKeyInit(&keys[1], get_attnum(node_table, "hasmetadata"),
				BTEqualStrategyNumber, F_BOOLEQ, BoolGetDatum(false));

	return first_value(node_table, InvalidOid, 2, keys) != NO_ROW;
}

static CitusNode
read_node(void)
{
	int32 group_id;

	group_table = find_relation("pg_dist_local_group");
	if (!OidIsValid(group_table))
		return (CitusNode){CITUS_ABSENT, NO_ROW};

	node_table = find_relation("pg_dist_node");
	group_id = first_value(group_table, InvalidOid, 0, NULL);
	if (group_id != 0 || first_value(node_table, InvalidOid, 0, NULL) != NO_ROW)
		return (CitusNode){group_id == 0 ? CITUS_COORDINATOR : CITUS_WORKER,
						   group_id, lists_unsynced_worker()};

	/*
	 * A worker without metadata has group 0 and lists no nodes, just like a server
	 * that has only begun with Citus.  But only a worker gets connections from
	 * Citus, and only the other has a record of CREATE EXTENSION.
	 */
	if (strncmp(application_name, "citus_", strlen("citus_")) == 0)
		return (CitusNode){CITUS_WORKER, NO_ROW};
	if (!citus_distributes(ExtensionRelationId,
						   get_extension_oid("snowflake", true)))
		group_id = NO_ROW;
	return (CitusNode){CITUS_COORDINATOR, group_id};
}

/* This server's place in a Citus cluster. */
const CitusNode *
citus_node(void)
{
	if (unlikely(!node_is_known))
	{
		node = read_node();
		node_is_known = true;
	}
	return &node;
}
