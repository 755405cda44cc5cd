/*
 * restore.c
 *	  Handing a database's state to pg_dump, and taking in that of another.
 *
 * The layout arrives with the schema, as a declaration.  It arrives again with
 * the data, in one row of restored_state, together with the reservation.
 * Neither can change a layout that is pinned or lower the reservation.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"

#include "citus.h"
#include "generator/counter.h"
#include "layout/layout_text.h"
#include "state/declaration.h"
#include "state/pin.h"
#include "state/reservation.h"
#include "state/reset.h"

/* Further ahead than any snowflake_advance() on a slightly wrong clock. */
#define SURPRISING_LEAD_MS (2 * MAX_ADVANCE_MS)

/*
 * The row that pg_dump writes for this database, if a layout is pinned.  A
 * damaged store must not cost the backup, so it gives a row with no layout.
 */
PG_FUNCTION_INFO_V1(snowflake_dump_state);
Datum
snowflake_dump_state(PG_FUNCTION_ARGS)
{
	StoredState stored = reservation_read();
	Datum values[] = {
		LayoutGetDatum(&stored.layout), Int64GetDatum(stored.until),
		Int64GetDatum(stored.first_dated_id), /* not in a catalog of 1.0 */
	};
	bool nulls[] = {!stored.pinned, !stored.pinned && !stored.fault, false};
	TupleDesc row_type;

	if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	return HeapTupleGetDatum(heap_form_tuple(row_type, values, nulls));
}

/* Whoever could install the extension can also restore a dump that has it. */
static void
check_may_restore(void)
{
	const char *action = "a restore of the snowflake layout";

	if (object_ownercheck(ExtensionRelationId,
						  get_extension_oid("snowflake", false), GetUserId()))
		check_can_write(action);
	else
		check_owns_database(action);
}

/* Returns the layout that is pinned afterwards. */
static Layout
take_in(const Layout *layout, int64 until)
{
	StoredState stored = reservation_read();
	CounterStatus before = counter_status(&stored);
	int64 former_until = counter_former_until(&stored);
	Layout pinned;

	until = Max(until, former_until);
	pinned = reservation_advance(layout, until);

	if (until > before.next_ms + SURPRISING_LEAD_MS)
		ereport(WARNING,
				(errcode(ERRCODE_WARNING),
				 errmsg("the snowflake IDs of the restored database are %lld days ahead of the clock",
						(long long) ((until - before.now) / MS_PER_DAY)),
				 errdetail("New IDs must lie above them, so their time runs on from %s.",
						   ms_to_cstring(until)),
				 errhint("Check this server's clock. If the source's was wrong, give this server an unused machine id, and call snowflake_reset() and snowflake_pin().")));
	return pinned;
}

static void
warn_of_other_layout(const Layout *restored, const Layout *pinned)
{
	ereport(WARNING,
			(errcode(ERRCODE_WARNING),
			 errmsg("ignoring a restored snowflake layout that differs from the pinned layout"),
			 errdetail("The pinned layout is \"%s\", but the dump has \"%s\".",
					   layout_to_cstring(pinned), layout_to_cstring(restored)),
			 errhint("Decode the restored IDs with their own layout, and call snowflake_advance() with the largest of them.")));
}

/* The CHECK constraint of restored_state. */
PG_FUNCTION_INFO_V1(snowflake_restore_state);
Datum
snowflake_restore_state(PG_FUNCTION_ARGS)
{
	Layout restored;
	int64 until;
	Layout pinned;

	/* A subscription is copying the record of a restore made elsewhere. */
	if (IsLogicalWorker())
		PG_RETURN_BOOL(true);

	check_may_restore();
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
	{
		ereport(WARNING,
				(errcode(ERRCODE_WARNING),
				 errmsg("the dumped database had lost its snowflake layout"),
				 errhint("Call snowflake_pin() with its old layout, and snowflake_advance() with the largest ID in use.")));
		PG_RETURN_BOOL(true);
	}

	restored = PG_GETARG_LAYOUT(0);
	until = PG_GETARG_INT64(1);
	if (!epoch_is_valid(until) || !layout_can_generate(&restored))
		ereport(ERROR,
				(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				 errmsg("restored snowflake layout or reservation is out of range"),
				 errhint("Restore the row as pg_dump wrote it.")));

	pinned = take_in(&restored, until);

	if (!layout_equal(&restored, &pinned))
		warn_of_other_layout(&restored, &pinned);

	/* Old keys must not get a time, under whichever layout. */
	if (PG_NARGS() > 2 && !PG_ARGISNULL(2))
		pin_first_dated_id(PG_GETARG_INT64(2));

	PG_RETURN_BOOL(true);
}

/* Acts on a declaration from a dump, or from the coordinator of a Citus worker. */
static void
take_in_declaration(const Declaration *incoming, const Declaration *previous)
{
	StoredState stored = reservation_read();
	Layout pinned = previous->has_layout ? previous->layout : stored.layout;
	bool differs = !layout_equal(&incoming->layout, &pinned);

	if (differs && citus_is_worker())
		reject_other_layout(&incoming->layout, &pinned);
	if (differs)
		warn_of_other_layout(&incoming->layout, &pinned);

	/* It must say what holds here. */
	if (differs || (previous->first_dated_id > incoming->first_dated_id &&
					!citus_is_worker()))
		declaration_write(&pinned, previous->first_dated_id);
	take_in(&pinned, 0);
}

/* Nothing tells a Citus worker to advance, so its next pin goes on from here. */
static void
take_in_reset(void)
{
	reset_lock();
	reset_this_server(reservation_read().until);
}

/* The server calls this for each function that is made in our language. */
PG_FUNCTION_INFO_V1(snowflake_declaration_validator);
Datum
snowflake_declaration_validator(PG_FUNCTION_ARGS)
{
	Declaration declaration = declaration_read();
	Declaration previous;

	check_may_restore();
	if (!OidIsValid(declaration.function) ||
		declaration.function != PG_GETARG_OID(0))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				 errmsg("this language is only for function %s", DECLARATION),
				 errhint("Call snowflake_pin(), which makes that function.")));

	declaration_lock(true);
	previous = declaration_read_copy();
	declaration_attach(declaration.function);
	declaration_keep_copy(declaration.function);
	CommandCounterIncrement();

	/* pg_upgrade fills the sequences later. */
	if (IsBinaryUpgrade)
		PG_RETURN_VOID();

	store_invalidate();
	if (declaration_is_being_written())
		PG_RETURN_VOID();

	if (declaration.has_layout)
		take_in_declaration(&declaration, &previous);
	else
		take_in_reset();

	PG_RETURN_VOID();
}
