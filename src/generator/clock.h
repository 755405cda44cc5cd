/*
 * clock.h
 *	  The three clocks that the generator reads.
 */
#ifndef SNOWFLAKE_CLOCK_H
#define SNOWFLAKE_CLOCK_H

#include <time.h>

#include "portability/instr_time.h"

#include "base/millis.h"

/* What a server remembers of its clock, to notice when that jumps. */
typedef struct ClockWatch
{
	int64 last_wall_ms;
	int64 offset_ms; /* from the steady clock to the time that we believe */
	int64 regressions;
	bool has_leapt; /* was the last reading not believed? */
} ClockWatch;

extern void clock_watch_init(ClockWatch *watch);
extern int64 clock_watch_read(ClockWatch *watch, int64 last_id_ms);

/* The time of day, which may jump either way. */
static inline int64
clock_wall_ms(void)
{
	return timestamp_to_ms(GetCurrentTimestamp());
}

/* Never jumps, and agrees between processes. */
static inline int64
clock_steady_us(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MICROSEC(now);
}

/* A value that changes every few milliseconds; cheap enough for each ID. */
static inline int64
clock_tick(void)
{
#ifdef CLOCK_MONOTONIC_COARSE
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * INT64CONST(1000000000) + now.tv_nsec;
#else
	return clock_steady_us() / US_PER_MS;
#endif
}

#endif /* SNOWFLAKE_CLOCK_H */
