/*
 * copy.c
 *	  Lets COPY batch its inserts when a column defaults to snowflake_nextval().
 *
 * COPY inserts row by row if any default is volatile, because such a default
 * might read the table.  Only the server's own nextval() is exempt.  So while
 * COPY prepares its defaults, we replace the call with one of nextval_in_copy(),
 * which does the same work but is declared STABLE.
 *
 * COPY still calls it for each row.  Other commands might not: ADD COLUMN would
 * give every row the same ID.  So nothing but COPY may get that function.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/memnodes.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "planner/planner.h"

/*
 * COPY prepares its defaults in a memory context of this name, whether a client
 * or a function runs it.  Triggers and functions that it calls get contexts of
 * their own.  The query of COPY (SELECT ...) TO is planned there too, but that
 * has a root.
 */
static bool
is_preparing_copy(const SupportRequestSimplify *request)
{
	return request->root == NULL &&
		   strcmp(CurrentMemoryContext->name, "COPY") == 0;
}

/* The call of nextval_in_copy(), or NULL to keep the call of the request. */
Expr *
copy_rewrite(const SupportRequestSimplify *request)
{
	const FuncExpr *call = request->fcall;
	List *args;
	Oid function;
	bool is_serial;

	if (!is_preparing_copy(request))
		return NULL;

	/*
	 * When the planner inlines a SQL function that uses an argument twice, it
	 * repeats the argument, unless that is volatile or costly.  Repeating ours
	 * would give two different IDs, so it is declared with a high COST.  That
	 * number is multiplied by this setting, and protects nothing if it is zero.
	 */
	if (cpu_operator_cost <= 0)
		return NULL;

	is_serial = strcmp(get_func_name(call->funcid), "snowflake_serial") == 0;

	/* SQL cannot make a value of type internal, and so cannot make this call. */
	args = lcons(makeConst(INTERNALOID, -1, InvalidOid, sizeof(Datum),
						   BoolGetDatum(is_serial), false, true),
				 list_copy(call->args));

	function = find_internal_function("nextval_in_copy", args);
	if (!OidIsValid(function) || !may_execute(call->funcid) ||
		!may_execute(function))
		return NULL;

	return (Expr *) makeFuncExpr(function, INT8OID, args, InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}
