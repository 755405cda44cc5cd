/*
 * counter.c
 *	  The rules by which a database's counter follows the clock.
 *
 * A database's counter is the first (millisecond, sequence) not handed out.
 * It jumps to the clock when that is later.  Otherwise it counts on, and takes
 * the next millisecond when one is full.  So a clock that steps back needs no
 * rule of its own.
 *
 * Every batch lies below the database's reservation, and a new counter starts
 * at the reservation.  So a counter may be lost at any time.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/latch.h"

#include "base/settings.h"
#include "generator/clock.h"
#include "generator/counter.h"
#include "generator/promotion.h"

/*
 * A new reservation lies a second after the clock, so that it lasts that long.
 * If the counter is further ahead, it lies only a little after the counter:
 * each restart skips to the reservation, and quick ones must not add up.
 */
#define RESERVE_AHEAD_OF_CLOCK_MS 1000
#define RESERVE_AHEAD_OF_COUNTER_MS 100

/* How much more than max_drift a burst and a restart can account for. */
#define DRIFT_MARGIN_MS 2000

/*
 * Databases with the same sequence width keep above each other's positions, so
 * that their IDs differ too.  A position further than this from the clock does
 * not count, or one database that is years ahead would drag all others along.
 */
#define SHARED_LIMIT_MS (DEFAULT_MAX_DRIFT_MS + DRIFT_MARGIN_MS)

/* Does all that is slow, and so must not wait until the store's pages are locked. */
void
counter_prepare(void)
{
	shared_attach();
	promotion_look_up_time();
}

/*
 * Takes the lock and returns the time.  Readings under the lock are in order,
 * so one that is lower than the last is a true step back.
 */
static int64
lock_and_read_clock(const StoredState *stored)
{
	shared_attach();
	LWLockAcquire(&shared_state()->lock, LW_EXCLUSIVE);
	return clock_watch_read(&shared_state()->clock, stored->until);
}

/* A leap of the clock is logged here, as that is too slow to do under the lock. */
static void
unlock(void)
{
	SharedState *shared = shared_state();
	bool log_leap = shared->clock.has_leapt && !shared->leap_logged;

	shared->leap_logged = shared->clock.has_leapt;
	LWLockRelease(&shared->lock);

	if (unlikely(log_leap))
		ereport(LOG,
				(errmsg("snowflake IDs ignore the clock, which has leapt ahead by more than a year"),
				 errhint("Correct the clock. If it is right, restart the server.")));
}

/*
 * Counts a change of a counter, for batch_is_newest(), and returns the new
 * count.  The lock makes an atomic addition needless.
 */
static uint64
count_use(void)
{
	uint64 uses = pg_atomic_read_u64(&shared_state()->uses) + 1;

	Assert(LWLockHeldByMe(&shared_state()->lock));
	pg_atomic_write_u64(&shared_state()->uses, uses);
	return uses;
}

static Counter *
find_counter(const StoredState *stored)
{
	Counter *counter = shared_counter();

	return counter->generation == stored->generation ? counter : NULL;
}

static bool
precedes(Position a, Position b)
{
	return a.ms < b.ms || (a.ms == b.ms && a.sequence < b.sequence);
}

/*
 * How far ms is ahead of the steady clock.  The steady clock has no fixed zero,
 * so only differences count: the lead grows when a counter moves faster than
 * time passes.
 */
static int64
lead_us(int64 ms)
{
	return ms * US_PER_MS - clock_steady_us();
}

/*
 * May the counter take a later millisecond without waiting?  Within max_drift
 * of the clock, always.  Beyond it, the counter may keep the lead that it has
 * but not add to it, so it moves on by one millisecond each millisecond.
 */
static bool
may_move_on(Counter *counter, int64 ms, int64 now)
{
	int64 lead = lead_us(ms);

	if (ms <= now + max_drift_ms)
		counter->max_lead_us = lead;
	return lead <= counter->max_lead_us;
}

/*
 * Moves a counter up past IDs that it did not hand out itself.  Its callers did
 * not cause this lead, so they need not wait for the clock to make up for it.
 */
static void
raise_counter(Counter *counter, Position to)
{
	if (to.ms > counter->next.ms)
	{
		int64 lead = lead_us(to.ms);

		counter->max_lead_us = Max(counter->max_lead_us, lead);
	}
	if (precedes(counter->next, to))
		counter->next = to;
}

/*
 * Where a millisecond begins.  If each began at 0, so would all IDs of a quiet
 * table, and id % n would put them on one shard.  The salt is new at each start
 * of the server, so that a clone with our machine id seldom makes our IDs.
 */
