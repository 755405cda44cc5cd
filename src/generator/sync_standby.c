/*
 * sync_standby.c
 *	  Making a commit wait until a synchronous standby has the reservation.
 *
 * If the client were told of the commit before that, a failover could repeat
 * its IDs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_control.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"

#include "generator/reservation.h"
#include "generator/sync_standby.h"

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

/* The server waits only for a transaction that has an XID and wrote WAL. */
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
	if (event == XACT_EVENT_PRE_COMMIT && reservation_was_used())
		make_commit_wait_for(reservation_flushed_lsn());
}

void
sync_standby_init(void)
{
	RegisterXactCallback(before_commit, NULL);
}
