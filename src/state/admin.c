/*
 * admin.c
 *	  What a database's owner can do to its layout and reservation: pin, advance,
 *	  reset, and carry them through a dump.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"

#include "generator/clock.h"
#include "layout/layout_text.h"
#include "state/reservation.h"

static void
check_owns_database(const char *action)
{
	if (!object_ownercheck(DatabaseRelationId, MyDatabaseId, GetUserId()))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to execute %s", action),
						errhint("Connect as the owner of database \"%s\".",
								get_database_name(MyDatabaseId))));
	check_can_write(action);
}

PG_FUNCTION_INFO_V1(snowflake_pin);
Datum
snowflake_pin(PG_FUNCTION_ARGS)
{
	Layout wanted;
	Layout pinned;

	check_owns_database("snowflake_pin()");
	if (PG_ARGISNULL(0))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				 errmsg("layout must not be null"),
				 errhint("Pass a layout, as in snowflake_pin('default').")));
	wanted = PG_GETARG_LAYOUT(0);

	pinned = reservation_pin(&wanted);

	if (!layout_equal(&wanted, &pinned))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("cannot pin snowflake layout \"%s\"",
						layout_to_cstring(&wanted)),
				 errdetail("The layout \"%s\" is already pinned.",
						   layout_to_cstring(&pinned)),
				 errhint("To change it, call snowflake_reset(), snowflake_pin() and snowflake_advance() with the largest ID in use, in one transaction.")));

	PG_RETURN_VOID();
}

/* One wrong ID must not spend years of the layout. */
static void
check_within_a_day(const Layout *layout, int64 id)
{
	int64 ms = layout_ms_of(layout, id);

	if (ms > clock_wall_ms() + MAX_ADVANCE_MS && ms >= reservation_read().until)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("snowflake ID %lld is more than a day ahead of the clock",
						(long long) id),
				 errdetail("Its time is %s under the layout \"%s\".",
						   ms_to_cstring(ms), layout_to_cstring(layout)),
				 errhint("Check the server's clock. If the ID comes from a generator with an older epoch, pin that generator's layout.")));
}

/* STRICT, so that max(id) of an empty table may be passed. */
PG_FUNCTION_INFO_V1(snowflake_advance);
Datum
snowflake_advance(PG_FUNCTION_ARGS)
{
	int64 id = checked_id(PG_GETARG_INT64(0));
	Layout layout;

	check_owns_database("snowflake_advance()");

	/* Judge the ID before pinning, and again if another pin came between. */
	layout = reservation_layout();
	check_within_a_day(&layout, id);
	layout = reservation_pin(&layout);
	check_within_a_day(&layout, id);

	/* Skip its whole millisecond, so that every machine id lands above it. */
	reservation_advance(&layout, layout_ms_of(&layout, id) + 1);

	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(snowflake_reset);
Datum
snowflake_reset(PG_FUNCTION_ARGS)
{
	check_owns_database("snowflake_reset()");
	store_reset();

	PG_RETURN_VOID();
}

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
		LayoutGetDatum(&stored.layout),
		Int64GetDatum(stored.until),
	};
	bool nulls[] = {!stored.pinned, !stored.pinned && !stored.damaged};
	TupleDesc row_type;

	if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	return HeapTupleGetDatum(heap_form_tuple(row_type, values, nulls));
}

/* Takes in such a row.  The pinned layout and the later reservation win. */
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

	check_owns_database("a restore of the snowflake layout");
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
	if (until < 0 || until > MAX_EPOCH_MS)
		ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
						errmsg("snowflake reservation %lld is out of range",
							   (long long) until),
						errhint("Restore the row as pg_dump wrote it.")));

	pinned = reservation_advance(&restored, until);

	if (!layout_equal(&restored, &pinned))
		ereport(WARNING,
				(errcode(ERRCODE_WARNING),
				 errmsg("ignoring a restored snowflake layout that differs from the pinned layout"),
				 errdetail("The pinned layout is \"%s\", but the dump has \"%s\".",
						   layout_to_cstring(&pinned),
						   layout_to_cstring(&restored)),
				 errhint("Decode the restored IDs with their own layout, and call snowflake_advance() with the largest of them.")));

	PG_RETURN_BOOL(true);
}
