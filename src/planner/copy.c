/*
 * copy.c
 *	  Lets COPY batch its inserts when a column defaults to snowflake_nextval().
 *
 * COPY inserts row by row if any default is volatile, for fear that it reads
 * the table; only nextval() is exempt.  So while COPY prepares its defaults, we
 * swap the call for a twin that is declared STABLE.  COPY still evaluates it
 * for each row.  Other commands might not: ADD COLUMN would give every row the
 * same ID.  Hence the swap is made only where it is certain to be for COPY.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "generator/statement.h"
#include "state/store.h"

static bool
is_planning_for_copy(const SupportRequestSimplify *request)
{
	/* A root means a query, as in COPY (SELECT ...) TO. */
	return request->root == NULL && ActivePortal != NULL &&
		   ActivePortal->commandTag == CMDTAG_COPY && statement_is_outermost();
}

static Oid
find_twin(const FuncExpr *call)
{
	const Oid types[] = {INTERNALOID, INT4OID};
	oidvector *signature = buildoidvector(types, 1 + list_length(call->args));
	Oid schema = get_namespace_oid(STORE_SCHEMA, true);

	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						   CStringGetDatum("nextval_in_copy"),
						   PointerGetDatum(signature),
						   ObjectIdGetDatum(schema));
}

static bool
may_execute(Oid function)
{
	return object_aclcheck(ProcedureRelationId, function, GetUserId(),
						   ACL_EXECUTE) == ACLCHECK_OK;
}

/* The planner support function of snowflake_nextval(). */
PG_FUNCTION_INFO_V1(snowflake_nextval_support);
Datum
snowflake_nextval_support(PG_FUNCTION_ARGS)
{
	const SupportRequestSimplify *request =
		(SupportRequestSimplify *) PG_GETARG_POINTER(0);
	const FuncExpr *call;
	Oid twin;
	Const *token;

	if (!IsA(request, SupportRequestSimplify) || !is_planning_for_copy(request))
		PG_RETURN_POINTER(NULL);

	/*
	 * When it inlines a SQL function, the planner repeats an argument that is
	 * neither volatile nor costly.  The twin's COST prevents that, if it counts.
	 */
	if (cpu_operator_cost <= 0)
		PG_RETURN_POINTER(NULL);

	/* Without the rights, leave the call for the executor to refuse. */
	call = request->fcall;
	twin = find_twin(call);
	if (!OidIsValid(twin) || !may_execute(call->funcid) || !may_execute(twin))
		PG_RETURN_POINTER(NULL);

	/* SQL cannot make a value of this type, and so cannot call the twin. */
	token = makeConst(INTERNALOID, -1, InvalidOid, sizeof(Datum), (Datum) 0,
					  false, true);

	PG_RETURN_POINTER(makeFuncExpr(twin, INT8OID,
								   lcons(token, list_copy(call->args)),
								   InvalidOid, InvalidOid,
								   COERCE_EXPLICIT_CALL));
}
