/*
 * reset.c
 *	  snowflake_reset(), and what the rest of its transaction needs to know of it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "generator/counter.h"
#include "state/declaration.h"
#include "state/reservation.h"
#include "state/reset.h"

/*
 * A layout is changed by a reset, a pin and an advance in one transaction.  The
 * last two need to know what the first one forgot.
 */
static struct
{
	TransactionId xid;
	CommandId command;
	Oid relfilenumber; /* the new one; tells whether the reset was rolled back */
	StoredState before;
} last_reset;

/* The state before a reset in this transaction, or all zeros. */
StoredState
reset_state_before(void)
{
	if (TransactionIdIsValid(last_reset.xid) &&
		last_reset.xid == GetTopTransactionIdIfAny() &&
		last_reset.relfilenumber == reservation_read().relfilenumber)
		return last_reset.before;
	return (StoredState){0};
}

/*
 * A reset waits for other writers, and a snapshot from before that wait misses
 * their rows.  So does a max(id) read under it.  Returns an ID above those
 * rows, or 0 if the caller's snapshot sees them.
 */
int64
reset_id_above_unseen_rows(void)
{
	StoredState before = reset_state_before();
	bool is_stale = IsolationUsesXactSnapshot() ||
					(ActiveSnapshotSet() &&
					 GetActiveSnapshot()->curcid <= last_reset.command);

	if (!is_stale || !before.pinned ||
		!layout_holds_ms(&before.layout, before.until))
		return 0;
	return layout_pack(&before.layout, before.until, 0, 0);
}

static Relation
open_restored_state(void)
{
	return table_open(get_relname_relid("restored_state",
										get_namespace_oid(STORE_SCHEMA, false)),
					  RowExclusiveLock);
}

/*
 * Whatever rewrites restored_state takes its rows in again, so they must go
 * with the state that they led to.  Plain DELETE would run its owner's triggers.
 */
static void
delete_restored_rows(void)
{
	Relation table = open_restored_state();

	/* Before PostgreSQL 16, its owner could turn it into a view. */
	if (table->rd_rel->relkind == RELKIND_RELATION)
	{
		Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
		TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
		HeapTuple row;

		while ((row = heap_getnext(scan, ForwardScanDirection)) != NULL)
			simple_heap_delete(table, &row->t_self);
		table_endscan(scan);
		UnregisterSnapshot(snapshot);
	}
	table_close(table, NoLock);
}

/*
 * Waits for all users of the store, but lets snowflake_status through.  The
 * table comes first, so that no ID has to wait while we wait for that.
 */
void
reset_lock(void)
{
	table_close(open_restored_state(), NoLock);
	store_lock(ExclusiveLock);
}

/* This server's part of a reset.  The caller has locked the store. */
void
reset_this_server(int64 former_until)
{
	StoredState after;

	store_reset();
	delete_restored_rows();
	after = reservation_read();
	counter_set_former_until(&after, former_until);
}

PG_FUNCTION_INFO_V1(snowflake_reset_all);
Datum
snowflake_reset_all(PG_FUNCTION_ARGS)
{
	StoredState before;

	check_owns_database("snowflake_reset()");

	reset_lock();

	/* A second reset in one transaction remembers what the first one did. */
	before = reservation_read();
	if (!before.pinned && before.first_dated_id == 0)
		before = reset_state_before();

	last_reset.command = GetCurrentCommandId(true);
	declaration_drop();
	reset_this_server(0);

	last_reset.xid = GetTopTransactionId();
	last_reset.relfilenumber = reservation_read().relfilenumber;
	last_reset.before = before;

	PG_RETURN_VOID();
}

/* The symbol that a catalog of 1.0 names. */
PG_FUNCTION_INFO_V1(snowflake_reset);
Datum
snowflake_reset(PG_FUNCTION_ARGS)
{
	return snowflake_reset_all(fcinfo);
}
