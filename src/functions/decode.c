/*
 * decode.c
 *	  Taking IDs apart, putting them together, and turning times into bounds.
 *
 * Most functions here back two in SQL: a STABLE one that uses the database's
 * layout, and an IMMUTABLE one with a layout as one more argument.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/int.h"
#include "funcapi.h"
#include "utils/date.h"
#include "utils/snapmgr.h"

#include "generator/clock.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"
#include "generator/statement.h"

/* Might the running query see a transaction that the last caller's could not? */
static bool
snapshot_is_new(void)
{
	static TransactionId last_xmax;
	static int64 last_running;
	const SnapshotData *snapshot;
	int64 running;
	bool is_new;

	if (!ActiveSnapshotSet())
		return true;

	/* While xmax stays, the list of running transactions can only shrink. */
	snapshot = GetActiveSnapshot();
	running = snapshot->takenDuringRecovery ? snapshot->subxcnt :
											  (int64) snapshot->xcnt;
	is_new = snapshot->xmax != last_xmax || running != last_running;
	last_xmax = snapshot->xmax;
	last_running = running;
	return is_new;
}

/*
 * While no layout is pinned, another session may pin one at any time, and we
 * get no notice of that.  So we read the store again in each statement.
 *
 * Inside a function we cannot always see where a statement starts, and reading
 * in each call would be slow.  There we read every few milliseconds, and with
 * each new snapshot, which may hold rows with the other session's IDs.
 */
static pg_noinline Layout
look_up_layout(FunctionCallInfo fcinfo)
{
	static TimestampTz statement;
	static int64 last_tick;
	bool must_read = statement_is_new(fcinfo, &statement) ||
					 !OidIsValid(reservation_known()->generation) ||
					 reservation_known()->pinned;

	if (!statement_is_outermost())
	{
		int64 tick = clock_tick();

		must_read |= snapshot_is_new() || tick != last_tick;
		last_tick = tick;
	}
	return must_read ? reservation_layout() : first_layout();
}

/* The layout is the argument at that position, or else the database's. */
static pg_attribute_always_inline Layout
get_layout(FunctionCallInfo fcinfo, int argno)
{
	if (PG_NARGS() > argno)
		return PG_GETARG_LAYOUT(argno);
	if (likely(reservation_known()->pinned &&
			   reservation_is_held(STORE_READ_LOCK)))
		return reservation_known()->layout;
	return look_up_layout(fcinfo);
}

/* The smallest ID that has a time.  That is 0 if the call passes a layout. */
static pg_attribute_always_inline int64
first_dated_id(FunctionCallInfo fcinfo, int argno, const Layout *layout)
{
	return PG_NARGS() > argno ? 0 : layout_first_dated_id(layout);
}

/*
 * Is the first argument too small to have a time?  If the call passes a layout,
 * only a negative one is, and that is an error.
 */
static pg_attribute_always_inline bool
is_small_key(FunctionCallInfo fcinfo, const Layout *layout)
{
	int64 id = PG_GETARG_INT64(0);

	if (likely(id >= MAX_FIRST_DATED_ID) ||
		id >= first_dated_id(fcinfo, 1, layout))
		return false;
	if (PG_NARGS() > 1)
		layout_reject_negative_id();
	return true;
}

static inline TimestampTz
timestamp_of(const Layout *layout, int64 id)
{
	int64 ms = layout_ms_of(layout, id);

	if (unlikely(ms > MAX_TIMESTAMP_MS))
		ereport(ERROR,
				(errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				 errmsg("time of snowflake ID is out of range for timestamptz"),
				 errhint("Check that the ID was made with this layout.")));
	return ms_to_timestamp(ms);
}

PG_FUNCTION_INFO_V1(snowflake_current_layout);
Datum
snowflake_current_layout(PG_FUNCTION_ARGS)
{
	Layout layout = get_layout(fcinfo, 0);

	return LayoutGetDatum(&layout);
}

