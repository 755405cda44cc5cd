/*
 * admin.c
 *	  What a database's owner can do to its layout and reservation: pin, advance
 *	  and reset.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "generator/counter.h"
#include "layout/epoch.h"
#include "layout/layout_text.h"
#include "state/admin.h"
#include "state/declaration.h"
#include "state/reservation.h"

/*
 * A layout is changed by a reset, a pin and an advance in one transaction.  The
 * last two need to know what the first one forgot.
 */
static struct
{
	TransactionId xid;
	CommandId command;
	Oid relfilenumber; /* the new one; tells whether the reset was rolled back */
	StoredState before;
} last_reset;

/* The state before a reset in this transaction, or all zeros. */
static StoredState
state_before_reset(void)
{
	if (TransactionIdIsValid(last_reset.xid) &&
		last_reset.xid == GetTopTransactionIdIfAny() &&
		last_reset.relfilenumber == reservation_read().relfilenumber)
		return last_reset.before;
	return (StoredState){0};
}

void
check_owns_database(const char *action)
{
	if (!object_ownercheck(DatabaseRelationId, MyDatabaseId, GetUserId()))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to execute %s", action),
						errhint("Connect as the owner of database \"%s\".",
								get_database_name(MyDatabaseId))));
	check_can_write(action);
	PreventCommandIfParallelMode(action);
}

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
	before = state_before_reset();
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
admin_raise_first_dated_id(int64 id)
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

/*
 * A reset waits for other writers, and a snapshot from before that wait misses
 * their rows.  So does a max(id) read under it.  Returns an ID above those
 * rows, or 0 if the caller's snapshot sees them.
 */
static int64
id_above_unseen_rows(void)
{
	StoredState before = state_before_reset();
	bool is_stale = IsolationUsesXactSnapshot() ||
					(ActiveSnapshotSet() &&
					 GetActiveSnapshot()->curcid <= last_reset.command);

	if (!is_stale || !before.pinned ||
		!layout_holds_ms(&before.layout, before.until))
		return 0;
	return layout_pack(&before.layout, before.until, 0, 0);
}

/* Does nothing for NULL, so that max(id) of an empty table may be passed. */
PG_FUNCTION_INFO_V1(snowflake_advance);
Datum
snowflake_advance(PG_FUNCTION_ARGS)
{
	int64 id = PG_ARGISNULL(0) ? 0 : checked_id(PG_GETARG_INT64(0));
	int64 unseen = id_above_unseen_rows();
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

static Relation
open_restored_state(void)
{
	return table_open(get_relname_relid("restored_state",
										get_namespace_oid(STORE_SCHEMA, false)),
					  RowExclusiveLock);
}

/*
 * Whatever rewrites restored_state takes its rows in again, so they must go
 * with the state that they led to.  Plain DELETE would run its owner's triggers.
 */
static void
delete_restored_rows(void)
{
	Relation table = open_restored_state();

	/* Before PostgreSQL 16, its owner could turn it into a view. */
	if (table->rd_rel->relkind == RELKIND_RELATION)
	{
		Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
		TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
		HeapTuple row;

		while ((row = heap_getnext(scan, ForwardScanDirection)) != NULL)
			simple_heap_delete(table, &row->t_self);
		table_endscan(scan);
		UnregisterSnapshot(snapshot);
	}
	table_close(table, NoLock);
}

/*
 * Waits for all users of the store, but lets snowflake_status through.  The
 * table comes first, so that no ID has to wait while we wait for that.
 */
void
admin_lock_for_reset(void)
{
	table_close(open_restored_state(), NoLock);
	store_lock(ExclusiveLock);
}

/* This server's part of a reset.  The caller has locked the store. */
void
admin_reset_store(int64 former_until)
{
	StoredState after;

	store_reset();
	delete_restored_rows();
	after = reservation_read();
	counter_set_former_until(&after, former_until);
}

PG_FUNCTION_INFO_V1(snowflake_reset_all);
Datum
snowflake_reset_all(PG_FUNCTION_ARGS)
{
	StoredState before;

	check_owns_database("snowflake_reset()");

	admin_lock_for_reset();

	/* A second reset in one transaction remembers what the first one did. */
	before = reservation_read();
	if (!before.pinned && before.first_dated_id == 0)
		before = state_before_reset();

	last_reset.command = GetCurrentCommandId(true);
	declaration_drop();
	admin_reset_store(0);

	last_reset.xid = GetTopTransactionId();
	last_reset.relfilenumber = reservation_read().relfilenumber;
	last_reset.before = before;

	PG_RETURN_VOID();
}

/* The symbols that a catalog of 1.0 names.  state.sql says why there are two. */
PG_FUNCTION_INFO_V1(snowflake_pin);
Datum
snowflake_pin(PG_FUNCTION_ARGS)
{
	return snowflake_pin_all(fcinfo);
}

PG_FUNCTION_INFO_V1(snowflake_reset);
Datum
snowflake_reset(PG_FUNCTION_ARGS)
{
	return snowflake_reset_all(fcinfo);
}
