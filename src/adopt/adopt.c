/*
 * adopt.c
 *	  snowflake_adopt(), which moves an existing integer key to snowflake IDs.
 *
 * It finds and locks every column that will hold an ID, reports what stands in
 * the way, what it will change and what deserves a look, and only then changes
 * anything.  A dry run takes the same path with weaker locks and stops before
 * the last step, so the two cannot tell different stories.
 *
 * All changes are plain ALTER TABLE commands with the caller's rights.  The
 * server thus keeps its catalogs sound, and an error undoes everything.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"

#include "adopt/adopt.h"
#include "state/reservation.h"

static void
adopt(Adoption *adoption)
{
	List *commands;

	adopt_find_and_lock(adoption);

	adopt_check_generator(adoption);
	adopt_find_blockers(adoption);
	adopt_probe_expressions(adoption);
	commands = adopt_plan_changes(adoption);
	adopt_find_notices(adoption);

	if (adoption->dry_run)
		return;

	adopt_refuse_if_blocked(adoption);
	adopt_apply_changes(commands);

	/* Last, because no rollback undoes it. */
	adopt_pin_first_id(adoption);
}

/* Returns the findings, in the current memory context. */
static List *
adopt_as_called(FunctionCallInfo fcinfo)
{
	Adoption adoption = {.result_context = CurrentMemoryContext};
	Oid user;
	int security;

	adopt_read_arguments(&adoption, fcinfo);
	if (!adoption.dry_run)
		check_can_write("snowflake_adopt()");

	/*
	 * FORCE ROW LEVEL SECURITY would hide keys from their owner, both in our
	 * check and when ALTER TABLE validates foreign keys.  Lift it as the
	 * foreign key triggers do.  An abort restores the context.
	 */
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(user, security | SECURITY_NOFORCE_RLS);

	SPI_connect();
	adopt(&adoption);
	SPI_finish();

	SetUserIdAndSecContext(user, security);

	return adoption.findings;
}

static Datum
finding_to_datum(const Finding *finding, AttInMetadata *row_type)
{
	char *values[] = {finding->kind, finding->object, finding->detail};

	return HeapTupleGetDatum(BuildTupleFromCStrings(row_type, values));
}

PG_FUNCTION_INFO_V1(snowflake_adopt);
Datum
snowflake_adopt(PG_FUNCTION_ARGS)
{
	FuncCallContext *calls;
	Datum row;

	/* The first call does all the work, so a LIMIT cannot cut it short. */
	if (SRF_IS_FIRSTCALL())
	{
		MemoryContext old_context;
		TupleDesc row_type;

		calls = SRF_FIRSTCALL_INIT();
		old_context = MemoryContextSwitchTo(calls->multi_call_memory_ctx);

		if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
			elog(ERROR, "return type must be a row type");
		calls->attinmeta = TupleDescGetAttInMetadata(row_type);
		calls->user_fctx = adopt_as_called(fcinfo);
		calls->max_calls = list_length(calls->user_fctx);

		MemoryContextSwitchTo(old_context);
	}

	calls = SRF_PERCALL_SETUP();
	if (calls->call_cntr == calls->max_calls)
		SRF_RETURN_DONE(calls);

	row = finding_to_datum(list_nth(calls->user_fctx, (int) calls->call_cntr),
						   calls->attinmeta);
	SRF_RETURN_NEXT(calls, row);
}