PG_FUNCTION_INFO_V1(snowflake_timestamp);
Datum
snowflake_timestamp(PG_FUNCTION_ARGS)
{
	Layout layout = get_layout(fcinfo, 1);

	if (is_small_key(fcinfo, &layout))
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(timestamp_of(&layout, PG_GETARG_INT64(0)));
}

/*
 * What the planner calls instead, with the layout and the smallest ID that has
 * a time as constants.
 */
PG_FUNCTION_INFO_V1(snowflake_time_of);
Datum
snowflake_time_of(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	Layout layout = PG_GETARG_LAYOUT(1);

	if (id < PG_GETARG_INT64(2))
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(timestamp_of(&layout, checked_id(id)));
}

PG_FUNCTION_INFO_V1(snowflake_machine);
Datum
snowflake_machine(PG_FUNCTION_ARGS)
{
	Layout layout = get_layout(fcinfo, 1);

	if (is_small_key(fcinfo, &layout))
		PG_RETURN_NULL();
	PG_RETURN_INT32(layout_machine_of(&layout, PG_GETARG_INT64(0)));
}

PG_FUNCTION_INFO_V1(snowflake_sequence);
Datum
snowflake_sequence(PG_FUNCTION_ARGS)
{
	Layout layout = get_layout(fcinfo, 1);

	if (is_small_key(fcinfo, &layout))
		PG_RETURN_NULL();
	PG_RETURN_INT32(layout_sequence_of(&layout, PG_GETARG_INT64(0)));
}

/* Working out the row type costs far more than decoding, and it never changes. */
static TupleDesc
decoded_row_type(FunctionCallInfo fcinfo)
{
	static TupleDesc row_type = NULL;

	if (unlikely(row_type == NULL))
	{
		TupleDesc declared;
		MemoryContext context;

		if (get_func_result_type(fcinfo->flinfo->fn_oid, NULL, &declared) !=
			TYPEFUNC_COMPOSITE)
			elog(ERROR, "return type must be a row type");

		context = MemoryContextSwitchTo(TopMemoryContext);
		row_type = BlessTupleDesc(CreateTupleDescCopy(declared));
		MemoryContextSwitchTo(context);
	}
	return row_type;
}

PG_FUNCTION_INFO_V1(snowflake_decode);
Datum
snowflake_decode(PG_FUNCTION_ARGS)
{
	Layout layout = get_layout(fcinfo, 1);
	int64 id = PG_GETARG_INT64(0);
	Datum values[3];
	bool nulls[lengthof(values)] = {false};

	if (is_small_key(fcinfo, &layout))
		PG_RETURN_NULL();

	values[0] = TimestampTzGetDatum(timestamp_of(&layout, id));
	values[1] = Int32GetDatum(layout_machine_of(&layout, id));
	values[2] = Int32GetDatum(layout_sequence_of(&layout, id));

	return HeapTupleGetDatum(heap_form_tuple(decoded_row_type(fcinfo), values,
											 nulls));
}

pg_noreturn static void
reject_time(Layout layout, TimestampTz t)
{
	char *given = pstrdup(timestamptz_to_str(t));

	ereport(ERROR,
			(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			 errmsg("time %s is out of range", given),
			 errdetail("The layout holds times from %s until %s.",
					   ms_to_cstring(layout.epoch),
					   ms_to_cstring(layout_end_ms(&layout))),
			 errhint("Use a time in that range, or a layout with another epoch.")));
}

PG_FUNCTION_INFO_V1(snowflake_compose);
Datum
snowflake_compose(PG_FUNCTION_ARGS)
{
	Layout layout = get_layout(fcinfo, 3);
	TimestampTz created_at = PG_GETARG_TIMESTAMPTZ(0);
	int32 machine_id = PG_GETARG_INT32(1);
	int32 sequence = PG_GETARG_INT32(2);
	int64 ms = timestamp_to_ms(created_at);

	if (TIMESTAMP_NOT_FINITE(created_at) || !layout_holds_ms(&layout, ms))
		reject_time(layout, created_at);
	check_machine_id(&layout, machine_id);
	if (!field_fits(sequence, layout.sequence_bits))
		layout_reject_field("sequence", sequence, layout.sequence_bits);

	PG_RETURN_INT64(layout_compose(&layout, ms, machine_id, sequence));
}

