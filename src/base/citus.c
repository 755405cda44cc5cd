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
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/citus.h"

#define NO_ROW (-1)

static uint64 invalidations = 1;
static uint64 invalidations_seen = 0; /* when we began to read the node */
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
	invalidations++;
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
first_value(Oid table_oid, Oid index_oid, Snapshot snapshot, int nkeys,
			ScanKey keys)
{
	Relation relation = table_open(table_oid, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(relation, index_oid, OidIsValid(index_oid),
						   snapshot, nkeys, keys);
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
					   find_relation("pg_dist_object_pkey"), NULL, 2,
					   keys) != NO_ROW;
}

static void
where_equal(ScanKey key, const char *column, RegProcedure equals, Datum value)
{
	ScanKeyInit(key, get_attnum(node_table, column), BTEqualStrategyNumber,
				equals, value);
}

/*
 * Does Citus list an active worker that has no metadata?  Standbys do not
 * count: Citus lists them as having none, but they get their primary's.
 */
static bool
lists_unsynced_worker(Snapshot snapshot)
{
	Oid role_type = get_atttype(node_table, get_attnum(node_table, "noderole"));
	ScanKeyData keys[3];

	where_equal(&keys[0], "isactive", F_BOOLEQ, BoolGetDatum(true));
	where_equal(&keys[1], "hasmetadata", F_BOOLEQ, BoolGetDatum(false));
	where_equal(&keys[2], "noderole", F_OIDEQ,
				DirectFunctionCall2(enum_in, CStringGetDatum("primary"),
									ObjectIdGetDatum(role_type)));

	return first_value(node_table, InvalidOid, snapshot, lengthof(keys),
					   keys) != NO_ROW;
}

/*
 * For a server with group 0 that lists no nodes.  That is a worker without
 * metadata, or a server that has only begun with Citus.  If Citus made this
 * connection, it is a worker.  If not, we trust it to be a coordinator only if
 * Citus has noted here that our extension was created.
 */
static CitusNode
node_without_metadata(void)
{
	if (strncmp(application_name, "citus_", strlen("citus_")) == 0 &&
		strstr(application_name, " gpid="))
		return (CitusNode){CITUS_WORKER, NO_ROW};
	if (citus_distributes(ExtensionRelationId,
						  get_extension_oid("snowflake", true)))
		return (CitusNode){CITUS_COORDINATOR, 0};
	return (CitusNode){CITUS_COORDINATOR, NO_ROW};
}

static CitusNode
read_node(void)
{
	Snapshot snapshot;
	CitusNode found;

	group_table = find_relation("pg_dist_local_group");
	if (!OidIsValid(group_table))
		return (CitusNode){CITUS_ABSENT, NO_ROW};
	node_table = find_relation("pg_dist_node");

	/*
	 * Read both tables under one snapshot.  A worker that is just getting its
	 * metadata could otherwise look like the coordinator.
	 */
	snapshot = RegisterSnapshot(GetCatalogSnapshot(group_table));
	found.group_id = first_value(group_table, InvalidOid, snapshot, 0, NULL);
	found.role = found.group_id == 0 ? CITUS_COORDINATOR : CITUS_WORKER;
	found.has_unsynced_worker = lists_unsynced_worker(snapshot);
	if (found.group_id == 0 &&
		first_value(node_table, InvalidOid, snapshot, 0, NULL) == NO_ROW)
		found = node_without_metadata();
	UnregisterSnapshot(snapshot);

	return found;
}

/* This server's place in a Citus cluster. */
const CitusNode *
citus_node(void)
{
	uint64 count = invalidations;

	if (unlikely(invalidations_seen != count))
	{
		node = read_node();
		invalidations_seen = count;
	}
	return &node;
}
