/*
 * generate.c
 *	  snowflake_nextval() and snowflake_currval().
 *
 * A backend takes a batch of sequence numbers from the shared counter and hands
 * them out without a lock.  A batch starts one long and doubles each time that
 * it is used up, so a lone row wastes nothing.  The rest of a batch is dropped
 * before it could give an ID that is behind the clock, or behind the IDs of a
 * statement that has ended.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/rights.h"
#include "generator/clock.h"
#include "generator/counter.h"
#include "generator/generate.h"
#include "generator/layout_settings.h"
#include "generator/machine_id.h"
#include "generator/reservation.h"
#include "generator/serial.h"
#include "generator/statement.h"

/* Longer batches are no faster, and they leave a shared index half empty. */
#define MAX_BATCH_LENGTH 64

#define NO_ID (-1)

static struct
{
	Batch batch;
	Layout layout;
	int64 until;		   /* the reservation that the batch lies below */
	int length;			   /* what we asked for */
	int64 tick;			   /* clock_tick() before we asked */
	TimestampTz statement; /* for statement_is_new() */
	int64 last_id;		   /* of this transaction */
} backend = {.last_id = NO_ID};

static void
forget_last_id(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
		event == XACT_EVENT_PREPARE)
		backend.last_id = NO_ID;
}

void
generate_init(void)
{
	RegisterXactCallback(forget_last_id, NULL);
}

/* Gets a new batch into backend.batch, whatever that takes. */
static void
take_batch(int32 machine_id)
{
	int64 renewal_start = 0;
	bool waited = false;

	for (;;)
	{
		TakeResult result = TAKE_RESERVE;

		/* Checked here too, so that a bad first call pins nothing. */
		backend.layout = reservation_layout();
		check_machine_id(&backend.layout, machine_id);

		if (reservation_known()->pinned)
		{
			layout_settings_warn_of_conflict(&backend.layout);
			result = counter_take(reservation_known(), backend.length,
								  &backend.batch);
		}

		if (result == TAKE_OK)
			return;

		if (result == TAKE_WAIT)
		{
			counter_wait(!waited);
			waited = true;
			renewal_start = 0;
		}
		else
		{
			/* If a slow flush outlived its reservation, ask for that much more. */
			int64 now = clock_steady_us();
			int64 slack = renewal_start ? now - renewal_start : 0;

			renewal_start = now;
			reservation_renew(&backend.layout, slack / US_PER_MS);
		}
		CHECK_FOR_INTERRUPTS();
	}
}

static pg_noinline void
start_batch(int32 machine_id, bool is_argument, int64 tick, bool is_fresh)
{
	bool in_bulk = is_fresh && backend.batch.next == backend.batch.end;

	/* Whatever goes wrong below, the old batch must not come back. */
	backend.batch.next = backend.batch.end;
	backend.length = in_bulk ? Min(backend.length * 2, MAX_BATCH_LENGTH) : 1;
	backend.tick = tick;

	check_can_write("snowflake_nextval()");
	if (is_argument)
		machine_id_check_argument(machine_id);

	reservation_hold(STORE_WRITE_LOCK);
	reservation_look_ahead(); /* first, or the batch would age meanwhile */
	take_batch(machine_id);
	backend.until = reservation_known()->until;
}

/*
 * Does the batch belong to this statement and this tick of the clock?  It must
 * also not outlive our lock on the store, since a reset may come, or be rolled
 * back.  And a change that this backend makes to the store must count at once.
 */
static pg_attribute_always_inline bool
batch_is_fresh(FunctionCallInfo fcinfo, int64 tick)
{
	return !statement_is_new(fcinfo, &backend.statement) &&
		   tick == backend.tick && reservation_is_held(STORE_WRITE_LOCK) &&
		   reservation_known()->until == backend.until;
}

/* The machine id is the argument at that position, or else the server's own. */
static pg_attribute_always_inline int32
get_machine_id(FunctionCallInfo fcinfo, int argno)
{
	if (PG_NARGS() <= argno)
		return machine_id_own();

	if (unlikely(PG_ARGISNULL(argno)))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				 errmsg("machine id must not be null"),
				 errhint("Pass a machine id, or call snowflake_nextval() without one to use snowflake.machine_id.")));
	return PG_GETARG_INT32(argno);
}

/*
 * Others may have taken later batches than ours.  That breaks no order while
 * their statements overlap with ours.  But inside a function we cannot tell
 * when a statement ends, so there a batch lasts only while it is the newest.
 */
static pg_attribute_always_inline int64
next_id(FunctionCallInfo fcinfo, int argno, bool is_outermost)
{
	int32 machine_id = get_machine_id(fcinfo, argno);
	Batch *batch = &backend.batch;
	int64 tick = clock_tick();
	bool is_fresh = batch_is_fresh(fcinfo, tick);

	if (unlikely(!is_fresh || batch->next == batch->end || XactReadOnly ||
				 !(is_outermost || batch_is_newest(batch))))
		start_batch(machine_id, PG_NARGS() > argno, tick, is_fresh);

	check_machine_id(&backend.layout, machine_id);
	backend.last_id =
		layout_pack(&backend.layout, batch->ms, machine_id, batch->next++);

	return backend.last_id;
}

PG_FUNCTION_INFO_V1(snowflake_nextval);
Datum
snowflake_nextval(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(next_id(fcinfo, 0,
							statement_is_outermost() && !statement_is_fetch()));
}

static Datum
next_id_in_copy(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(next_id(fcinfo, 1, true));
}

/*
 * What planner/copy.c makes COPY call in place of snowflake_nextval().  The
 * first argument says whether it stands for snowflake_serial().
 */
PG_FUNCTION_INFO_V1(snowflake_nextval_in_copy);
Datum
snowflake_nextval_in_copy(PG_FUNCTION_ARGS)
{
	/* Old minor releases let SQL pass NULL for an "internal" argument. */
	if (PG_ARGISNULL(0))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("nextval_in_copy() cannot be called from SQL"),
						errhint("Call snowflake_nextval().")));

	if (PG_GETARG_BOOL(0))
		return serial_generate(next_id_in_copy, fcinfo);
	return next_id_in_copy(fcinfo);
}

PG_FUNCTION_INFO_V1(snowflake_currval);
Datum
snowflake_currval(PG_FUNCTION_ARGS)
{
	if (backend.last_id == NO_ID)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("no snowflake ID has been generated in this transaction"),
				 errhint("Use INSERT ... RETURNING, or call snowflake_currval() in the transaction that generated the ID.")));

	PG_RETURN_INT64(backend.last_id);
}
