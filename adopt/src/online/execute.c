/*
 * execute.c
 *	  Running a job's commands as the owner of its tables.
 *
 * The caller may be a superuser, and the commands run the owner's index
 * functions and constraints.  So they run as the owner; see adopt/owner.c.
 *
 * As in the triggers of a foreign key, FORCE ROW LEVEL SECURITY hides no row,
 * and each command gets a new snapshot at every isolation level.  A REPEATABLE
 * READ writer needs that to find rows that were copied after it began.
 *
 * The table is not locked here, since a command may ask for a strong lock.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "adopt/owner.h"
#include "adopt/query.h"
#include "compat.h"
#include "state/reservation.h"

typedef struct KeptPlan
{
	char *command;
	oidvector *types;
	SPIPlanPtr plan;
} KeptPlan;

/* A few for each job that this session has met. */
static List *kept_plans = NIL;

/*
 * A command with parameters will come again: a trigger runs it for every row,
 * and planning would take most of its time.
 */
static SPIPlanPtr
plan_command(const char *command, int count, Oid *types)
{
	MemoryContext old_context;
	SPIPlanPtr plan;
	KeptPlan *kept;
	ListCell *cell;

	foreach(cell, kept_plans)
	{
		kept = lfirst(cell);
		if (strcmp(kept->command, command) == 0 && kept->types->dim1 == count &&
			memcmp(kept->types->values, types, count * sizeof(Oid)) == 0)
			return kept->plan;
	}

	plan = SPI_prepare_cursor(command, count, types, CURSOR_OPT_GENERIC_PLAN);
	if (count == 0)
		return plan;

	SPI_keepplan(plan);
	old_context = MemoryContextSwitchTo(TopMemoryContext);
	kept = palloc(sizeof(KeptPlan));
	*kept = (KeptPlan){pstrdup(command), buildoidvector(types, count), plan};
	kept_plans = lappend(kept_plans, kept);
	MemoryContextSwitchTo(old_context);

	return plan;
}

/* (table, command, parameters...): returns the number of rows processed. */
PG_FUNCTION_INFO_V1(snowflake_online_execute);
Datum
snowflake_online_execute(PG_FUNCTION_ARGS)
{
	int count = PG_NARGS() - 2;
	Oid types[FUNC_MAX_ARGS];
	Datum values[FUNC_MAX_ARGS];
	char nulls[FUNC_MAX_ARGS];
	Caller caller;
	SPIPlanPtr plan;
	int result;
	uint64 processed;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("table and command must not be null")));

	for (int i = 0; i < count; i++)
	{
		types[i] = get_fn_expr_argtype(fcinfo->flinfo, i + 2);
		values[i] = PG_GETARG_DATUM(i + 2);
		nulls[i] = PG_ARGISNULL(i + 2) ? 'n' : ' ';
	}

	caller = become_owner_of(PG_GETARG_OID(0), SECURITY_NOFORCE_RLS);
	SPI_connect();

	plan = plan_command(text_to_cstring(PG_GETARG_TEXT_PP(1)), count, types);
	result = SPI_execute_snapshot(plan, values, nulls, GetLatestSnapshot(),
								  InvalidSnapshot, false, true, 0);
	if (result < 0)
		elog(ERROR, "could not execute command: %s",
			 SPI_result_code_string(result));
	processed = SPI_processed;

	SPI_finish();
	leave_owner(&caller);

	PG_RETURN_INT64((int64) processed);
}

/* (table, query): returns the query's one value. */
PG_FUNCTION_INFO_V1(snowflake_online_read);
Datum
snowflake_online_read(PG_FUNCTION_ARGS)
{
	Caller caller = become_owner_of(PG_GETARG_OID(0), SECURITY_NOFORCE_RLS);
	NullableDatum result =
		select_value(text_to_cstring(PG_GETARG_TEXT_PP(1)),
					 get_fn_expr_rettype(fcinfo->flinfo), 0, NULL, NULL, NULL);

	leave_owner(&caller);
	fcinfo->isnull = result.isnull;
	return result.value;
}

/* The server's own error at the first COMMIT would not say what to do. */
PG_FUNCTION_INFO_V1(snowflake_online_check_call);
Datum
snowflake_online_check_call(PG_FUNCTION_ARGS)
{
	char *action = text_to_cstring(PG_GETARG_TEXT_PP(0));

	check_can_write(action);
	if (IsTransactionBlock() || IsSubTransaction())
		ereport(ERROR,
				(errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				 errmsg("%s cannot run inside a transaction block", action),
				 errhint("Send the CALL alone, with autocommit on.")));
	PG_RETURN_VOID();
}