static Position
first_position(int64 ms, const Layout *layout)
{
	uint32 hash = murmurhash32((uint32) ms ^ shared_state()->salt);

	return (Position){ms,
					  (int32) (hash & field_max(layout->sequence_bits) / 4)};
}

/* Where a counter starts that knows only what is stored. */
static Position
starting_position(const StoredState *stored, int64 now)
{
	return first_position(promotion_first_safe_ms(stored, now),
						  &stored->layout);
}

/* Finds or makes the counter for what the locked store holds. */
static Counter *
load_counter(const StoredState *stored, int64 now)
{
	Counter *counter = find_counter(stored);

	if (counter == NULL)
	{
		counter = shared_counter();
		*counter = (Counter){
			.database = MyDatabaseId,
			.connections = counter->connections,
			.generation = stored->generation,
			.until = -1,
			.max_lead_us = PG_INT64_MIN,
		};
	}

	/*
	 * Any ID below a reservation that this counter did not make may be in use.
	 * Its own must not raise it, or each new connection would push time ahead.
	 * The value tells the two apart, since a reservation only rises.
	 */
	if (counter->until != stored->until)
		raise_counter(counter, starting_position(stored, now));
	counter->until = stored->until;
	count_use();

	return counter;
}

static Position
past_other_databases(Position position, const Layout *layout, int64 now)
{
	Position latest = shared_state()->latest[layout->sequence_bits];

	if (latest.ms <= now + SHARED_LIMIT_MS && precedes(position, latest))
		return latest;
	return position;
}

static void
tell_other_databases(Position position, const Layout *layout, int64 now)
{
	if (position.ms <= now + SHARED_LIMIT_MS)
		shared_state()->latest[layout->sequence_bits] = position;
}

/* The position of the next ID, given the first that is unused. */
static Position
next_position(Position unused, const Layout *layout, int64 now)
{
	uint32 capacity = 1U << layout->sequence_bits;
	Position next = unused;

	if (now > unused.ms)
		next = first_position(now, layout);
	else if (unused.sequence >= (int32) capacity)
		next = (Position){unused.ms + 1, 0};

	/* Machine 0 would get the ID 0, which clients take for "none". */
	if (next.ms == layout->epoch && next.sequence == 0)
		next.sequence = 1;

	Assert(!precedes(next, unused) && next.sequence < (int32) capacity);
	return next;
}

/* Is ms further ahead than a burst and a restart can explain? */
bool
counter_is_far_ahead(int64 ms, int64 now)
{
	return ms > now + max_drift_ms + DRIFT_MARGIN_MS;
}

/* True once, and not again until the clock has caught up. */
static bool
should_log_drift(Counter *counter, int64 now)
{
	if (counter->next.ms <= now)
		counter->drift_logged = false;
	else if (!counter->drift_logged &&
			 counter_is_far_ahead(counter->next.ms, now))
		return counter->drift_logged = true;
	return false;
}

static TakeResult
cut_batch(Counter *counter, const StoredState *durable, int length, int64 now,
		  Batch *batch)
{
	const Layout *layout = &durable->layout;
	Position first;

	if (counter == NULL)
		return TAKE_RESERVE;

	raise_counter(counter, past_other_databases(counter->next, layout, now));
	first = next_position(counter->next, layout, now);

	/* Not counter->until, which may be later but not flushed yet. */
	if (first.ms >= durable->until || !layout_holds_ms(layout, first.ms))
		return TAKE_RESERVE;
	if (first.ms > counter->next.ms && !may_move_on(counter, first.ms, now))
		return TAKE_WAIT;

	*batch = (Batch){
		.ms = first.ms,
		.next = first.sequence,
		.end = Min(first.sequence + length, 1 << layout->sequence_bits),
		.uses = count_use(),
	};
	Assert(batch->next < batch->end);
	counter->next = (Position){batch->ms, batch->end};
	tell_other_databases(counter->next, layout, now);

	return TAKE_OK;
}

/* Takes up to length numbers below a reservation that is known to be flushed. */
TakeResult
counter_take(const StoredState *durable, int length, Batch *batch)
{
	int64 now = lock_and_read_clock(durable);
	Counter *counter = find_counter(durable);
	TakeResult result = cut_batch(counter, durable, length, now, batch);
	bool log_drift = result == TAKE_OK && should_log_drift(counter, now);

	unlock();

	if (log_drift)
		ereport(LOG,
				(errmsg("the clock is %lld seconds behind the snowflake IDs of database %u",
						(long long) ((batch->ms - now) / MS_PER_SECOND),
						MyDatabaseId),
				 errdetail("IDs stay unique and rising, but their time runs on from %s.",
						   ms_to_cstring(batch->ms)),
				 errhint("Check the server's clock and the view snowflake_status.")));

	return result;
}

