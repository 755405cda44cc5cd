/*
 * shared.c
 *	  Getting shared memory without preloading, and a slot in it.
 *
 * When the extension's files are replaced, old connections keep the old library
 * while new ones load the new.  So each release has a segment of its own, and
 * the two generate IDs side by side with separate counters.  That works, as
 * a counter never uses time that another has reserved (see load_counter()).
 * Their IDs are unique, but one library's are not in order with the other's.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/version.h"
#include "generator/shared.h"

SharedState *shared_state_pointer = NULL;

static void
init_shared_state(void *ptr)
{
	SharedState *state = ptr;

	memset(state, 0, sizeof(SharedState));
	LWLockInitialize(&state->lock, LWLockNewTrancheId());
	pg_atomic_init_u64(&state->uses, 0);
	clock_watch_init(&state->clock);
	if (!pg_strong_random(&state->salt, sizeof(state->salt)))
		elog(ERROR, "could not generate a random number");
}

void
shared_attach(void)
{
	bool found;

	if (likely(shared_state_pointer != NULL))
		return;

	shared_state_pointer =
		GetNamedDSMSegment("snowflake-" SNOWFLAKE_VERSION, sizeof(SharedState),
						   init_shared_state, &found);
	LWLockRegisterTranche(shared_state()->lock.tranche, "Snowflake");
}

/* This database's slot or, if it has none, the one that was idle the longest. */
Counter *
shared_find_slot(void)
{
	static Counter *slot = NULL;
	Counter *counters = shared_state()->counters;

	Assert(LWLockHeldByMe(&shared_state()->lock));

	if (likely(slot != NULL && slot->database == MyDatabaseId))
		return slot;

	slot = &counters[0];
	for (int i = 1; i < NUM_COUNTERS && slot->database != MyDatabaseId; i++)
		if (counters[i].database == MyDatabaseId ||
			counters[i].last_use < slot->last_use)
			slot = &counters[i];
	return slot;
}
