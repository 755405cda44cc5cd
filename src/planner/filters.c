/*
 * filters.c
 *	  Turns conditions on the time of an ID into conditions on the ID.
 *
 *	  snowflake_timestamp(id) < t	becomes	  id <= last_id(t, false) AND
 *											  id >= the smallest ID with a time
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
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "planner/planner.h"

/* Beyond this, planning a range for each element costs more than it may save. */
#define MAX_LIST_LENGTH 100

/* The conditions under one AND, as they are rewritten. */
typedef struct Conjunction
{
	PlannerInfo *root;
	const RelOptInfo *rel;
	List *bounds; /* the new conditions */
} Conjunction;

static List *rewrite_and(PlannerInfo *root, const RelOptInfo *rel,
						 List *clauses);

/* Which comparison of timestamptz, timestamp or date is this, if any? */
static int
strategy_of(Oid comparison)
{
	const TypeCacheEntry *type =
		lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY);

	return get_op_opfamily_strategy(comparison, type->btree_opf);
}

/*
 * Adds the condition that leaves out the keys that have no time.
 *
 * The planner takes a lower and an upper bound on one column for a range, and
 * guesses that a range with an unknown end has very few rows.  "Before $1" is
 * no such range.  So then we write "id >= ANY (ARRAY[...])", which an index
 * serves as well, but which the planner estimates by itself.
 */
static void
add_has_time(Conjunction *result, const TimeCall *call, bool end_is_unknown)
{
	Expr *clause = compare_id(call, BTGreaterEqualStrategyNumber, call->lowest);

	if (predicate_implied_by(list_make1(clause), result->bounds, false))
		return;

	if (end_is_unknown)
	{
		ArrayExpr *array = makeNode(ArrayExpr);
		ScalarArrayOpExpr *any = makeNode(ScalarArrayOpExpr);

		array->array_typeid = INT8ARRAYOID;
		array->element_typeid = INT8OID;
		array->elements = list_make1(get_rightop(clause));
		array->location = any->location = -1;
		any->opno = castNode(OpExpr, clause)->opno;
		any->opfuncid = castNode(OpExpr, clause)->opfuncid;
		any->useOr = true;
		any->args = list_make2(get_leftop(clause), array);
		clause = (Expr *) any;
	}
	result->bounds = lappend(result->bounds, clause);
}

/* Adds the bounds for "node <strategy> time".  Do they replace that condition? */
static bool
add_comparison(Conjunction *result, Node *node, int strategy, Node *time)
{
	bool is_equality = strategy == BTEqualStrategyNumber;
	TimeCall call;
	List *bounds;

	if (!match_time_call(result->root, result->rel, node, &call) ||
		contain_volatile_functions(time) ||
		bms_is_member((int) result->rel->relid, pull_varnos(result->root, time)))
		return false;

	/* An equality computes the time twice, and a subplan may hide a volatile call. */
	if (is_equality && contain_subplans(time))
		return false;

	bounds = is_equality ?
				 list_make2(bound_id(&call, BTGreaterEqualStrategyNumber, time),
							bound_id(&call, BTLessEqualStrategyNumber, time)) :
				 list_make1(bound_id(&call, strategy, time));
	if (list_member_ptr(bounds, NULL))
		return false;

	result->bounds = list_concat(result->bounds, bounds);
	add_has_time(result, &call,
				 strategy < BTEqualStrategyNumber &&
					 !IsA(estimate_expression_value(result->root, time), Const));

	/* Hash and merge joins need the equality itself. */
	return !is_equality || !contain_var_clause(time);
}

static bool
add_operator(Conjunction *result, Node *left, int strategy, Node *right)
{
	return strategy != InvalidStrategy &&
		   (add_comparison(result, left, strategy, right) ||
			add_comparison(result, right, BTCommuteStrategyNumber(strategy),
						   left));
}

/* "(time, id) < (t, 5)" stays, but it also tells that time <= t. */
static void
add_row_comparison(Conjunction *result, const RowCompareExpr *rows)
{
	int strategy = strategy_of(linitial_oid(rows->opnos));

	if (strategy == BTLessStrategyNumber)
		strategy = BTLessEqualStrategyNumber;
	if (strategy == BTGreaterStrategyNumber)
		strategy = BTGreaterEqualStrategyNumber;
	if (!contain_subplans((Node *) rows))
		(void) add_operator(result, linitial(rows->largs), strategy,
							linitial(rows->rargs));
}

