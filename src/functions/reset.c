/*
 * reset.c
 *	  snowflake_reset(), and what the rest of its transaction needs to know of it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "base/citus.h"
#include "base/rights.h"
#include "functions/reset.h"
#include "store/declaration.h"

/*
 * A layout is changed by a reset, a pin and an advance in one transaction.  The
 * last two need to know what the first one forgot.
 */
static struct
{
	TransactionId xid;
	CommandId command;
	Oid generation; /* the new one; tells whether the reset was rolled back */
	StoredState before;
} last_reset;

/* The state before a reset in this transaction, or all zeros. */
StoredState
reset_state_before(void)
{
	if (TransactionIdIsValid(last_reset.xid) &&
		last_reset.xid == GetTopTransactionIdIfAny() &&
		last_reset.generation == store_read().generation)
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

/*
 * The libraries of 1.0 and 1.1 lack this symbol.  In a connection that still has
 * one of them, a reset would write a format that we no longer read.
 */
PG_FUNCTION_INFO_V1(snowflake_reset_store);
Datum
snowflake_reset_store(PG_FUNCTION_ARGS)
{
	StoredState before;
	StoredState after = {0};

	check_owns_database("snowflake_reset()");

	/* Wait for all users of the store, but let snowflake_status through. */
	store_lock(ExclusiveLock);

	/* A second reset in one transaction remembers what the first one did. */
	before = store_read();
	if (!before.pinned)
		before = reset_state_before();
	last_reset.command = GetCurrentCommandId(true);

	if (citus_is_worker())
	{
		/* A worker may forget its time, but not its coordinator's layout. */
		Declaration declaration = declaration_read();

		after.pinned = declaration.has_layout;
		after.layout = declaration.layout;
	}
	else
	{
		if (citus_is_installed())
			declaration_reset_workers();
		declaration_drop();
	}
	store_replace(after);

	last_reset.xid = GetTopTransactionId();
	last_reset.generation = store_read().generation;
	last_reset.before = before;

	PG_RETURN_VOID();
}
