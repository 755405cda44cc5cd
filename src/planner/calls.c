/*
 * calls.c
 *	  Recognizing time calls in a query, and finding the functions that
 *	  replace a call.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "planner/planner.h"
#include "store/store.h"

/* The support function of snowflake_timestamp(), which marks it in any schema. */
static Oid time_call_support = InvalidOid;

/*
 * Records that the plan depends on the function, even if we remove its call.
 * The planner keeps that record in invalItems, which is empty for a query that
 * calls only built-in functions.  So we need no state of our own for a query,
 * and nothing is left behind when planning nests or fails.
 */
void
note_time_call(const SupportRequestSimplify *request, Oid support)
{
	time_call_support = support;
	if (request->root)
		record_plan_function_dependency(request->root, request->fcall->funcid);
}

/* A quick test that lets the hook pass over most other queries. */
bool
may_have_time_calls(const PlannerInfo *root)
{
	return OidIsValid(time_call_support) && root->glob->invalItems != NIL;
}

bool
is_time_call(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;

	Assert(OidIsValid(time_call_support));
	return node != NULL && IsA(node, FuncExpr) &&
		   call->funcresulttype == TIMESTAMPTZOID &&
		   get_func_support(call->funcid) == time_call_support;
}

/* The ID that a time call reads, in its own type: a domain, say, or snowflake. */
Node *
id_of_time_call(const FuncExpr *call)
{
	Node *id = linitial(call->args);

	return IsA(id, RelabelType) ? (Node *) ((RelabelType *) id)->arg : id;
}

/* May we rewrite this call, which has a layout as its second argument? */
static bool
layout_allows_rewrite(const Source *source, const FuncExpr *call)
{
	Node *layout = lsecond(call->args);

	return !contain_var_clause(layout) &&
		   !contain_volatile_functions(layout) && !contain_subplans(layout) &&
		   !is_organized_by(source->root->simple_rte_array[source->relid],
							call->funcid);
}

/* For a time call that we may rewrite, the column of source that it reads. */
Var *
key_of_time_call(const Source *source, const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;
	Node *key;

	if (!is_time_call(node))
		return NULL;

	key = id_of_time_call(call);
	if (!IsA(key, Var) || ((Var *) key)->varno != source->relid)
		return NULL;
	if (list_length(call->args) > 1 && !layout_allows_rewrite(source, call))
		return NULL;

	/* A cached plan must not pass this test on behalf of another role. */
	source->root->glob->dependsOnRole = true;
	return may_execute(call->funcid) ? (Var *) key : NULL;
}

/* The function in our own schema that takes these arguments, or InvalidOid. */
Oid
find_internal_function(const char *name, List *args)
{
	Oid types[FUNC_MAX_ARGS];
	Oid schema = get_namespace_oid(STORE_SCHEMA, true);
	ListCell *cell;

	foreach(cell, args)
		types[foreach_current_index(cell)] = exprType(lfirst(cell));

	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						   CStringGetDatum(name),
						   PointerGetDatum(buildoidvector(types,
														  list_length(args))),
						   ObjectIdGetDatum(schema));
}

/* A call that the user may not make must stay, for the executor to refuse. */
bool
may_execute(Oid function)
{
	return object_aclcheck(ProcedureRelationId, function, GetUserId(),
						   ACL_EXECUTE) == ACLCHECK_OK;
}

/* Has our own schema a function of this name, and may the user call all of them? */
bool
may_execute_internal(const char *name)
{
	Oid schema = get_namespace_oid(STORE_SCHEMA, true);
	CatCList *functions =
		SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	bool found = false;
	bool allowed = true;

	for (int i = 0; i < functions->n_members; i++)
	{
		Form_pg_proc form =
			(Form_pg_proc) GETSTRUCT(&functions->members[i]->tuple);

		if (form->pronamespace == schema)
		{
			found = true;
			allowed &= may_execute(form->oid);
		}
	}
	ReleaseSysCacheList(functions);

	return found && allowed;
}
