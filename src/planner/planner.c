/*
 * planner.c
 *	  Where the planner calls us.
 *
 * A query on snowflake_timestamp(id), a "time call" in this folder, can use an
 * index on id if it is rewritten as a query on id.  A support function cannot
 * do that: it sees only the call, not the comparison or ORDER BY around it.
 * So the work is done in get_relation_info_hook.  That runs for each table
 * after views are expanded, and before the planner sorts out the conditions.
 *
 * The support function still matters.  Calling it loads this library in time
 * to install the hook, even in a connection's first query.
 *
 * Two other jobs use the same entry points.  The hook serves min() and max() of
 * the type snowflake (type_order.c), and the support function serves
 * snowflake_nextval() too.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/plancat.h"

#include "base/citus.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"
#include "planner/planner.h"

static get_relation_info_hook_type previous_hook;

static void
rewrite_time_calls(PlannerInfo *root, const RelOptInfo *rel)
{
	if (rel->reloptkind == RELOPT_BASEREL)
	{
		Source source = {.root = root, .relid = rel->relid};

		min_max_rewrite(&source);
		filters_rewrite(&source);
		order_rewrite(&source);
	}
	else if (root->append_rel_array && root->append_rel_array[rel->relid])
	{
		Index parent = root->append_rel_array[rel->relid]->parent_relid;

		/* A partition needs nothing: it gets the conditions of its table. */
		if (root->simple_rte_array[parent]->rtekind == RTE_SUBQUERY)
			union_rewrite(root, root->simple_rel_array[parent]);
	}
}

static void
on_relation_info(PlannerInfo *root, Oid table, bool inhparent, RelOptInfo *rel)
{
	/* Ours come first, so that other extensions see the rewritten query. */
	type_order_rewrite(root);
	if (may_have_time_calls(root))
		rewrite_time_calls(root, rel);

	if (previous_hook)
		previous_hook(root, table, inhparent, rel);
}

void
planner_init(void)
{
	previous_hook = get_relation_info_hook;
	get_relation_info_hook = on_relation_info;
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

/* The support function of both snowflake_nextval() and snowflake_timestamp(). */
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
	note_time_call(request, fcinfo->flinfo->fn_oid);
	PG_RETURN_POINTER(NULL);
}
