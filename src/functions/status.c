/*
 * status.c
 *	  The row behind the view snowflake_status.
 *
 * Monitoring reads it when things go wrong, so a bad setting, clock or stored
 * value goes into the column "problem" and raises no error.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "generator/counter.h"
#include "generator/first_layout.h"
#include "generator/layout_settings.h"
#include "generator/machine_id.h"

enum
{
	COLUMN_LAYOUT,
	COLUMN_PINNED,
	COLUMN_MACHINE_ID,
	COLUMN_EXHAUSTED_AT,
	COLUMN_RESERVED_UNTIL,
	COLUMN_DRIFT,
	COLUMN_CLOCK_REGRESSIONS,
	COLUMN_WAITS,
	COLUMN_PROBLEM,
	COLUMN_MACHINE_ID_SOURCE,
	NUM_COLUMNS,
};

static Datum
ms_to_interval_datum(int64 ms)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->day = (int32) (ms / MS_PER_DAY);
	interval->time = ms % MS_PER_DAY * US_PER_MS;
	return IntervalPGetDatum(interval);
}

static const char *
clock_problem(const CounterStatus *status)
{
	if (status->clock_has_leapt)
		return psprintf("The clock has leapt ahead by more than a year. Until it returns or the server restarts, IDs ignore it and run on from %s.",
						ms_to_cstring(status->next.ms));
	if (!counter_is_far_ahead(status->next.ms, status->now))
		return NULL;
	return psprintf("The clock is far behind the IDs, whose time runs on from %s.",
					ms_to_cstring(status->next.ms));
}

static const char *
lifetime_problem(const Layout *layout, int64 next_ms)
{
	int64 end = layout_end_ms(layout);

	if (next_ms < layout->epoch)
		return psprintf("The clock is before the epoch %s, so no ID can be generated.",
						ms_to_cstring(layout->epoch));
	if (next_ms >= end)
		return psprintf("The layout ran out at %s, so no ID can be generated.",
						ms_to_cstring(end));
	if (next_ms >= end - MS_PER_YEAR)
		return psprintf("The layout runs out in under a year, at %s.",
						ms_to_cstring(end));
	return NULL;
}

static const char *
store_problem(const StoredState *stored)
{
	if (stored->is_unlogged)
		return "The sequences in schema " STORE_SCHEMA
			   " are unlogged, so no ID can be generated until they are logged again.";
	if (stored->is_lost)
		return "The sequences in schema " STORE_SCHEMA
			   " were set by hand, and the state is lost. Call snowflake_pin() with the old layout, and snowflake_advance() with the largest ID in use.";
	return NULL;
}

/* All that is wrong with a database whose layout is known, or NULL. */
static const char *
list_problems(const StoredState *stored, const CounterStatus *status)
{
	const char *problems[] = {
		store_problem(stored),
		lifetime_problem(&stored->layout, status->next.ms),
		clock_problem(status),
		stored->pinned ? layout_settings_conflict(&stored->layout) : NULL,
		machine_id_look_up(&stored->layout).problem,
		undeclared_layout_problem(stored),
	};
	const char *list = NULL;

	for (int i = 0; i < (int) lengthof(problems); i++)
		if (problems[i])
			list = list ? psprintf("%s %s", list, problems[i]) : problems[i];
	return list;
}

PG_FUNCTION_INFO_V1(snowflake_status);
Datum
snowflake_status(PG_FUNCTION_ARGS)
{
	StoredState stored = store_read();
	const char *problem =
		stored.pinned ? NULL : first_layout_try(&stored.layout);
	MachineId machine_id = machine_id_look_up(&stored.layout);
	CounterStatus status;
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS] = {false};
	TupleDesc row_type;

	nulls[COLUMN_LAYOUT] = nulls[COLUMN_EXHAUSTED_AT] = problem != NULL;

	status = counter_status(&stored);
	if (problem == NULL)
		problem = list_problems(&stored, &status);

	values[COLUMN_LAYOUT] = LayoutGetDatum(&stored.layout);
	values[COLUMN_PINNED] = BoolGetDatum(stored.pinned);
	values[COLUMN_MACHINE_ID] = Int32GetDatum(machine_id.number);
	values[COLUMN_MACHINE_ID_SOURCE] = CStringGetTextDatum(machine_id_source());
	nulls[COLUMN_MACHINE_ID] = nulls[COLUMN_MACHINE_ID_SOURCE] =
		machine_id.number == NO_MACHINE_ID;
	values[COLUMN_EXHAUSTED_AT] =
		TimestampTzGetDatum(ms_to_timestamp(layout_end_ms(&stored.layout)));
	values[COLUMN_RESERVED_UNTIL] =
		TimestampTzGetDatum(ms_to_timestamp(stored.until));
	nulls[COLUMN_RESERVED_UNTIL] = stored.until == 0;
	values[COLUMN_DRIFT] = ms_to_interval_datum(status.next.ms - status.now);
	values[COLUMN_CLOCK_REGRESSIONS] = Int64GetDatum(status.clock_regressions);
	values[COLUMN_WAITS] = Int64GetDatum(status.waits);
	values[COLUMN_PROBLEM] = CStringGetTextDatum(problem ? problem : "");
	nulls[COLUMN_PROBLEM] = problem == NULL;

	if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	return HeapTupleGetDatum(heap_form_tuple(row_type, values, nulls));
}
