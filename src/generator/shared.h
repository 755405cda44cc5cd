/*
 * shared.h
 *	  What the extension keeps in shared memory.  counter.c gives it meaning.
 *
 * One LWLock guards all of it.  It may be taken with the store's pages locked,
 * and nothing is locked under it.
 */
#ifndef SNOWFLAKE_SHARED_H
#define SNOWFLAKE_SHARED_H

#include "port/atomics.h"

#include "generator/clock.h"
#include "layout/layout.h"

/* How many counters the first segment has.  Each further one has twice as many. */
#define FIRST_COUNTERS 128

typedef struct Position
{
	int64 ms;
	int32 sequence; /* one past the layout's last when ms is full */
} Position;

typedef struct Counter
{
	Oid database;
	int connections;   /* that point to it */
	Oid generation;	   /* of the store that it was started from */
	Position next;	   /* the first that is not handed out */
	int64 until;	   /* it may use the time from next up to this */
	int64 max_lead_us; /* see may_move_on() */
	bool drift_logged;
} Counter;

typedef struct SharedState
{
	LWLock lock;
	pg_atomic_uint64 uses; /* of any counter; read without the lock too */
	ClockWatch clock;
	bool leap_logged;
	uint32 salt; /* see first_position() */
	int64 waits;
	int64 promoted_ms; /* see promotion.c; 0 if not known */
	int more_segments; /* of counters, after this one */

	/* The latest position of any database, for each sequence width. */
	Position latest[MAX_SEQUENCE_BITS + 1];
	Counter counters[FIRST_COUNTERS];
} SharedState;

extern SharedState *shared_state_pointer;

extern void shared_attach(void);
extern Counter *shared_counter(void);

static inline SharedState *
shared_state(void)
{
	Assert(shared_state_pointer != NULL);
	return shared_state_pointer;
}

#endif /* SNOWFLAKE_SHARED_H */
