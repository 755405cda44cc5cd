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

#include "base/settings.h"
#include "generator/clock.h"
#include "generator/promotion.h"

/* An idle server still writes WAL this long after its last commit. */
#define QUIET_WAL_MS (15 * MS_PER_SECOND)

/* How much of a lead we accept when a lag in replay could explain it too. */
#define MAX_DOUBTFUL_LEAD_MS (30 * MS_PER_SECOND)

/* An estimate that would move IDs further than this comes from a wrong clock. */
#define MAX_JUMP_MS (2 * MS_PER_DAY)

/* Did this state come from a primary that streamed to us until the end? */
static bool
is_from_old_primary(const StoredState *stored)
{
	XLogRecPtr streamed = GetWalRcvFlushRecPtr(NULL, NULL);
	XLogRecPtr replayed = GetXLogReplayRecPtr(NULL);

	return !RecoveryInProgress() && !XLogRecPtrIsInvalid(streamed) &&
		   stored->reserved_at <= replayed && replayed <= streamed;
}

/* When replay last caught up with the stream.  It may never have been seen to. */
static int64
caught_up_ms(void)
{
	TimestampTz time = GetCurrentChunkReplayStartTime();

	return timestamp_to_ms(time != 0 ? time : PgStartTime);
}

/*
 * Where the old primary is now, if it was at ms when our replay last caught up.
 *
 * If replay fell behind after that, ms is from later, and the result is too high
 * by the whole lag.  Only a time that is still in our future rules that out.
 */
static int64
run_on_from(int64 ms, int64 caught_up, int64 now)
{
	int64 estimate = ms + (now - caught_up);

	if (ms > now + MS_PER_SECOND)
		return estimate;
	return Min(estimate, now + MAX_DOUBTFUL_LEAD_MS);
}

/* The first millisecond that neither we nor an old primary can have used. */
int64
promotion_first_safe_ms(const StoredState *stored, int64 now)
{
	int64 caught_up = caught_up_ms();
	int64 ms = Max(stored->until, now);
	int64 limit = ms + MAX_JUMP_MS;
	int64 by_counter;
	int64 by_clock;

	if (!is_from_old_primary(stored))
		return stored->until;

	/* The reservation tells of its counter, which may be ahead of its clock. */
	by_counter = run_on_from(stored->until, caught_up, now);
	if (by_counter <= limit)
		ms = Max(ms, by_counter);

	/*
	 * Its last commit tells of its clock, which serves a database that was idle.
	 * Its last WAL may be younger than that, so add a margin if it seems ahead.
	 */
	by_clock = run_on_from(timestamp_to_ms(GetLatestXTime()), caught_up, now);
	if (by_clock <= limit)
		ms = Max(ms, by_clock + Min(by_clock - now, QUIET_WAL_MS));

	/* A burst may have taken its IDs that much ahead of its clock. */
	return ms + settings_max_drift_ms() + 1;
}
