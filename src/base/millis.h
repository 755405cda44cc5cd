/*
 * millis.h
 *	  Unix milliseconds, the unit of every time in this extension.
 */
#ifndef SNOWFLAKE_MILLIS_H
#define SNOWFLAKE_MILLIS_H

#include "utils/timestamp.h"

#define US_PER_MS INT64CONST(1000)
#define MS_PER_SECOND INT64CONST(1000)
#define MS_PER_HOUR (SECS_PER_HOUR * MS_PER_SECOND)
#define MS_PER_DAY (SECS_PER_DAY * MS_PER_SECOND)
#define MS_PER_YEAR (365 * MS_PER_DAY)

/* PostgreSQL counts from 2000-01-01. */
#define POSTGRES_EPOCH_MS                                                     \
	((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * MS_PER_DAY)

/* The last millisecond that a timestamptz can show. */
#define MAX_TIMESTAMP_MS (END_TIMESTAMP / US_PER_MS + POSTGRES_EPOCH_MS - 1)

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

#endif /* SNOWFLAKE_MILLIS_H */
