/*
 * filters.c
 *	  Turns conditions on the time of an ID into conditions on the ID.
 *
 *	  snowflake_timestamp(id) >= t	 becomes   id >= first_id(t, true)
 *	  snowflake_timestamp(id) < t	 becomes   id <= last_id(t, false) AND
 *											   id >= first_id('-infinity', true)
 *
 * The last line leaves out keys that have no time.  The bounds are computed
 * when the query runs, so a cached plan stays right when the layout changes.
 *
 * The new condition is true for exactly the same rows, but it may be false
 * where the old one was NULL.  So we rewrite only under AND and OR, where the
 * two have the same effect.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "planner/planner.h"

/* The conditions under one AND, as they are rewritten. */
typedef struct Conjunction
{
	List *clauses;
	List *calls;		 /* the time calls that they test */
	List *bounded_calls; /* those of them that have a lower bound */
	List *guessed_calls; /* those whose upper bound is not known yet */
} Conjunction;

static Oid
btree_family(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/* A user who may not call the functions of bounds.c keeps the condition. */
static bool
can_bound(const Source *source, const Node *call)
{
	return key_of_time_call(source, call) && may_execute_internal("first_id") &&
		   may_execute_internal("last_id") && may_execute_internal("instant");
}

static Expr *
call_internal(const char *name, List *args, Oid result_type)
{
	Oid function = find_internal_function(name, args);

	if (!OidIsValid(function))
		elog(ERROR, "could not find snowflake's function %s", name);
	return (Expr *) makeFuncExpr(function, result_type, args, InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

/* The condition on the ID for "call < time", or for <=, >= or >. */
static Expr *
make_bound(const Source *source, const FuncExpr *call, int strategy, Expr *time)
{
	bool is_lower = strategy > BTEqualStrategyNumber;
	bool inclusive = strategy == BTLessEqualStrategyNumber ||
					 strategy == BTGreaterEqualStrategyNumber;
	Oid comparison =
		get_opfamily_member(btree_family(INT8OID), INT8OID, INT8OID,
							is_lower ? BTGreaterEqualStrategyNumber :
									   BTLessEqualStrategyNumber);
	List *args;
	Expr *bound;

	if (exprType((Node *) time) != TIMESTAMPTZOID)
		time = call_internal("instant", list_make1(time), TIMESTAMPTZOID);

	args = list_make2(time, makeBoolConst(inclusive, false));
	if (list_length(call->args) > 1)
		args = lappend(args, lsecond(call->args));
	bound = call_internal(is_lower ? "first_id" : "last_id", args, INT8OID);

	/* This copies the arguments, and makes a constant of an IMMUTABLE bound. */
	return (Expr *)
		eval_const_expressions(source->root,
							   (Node *) make_opclause(comparison, BOOLOID, false,
													  linitial(call->args),
													  bound, InvalidOid,
													  InvalidOid));
}

/*
 * The condition that leaves out the keys that have no time.
 *
 * The planner takes a lower and an upper bound on one column for a range, and
 * guesses that a range with an unknown end has very few rows.  "Before $1" is
 * no such range.  So then we write "id >= ANY (ARRAY[...])", which an index
 * serves as well, but which the planner estimates by itself.
 */
static Expr *
make_has_time(const Source *source, const FuncExpr *call, bool end_is_unknown)
{
	Const *start =
		makeConst(TIMESTAMPTZOID, -1, InvalidOid, sizeof(TimestampTz),
				  TimestampTzGetDatum(DT_NOBEGIN), false, FLOAT8PASSBYVAL);
	Expr *bound =
		make_bound(source, call, BTGreaterEqualStrategyNumber, (Expr *) start);
	ArrayExpr *array;
	ScalarArrayOpExpr *any;

	if (!end_is_unknown || !is_opclause(bound))
		return bound;

	array = makeNode(ArrayExpr);
	array->array_typeid = INT8ARRAYOID;
	array->element_typeid = INT8OID;
	array->elements = list_make1(get_rightop(bound));
	array->location = -1;

	any = makeNode(ScalarArrayOpExpr);
	any->opno = ((OpExpr *) bound)->opno;
	any->opfuncid = ((OpExpr *) bound)->opfuncid;
	any->useOr = true;
	any->args = list_make2(get_leftop(bound), array);
	any->location = -1;
	return (Expr *) any;
}

/* Rewrites clause, which says "call <strategy> time", if an index could gain. */
static bool
add_comparison(const Source *source, Conjunction *result, OpExpr *clause,
			   Node *call, int strategy, Node *time)
{
	Relids time_relids;

	if (!can_bound(source, call) || contain_volatile_functions(time))
		return false;

	time_relids = pull_varnos(source->root, time);
	if (bms_is_member((int) source->relid, time_relids))
		return false;

	if (strategy == BTEqualStrategyNumber)
	{
		/* The time is computed twice, and a subplan may hide a volatile call. */
		if (contain_subplans(time))
			return false;

		/* Hash and merge joins need the equality itself. */
		if (!bms_is_empty(time_relids))
			result->clauses = lappend(result->clauses, clause);

		result->clauses =
			lappend(result->clauses,
					make_bound(source, (FuncExpr *) call,
							   BTLessEqualStrategyNumber, (Expr *) time));
		strategy = BTGreaterEqualStrategyNumber;
	}

	result->clauses =
		lappend(result->clauses,
				make_bound(source, (FuncExpr *) call, strategy, (Expr *) time));
	result->calls = list_append_unique(result->calls, call);
	if (strategy > BTEqualStrategyNumber)
		result->bounded_calls = lappend(result->bounded_calls, call);
	else if (!IsA(estimate_expression_value(source->root, time), Const))
		result->guessed_calls = lappend(result->guessed_calls, call);
	return true;
}

static bool
add_operator(const Source *source, Conjunction *result, OpExpr *clause)
{
	Node *left = get_leftop(clause);
	Node *right = get_rightop(clause);
	int strategy;

	if (!is_time_call(left) && !is_time_call(right))
		return false;

	/* This family also compares timestamptz with timestamp and date. */
	strategy =
		get_op_opfamily_strategy(clause->opno, btree_family(TIMESTAMPTZOID));

	return strategy != InvalidStrategy &&
		   (add_comparison(source, result, clause, left, strategy, right) ||
			add_comparison(source, result, clause, right,
						   BTCommuteStrategyNumber(strategy), left));
}

/* IS NOT NULL needs only the lower bound that rewrite_and() adds at its end. */
static bool
add_null_test(const Source *source, Conjunction *result, const NullTest *test)
{
	if (test->nulltesttype != IS_NOT_NULL ||
		!can_bound(source, (Node *) test->arg))
		return false;

	result->calls = list_append_unique(result->calls, test->arg);
	return true;
}

static Conjunction rewrite_and(const Source *source, List *clauses);

static Expr *
rewrite_or(const Source *source, const BoolExpr *clause)
{
	List *arms = NIL;
	ListCell *cell;

	foreach(cell, clause->args)
	{
		Expr *arm = lfirst(cell);
		List *parts =
			is_andclause(arm) ? ((BoolExpr *) arm)->args : list_make1(arm);

		arms = lappend(arms,
					   make_ands_explicit(rewrite_and(source, parts).clauses));
	}
	return make_orclause(arms);
}

static Conjunction
rewrite_and(const Source *source, List *clauses)
{
	Conjunction result = {NIL};
	ListCell *cell;

	check_stack_depth();

	foreach(cell, clauses)
	{
		void *clause = lfirst(cell);

		if (is_opclause(clause) && add_operator(source, &result, clause))
			continue;
		if (IsA(clause, NullTest) && add_null_test(source, &result, clause))
			continue;
		result.clauses =
			lappend(result.clauses,
					is_orclause(clause) ? rewrite_or(source, clause) : clause);
	}

	/* Any other lower bound already leaves out the keys that have no time. */
	foreach(cell, list_difference(result.calls, result.bounded_calls))
		result.clauses = lappend(result.clauses,
								 make_has_time(source, lfirst(cell),
											   list_member(result.guessed_calls,
														   lfirst(cell))));
	return result;
}

/* Rewrites a list of conditions that must all hold. */
List *
filters_rewrite_list(const Source *source, List *clauses)
{
	return rewrite_and(source, clauses).clauses;
}

/* is_certain tells whether every row of the result meets these conditions. */
static void
rewrite_quals(Source *source, Node **quals, bool is_certain)
{
	Conjunction result = rewrite_and(source, castNode(List, *quals));

	*quals = (Node *) result.clauses;
	if (is_certain)
		source->filtered_calls =
			list_concat(source->filtered_calls, result.calls);
}

/* is_optional tells whether a join above may do without this part's rows. */
static void
rewrite_join_tree(Source *source, Node *node, bool is_optional)
{
	check_stack_depth();

	if (IsA(node, FromExpr))
	{
		FromExpr *from = (FromExpr *) node;
		ListCell *cell;

		foreach(cell, from->fromlist)
			rewrite_join_tree(source, lfirst(cell), is_optional);
		rewrite_quals(source, &from->quals, !is_optional);
	}
	else if (IsA(node, JoinExpr))
	{
		JoinExpr *join = (JoinExpr *) node;
		bool is_inner = join->jointype == JOIN_INNER;
		bool is_full = join->jointype == JOIN_FULL;

		/* The planner has already turned right joins into left ones. */
		Assert(join->jointype != JOIN_RIGHT);
		rewrite_join_tree(source, join->larg, is_optional || is_full);
		rewrite_join_tree(source, join->rarg, is_optional || !is_inner);

		/* A full join reads every row, whatever its condition. */
		if (!is_full)
			rewrite_quals(source, &join->quals, is_inner && !is_optional);
	}
	else if (castNode(RangeTblRef, node)->rtindex == (int) source->relid)
		source->is_optional = is_optional;
}

/* Rewrites WHERE, ON and row security policies, and fills in source. */
void
filters_rewrite(Source *source)
{
	ListCell *cell;

	rewrite_join_tree(source, (Node *) source->root->parse->jointree, false);

	foreach(cell, source->root->simple_rte_array[source->relid]->securityQuals)
		lfirst(cell) = filters_rewrite_list(source, lfirst(cell));
}
