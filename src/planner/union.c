/*
 * union.c
 *	  Time filters on a UNION ALL, such as a view over live and archived rows.
 *
 * The hook never runs for the UNION ALL itself.  It runs for each table in it,
 * later than for other tables, but just before the table is given a copy of the
 * conditions on the UNION ALL.  So those are what we rewrite.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "planner/planner.h"

/*
 * An arm with more than a select list stays a query of its own.  Returns what
 * that query selects for each column of the UNION ALL, or NULL where unknown.
 */
static List *
columns_inside(const AppendRelInfo *arm, const Query *query)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, arm->translated_vars)
	{
		const Var *var = lfirst(cell);
		const TargetEntry *target = NULL;

		/* A grouping set can make the ID NULL and keep its time. */
		if (IsA(var, Var) && var->varno == arm->child_relid &&
			query->groupingSets == NIL)
			target = get_tle_by_resno(query->targetList, var->varattno);
		columns = lappend(columns, target ? target->expr : NULL);
	}
	return columns;
}

/*
 * If an arm computes this column by a time call, and selects the ID too, returns
 * that call on the ID's column of the UNION ALL.  Else returns NULL.
 */
static FuncExpr *
time_call_of_arm(PlannerInfo *root, const AppendRelInfo *arm, const Var *time)
{
	const RangeTblEntry *rte = root->simple_rte_array[arm->child_relid];
	List *columns = arm->translated_vars;
	FuncExpr *call;
	Node *key;

	/* Look at one query level only: a Var means something else in the other. */
	if (rte->rtekind == RTE_SUBQUERY &&
		!is_time_call(list_nth(columns, time->varattno - 1)))
		columns = columns_inside(arm, rte->subquery);

	call = list_nth(columns, time->varattno - 1);
	if (!is_time_call((Node *) call) ||
		(list_length(call->args) > 1 && !IsA(lsecond(call->args), Const)))
		return NULL;

	key = id_of_time_call(call);
	for (int i = 0; IsA(key, Var) && i < list_length(columns); i++)
	{
		if (equal(list_nth(columns, i), key))
		{
			Var *id = copyObject((Var *) time);

			id->varattno = id->varattnosyn = (AttrNumber) (i + 1);
			id->vartype = exprType(key);
			id->vartypmod = -1;

			call = copyObject(call);
			linitial(call->args) =
				applyRelabelType((Node *) id, INT8OID, -1, InvalidOid,
								 COERCE_IMPLICIT_CAST, -1, false);
			return call;
		}
	}
	return NULL;
}

/* Replaces each column that all arms compute by the same time call. */
static Node *
expose_time_calls(Node *node, void *context)
{
	const Source *source = context;
	const Var *var = (Var *) node;
	FuncExpr *shared = NULL;
	ListCell *cell;

	if (node == NULL || !IsA(node, Var) || var->vartype != TIMESTAMPTZOID ||
		var->varno != source->relid)
		return expression_tree_mutator(node, expose_time_calls, context);

	foreach(cell, source->root->append_rel_list)
	{
		const AppendRelInfo *arm = lfirst(cell);
		FuncExpr *call;

		if (arm->parent_relid != source->relid)
			continue;
		call = time_call_of_arm(source->root, arm, var);
		if (call == NULL || (shared != NULL && !equal(call, shared)))
			return node;
		shared = call;
	}
	return (Node *) shared;
}

void
union_rewrite(PlannerInfo *root, RelOptInfo *parent)
{
	Source source = {.root = root, .relid = parent->relid};
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, parent->baserestrictinfo)
	{
		RestrictInfo *old = lfirst(cell);
		List *exposed =
			list_make1(expose_time_calls((Node *) old->clause, &source));
		List *rewritten = filters_rewrite_list(&source, exposed);
		ListCell *part;

		if (equal(rewritten, exposed))
		{
			conditions = lappend(conditions, old);
			continue;
		}

		foreach(part, rewritten)
		{
			RestrictInfo *condition =
				make_simple_restrictinfo(root, lfirst(part));

			condition->security_level = old->security_level;
			conditions = lappend(conditions, condition);
		}
	}
	parent->baserestrictinfo = conditions;
}
