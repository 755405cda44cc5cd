/*
 * shared.c
 *	  Getting shared memory without preloading, and a counter for each database.
 *
 * When the extension's files are replaced, old connections keep the old library
 * while new ones load the new.  So each release has a segment of its own, and
 * the two generate IDs side by side with separate counters.  That works, as
 * a counter never uses time that another has reserved (see load_counter()).
 * Their IDs are unique, but one library's are not in order with the other's.
 *
 * A database keeps its counter while a connection uses it, and until the clock
 * has passed it.  If all counters are taken, we add a segment.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "base/version.h"
#include "generator/shared.h"

#define SEGMENT_NAME "snowflake-" SNOWFLAKE_VERSION
#define LOCK_NAME "Snowflake"

SharedState *shared_state_pointer = NULL;

/* The counters of each segment that this backend has attached, and its own. */
static Counter *segments[24];
static int attached = 0;
static Counter *own_counter = NULL;

static void
init_shared_state(DSM_INIT_PARAMETERS)
{
	SharedState *state = ptr;

	memset(state, 0, sizeof(SharedState));
	LWLockInitialize(&state->lock, LWLockNewTrancheId(LOCK_NAME));
	pg_atomic_init_u64(&state->uses, 0);
	clock_watch_init(&state->clock);
	if (!pg_strong_random(&state->salt, sizeof(state->salt)))
		elog(ERROR, "could not generate a random number");
}

static void
attach_next_segment(void)
{
	size_t size = sizeof(Counter) * (FIRST_COUNTERS << attached);
	SharedState *shared = shared_state_pointer;
	bool found;

	if (attached == 0)
	{
		shared_state_pointer = shared =
			GetNamedDSMSegment(SEGMENT_NAME, sizeof(SharedState),
							   init_shared_state, &found, NULL);
		LWLockRegisterTranche(shared->lock.tranche, LOCK_NAME);
		segments[attached++] = shared->counters;
		return;
	}

	Assert(attached < (int) lengthof(segments));
	segments[attached] =
		GetNamedDSMSegment(psprintf("%s-%d", SEGMENT_NAME, attached), size,
						   NULL, &found, NULL);

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	if (shared->more_segments < attached)
	{
		memset(segments[attached], 0, size);
		shared->more_segments = attached;
	}
	LWLockRelease(&shared->lock);
	attached++;
}

/* This database's counter, or a new one.  NULL if that takes another segment. */
static Counter *
claim_counter(void)
{
	int64 now = clock_wall_ms();
	Counter *spare = NULL;

	for (int segment = 0; segment < attached; segment++)
	{
		for (int i = 0; i < FIRST_COUNTERS << segment; i++)
		{
			Counter *counter = &segments[segment][i];

			if (counter->database == MyDatabaseId)
				return counter;

			/* Once the clock has passed a counter, a new one would start just as well. */
			if (spare == NULL && counter->connections == 0 &&
				Max(counter->until, counter->next.ms) <= now)
				spare = counter;
		}
	}

	/* A segment that we have not attached may have this database's counter. */
	if (spare == NULL || attached <= shared_state()->more_segments)
		return NULL;
	*spare = (Counter){.database = MyDatabaseId};
	return spare;
}

static void
release_counter(int code, Datum arg)
{
	LWLockAcquire(&shared_state()->lock, LW_EXCLUSIVE);
	own_counter->connections--;
	LWLockRelease(&shared_state()->lock);
}

/* May wait for the operating system, so call it before locking any page. */
void
shared_attach(void)
{
	while (unlikely(own_counter == NULL))
	{
		attach_next_segment();

		LWLockAcquire(&shared_state()->lock, LW_EXCLUSIVE);
		if ((own_counter = claim_counter()) != NULL)
			own_counter->connections++;
		LWLockRelease(&shared_state()->lock);

		if (own_counter != NULL)
			before_shmem_exit(release_counter, (Datum) 0);
	}
}

/* This database's counter.  It may be of an earlier generation, or of none. */
Counter *
shared_counter(void)
{
	Assert(LWLockHeldByMe(&shared_state()->lock));
	return own_counter;
}
