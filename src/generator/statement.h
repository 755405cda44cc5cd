/*
 * statement.h
 *	  Telling statements apart from inside a function call.
 *
 * An extension that is not preloaded has no hook that sees every statement.
 */
#ifndef SNOWFLAKE_STATEMENT_H
#define SNOWFLAKE_STATEMENT_H

#include "access/xact.h"
#include "fmgr.h"
#include "nodes/params.h"
#include "tcop/pquery.h"

/*
 * Is this call the first of a statement?  The statement time, which the caller
 * keeps in *start, changes with each message from the client.  The statements
 * within one message, or within a function, show as call sites that have not
 * run yet, except for the expressions that PL/pgSQL keeps for a transaction.
 */
static inline bool
statement_is_new(FunctionCallInfo fcinfo, TimestampTz *start)
{
	TimestampTz current = GetCurrentStatementStartTimestamp();

	if (likely(fcinfo->flinfo->fn_extra != NULL && *start == current))
		return false;

	fcinfo->flinfo->fn_extra = start; /* anything but NULL */
	*start = current;
	return true;
}

/*
 * Are we in the client's own statement, not in one that a function runs?  SPI
 * and the function languages all push an error context; at the top there is
 * none but that of the extended protocol.
 */
static inline bool
statement_is_outermost(void)
{
	const ErrorContextCallback *context = error_context_stack;

	return context == NULL || (context->previous == NULL &&
							   context->callback == ParamsErrorCallback);
}

/* Might a cursor be running, whose call sites last from one FETCH to the next? */
static inline bool
statement_is_fetch(void)
{
	return ActivePortal == NULL || ActivePortal->name[0] != '\0';
}

#endif /* SNOWFLAKE_STATEMENT_H */
