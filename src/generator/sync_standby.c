/*
 * commit.c
 *	  What is left to do when a transaction that generated IDs commits.
 *
 * A first ID pins the layout at once, in the middle of a statement that may be
 * a COPY or a parallel query.  That is no place for DDL, so the layout is
 * declared here.  If the transaction aborts, the next one does it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_control.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "citus.h"
#include "state/commit.h"
#include "state/declaration.h"
#include "state/reservation.h"

/* The user's work is sound without the declaration, so a failure only warns. */
static bool
try_to_declare(const Layout *layout)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		declaration_write(layout, 0);
		PopActiveSnapshot();
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL)
		ereport(WARNING,
				(errcode(error->sqlerrcode),
				 errmsg("could not declare the snowflake layout: %s",
						error->message),
				 errdetail("Schema-only dumps and Citus workers do not get it."),
				 errhint("Remove the cause, and call snowflake_pin(snowflake_current_layout()).")));
	return error == NULL;
}

static void
declare_if_missing(void)
{
	/* The store that we need not look at again, unless Citus comes. */
	static Oid settled_store = InvalidOid;
	static int32 settled_group;
	StoredState stored = *reservation_known();
	bool is_settled;

	if (likely(stored.pinned && stored.relfilenumber == settled_store &&
			   citus_group_id() == settled_group) ||
		XactReadOnly)
		return;

	/* This very transaction may have reset the store, or dropped it. */
	if (!stored.pinned && store_exists())
		stored = reservation_read();
	if (!stored.pinned)
		return;

	/* Whoever has the lock is declaring it.  After a failure, do not go on trying. */
	if (declaration_is_missing(&stored))
		is_settled = declaration_lock(false) && !try_to_declare(&stored.layout);
	else
		is_settled = !declaration_read().is_new; /* else we may yet abort */

	settled_store = is_settled ? stored.relfilenumber : InvalidOid;
	settled_group = citus_group_id();
}

static bool
standby_lacks(XLogRecPtr lsn)
{
	bool lacks;

	if (!SyncRepRequested() || SyncRepStandbyNames[0] == '\0')
		return false;

	LWLockAcquire(SyncRepLock, LW_SHARED);
	lacks = WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH] < lsn;
	LWLockRelease(SyncRepLock);

	return lacks;
}

/*
 * A synchronous standby must have the reservation before the client is told of
 * the commit, or a failover could repeat the IDs.  The server waits only for a
 * transaction that has an XID and wrote WAL, so we see to both.
 */
static void
make_commit_wait_for(XLogRecPtr lsn)
{
	char nothing = 0;

	if ((TransactionIdIsValid(GetTopTransactionIdIfAny()) &&
		 XactLastRecEnd != 0) ||
		!standby_lacks(lsn))
		return;

	(void) GetTopTransactionId();
	XLogBeginInsert();
	XLogRegisterData(&nothing, sizeof(nothing));
	(void) XLogInsert(RM_XLOG_ID, XLOG_NOOP);
}

static void
before_commit(XactEvent event, void *arg)
{
	if (!reservation_was_used())
		return;

	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		declare_if_missing();
	if (event == XACT_EVENT_PRE_COMMIT)
		make_commit_wait_for(reservation_flushed_lsn());
}

void
commit_init(void)
{
	RegisterXactCallback(before_commit, NULL);
}
