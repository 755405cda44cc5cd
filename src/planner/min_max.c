/*
 * min_max.c
 *	  Turns max(snowflake_timestamp(id)) into snowflake_timestamp(max(id)), and
 *	  likewise for min.
 *
 * The server can answer min() or max() from one entry of an index, but only if
 * the argument is IMMUTABLE.  So the form with a layout needs no help here: the
 * server asks for ORDER BY ... LIMIT 1, and order.c does the rest.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/prep.h"
#include "utils/fmgroids.h"

#include "planner/planner.h"

/* The argument of a plain min() or max() of a timestamptz, or else NULL. */
static Expr *
argument_of_min_max(const Node *node)
{
	const Aggref *aggregate = (const Aggref *) node;

	if (!IsA(node, Aggref) ||
		(aggregate->aggfnoid != F_MIN_TIMESTAMPTZ &&
		 aggregate->aggfnoid != F_MAX_TIMESTAMPTZ) ||
		aggregate->aggfilter || aggregate->aggorder || aggregate->aggdistinct)
		return NULL;
	return linitial_node(TargetEntry, aggregate->args)->expr;
}

/* The argument that all aggregates share, if all are min() or max(), or NULL. */
static Expr *
shared_argument(List *targets)
{
	List *aggregates =
		pull_var_clause((Node *) targets,
						PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
	Expr *first = aggregates ? argument_of_min_max(linitial(aggregates)) : NULL;
	ListCell *cell;

	foreach(cell, aggregates)
		if (!equal(argument_of_min_max(lfirst(cell)), first))
			return NULL;
	return first;
}

static Node *
move_calls_outside(Node *node, void *context)
{
	Aggref *aggregate;
	TargetEntry *argument;
	FuncExpr *call;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_mutator(node, move_calls_outside, context);

	aggregate = copyObject((Aggref *) node);
	argument = linitial_node(TargetEntry, aggregate->args);
	call = castNode(FuncExpr, argument->expr);

	aggregate->aggfnoid =
		aggregate->aggfnoid == F_MIN_TIMESTAMPTZ ? F_MIN_INT8 : F_MAX_INT8;
	aggregate->aggtype = INT8OID;
	aggregate->aggargtypes = list_make1_oid(INT8OID);
	argument->expr = linitial(call->args);
	linitial(call->args) = aggregate;
	return (Node *) call;
}

void
min_max_rewrite(const Source *source)
{
	PlannerInfo *root = source->root;
	Query *query = root->parse;
	Expr *call;
	NullTest *has_time;
	ListCell *cell;

	if (!query->hasAggs || query->groupClause || query->groupingSets ||
		query->havingQual || query->hasWindowFuncs)
		return;

	call = shared_argument(root->processed_tlist);
	if (!key_of_time_call(source, (Node *) call) ||
		list_length(((FuncExpr *) call)->args) > 1)
		return;

	/* min() ignores NULLs, so min(id) must ignore the keys that have no time. */
	has_time = makeNode(NullTest);
	has_time->arg = call;
	has_time->nulltesttype = IS_NOT_NULL;
	has_time->location = -1;
	query->jointree->quals =
		(Node *) lappend((List *) query->jointree->quals, has_time);

	foreach(cell, root->processed_tlist)
	{
		TargetEntry *target = lfirst(cell);

		target->expr = (Expr *) move_calls_outside((Node *) target->expr, NULL);
	}

	/* The planner has just taken these two steps, and must repeat them. */
	root->agginfos = NIL;
	root->aggtransinfos = NIL;
	preprocess_aggrefs(root, (Node *) root->processed_tlist);
	preprocess_minmax_aggregates(root);
}
