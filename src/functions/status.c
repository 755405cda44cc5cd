/*
 * status.c
 *	  The row behind the view snowflake_status.
 *
 * Monitoring reads it when things go wrong, so whatever is wrong goes into the
 * column "problem" and raises no error.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "citus.h"
#include "generator/clock.h"
#include "generator/counter.h"
#include "generator/machine_id.h"
#include "settings.h"
#include "state/declaration.h"
#include "state/reservation.h"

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
						ms_to_cstring(status->next_ms));
	if (!status->far_ahead)
		return NULL;
	return psprintf("The clock is far behind the IDs, whose time runs on from %s.",
					ms_to_cstring(status->next_ms));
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
citus_problem(const StoredState *stored)
{
	if (citus_group_id() == NOT_CITUS || !declaration_is_missing(stored))
		return NULL;
	return "The Citus workers have not been given the layout. Call snowflake_pin(snowflake_current_layout()).";
}

/* All that is wrong with a database whose layout is known, or NULL. */
static const char *
list_problems(const StoredState *stored, const CounterStatus *status)
{
	const char *problems[] = {
		store_problem(stored),
		status->was_moved ? MOVED_RESERVATION " " MOVED_RESERVATION_HINT : NULL,
		lifetime_problem(&stored->layout, status->next_ms),
		clock_problem(status),
		stored->pinned ? settings_conflict(&stored->layout) : NULL,
		machine_id_look_up(&stored->layout).problem,
		citus_problem(stored),
	};
	const char *list = NULL;

	for (int i = 0; i < (int) lengthof(problems); i++)
		if (problems[i])
			list = list ? psprintf("%s %s", list, problems[i]) : problems[i];
	return list;
}

/* Sets the layout to go by.  If there is none, says why and sets the default. */
static const char *
find_layout(StoredState *stored)
{
	const char *problem = NULL;

	if (stored->fault)
		problem = store_problem(stored);
	else if (!stored->pinned)
		problem = settings_try_layout(&stored->layout);

	if (problem)
		stored->layout = layout_default();
	return problem;
}

PG_FUNCTION_INFO_V1(snowflake_status);
Datum
snowflake_status(PG_FUNCTION_ARGS)
{
	StoredState stored = reservation_read();
	const char *problem = find_layout(&stored);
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
	nulls[COLUMN_MACHINE_ID] = machine_id.number == NO_MACHINE_ID;
	values[COLUMN_EXHAUSTED_AT] =
		TimestampTzGetDatum(ms_to_timestamp(layout_end_ms(&stored.layout)));
	values[COLUMN_RESERVED_UNTIL] =
		TimestampTzGetDatum(ms_to_timestamp(stored.until));
	nulls[COLUMN_RESERVED_UNTIL] = stored.until == 0;
	values[COLUMN_DRIFT] = ms_to_interval_datum(status.next_ms - status.now);
	values[COLUMN_CLOCK_REGRESSIONS] = Int64GetDatum(status.clock_regressions);
	values[COLUMN_WAITS] = Int64GetDatum(status.waits);
	values[COLUMN_PROBLEM] = CStringGetTextDatum(problem ? problem : "");
	nulls[COLUMN_PROBLEM] = problem == NULL;

	if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	return HeapTupleGetDatum(heap_form_tuple(row_type, values, nulls));
}
