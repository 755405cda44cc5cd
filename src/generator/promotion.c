/*
 * promotion.c
 *	  Where IDs go on after a standby is promoted.
 *
 * The old primary may have gone on generating IDs after its last WAL reached
 * us, with our machine id, and with a clock that is ahead of ours.  We estimate
 * how far it can have got, from what recovery has left in shared memory.  We
 * assume that it stopped at the promotion.  So the estimate is a fixed time, and
 * has no effect once our clock has passed it.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "replication/walreceiver.h"
#include "utils/backend_status.h"

#include "base/settings.h"
#include "generator/promotion.h"
#include "generator/shared.h"

/* An idle server still writes WAL this long after its last commit. */
#define QUIET_WAL_MS (15 * MS_PER_SECOND)

/* How much of a lead we accept when a lag in replay could explain it too. */
#define MAX_DOUBTFUL_LEAD_MS (30 * MS_PER_SECOND)

/* An estimate that would move IDs further than this comes from a wrong clock. */
#define MAX_JUMP_MS (2 * MS_PER_DAY)

/* Was this server a standby, to which a primary streamed until the end? */
static bool
was_promoted(void)
{
	XLogRecPtr streamed = GetWalRcvFlushRecPtr(NULL, NULL);

	return !XLogRecPtrIsInvalid(streamed) && !RecoveryInProgress() &&
		   GetXLogReplayRecPtr(NULL) <= streamed;
}

/*
 * When this server was promoted.  The server counts that as a switch of WAL
 * segments, and keeps the time of the last switch in whole seconds.  If there
 * has been another since, we use the start of the WAL writer, which a standby
 * does not run.
 */
static int64
promotion_ms(void)
{
	XLogRecPtr switched_at;
	int64 ms = (GetLastSegSwitchData(&switched_at) + 1) * MS_PER_SECOND;

	if (switched_at <= GetXLogReplayRecPtr(NULL))
		return ms;

	for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++)
	{
		const PgBackendStatus *process =
			&pgstat_get_local_beentry_by_index(i)->backendStatus;

		if (process->st_backendType == B_WAL_WRITER)
			ms = timestamp_to_ms(process->st_proc_start_timestamp);
	}
	return ms;
}

void
promotion_look_up_time(void)
{
	int64 ms;

	if (likely(shared_state()->promoted_ms != 0 || !was_promoted()))
		return;

	ms = promotion_ms();
	LWLockAcquire(&shared_state()->lock, LW_EXCLUSIVE);
	shared_state()->promoted_ms = ms;
	LWLockRelease(&shared_state()->lock);
}

/* When replay last caught up with the stream, or else when the server started. */
static int64
caught_up_ms(void)
{
	TimestampTz time = GetCurrentChunkReplayStartTime();

	return timestamp_to_ms(time != 0 ? time : PgStartTime);
}

/*
 * Where the old primary was at the promotion, if it was at ms when our replay
 * last caught up.
 *
 * If replay fell behind after that, ms is from later, and the result is too high
 * by the whole lag.  Only a time that was still in our future rules that out.
 */
static int64
run_on_from(int64 ms, int64 promoted)
{
	int64 estimate = ms + (promoted - caught_up_ms());

	if (ms > promoted + MS_PER_SECOND)
		return estimate;
	return Min(estimate, promoted + MAX_DOUBTFUL_LEAD_MS);
}

/* The first millisecond that neither we nor an old primary can have used. */
int64
promotion_first_safe_ms(const StoredState *stored, int64 now)
{
	/* The clock may have been wrong then, and corrected since. */
	int64 promoted = Min(shared_state()->promoted_ms, now);
	int64 ms = Max(stored->until, promoted);
	int64 limit = ms + MAX_JUMP_MS;
	int64 by_counter;
	int64 by_clock;

	if (shared_state()->promoted_ms == 0 ||
		stored->reserved_at > GetXLogReplayRecPtr(NULL))
		return stored->until;

	/* The reservation shows where the old primary's counter was. */
	by_counter = run_on_from(stored->until, promoted);
	if (by_counter <= limit)
		ms = Max(ms, by_counter);

	/*
	 * If the database was idle, its reservation is old.  So also go by the old
	 * primary's clock, as its last commit shows it.  Its last WAL may be
	 * younger than that commit, so add a margin if that clock seems ahead of
	 * ours.
	 */
	by_clock = run_on_from(timestamp_to_ms(GetLatestXTime()), promoted);
	if (by_clock <= limit)
		ms = Max(ms, by_clock + Min(by_clock - promoted, QUIET_WAL_MS));

	/* A burst may have taken its IDs that much ahead of its clock. */
	return ms + max_drift_ms + 1;
}
