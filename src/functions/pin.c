/*
 * pin.c
 *	  snowflake_pin() and snowflake_advance().
 */
#include "postgres.h"

#include "generator/counter.h"
#include "layout/epoch.h"
#include "layout/layout_text.h"
#include "state/declaration.h"
#include "state/pin.h"
#include "state/reservation.h"
#include "state/reset.h"

pg_noreturn static void
refuse_to_pin(int sqlstate, const Layout *layout, const char *reason,
			  const char *hint)
{
	ereport(ERROR, (errcode(sqlstate),
					errmsg("cannot pin snowflake layout \"%s\"",
						   layout_to_cstring(layout)),
					errdetail("%s", reason), errhint("%s", hint)));
}

void
reject_other_layout(const Layout *wanted, const Layout *pinned)
{
	refuse_to_pin(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, wanted,
				  psprintf("The layout \"%s\" is already pinned.",
						   layout_to_cstring(pinned)),
				  "To change it, call snowflake_reset(), snowflake_pin() and snowflake_advance() with the largest ID in use, in one transaction.");
}

/* Refuses a layout that nobody can have meant to choose. */
static void
check_choice(const Layout *layout)
{
	const char *hint =
		"Write the epoch as a date in the past, as in epoch=2023-01-01.";
	StoredState stored = reservation_read();

	if (!layout_can_generate(layout))
		refuse_to_pin(ERRCODE_INVALID_PARAMETER_VALUE, layout,
					  psprintf("IDs are generated only in milliseconds, with the sequence last, and with at most %d bits below the time.",
							   GENERATOR_LIMITS.total_bits),
					  "Pass this layout to the decoding functions, and pin another.");

	if (epoch_slip(layout->epoch))
		refuse_to_pin(ERRCODE_INVALID_PARAMETER_VALUE, layout,
					  epoch_slip(layout->epoch), hint);

	if (!layout_holds_ms(layout, counter_status(&stored).now))
		refuse_to_pin(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, layout,
					  psprintf("It has IDs from %s until %s, and so none for the present.",
							   ms_to_cstring(layout->epoch),
							   ms_to_cstring(layout_end_ms(layout))),
					  hint);
}

/*
 * The declaration comes first.  A Citus worker may refuse it, and then nothing
 * must be left, but no rollback undoes a pin.
 */
static void
pin(const Layout *wanted)
{
	StoredState stored;
	StoredState before;
	Layout pinned;

	reservation_hold(STORE_WRITE_LOCK);
	stored = reservation_read();
	before = reset_state_before();
	store_check(&stored, true);

	if (stored.pinned && !layout_equal(wanted, &stored.layout))
		reject_other_layout(wanted, &stored.layout);
	if (!stored.pinned &&
		!(before.pinned && layout_equal(wanted, &before.layout)))
		check_choice(wanted);

	/* Keys from before an adoption stay without a time, but new IDs must not. */
	if (before.first_dated_id > 0 && !stored.pinned &&
		layout_ms_of(wanted, before.first_dated_id) >=
			counter_status(&stored).now)
		refuse_to_pin(ERRCODE_INVALID_PARAMETER_VALUE, wanted,
					  "Its IDs would be as small as the keys from before an adoption.",
					  "Choose an earlier epoch.");

	stored.pinned = true; /* as it is about to be */
	if (declaration_is_missing(&stored))
		declaration_write(wanted, before.first_dated_id);

	/* Another session may have been quicker. */
	stored = reservation_read();
	pinned = stored.fault == STORE_OTHER_LAYOUT ?
				 stored.layout :
				 reservation_advance(wanted, 0);
	if (!layout_equal(wanted, &pinned))
		reject_other_layout(wanted, &pinned);
}

PG_FUNCTION_INFO_V1(snowflake_pin_all);
Datum
snowflake_pin_all(PG_FUNCTION_ARGS)
{
	Layout wanted;

	check_owns_database("snowflake_pin()");
	if (PG_ARGISNULL(0))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				 errmsg("layout must not be null"),
				 errhint("Pass a layout, as in snowflake_pin('default').")));
	wanted = PG_GETARG_LAYOUT(0);
	pin(&wanted);

	PG_RETURN_VOID();
}

/* From now on, lower keys have no time.  The caller has checked its rights. */
void
pin_first_dated_id(int64 id)
{
	Layout layout = reservation_layout();

	layout = reservation_advance(&layout, 0);
	if (id > reservation_first_dated_id())
		declaration_write(&layout, id);
}

/* One wrong ID must not spend years of the layout. */
static bool
is_within_a_day(const Layout *layout, int64 id)
{
	StoredState stored = reservation_read();
	int64 ms = layout_ms_of(layout, id);

	return ms < stored.until ||
		   ms <= counter_status(&stored).now + MAX_ADVANCE_MS;
}

/* Does nothing for NULL, so that max(id) of an empty table may be passed. */
PG_FUNCTION_INFO_V1(snowflake_advance);
Datum
snowflake_advance(PG_FUNCTION_ARGS)
{
	int64 id = PG_ARGISNULL(0) ? 0 : checked_id(PG_GETARG_INT64(0));
	int64 unseen = reset_id_above_unseen_rows();
	Layout layout;

	if (PG_ARGISNULL(0) && unseen == 0)
		PG_RETURN_VOID();

	check_owns_database("snowflake_advance()");
	layout = reservation_layout();
	if (!is_within_a_day(&layout, id))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("snowflake ID %lld is more than a day ahead of the clock",
						(long long) id),
				 errdetail("Its time is %s under the layout \"%s\".",
						   ms_to_cstring(layout_ms_of(&layout, id)),
						   layout_to_cstring(&layout)),
				 errhint("Check the server's clock. If the ID comes from a generator with an older epoch, pin that generator's layout.")));
	if (is_within_a_day(&layout, unseen))
		id = Max(id, unseen);

	if (!reservation_known()->pinned)
		pin(&layout);

	/* Skip its whole millisecond, so that every machine id lands above it. */
	reservation_advance(&layout, layout_ms_of(&layout, id) + 1);

	PG_RETURN_VOID();
}

/* The symbol that a catalog of 1.0 names.  state.sql says why there are two. */
PG_FUNCTION_INFO_V1(snowflake_pin);
Datum
snowflake_pin(PG_FUNCTION_ARGS)
{
	return snowflake_pin_all(fcinfo);
}