/* Answers TAKE_WAIT.  Only a caller's first nap counts as a wait. */
void
counter_wait(bool is_first)
{
	static uint32 wait_event = 0;

	if (wait_event == 0)
		wait_event = WaitEventExtensionNew("SnowflakeClock");

	if (is_first)
	{
		LWLockAcquire(&shared_state()->lock, LW_EXCLUSIVE);
		shared_state()->waits++;
		unlock();
	}

	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 1, wait_event);
	ResetLatch(MyLatch);
}

pg_noreturn static void
reject_time(const Layout *layout, int64 ms)
{
	if (ms < layout->epoch)
		ereport(ERROR,
				(errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				 errmsg("the clock is before the snowflake epoch %s",
						ms_to_cstring(layout->epoch)),
				 errhint("Correct the server's clock, or choose an earlier epoch.")));

	ereport(ERROR,
			(errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			 errmsg("the time bits of the snowflake layout ran out at %s",
					ms_to_cstring(layout_end_ms(layout))),
			 errhint("Correct the server's clock, or choose a layout with a later epoch or more time bits.")));
}

static int64
next_ms(const Counter *counter, const Layout *layout, int64 now)
{
	Position unused = past_other_databases(counter->next, layout, now);

	return next_position(unused, layout, now).ms;
}

/*
 * Returns a time below which the counter may go on, with slack milliseconds to
 * spare.  The caller holds the store's pages exclusively.  If the result is
 * past the stored reservation, it writes that before it lets go.
 */
int64
counter_reserve(const StoredState *stored, int64 slack)
{
	const Layout *layout = &stored->layout;
	int64 now = lock_and_read_clock(stored);
	Counter *counter = find_counter(stored);
	int64 ms;
	int64 until;

	/*
	 * During an upgrade, another release of this library may have moved the
	 * reservation.  Use up our own time before skipping past it.  If both
	 * skipped at once, they would drive each other ever further ahead of the
	 * clock.
	 */
	if (counter == NULL || counter->until > stored->until ||
		next_ms(counter, layout, now) + slack >= counter->until)
		counter = load_counter(stored, now);

	ms = next_ms(counter, layout, now);
	if (ms + slack >= counter->until && layout_holds_ms(layout, ms))
		counter->until = slack + Max(now + RESERVE_AHEAD_OF_CLOCK_MS,
									 ms + RESERVE_AHEAD_OF_COUNTER_MS);
	until = counter->until;
	unlock();

	if (!layout_holds_ms(layout, ms))
		reject_time(layout, ms);
	return until;
}

/*
 * Like counter_reserve(), but only if the reservation is this counter's, and the
 * clock is within margin of it.
 */
int64
counter_reserve_early(const StoredState *stored, int64 margin)
{
	int64 now = lock_and_read_clock(stored);
	Counter *counter = find_counter(stored);
	int64 until = 0;

	Assert(margin < RESERVE_AHEAD_OF_CLOCK_MS);
	if (counter != NULL && counter->until == stored->until &&
		now + margin >= stored->until && layout_holds_ms(&stored->layout, now))
		until = counter->until = now + RESERVE_AHEAD_OF_CLOCK_MS;
	unlock();

	return until;
}

/* Like counter_reserve(), but to give no later batch a time before ms. */
int64
counter_advance(const StoredState *stored, int64 ms)
{
	int64 until = Max(stored->until, ms);
	Counter *counter;

	counter = load_counter(stored, lock_and_read_clock(stored));
	raise_counter(counter, (Position){ms, 0});
	counter->until = until;
	unlock();

	return until;
}

/* Changes no counter, so it serves a standby and an unpinned database too. */
CounterStatus
counter_status(const StoredState *stored)
{
	CounterStatus status;
	const Counter *counter;
	Position unused;

	counter_prepare();
	status.now = lock_and_read_clock(stored);
	status.clock_has_leapt = shared_state()->clock.has_leapt;
	status.clock_regressions = shared_state()->clock.regressions;
	status.waits = shared_state()->waits;

	counter = find_counter(stored);
	unused = counter ? counter->next : starting_position(stored, status.now);
	unused = past_other_databases(unused, &stored->layout, status.now);
	unlock();

	status.next = next_position(unused, &stored->layout, status.now);
	return status;
}
