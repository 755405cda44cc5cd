/*
 * pin.c
 *	  snowflake_pin().
 */
#include "postgres.h"

#include "base/citus.h"
#include "base/rights.h"
#include "functions/pin.h"
#include "functions/reset.h"
#include "generator/counter.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"
#include "layout/epoch.h"
#include "layout/layout_text.h"
#include "store/declaration.h"

void
reject_other_layout(const Layout *wanted, const Layout *pinned)
{
	layout_refuse_to_pin(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, wanted,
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
	StoredState stored = store_read();

	if (!layout_can_generate(layout))
		layout_refuse_to_pin(ERRCODE_INVALID_PARAMETER_VALUE, layout,
							 psprintf("IDs are generated only in milliseconds, with the sequence last, and with at most %d bits below the time.",
									  GENERATOR_LIMITS.total_bits),
							 "Pass this layout to the decoding functions, and pin another.");

	if (epoch_lookalike_problem(layout->epoch))
		layout_refuse_to_pin(ERRCODE_INVALID_PARAMETER_VALUE, layout,
							 epoch_lookalike_problem(layout->epoch), hint);

	if (!layout_holds_ms(layout, counter_status(&stored).now))
		layout_refuse_to_pin(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, layout,
							 psprintf("It has IDs from %s until %s, and so none for the present.",
									  ms_to_cstring(layout->epoch),
									  ms_to_cstring(layout_end_ms(layout))),
							 hint);

	first_layout_check(layout);
}

/* A layout that this transaction's reset forgot may always come back. */
void
check_new_layout(const Layout *layout)
{
	StoredState before = reset_state_before();

	if (!before.pinned || !layout_equal(layout, &before.layout))
		check_choice(layout);
}

static void
declare(const Layout *layout)
{
	if (citus_is_worker())
	{
		if (declaration_is_missing(layout))
			layout_refuse_to_pin(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
								 layout,
								 "A Citus worker gets its layout from the coordinator.",
								 "Call snowflake_pin() on the coordinator.");
	}
	else if (layout_is_default(layout))
		declaration_drop(); /* a dump of version 1.1 brings one */
	else if (declaration_is_missing(layout))
		declaration_write(layout);
}

static void
pin(const Layout *wanted)
{
	StoredState stored;
	Layout pinned;

	store_lock(STORE_DECLARE_LOCK);
	stored = store_read();
	if (!stored.pinned)
		check_new_layout(wanted);
	else if (!layout_equal(wanted, &stored.layout))
		reject_other_layout(wanted, &stored.layout);

	/* If a declaration is needed, its validator pins the layout. */
	declare(wanted);

	/* Another session's first ID may have been quicker. */
	pinned = reservation_advance(wanted, 0);
	if (!layout_equal(wanted, &pinned))
		reject_other_layout(wanted, &pinned);
}

PG_FUNCTION_INFO_V1(snowflake_pin);
Datum
snowflake_pin(PG_FUNCTION_ARGS)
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
