/*
 * planner.c
 *	  Where the planner calls us.
 *
 * A query on snowflake_timestamp(id), a "time call" in this folder, can use an
 * index on id.  That takes three steps:
 *
 * 1. The call's support function puts the pinned layout into it (calls.c).
 *	  Calling that function also loads this library in time to install the
 *	  hooks, even in a connection's first query.
 * 2. Conditions on the time become conditions on the ID (filters.c).  The hook
 *	  for that runs after views are expanded, and before partitions are pruned.
 * 3. The index is offered as a way to read rows by time (time_order.c).
 *
 * Two other jobs use the same entry points: min() and max() of the type
 * snowflake (type_order.c), and the defaults of COPY (copy.c).
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"

#include "base/citus.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"
#include "planner/planner.h"

static bool enable_rewrites = true;
static build_simple_rel_hook_type previous_rel_hook;
static set_rel_pathlist_hook_type previous_pathlist_hook;

/* In both hooks, our work comes first, so that other extensions see it. */
static void
on_simple_rel(SIMPLE_REL_PARAMETERS)
{
	if (enable_rewrites && rel->rtekind == RTE_RELATION)
	{
		type_order_rewrite(root);
		if (may_have_time_calls(root) && rel->reloptkind == RELOPT_BASEREL)
			filters_rewrite(root, rel);
	}

	if (previous_rel_hook)
		previous_rel_hook(SIMPLE_REL_ARGUMENTS);
}

static void
on_pathlist(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *rte)
{
	if (enable_rewrites && may_have_time_calls(root) && rel->indexlist != NIL &&
		!rte->inh && rte->tablesample == NULL && !IS_DUMMY_REL(rel))
	{
		if (rel->reloptkind == RELOPT_OTHER_MEMBER_REL)
			filters_rewrite_child(root, rel);
		time_order_add_paths(root, rel);
	}

	if (previous_pathlist_hook)
		previous_pathlist_hook(root, rel, relid, rte);
}

void
planner_init(void)
{
	DefineCustomBoolVariable("snowflake.enable_rewrites",
							 "Lets the planner use the index of an ID for its time, and for min and max of the type snowflake.",
							 NULL, &enable_rewrites, true, PGC_USERSET,
							 GUC_EXPLAIN | GUC_ALLOW_IN_PARALLEL, NULL, NULL,
							 NULL);

	previous_rel_hook = build_simple_rel_hook;
	build_simple_rel_hook = on_simple_rel;
	previous_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = on_pathlist;
}

/*
 * A coordinator may send a call to its workers, which cannot know that they lack
 * its layout.  So it must refuse while it plans.
 */
static void
check_coordinator(bool generates)
{
	StoredState known;

	if (citus_node()->role != CITUS_COORDINATOR)
		return;

	(void) reservation_layout();
	known = *reservation_known();
	if (generates || known.pinned)
		citus_check_layout(&known);
}

/*
 * The support function of all generating functions, and of time calls.  The
 * script of version 1.0 names this symbol, so it keeps its name.
 */
PG_FUNCTION_INFO_V1(snowflake_nextval_support);
Datum
snowflake_nextval_support(PG_FUNCTION_ARGS)
{
	const SupportRequestSimplify *request =
		(SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);

	if (request->fcall->funcresulttype != TIMESTAMPTZOID)
	{
		check_coordinator(true);
		PG_RETURN_POINTER(copy_rewrite(request));
	}

	if (list_length(request->fcall->args) == 1)
		check_coordinator(false);
	if (!enable_rewrites || request->root == NULL)
		PG_RETURN_POINTER(NULL);
	PG_RETURN_POINTER(time_call_simplify(request, fcinfo->flinfo->fn_oid));
}
