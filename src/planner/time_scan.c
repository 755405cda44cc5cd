/*
 * time_scan.c
 *	  A plan node that reads the three parts of an index in turn.
 *
 * The server's Append cannot do that.  When FOR UPDATE finds that a row has
 * changed, it shows the new version to the first scan of its table, and drops
 * the row if that scan does not want it.  So such a query gets a fourth scan, of
 * the whole index, which serves only for that recheck.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/extensible.h"

#include "planner/planner.h"

#define NODE_NAME "SnowflakeTimeOrder"
#define NUM_PARTS 3

typedef struct TimeScanState
{
	CustomScanState scan;
	int part; /* the scan that is running */
} TimeScanState;

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	ListCell *cell;

	foreach(cell, ((CustomScan *) node->ss.ps.plan)->custom_plans)
		node->custom_ps = lappend(node->custom_ps,
								  ExecInitNode(lfirst(cell), estate, flags));

	/* Our rows are copies, in which WHERE CURRENT OF must not look for a ctid. */
	node->ss.ss_currentRelation = NULL;
}

static TupleTableSlot *
next_row_of_parts(TimeScanState *state)
{
	const EState *estate = state->scan.ss.ps.state;
	const EPQState *recheck = estate->es_epq_active;
	Index table = ((Scan *) state->scan.ss.ps.plan)->scanrelid - 1;
	int step = ScanDirectionIsBackward(estate->es_direction) ? -1 : 1;

	if (recheck &&
		(recheck->relsubs_slot[table] || recheck->relsubs_rowmark[table]))
		return ExecProcNode(list_nth(state->scan.custom_ps, NUM_PARTS));

	for (;; state->part += step)
	{
		TupleTableSlot *row =
			ExecProcNode(list_nth(state->scan.custom_ps, state->part));

		if (!TupIsNull(row) || state->part == (step < 0 ? 0 : NUM_PARTS - 1))
			return row;
	}
}

static TupleTableSlot *
next_row(CustomScanState *node)
{
	TupleTableSlot *row = next_row_of_parts((TimeScanState *) node);
	ExprContext *context = node->ss.ps.ps_ExprContext;

	if (TupIsNull(row))
		return NULL;

	/* Expressions are compiled for the kind of slot that we have. */
	ResetExprContext(context);
	context->ecxt_scantuple = ExecCopySlot(node->ss.ss_ScanTupleSlot, row);
	return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo) :
									 context->ecxt_scantuple;
}

static void
restart_scan(CustomScanState *node)
{
	ListCell *cell;

	((TimeScanState *) node)->part = 0;
	foreach(cell, node->custom_ps)
	{
		PlanState *part = lfirst(cell);

		/* A part whose parameters have changed restarts when it is next read. */
		if (node->ss.ps.chgParam != NULL)
			UpdateChangedParamSet(part, node->ss.ps.chgParam);
		if (part->chgParam == NULL)
			ExecReScan(part);
	}
}

static void
end_scan(CustomScanState *node)
{
	ListCell *cell;

	foreach(cell, node->custom_ps)
		ExecEndNode(lfirst(cell));
}

static Node *
make_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {NODE_NAME, begin_scan, next_row,
											  end_scan, restart_scan};
	CustomScanState *node = palloc0(sizeof(TimeScanState));

	NodeSetTag(node, T_CustomScanState);
	node->methods = &methods;
	return (Node *) node;
}

/* The parts test all conditions themselves. */
static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
		  List *conditions, List *parts)
{
	static const CustomScanMethods methods = {NODE_NAME, make_state};
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = targets;
	plan->scan.scanrelid = rel->relid;
	plan->flags = path->flags;
	plan->custom_plans = parts;
	plan->custom_scan_tlist =
		copyObject(((Plan *) linitial(parts))->targetlist);
	plan->methods = &methods;
	return &plan->scan.plan;
}

/* The parts have the rows of the whole between them, and cost about as much. */
Path *
time_scan_path(const PlannerInfo *root, Path *whole, List *parts)
{
	static const CustomPathMethods methods = {NODE_NAME, make_plan};
	CustomPath *path = makeNode(CustomPath);

	path->path = *whole;
	path->path.type = T_CustomPath;
	path->path.pathtype = T_CustomScan;

	/* A parallel worker could not look up our methods. */
	path->path.parallel_safe = false;
	path->flags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	path->custom_paths = root->rowMarks ? lappend(parts, whole) : parts;
	path->methods = &methods;
	return &path->path;
}
