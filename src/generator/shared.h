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

#include "layout/layout.h"

/* Before PostgreSQL 17, these come out of the server's spare 100 kB. */
#define NUM_COUNTERS 128

typedef struct Position
{
	int64 ms;
	int32 sequence; /* one past the layout's last when ms is full */
} Position;

typedef struct Counter
{
	Oid database;
	Oid relfilenumber;
	Position next;
	int64 until;	 /* the reservation as this run of the server left it */
	int64 reach;	 /* how far past next the coming reservation goes */
	int64 pace;		 /* the largest lead_over_steady() it may borrow to */
	uint64 last_use; /* the tally of takes, to find a counter to evict */
	bool logged;	 /* did we report that the clock is far behind? */
} Counter;

/*
 * Databases with the same sequence width also pass a common position, so that
 * they do not collide.  It counts only up to a horizon shortly after the clock,
 * or a database that is years ahead would drag all the others along.
 *
 * Sessions that allow more drift than the default keep a second position, with
 * a later horizon.  If there were only one, they would move it out of the
 * others' sight, and the others would move it back.
 */
enum
{
	DEFAULT_HORIZON,
	OWN_HORIZON,
	NUM_HORIZONS,
};

typedef struct SharedState
{
	/*
	 * Two tallies that are changed under the lock and read without it.  Every
	 * ID reads the first, so it has a cache line to itself.
	 */
	pg_atomic_uint64 recalls; /* times that all runs were made void */
	char padding[PG_CACHE_LINE_SIZE];
	pg_atomic_uint64 takes; /* times that a counter was used */

	LWLock lock;
	int64 last_clock;
	int64 clock_regressions;
	int64 waits;
	Position common[MAX_SEQUENCE_BITS + 1][NUM_HORIZONS];
	Counter counters[NUM_COUNTERS];
} SharedState;

/* NULL until shared_attach(). */
extern SharedState *shared_state;

extern void shared_init(void);
extern void shared_attach(void);
extern Counter *shared_find_slot(void);

#endif /* SNOWFLAKE_SHARED_H */
