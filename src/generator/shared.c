/*
 * shared.c
 *	  Getting shared memory, with or without preloading, and a slot in it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "generator/shared.h"

SharedState *shared_state;

static shmem_startup_hook_type next_shmem_startup_hook;

static void
init_shared_state(void *ptr)
{
	SharedState *state = ptr;

	memset(state, 0, sizeof(SharedState));
	pg_atomic_init_u64(&state->recalls, 0);
	pg_atomic_init_u64(&state->takes, 0);
	LWLockInitialize(&state->lock, LWLockNewTrancheId());
}

static SharedState *
get_shared_state(void)
{
	bool found;

	return GetNamedDSMSegment("snowflake", sizeof(SharedState),
							  init_shared_state, &found);
}

/* The postmaster keeps no pointer, since it makes new memory after a crash. */
static void
claim_shared_memory(void)
{
	if (next_shmem_startup_hook)
		next_shmem_startup_hook();
	get_shared_state();
}

/* If we are preloaded, take our share of spare memory while it is there. */
void
shared_init(void)
{
	if (SEGMENTS_USE_SPARE_MEMORY &&
		process_shared_preload_libraries_in_progress)
	{
		next_shmem_startup_hook = shmem_startup_hook;
		shmem_startup_hook = claim_shared_memory;
	}
}

void
shared_attach(void)
{
	if (likely(shared_state != NULL))
		return;

	shared_state = get_shared_state();
	LWLockRegisterTranche(shared_state->lock.tranche, "Snowflake");
}

/*
 * This database's slot or, if it has none, the one that was idle the longest.
 * The caller holds the lock.
 */
Counter *
shared_find_slot(void)
{
	static Counter *slot = NULL;

	if (likely(slot != NULL && slot->database == MyDatabaseId))
		return slot;

	slot = &shared_state->counters[0];
	for (int i = 1; i < NUM_COUNTERS && slot->database != MyDatabaseId; i++)
	{
		Counter *other = &shared_state->counters[i];

		if (other->database == MyDatabaseId || other->last_use < slot->last_use)
			slot = other;
	}
	return slot;
}