/*
 * Older minor releases, such as 15.18, skip a default partition by mistake if
 * "id IS NOT NULL", which max(id) implies, stands beside an OR or ANY on the ID
 * such as we write.  They do not if there is a plain comparison too.
 */
static void
add_pruning_guard(Conjunction *result, const NullTest *test)
{
	const Var *key = (Var *) test->arg;
	TimeCall call = {.root = result->root};

	if (result->rel->part_scheme == NULL || test->nulltesttype != IS_NOT_NULL ||
		!IsA(key, Var) || key->varno != result->rel->relid ||
		!IsBinaryCoercible(key->vartype, INT8OID))
		return;

	call.id = (Expr *) makeRelabelType(test->arg, INT8OID, -1, InvalidOid,
									   COERCE_IMPLICIT_CAST);
	result->bounds = lappend(result->bounds,
							 compare_id(&call, BTGreaterEqualStrategyNumber,
										make_constant(INT8OID, PG_INT64_MIN)));
}

static bool
add_null_test(Conjunction *result, const NullTest *test)
{
	TimeCall call;
	List *arms;

	add_pruning_guard(result, test);
	if (!match_time_call(result->root, result->rel, (Node *) test->arg, &call))
		return false;

	if (test->nulltesttype == IS_NOT_NULL)
	{
		add_has_time(result, &call, false);
		return true;
	}

	arms = list_make2(compare_id(&call, BTLessStrategyNumber, call.lowest),
					  id_is_null(&call));
	result->bounds =
		lappend(result->bounds,
				call.has_small_keys ? make_orclause(arms) : llast(arms));
	return true;
}

static Expr *
rewrite_or(PlannerInfo *root, const RelOptInfo *rel, const BoolExpr *clause)
{
	List *arms = NIL;
	ListCell *cell;

	foreach(cell, clause->args)
	{
		Expr *arm = lfirst(cell);
		List *parts =
			is_andclause(arm) ? ((BoolExpr *) arm)->args : list_make1(arm);

		arm = make_ands_explicit(rewrite_and(root, rel, parts));

		/* The planner expects no OR right under an OR. */
		arms = is_orclause(arm) ? list_concat(arms, ((BoolExpr *) arm)->args) :
								  lappend(arms, arm);
	}
	return make_orclause(arms);
}

/* The elements of "IN (a, b)", or NIL if they are not known or too many. */
static List *
elements_of(Node *list)
{
	const Const *array = (Const *) list;
	List *elements = NIL;
	Datum *values;
	bool *nulls;
	int count;

	if (IsA(list, ArrayExpr) && !((ArrayExpr *) list)->multidims)
		return ((ArrayExpr *) list)->elements;
	if (!IsA(list, Const) || array->constisnull ||
		(array->consttype != TIMESTAMPTZARRAYOID &&
		 array->consttype != TIMESTAMPARRAYOID))
		return NIL;

	deconstruct_array(DatumGetArrayTypeP(array->constvalue),
					  get_element_type(array->consttype), sizeof(int64),
					  FLOAT8PASSBYVAL, TYPALIGN_DOUBLE, &values, &nulls,
					  &count);
	for (int i = 0; i < count && count <= MAX_LIST_LENGTH; i++)
		if (!nulls[i])
			elements = lappend(elements,
							   make_constant(get_element_type(array->consttype),
											 DatumGetInt64(values[i])));
	return elements;
}

/* "time IN (a, b)" is "time = a OR time = b", if each of those can be replaced. */
static bool
add_list(Conjunction *result, const ScalarArrayOpExpr *in)
{
	List *arms = NIL;
	TimeCall call;
	ListCell *cell;

	if (!in->useOr || strategy_of(in->opno) != BTEqualStrategyNumber ||
		!match_time_call(result->root, result->rel, linitial(in->args), &call))
		return false;

	foreach(cell, elements_of(lsecond(in->args)))
	{
		Conjunction arm = {result->root, result->rel};

		if (!add_comparison(&arm, linitial(in->args), BTEqualStrategyNumber,
							lfirst(cell)))
			return false;
		arms = lappend(arms, make_ands_explicit(arm.bounds));
	}
	if (arms == NIL)
		return false;

	/* The planner expects no AND right under an AND. */
	result->bounds = list_concat(result->bounds,
								 make_ands_implicit(list_length(arms) > 1 ?
														make_orclause(arms) :
														linitial(arms)));
	return true;
}

