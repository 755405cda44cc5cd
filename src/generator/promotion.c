/*
 * promotion.c
 *	  Where IDs go on after a standby is promoted.
 *
 * The old primary may have gone on generating IDs after its last WAL reached
 * us, with our machine id, and with a clock that is ahead of ours.  We estimate
 * how far it can have got, from what recovery has left in shared memory.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "replication/walreceiver.h"

#include "generator/clock.h"
#include "generator/promotion.h"
#include "settings.h"

/* An idle server still writes WAL this long after its last commit. */
#define QUIET_WAL_MS (15 * MS_PER_SECOND)

/* An estimate that would move IDs further than this comes from a wrong clock. */
#define MAX_JUMP_MS (2 * MS_PER_DAY)

/* Did this state come from a primary that streamed to us until the end? */
static bool
is_from_old_primary(const StoredState *stored)
{
	XLogRecPtr replayed;

	if (GetCurrentChunkReplayStartTime() == 0 || RecoveryInProgress())
		return false;

	replayed = GetXLogReplayRecPtr(NULL);
	return stored->lsn <= replayed &&
		   replayed <= GetWalRcvFlushRecPtr(NULL, NULL);
}

/*
 * How far the primary's clock was ahead at its last message.  This is exact,
 * but it is zero once the standby has tried to connect again.
 */
static int64
skew_by_last_message(void)
{
	int64 skew_us;

	SpinLockAcquire(&WalRcv->mutex);
	skew_us = WalRcv->lastMsgSendTime - WalRcv->lastMsgReceiptTime;
	SpinLockRelease(&WalRcv->mutex);

	return skew_us / US_PER_MS;
}

/* The same by its last commit, which may be a little older than its last WAL. */
static int64
skew_by_last_commit(int64 received)
{
	int64 skew = timestamp_to_ms(GetLatestXTime()) - received;

	return skew + Min(skew, QUIET_WAL_MS);
}

/* The first millisecond that neither we nor an old primary can have used. */
int64
promotion_first_safe_ms(const StoredState *stored, int64 now)
{
	int64 received = timestamp_to_ms(GetCurrentChunkReplayStartTime());
	int64 ms = Max(stored->until, now);
	int64 limit = ms + MAX_JUMP_MS;
	int64 estimates[3];

	if (!is_from_old_primary(stored))
		return stored->until;

	estimates[0] = stored->until + (now - received);
	estimates[1] = now + skew_by_last_message();
	estimates[2] = now + skew_by_last_commit(received);

	for (int i = 0; i < (int) lengthof(estimates); i++)
		if (estimates[i] <= limit)
			ms = Max(ms, estimates[i]);

	/* A burst may have taken its IDs that much ahead of its clock. */
	return ms + settings_max_drift_ms() + 1;
}
