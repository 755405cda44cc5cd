/*
 * execute.c
 *	  Running an adoption's commands as the owner of its tables.
 *
 * The caller may be a superuser, and the commands run the owner's index
 * functions and constraints.  So they run as the owner; see owner.c.
 *
 * No table is locked here, since a command may ask for a strong lock.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/spi.h"
#include "utils/builtins.h"

#include "shared/compat.h"
#include "shared/execute.h"
#include "shared/message.h"
#include "shared/owner.h"
#include "shared/statement.h"

void
check_can_write(const char *action)
{
	if (XactReadOnly || RecoveryInProgress())
		ereport(ERROR,
				(errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				 errmsg("cannot execute %s in a read-only transaction", action),
				 RecoveryInProgress() ?
					 errhint("Connect to the primary server.") :
					 errhint("Use a read-write transaction.")));
}

/* (action, whether it commits) */
PG_FUNCTION_INFO_V1(snowflake_adopt_check_call);
Datum
snowflake_adopt_check_call(PG_FUNCTION_ARGS)
{
	char *action = text_to_cstring(PG_GETARG_TEXT_PP(0));

	check_can_write(action);

	/* The server's own error at the first COMMIT would not say what to do. */
	if (PG_GETARG_BOOL(1) && (IsTransactionBlock() || IsSubTransaction()))
		ereport(ERROR,
				(errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				 errmsg("%s cannot run inside a transaction block", action),
				 errhint("Send the CALL alone, with autocommit on.")));
	PG_RETURN_VOID();
}

static void
execute_commands(const char *commands)
{
	int result;

	SPI_connect();
	result = SPI_execute(commands, false, 0);
	if (result < 0)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("could not execute command: %s",
							   SPI_result_code_string(result)),
						errhint("Send this command by itself.")));
	SPI_finish();
}

/* Ends the restricted operation that the caller began. */
void
execute_and_leave(const char *commands, const Caller *caller)
{
	run_with_own_context(execute_commands, commands);
	leave_owner(caller);
}

/* (commands) */
PG_FUNCTION_INFO_V1(snowflake_adopt_execute);
Datum
snowflake_adopt_execute(PG_FUNCTION_ARGS)
{
	run_with_own_context(execute_commands,
						 text_to_cstring(PG_GETARG_TEXT_PP(0)));
	PG_RETURN_VOID();
}

/* (role, commands) */
PG_FUNCTION_INFO_V1(snowflake_adopt_execute_as);
Datum
snowflake_adopt_execute_as(PG_FUNCTION_ARGS)
{
	Caller caller = become_role(PG_GETARG_OID(0));

	execute_and_leave(text_to_cstring(PG_GETARG_TEXT_PP(1)), &caller);
	PG_RETURN_VOID();
}

/* (table, commands) */
PG_FUNCTION_INFO_V1(snowflake_online_execute);
Datum
snowflake_online_execute(PG_FUNCTION_ARGS)
{
	Caller caller = become_owner_of(PG_GETARG_OID(0));

	execute_and_leave(text_to_cstring(PG_GETARG_TEXT_PP(1)), &caller);
	PG_RETURN_VOID();
}

/* (table, statement [, parameter]): returns the number of rows processed. */
PG_FUNCTION_INFO_V1(snowflake_online_rows);
Datum
snowflake_online_rows(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	char *sql = text_to_cstring(PG_GETARG_TEXT_PP(1));
	ParamListInfo parameters = makeParamList(PG_NARGS() - 2);
	Caller caller = become_owner_of(relid);
	uint64 processed;

	if (PG_NARGS() > 2)
		parameters->params[0] = (ParamExternData){
			.value = PG_GETARG_DATUM(2),
			.ptype = get_fn_expr_argtype(fcinfo->flinfo, 2),
		};
	processed = run_statement(sql, relid, parameters);
	leave_owner(&caller);

	PG_RETURN_INT64((int64) processed);
}

/* (table, query): returns the query's one value. */
PG_FUNCTION_INFO_V1(snowflake_online_read);
Datum
snowflake_online_read(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	char *sql = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Caller caller = become_owner_of(relid);
	Datum value =
		read_statement(sql, relid, get_fn_expr_rettype(fcinfo->flinfo));

	leave_owner(&caller);
	return value;
}
