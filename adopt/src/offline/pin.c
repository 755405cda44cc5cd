/*
 * pin.c
 *	  The last step of an adoption, which makes what its plan checked stay true.
 *
 * A table's owner need not own the database, so this trusts none of its
 * arguments: they can ask for less than is safe, but never for more.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "adopt/query.h"
#include "generator/clock.h"
#include "generator/counter.h"
#include "layout/layout_text.h"
#include "state/pin.h"
#include "state/reservation.h"

pg_noreturn static void
ask_to_call_again(const char *reason)
{
	ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg_internal("%s", reason),
					errhint("Call snowflake_adopt() again.")));
}

static void
check_layout(const Layout *planned, Layout actual)
{
	if (!layout_equal(planned, &actual))
		ask_to_call_again(psprintf("snowflake layout \"%s\" was pinned concurrently",
								   layout_to_cstring(&actual)));
}

static CounterStatus
read_counter(void)
{
	Layout layout = reservation_layout();
	StoredState stored = reservation_read();

	stored.layout = layout;
	return counter_status(&stored);
}

PG_FUNCTION_INFO_V1(snowflake_adopt_next_time);
Datum
snowflake_adopt_next_time(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(ms_to_timestamp(read_counter().next_ms));
}

/* The caller's own tables may hold the old keys, so they do not count. */
static int64
highest_bound(Datum tables)
{
	Oid type = OIDARRAYOID;
	const char *sql =
		"SELECT snowflake_internal.adopt_highest_bound(snowflake_internal.adopt_own_tables($1))";

	return DatumGetInt64(select_value(sql, INT8OID, 1, &type, &tables, NULL)
							 .value);
}

PG_FUNCTION_INFO_V1(snowflake_adopt_pin);
Datum
snowflake_adopt_pin(PG_FUNCTION_ARGS)
{
	Layout layout = PG_GETARG_LAYOUT(0);
	int64 first_ms = layout_ms_of(&layout, checked_id(PG_GETARG_INT64(1)));
	int64 bound = PG_GETARG_INT64(2);
	bool raises_bound = bound > reservation_first_dated_id();
	CounterStatus counter;

	check_can_write("snowflake_adopt()");
	check_layout(&layout, reservation_layout());
	if (raises_bound && bound > highest_bound(PG_GETARG_DATUM(3)))
		ask_to_call_again("the bound for old keys would take the time from real IDs");

	counter = read_counter();
	if (first_ms > counter.next_ms + 1)
		ask_to_call_again("the next ID would not be above the old keys");

	/*
	 * After this, no step back of the clock can bring an ID down among the old
	 * keys.  The limit keeps repeated calls from pushing the counter far ahead.
	 */
	first_ms = Min(first_ms, counter.now + MS_PER_SECOND);
	check_layout(&layout, reservation_advance(&layout, first_ms));

	if (raises_bound)
		pin_first_dated_id(bound);

	PG_RETURN_VOID();
}
