/*
 * calls.c
 *	  Recognizing time calls, and building the expressions that replace them.
 *
 * A time call has one of three forms:
 *
 *	  snowflake_timestamp(id)			STABLE; small keys give NULL
 *	  snowflake_timestamp(id, layout)	IMMUTABLE; every key has a time
 *	  time_of(id, layout, lowest)		IMMUTABLE; keys below lowest give NULL
 *
 * Once the layout is pinned, we replace the first form with the third.  Bounds
 * then become numbers, which prune partitions before they are locked and which
 * any foreign server understands.  And the server looks for min() and max() in
 * an index only if their argument is IMMUTABLE.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/namespace.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/memnodes.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/citus.h"
#include "generator/reservation.h"
#include "planner/planner.h"

/* The support function of snowflake_timestamp(), which marks it in any schema. */
static Oid time_call_support = InvalidOid;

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

/* A cached plan must not pass that test on behalf of another role. */
static bool
plan_may_execute(const PlannerInfo *root, Oid function)
{
	if (object_aclcheck(ProcedureRelationId, function, ACL_ID_PUBLIC,
						ACL_EXECUTE) == ACLCHECK_OK)
		return true;

	root->glob->dependsOnRole = true;
	return may_execute(function);
}

static Expr *
make_call(Oid function, Oid type, List *args)
{
	return (Expr *) makeFuncExpr(function, type, args, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* Returns NULL if an old catalog lacks the function, or the user may not call it. */
static Expr *
call_internal(const PlannerInfo *root, const char *name, Oid type, List *args)
{
	Oid function = find_internal_function(name, args);

	if (!OidIsValid(function) || !plan_may_execute(root, function))
		return NULL;
	return make_call(function, type, args);
}

/* For types of eight bytes. */
Expr *
make_constant(Oid type, int64 value)
{
	return (Expr *) makeConst(type, -1, InvalidOid, sizeof(int64),
							  Int64GetDatum(value), false, FLOAT8PASSBYVAL);
}

/* The column that a call reads, which may be of a domain or of type snowflake. */
static Var *
key_of(const FuncExpr *call)
{
	Node *id = linitial(call->args);

	if (IsA(id, RelabelType))
		id = (Node *) ((RelabelType *) id)->arg;
	return IsA(id, Var) ? (Var *) id : NULL;
}

/*
 * Lists the store as if the query read it.  The server then locks it before each
 * use of a cached plan, and so learns of a reset in time to plan again.
 */
static void
depend_on_store(Query *query)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);

	entry->rtekind = RTE_RELATION;
	entry->relid = store_relid();
	entry->relkind = RELKIND_SEQUENCE;
	entry->rellockmode = STORE_READ_LOCK;
	entry->eref = makeAlias("snowflake", NIL);
	query->rtable = list_append_unique(query->rtable, entry);
}

/*
 * Would depend_on_store() make a reset replace this plan?  It works only for a
 * real query, and before the planner counts its relations.  And it does not
 * help the plans that Citus keeps by itself, or that SQL functions keep before
 * PostgreSQL 18.
 */
static bool
can_follow_reset(const PlannerInfo *root)
{
	return root->query_level > 0 && root->simple_rel_array == NULL &&
		   !citus_is_installed() &&
		   strcmp(CurrentMemoryContext->name, "SQL function") != 0;
}

/*
 * Is the layout pinned?  Then it stays so until this transaction ends.
 *
 * Another session's first ID may pin it at any time.  Calls that were equal must
 * stay equal, so relationOids remembers a "no" for the rest of the planning.
 */
static bool
find_pinned_layout(PlannerGlobal *glob, Layout *layout)
{
	if (list_member_oid(glob->relationOids, store_relid()))
		return false;

	*layout = reservation_layout();
	if (!reservation_known()->pinned)
		glob->relationOids = lappend_oid(glob->relationOids, store_relid());
	return reservation_known()->pinned;
}

/*
 * Turns snowflake_timestamp(id) into time_of(), or returns NULL to keep the
 * call.
 */
Expr *
time_call_simplify(const SupportRequestSimplify *request, Oid support)
{
	PlannerInfo *root = request->root;
	const FuncExpr *call = request->fcall;
	Oid layout_type;
	Layout layout;
	List *args;

	/* The plan depends on the function even if we remove its call. */
	time_call_support = support;
	record_plan_function_dependency(root, call->funcid);

	if (list_length(call->args) > 1 || key_of(call) == NULL ||
		!can_follow_reset(root) || !plan_may_execute(root, call->funcid) ||
		!find_pinned_layout(root->glob, &layout))
		return NULL;

	depend_on_store(root->parse);
	layout_type =
		GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
						CStringGetDatum("snowflake_layout"),
						ObjectIdGetDatum(get_func_namespace(call->funcid)));
	args = list_make3(linitial(call->args),
					  make_constant(layout_type, layout_to_word(&layout)),
					  make_constant(INT8OID, layout_first_dated_id(&layout)));
	return call_internal(root, "time_of", TIMESTAMPTZOID, args);
}

/*
 * A quick test that lets the hooks pass over most other queries: invalItems is
 * empty for one that calls only built-in functions.  So we need no state of our
 * own for a query, and nothing is left behind when planning nests or fails.
 */