#define NO_BOUND PG_INT64_MAX

/* The smallest ID as late as the first argument, or later than it. */
static int64
lower_bound(FunctionCallInfo fcinfo, int layout_argno, bool later)
{
	Layout layout = get_layout(fcinfo, layout_argno);
	int64 lowest = first_dated_id(fcinfo, layout_argno, &layout);
	TimestampTz t = PG_GETARG_TIMESTAMPTZ(0);

	/* Round up: the IDs of a time unit that has begun are earlier than t. */
	int64 ms = timestamp_to_ms(t) + (later || t % US_PER_MS != 0);

	if (ms <= layout.epoch)
		return lowest;
	ms += layout_unit_ms(&layout) - 1;
	if (TIMESTAMP_IS_NOEND(t) || !layout_holds_ms(&layout, ms))
		return NO_BOUND;
	return Max(layout_compose(&layout, ms, 0, 0), lowest);
}

PG_FUNCTION_INFO_V1(snowflake_lower_bound);
Datum
snowflake_lower_bound(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(lower_bound(fcinfo, 1, false));
}

/*
 * The planner's two bounds.  snowflake_lower_bound() will not do: it gives the
 * largest ID when no ID is late enough, and a row with that ID would match.
 */
PG_FUNCTION_INFO_V1(snowflake_first_id);
Datum
snowflake_first_id(PG_FUNCTION_ARGS)
{
	int64 bound = lower_bound(fcinfo, 2, !PG_GETARG_BOOL(1));

	if (bound == NO_BOUND)
		PG_RETURN_NULL();
	PG_RETURN_INT64(bound);
}

PG_FUNCTION_INFO_V1(snowflake_last_id);
Datum
snowflake_last_id(PG_FUNCTION_ARGS)
{
	int64 bound = lower_bound(fcinfo, 2, PG_GETARG_BOOL(1));

	PG_RETURN_INT64(bound == NO_BOUND ? bound : bound - 1);
}

/*
 * The server's casts to timestamptz fail for a value that is out of range, but
 * its comparisons do not.  These two give the planner an infinity instead.
 */
PG_FUNCTION_INFO_V1(snowflake_timestamp_instant);
Datum
snowflake_timestamp_instant(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(timestamp2timestamptz_safe(PG_GETARG_TIMESTAMP(0),
													 IGNORE_OVERFLOW));
}

PG_FUNCTION_INFO_V1(snowflake_date_instant);
Datum
snowflake_date_instant(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(date2timestamptz_safe(PG_GETARG_DATEADT(0),
												IGNORE_OVERFLOW));
}

/* A day counts as 24 hours, and a part of a time unit as nothing. */
PG_FUNCTION_INFO_V1(snowflake_span);
Datum
snowflake_span(PG_FUNCTION_ARGS)
{
	Layout layout = get_layout(fcinfo, 1);
	const Interval *duration = PG_GETARG_INTERVAL_P(0);
	int64 ms = duration->day * MS_PER_DAY + duration->time / US_PER_MS -
			   (duration->time % US_PER_MS < 0);
	int64 span;

	if (duration->month != 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("interval has no fixed length"),
						errdetail("Months and years differ in length."),
						errhint("Give the time in days, as in '30 days'.")));

	if (ms < 0 ||
		pg_mul_s64_overflow(ms / layout_unit_ms(&layout),
							INT64CONST(1) << layout_time_shift(&layout), &span))
		ereport(ERROR,
				(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				 errmsg("interval is out of range"),
				 errhint("Use an interval that is not negative, and shorter than the time that the layout holds.")));

	PG_RETURN_INT64(span);
}
