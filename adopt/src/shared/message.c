/*
 * message.c
 *	  Keeping our own functions out of the context of a message.
 *
 * An adoption is many PL/pgSQL functions deep, and each would add its lines to
 * every error and notice.  They tell a user nothing.  What does help is the
 * command that failed, and the user's functions that it called.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "shared/compat.h"
#include "shared/message.h"
#include "shared/query.h"

/* The SQLSTATE of the last command that failed.  Its caller may raise another. */
static int command_error;

/* Messages get their context only from within the command. */
void
run_with_own_context(void (*run)(const char *), const char *sql)
{
	ErrorContextCallback *outer = error_context_stack;

	PG_TRY();
	{
		error_context_stack = NULL;
		run(sql);
	}
	PG_CATCH();
	{
		command_error = geterrcode();
		PG_RE_THROW();
	}
	PG_END_TRY();
	error_context_stack = outer;
}

/* (query, a value of its type, its parameters...) */
PG_FUNCTION_INFO_V1(snowflake_adopt_call);
Datum
snowflake_adopt_call(PG_FUNCTION_ARGS)
{
	MemoryContext memory = CurrentMemoryContext;
	Datum result;

	command_error = 0;
	PG_TRY();
	{
		result = call_query(fcinfo, false);
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (geterrcode() == command_error)
			PG_RE_THROW();

		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		error->context = NULL;
		error->internalquery = NULL;
		error->internalpos = 0;
		ReThrowError(error);
	}
	PG_END_TRY();

	return result;
}

/* (message, detail, is a warning), of which the second may be empty */
PG_FUNCTION_INFO_V1(snowflake_adopt_notice);
Datum
snowflake_adopt_notice(PG_FUNCTION_ARGS)
{
	ErrorContextCallback *outer = error_context_stack;
	char *message = text_to_cstring(PG_GETARG_TEXT_PP(0));
	char *detail = text_to_cstring(PG_GETARG_TEXT_PP(1));

	error_context_stack = NULL;
	ereport(PG_GETARG_BOOL(2) ? WARNING : NOTICE,
			(errmsg("%s", message), detail[0] ? errdetail("%s", detail) : 0));
	error_context_stack = outer;

	PG_RETURN_VOID();
}
