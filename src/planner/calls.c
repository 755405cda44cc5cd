/*
 * calls.c
 *	  Recognizing time calls in a query, and finding the functions that
 *	  replace a call.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"

#include "planner/planner.h"
#include "state/store.h"

/* The support function of snowflake_timestamp(), which marks it in any schema. */
static Oid time_call_support = InvalidOid;

/*
 * The plan depends on the function even if we remove its call.  That entry also
 * tells the hook that the query is worth a look, and it lives and dies with the
 * planner's own state.
 */
void
note_time_call(const SupportRequestSimplify *request, Oid support)
{
	time_call_support = support;
	if (request->root)
		record_plan_function_dependency(request->root, request->fcall->funcid);
}

/* False for nearly every query that has none, and cheap enough for all. */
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

static bool
contains_time_call(Node *node, void *context)
{
	return is_time_call(node) ||
		   expression_tree_walker(node, contains_time_call, context);
}

/* Is there a time call in an index or in the partition key of this table? */
static bool
is_organized_by_time(const RangeTblEntry *rte)
{
	Relation table = table_open(rte->relid, NoLock);
	PartitionKey key = RelationGetPartitionKey(table);
	List *indexes = RelationGetIndexList(table);
	List *expressions = key ? list_copy(key->partexprs) : NIL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), rte->rellockmode);

		expressions =
			list_concat(expressions, RelationGetIndexExpressions(index));
		expressions =
			list_concat(expressions, RelationGetIndexPredicate(index));
		index_close(index, NoLock);
	}
	table_close(table, NoLock);

	return contains_time_call((Node *) expressions, NULL);
}

/* May we rewrite a time call that has this layout as its second argument? */
static bool
layout_allows_rewrite(const Source *source, Node *layout)
{
	const RangeTblEntry *rte = source->root->simple_rte_array[source->relid];

	if (contain_var_clause(layout) || contain_volatile_functions(layout) ||
		contain_subplans(layout))
		return false;

	/* This form can stand in an index, which serves only a query that keeps it. */
	return rte->rtekind != RTE_RELATION || !is_organized_by_time(rte);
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
	if (!IsA(key, Var) || ((Var *) key)->varno != source->relid ||
		!may_execute(call->funcid))
		return NULL;
	if (list_length(call->args) > 1 &&
		!layout_allows_rewrite(source, lsecond(call->args)))
		return NULL;
	return (Var *) key;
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
