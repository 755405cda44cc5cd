/*
 * execute.c
 *	  Running a job's commands as the owner of its tables.
 *
 * The caller may be a superuser, and the commands run the owner's index
 * functions and constraints.  So they run as the owner, and restricted, as in
 * REINDEX.  Two more things are as in the triggers of a foreign key.  FORCE ROW
 * LEVEL SECURITY hides no row, and the snapshot is new at every isolation
 * level: a REPEATABLE READ writer must find rows that were copied after it
 * began.  Only those who could alter the table get any of this.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "online/online.h"
#include "state/reservation.h"

typedef struct KeptPlan
{
	char *command;
	oidvector *types;
	SPIPlanPtr plan;
} KeptPlan;

/* A few for each job that this session has met. */
static List *kept_plans = NIL;

void
online_check_owner(Oid relid)
{
	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));
}

/* Takes no lock: a step may be about to ask for a strong one. */
Caller
online_become_owner(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(row))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid)));
	owner = ((Form_pg_class) GETSTRUCT(row))->relowner;
	ReleaseSysCache(row);

	/* Check the owner that was read: without a lock, it may change. */
	if (!has_privs_of_role(GetUserId(), owner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));

	return become_owner(owner, SECURITY_NOFORCE_RLS);
}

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

	caller = online_become_owner(PG_GETARG_OID(0));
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
