/*
 * clock.h
 *	  The three clocks that the generator reads, and Unix milliseconds, the
 *	  unit of every time in this extension.
 */
#ifndef SNOWFLAKE_CLOCK_H
#define SNOWFLAKE_CLOCK_H

#include <time.h>

#include "portability/instr_time.h"
#include "utils/timestamp.h"

#define US_PER_MS INT64CONST(1000)
#define MS_PER_SECOND INT64CONST(1000)
#define MS_PER_DAY (SECS_PER_DAY * MS_PER_SECOND)
#define MS_PER_YEAR (365 * MS_PER_DAY)

/* PostgreSQL counts from 2000-01-01. */
#define POSTGRES_EPOCH_MS                                                     \
	((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * MS_PER_DAY)

/* The last millisecond that a timestamptz can show. */
#define MAX_TIMESTAMP_MS (END_TIMESTAMP / US_PER_MS + POSTGRES_EPOCH_MS - 1)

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

/* The millisecond that holds t.  Infinities fall outside every timestamp. */
static inline int64
timestamp_to_ms(TimestampTz t)
{
	return t / US_PER_MS - (t % US_PER_MS < 0) + POSTGRES_EPOCH_MS;
}

/* Gives infinity after MAX_TIMESTAMP_MS. */
static inline TimestampTz
ms_to_timestamp(int64 ms)
{
	return ms > MAX_TIMESTAMP_MS ? DT_NOEND :
								   (ms - POSTGRES_EPOCH_MS) * US_PER_MS;
}

/* For messages. */
static inline char *
ms_to_cstring(int64 ms)
{
	return pstrdup(timestamptz_to_str(ms_to_timestamp(ms)));
}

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
