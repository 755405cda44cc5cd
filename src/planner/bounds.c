/*
 * bounds.c
 *	  The SQL functions that filters.c puts into a query.
 *
 * snowflake_lower_bound() would nearly do.  But for a time after the layout's
 * end it gives the largest ID, and that ID would then match by mistake.
 */
#include "postgres.h"

#include "utils/date.h"
#include "utils/timestamp.h"

#include "base/compat.h"

#define NO_BOUND PG_INT64_MAX

extern PGDLLEXPORT Datum snowflake_lower_bound(PG_FUNCTION_ARGS);

/* The lower bound of the time argument, or of the microsecond after it. */
static int64
lower_bound(FunctionCallInfo fcinfo, bool after)
{
	TimestampTz t = PG_GETARG_TIMESTAMPTZ(0);
	Datum time = TimestampTzGetDatum(t + (after && !TIMESTAMP_NOT_FINITE(t)));

	if (PG_NARGS() > 2)
		return DatumGetInt64(CallerFInfoFunctionCall2(snowflake_lower_bound,
													  fcinfo->flinfo,
													  InvalidOid, time,
													  PG_GETARG_DATUM(2)));
	return DatumGetInt64(CallerFInfoFunctionCall1(snowflake_lower_bound,
												  fcinfo->flinfo, InvalidOid,
												  time));
}

/* The smallest ID that is later than t, or as late if inclusive.  May be NULL. */
PG_FUNCTION_INFO_V1(snowflake_first_id);
Datum
snowflake_first_id(PG_FUNCTION_ARGS)
{
	int64 bound = lower_bound(fcinfo, !PG_GETARG_BOOL(1));

	if (bound == NO_BOUND)
		PG_RETURN_NULL();
	PG_RETURN_INT64(bound);
}

/* The largest ID that is not later than t, nor as late unless inclusive. */
PG_FUNCTION_INFO_V1(snowflake_last_id);
Datum
snowflake_last_id(PG_FUNCTION_ARGS)
{
	int64 bound = lower_bound(fcinfo, PG_GETARG_BOOL(1));

	PG_RETURN_INT64(bound == NO_BOUND ? bound : bound - 1);
}

/*
 * The server's casts to timestamptz fail for a value that is out of range, but
 * its comparisons do not.  These two give an infinity instead.
 */
PG_FUNCTION_INFO_V1(snowflake_timestamp_instant);
Datum
snowflake_timestamp_instant(PG_FUNCTION_ARGS)
{
	int overflow;

	PG_RETURN_TIMESTAMPTZ(timestamp2timestamptz_opt_overflow(PG_GETARG_TIMESTAMP(0),
															 &overflow));
}

PG_FUNCTION_INFO_V1(snowflake_date_instant);
Datum
snowflake_date_instant(PG_FUNCTION_ARGS)
{
	int overflow;

	PG_RETURN_TIMESTAMPTZ(date2timestamptz_opt_overflow(PG_GETARG_DATEADT(0),
														&overflow));
}
