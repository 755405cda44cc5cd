/*
 * counter.h
 *	  The rules by which a database's counter follows the clock.
 */
#ifndef SNOWFLAKE_COUNTER_H
#define SNOWFLAKE_COUNTER_H

#include "generator/shared.h"
#include "store/store.h"

/* Sequence numbers of one millisecond that belong to one backend. */
typedef struct Batch
{
	int64 ms;
	int32 next;
	int32 end;
	uint64 uses; /* SharedState.uses when it was taken */
} Batch;

typedef enum TakeResult
{
	TAKE_OK,
	TAKE_RESERVE, /* renew the reservation and try again */
	TAKE_WAIT,	  /* let a millisecond pass and try again */
} TakeResult;

typedef struct CounterStatus
{
	int64 now;
	Position next; /* of an ID that is generated now */
	bool clock_has_leapt;
	int64 clock_regressions;
	int64 waits;
} CounterStatus;

extern void counter_prepare(void);
extern TakeResult counter_take(const StoredState *durable, int length,
							   Batch *batch);
extern void counter_wait(bool is_first);
extern int64 counter_reserve(const StoredState *stored, int64 slack);
extern int64 counter_reserve_early(const StoredState *stored, int64 margin);
extern int64 counter_advance(const StoredState *stored, int64 ms);
extern bool counter_is_far_ahead(int64 ms, int64 now);
extern CounterStatus counter_status(const StoredState *stored);

/* Has nobody taken a batch or advanced a counter since this one was taken? */
static inline bool
batch_is_newest(const Batch *batch)
{
	return pg_atomic_read_u64(&shared_state()->uses) == batch->uses;
}

#endif /* SNOWFLAKE_COUNTER_H */
