/*
 * restore.c
 *	  Handing a database's state to pg_dump, and restoring that of another.
 *
 * Layout and reservation arrive with the data, as one row of restored_state.  A
 * layout that was declared arrives with the schema too.  Neither can change a
 * layout that is pinned, or lower the reservation.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/extension.h"
#include "funcapi.h"
#include "replication/logicalworker.h"
#include "utils/fmgrprotos.h"

#include "base/citus.h"
#include "base/rights.h"
#include "functions/pin.h"
#include "generator/counter.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"
#include "layout/layout_text.h"
#include "store/declaration.h"

/* More than snowflake_advance() can explain, even on a slightly wrong clock. */
#define SURPRISING_LEAD_MS (2 * MAX_ADVANCE_MS)

/* The row that pg_dump writes for this database, if a layout is pinned. */
PG_FUNCTION_INFO_V1(snowflake_dump_state);
Datum
snowflake_dump_state(PG_FUNCTION_ARGS)
{
	StoredState stored = store_read();
	Datum values[] = {LayoutGetDatum(&stored.layout),
					  Int64GetDatum(stored.until), 0};
	bool nulls[] = {!stored.pinned, !stored.pinned, true};
	TupleDesc row_type;

	if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	return HeapTupleGetDatum(heap_form_tuple(row_type, values, nulls));
}

/* Whoever installed the extension may set up a database that has no IDs yet. */
static bool
may_change_state(const StoredState *stored)
{
	return owns_database() ||
		   (stored->until == 0 &&
			object_ownercheck(ExtensionRelationId,
							  get_extension_oid("snowflake", false),
							  GetUserId()));
}

pg_noreturn static void
refuse_change(const char *change)
{
	ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("permission denied to restore the snowflake state"),
					errdetail("%s", change),
					errhint("Restore the dump as the owner of the database.")));
}

/*
 * Any role may restore what it could bring about by generating IDs: the layout
 * that is in use, and a time that is just ahead of the clock or already reserved.
 */
static void
check_may_restore(const Layout *layout, int64 until)
{
	StoredState stored = store_read();
	CounterStatus counter = counter_status(&stored);
	Layout in_use;

	check_can_write("a restore of the snowflake state");
	if (may_change_state(&stored))
		return;

	in_use = reservation_layout();
	if (!layout_equal(layout, &in_use))
		refuse_change(psprintf("The dump has the layout \"%s\", but this database has \"%s\".",
							   layout_to_cstring(layout),
							   layout_to_cstring(&in_use)));
	if (!stored.pinned)
	{
		citus_check_layout(&stored);
		first_layout_check(layout);
	}

	if (!counter_is_far_ahead(until, counter.now))
		return;
	if (until > Max(stored.until, counter.next.ms))
		refuse_change(psprintf("The dump would move the time of new IDs ahead to %s.",
							   ms_to_cstring(until)));

	/* Take as long as generating would, or a loop of restores could outrun time. */
	DirectFunctionCall1(pg_sleep,
						Float8GetDatum((double) (until - counter.next.ms) /
									   MS_PER_SECOND));
}

static void
warn_of_lead(int64 until)
{
	StoredState stored = store_read();
	CounterStatus counter = counter_status(&stored);

	if (until > counter.next.ms + SURPRISING_LEAD_MS)
		ereport(WARNING,
				(errcode(ERRCODE_WARNING),
				 errmsg("the snowflake IDs of the restored database are %lld days ahead of the clock",
						(long long) ((until - counter.now) / MS_PER_DAY)),
				 errdetail("New IDs must lie above them, so their time runs on from %s.",
						   ms_to_cstring(until)),
				 errhint("Check this server's clock. If the source's was wrong, give this server an unused machine id, and call snowflake_reset() and snowflake_pin().")));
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

	/* Versions 1.0 and 1.1 dumped such a row if their sequences were altered. */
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

	check_may_restore(&restored, until);
	warn_of_lead(until);
	pinned = reservation_advance(&restored, until);
	if (!layout_equal(&restored, &pinned))
		warn_of_other_layout(&restored, &pinned);

	PG_RETURN_BOOL(true);
}

/* For a declaration from snowflake_pin(), a dump or a Citus coordinator. */
static void
pin_declared(const Layout *declared)
{
	Layout pinned;

	check_may_restore(declared, 0);

	/*
	 * Another Citus node may still refuse the layout.  Give the sequences new
	 * files first, so that the rollback then undoes our pin.
	 */
	if (citus_is_installed() && !store_read().pinned)
	{
		store_lock(ExclusiveLock);
		store_replace(store_read());
	}

	pinned = reservation_advance(declared, 0);
	if (layout_equal(declared, &pinned))
		return;
	if (citus_is_worker())
		reject_other_layout(declared, &pinned);

	/* The dump's next command needs the function, so correct it instead of failing. */
	warn_of_other_layout(declared, &pinned);
	declaration_write(&pinned);
}

/* Nothing will tell a worker to advance after this, so it keeps its reservation. */
static void
follow_coordinator_reset(void)
{
	store_lock(ExclusiveLock);
	store_replace((StoredState){.until = store_read().until});
}

/* The server calls this for each function that is made in our language. */
PG_FUNCTION_INFO_V1(snowflake_declaration_validator);
Datum
snowflake_declaration_validator(PG_FUNCTION_ARGS)
{
	Declaration declaration = declaration_read();

	if (!declaration.is_new || declaration.function != PG_GETARG_OID(0) ||
		(!declaration.has_layout && !superuser()))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				 errmsg("this language is only for declaring a layout in %s",
						DECLARATION),
				 errhint("Call snowflake_pin(), which makes that function.")));

	declaration_attach(declaration.function);

	/* pg_upgrade fills the sequences later. */
	if (IsBinaryUpgrade)
		PG_RETURN_VOID();

	if (declaration.has_layout)
		pin_declared(&declaration.layout);
	else if (citus_is_worker())
		follow_coordinator_reset();

	PG_RETURN_VOID();
}