/* Adds the bounds that follow from a condition.  Do they replace it? */
static bool
add_bounds(Conjunction *result, void *clause)
{
	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
		return add_operator(result, get_leftop(clause),
							strategy_of(((OpExpr *) clause)->opno),
							get_rightop(clause));
	if (IsA(clause, NullTest))
		return add_null_test(result, clause);
	if (IsA(clause, ScalarArrayOpExpr))
		return add_list(result, clause);
	if (IsA(clause, RowCompareExpr))
		add_row_comparison(result, clause);
	return false;
}

static List *
rewrite_and(PlannerInfo *root, const RelOptInfo *rel, List *clauses)
{
	Conjunction result = {root, rel};
	List *kept = NIL;
	ListCell *cell;

	check_stack_depth();

	foreach(cell, clauses)
	{
		void *clause = lfirst(cell);

		if (!add_bounds(&result, clause))
			kept = lappend(kept, is_orclause(clause) ?
									 rewrite_or(root, rel, clause) :
									 clause);
	}

	/* The planner may start again, and show us a condition that we have bounded. */
	return list_concat_unique(kept, result.bounds);
}

static void
rewrite_join_tree(PlannerInfo *root, const RelOptInfo *rel, Node *node)
{
	check_stack_depth();

	if (IsA(node, FromExpr))
	{
		FromExpr *from = (FromExpr *) node;
		ListCell *cell;

		foreach(cell, from->fromlist)
			rewrite_join_tree(root, rel, lfirst(cell));
		from->quals = (Node *) rewrite_and(root, rel, (List *) from->quals);
	}
	else if (IsA(node, JoinExpr))
	{
		JoinExpr *join = (JoinExpr *) node;

		rewrite_join_tree(root, rel, join->larg);
		rewrite_join_tree(root, rel, join->rarg);

		/* A full join reads every row, whatever its condition. */
		if (join->jointype != JOIN_FULL)
			join->quals = (Node *) rewrite_and(root, rel, (List *) join->quals);
	}
}

/* Rewrites WHERE, ON and row security policies. */
void
filters_rewrite(PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	rewrite_join_tree(root, rel, (Node *) root->parse->jointree);
	foreach(cell, root->simple_rte_array[rel->relid]->securityQuals)
		lfirst(cell) = rewrite_and(root, rel, lfirst(cell));
}

/*
 * A table in a UNION ALL gets its conditions only after the first hook has run.
 * So we rewrite them once its paths are made, and look at its indexes again.
 * The same serves the children of a table that kept a call with a layout.
 */
void
filters_rewrite_child(PlannerInfo *root, RelOptInfo *rel)
{
	List *conditions = NIL;
	bool has_changed = false;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *old = lfirst(cell);
		ListCell *part;

		foreach(part, rewrite_and(root, rel, list_make1(old->clause)))
		{
			RestrictInfo *condition = old;

			if (!equal(lfirst(part), old->clause))
			{
				condition = make_simple_restrictinfo(root, lfirst(part));
				condition->security_level = old->security_level;
				condition->leakproof = !contain_leaked_vars(lfirst(part));
				has_changed = true;
			}
			conditions = lappend(conditions, condition);
		}
	}
	if (!has_changed)
		return;

	/* An index lists the conditions to test, and the old paths need the old ones. */
	rel->indexlist = list_copy(rel->indexlist);
	foreach(cell, rel->indexlist)
		lfirst(cell) = memcpy(palloc(sizeof(IndexOptInfo)), lfirst(cell),
							  sizeof(IndexOptInfo));

	rel->baserestrictinfo = conditions;
	check_index_predicates(root, rel);
	set_baserel_size_estimates(root, rel);
	create_index_paths(root, rel);
}