bool
may_have_time_calls(const PlannerInfo *root)
{
	return OidIsValid(time_call_support) && root->glob->invalItems != NIL;
}

/* Other zones repeat an hour each year, so their times do not rise with the ID. */
static bool
is_at_utc(const FuncExpr *call)
{
	const Const *zone;

	if (!IsA(call, FuncExpr) || call->funcid != F_TIMEZONE_TEXT_TIMESTAMPTZ)
		return false;
	zone = linitial(call->args);
	return IsA(zone, Const) && !zone->constisnull &&
		   pg_strcasecmp(TextDatumGetCString(zone->constvalue), "UTC") == 0;
}

/*
 * A call that names its layout can stand in an index, a partition key or a
 * constraint, which serve only a query that keeps the call.  So we take it
 * apart only where the column itself is of use.  Children decide for themselves.
 */
static bool
can_search_column(const PlannerInfo *root, const RelOptInfo *rel, Var *key)
{
	ListCell *cell;

	if (root->simple_rte_array[rel->relid]->inh)
		return rel->part_scheme != NULL &&
			   rel->part_scheme->strategy == PARTITION_STRATEGY_RANGE &&
			   IsA(linitial(rel->partexprs[0]), Var) &&
			   linitial_node(Var, rel->partexprs[0])->varattno == key->varattno;

	foreach(cell, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		for (int i = 0; i < index->nkeycolumns; i++)
			if (index->indexkeys[i] == key->varattno && index->indpred == NIL)
				return true;
	}
	return rel->fdwroutine != NULL;
}

/* Is this a time call on a column of rel, and one that we may take apart? */
bool
match_time_call(PlannerInfo *root, const RelOptInfo *rel, Node *node,
				TimeCall *call)
{
	const FuncExpr *function = (FuncExpr *) node;
	Var *key;
	int form;

	*call = (TimeCall){.root = root};
	if (is_at_utc(function))
	{
		call->zone = linitial(function->args);
		function = lsecond(function->args);
	}
	if (!IsA(function, FuncExpr) || function->funcresulttype != TIMESTAMPTZOID ||
		get_func_support(function->funcid) != time_call_support)
		return false;

	key = key_of(function);
	form = list_length(function->args);
	if (key == NULL || key->varno != rel->relid ||
		(form > 1 && !IsA(lsecond(function->args), Const)) ||
		(form > 2 && !IsA(lthird(function->args), Const)) ||
		(form == 2 && !can_search_column(root, rel, key)) ||
		!plan_may_execute(root, function->funcid))
		return false;

	call->id = linitial(function->args);
	call->column = key->varattno;
	call->layout = form > 1 ? lsecond(function->args) : NULL;
	call->has_small_keys = form != 2;
	if (form == 1)
		call->lowest =
			call_internal(root, "first_id", INT8OID,
						  list_make2(make_constant(TIMESTAMPTZOID, DT_NOBEGIN),
									 makeBoolConst(true, false)));
	else
		call->lowest =
			form == 2 ? make_constant(INT8OID, 0) : lthird(function->args);
	return call->lowest != NULL;
}

/* The condition on the ID for "call < time", or for <=, >= or >.  May be NULL. */
Expr *
bound_id(const TimeCall *call, int strategy, Node *time)
{
	bool is_lower = strategy > BTEqualStrategyNumber;
	bool inclusive = strategy == BTLessEqualStrategyNumber ||
					 strategy == BTGreaterEqualStrategyNumber;
	Expr *instant = (Expr *) time;
	Expr *bound;
	List *args;

	/* Beside a timestamptz, a time in UTC would be read in the session's zone. */
	if (call->zone != NULL && exprType(time) != TIMESTAMPOID)
		return NULL;

	if (call->zone != NULL)
		instant = make_call(F_TIMEZONE_TEXT_TIMESTAMP, TIMESTAMPTZOID,
							list_make2(call->zone, time));
	else if (exprType(time) != TIMESTAMPTZOID)
		instant = call_internal(call->root, "instant", TIMESTAMPTZOID,
								list_make1(time));
	if (instant == NULL)
		return NULL;

	args = list_make2(instant, makeBoolConst(inclusive, false));
	if (call->layout != NULL)
		args = lappend(args, call->layout);
	bound = call_internal(call->root, is_lower ? "first_id" : "last_id",
						  INT8OID, args);
	if (bound == NULL)
		return NULL;

	return compare_id(call,
					  is_lower ? BTGreaterEqualStrategyNumber :
								 BTLessEqualStrategyNumber,
					  bound);
}

/* "id < bound", or another comparison.  An IMMUTABLE bound becomes a number. */
Expr *
compare_id(const TimeCall *call, int strategy, Expr *bound)
{
	Oid comparison = get_opfamily_member(INTEGER_BTREE_FAM_OID, INT8OID,
										 INT8OID, (int16) strategy);
	Expr *clause = make_opclause(comparison, BOOLOID, false, call->id, bound,
								 InvalidOid, InvalidOid);

	return (Expr *) eval_const_expressions(call->root, (Node *) clause);
}

Expr *
id_is_null(const TimeCall *call)
{
	NullTest *test = makeNode(NullTest);

	test->arg = copyObject(call->id);
	test->nulltesttype = IS_NULL;
	test->location = -1;
	return (Expr *) test;
}
