/*
 * time_order.c
 *	  Offers the planner an index on an ID as a way to read rows by their time.
 *
 * The query stays as it is, and the planner uses such a path wherever it wants
 * that order: for ORDER BY, GROUP BY, DISTINCT, windows, min() and max().
 *
 * The index has the right order except for the rows whose time is NULL: small
 * keys come at its start, and NULL keys at either end.  Unless a condition leaves
 * those out, we scan the three parts separately (time_scan.c).
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/typcache.h"

#include "planner/planner.h"

/* A sort key of the query, and the column of an index that can serve it. */
typedef struct TimeOrder
{
	TimeCall call;
	PathKey *key;
	IndexOptInfo *index;
	int position;	  /* of the ID among the index's columns */
	bool is_backward; /* must the index be read from its end? */
} TimeOrder;

#define copy_array(array, count)                                              \
	memcpy(palloc((count) * sizeof(*(array))), array,                         \
		   (count) * sizeof(*(array)))

/*
 * The paths that the server would make if the index were sorted by the time.
 * We change only the fields that describe the order, so conditions on the ID
 * still match the index.
 */
static List *
paths_if_sorted_by(const TimeOrder *order, Expr *time)
{
	IndexOptInfo index = *order->index;
	RelOptInfo rel = *index.rel;
	int i = order->position;

	index.indextlist =
		lappend(list_truncate(list_copy(index.indextlist), i),
				makeTargetEntry(time, (AttrNumber) (i + 1), NULL, false));
	index.sortopfamily = copy_array(index.sortopfamily, index.nkeycolumns);
	index.sortopfamily[i] =
		lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	index.opcintype = copy_array(index.opcintype, index.nkeycolumns);
	index.opcintype[i] = exprType((Node *) time);
	index.nulls_first = copy_array(index.nulls_first, index.nkeycolumns);
	index.nulls_first[i] = order->key->pk_nulls_first != order->is_backward;

	/* We want no bitmap scans, and no paths for joins or parallel workers. */
	index.amhasgetbitmap = index.amcanparallel = rel.has_eclass_joins = false;
	rel.joininfo = rel.pathlist = NIL;
	rel.indexlist = list_make1(&index);
	create_index_paths(order->call.root, &rel);

	return rel.pathlist;
}

/* The same scan, with one more condition on the ID. */
static IndexPath *
part_of(const TimeOrder *order, const IndexPath *whole, Expr *condition)
{
	IndexPath *part = copy_array(whole, 1);
	IndexClause *clause = makeNode(IndexClause);
	int earlier = 0;
	ListCell *cell;

	clause->rinfo = make_simple_restrictinfo(order->call.root, condition);
	clause->indexquals = list_make1(clause->rinfo);
	clause->indexcol = (AttrNumber) order->position;

	/* The conditions of a scan must be in the order of the index's columns. */
	foreach(cell, whole->indexclauses)
		earlier += lfirst_node(IndexClause, cell)->indexcol <= order->position;
	part->indexclauses =
		list_insert_nth(list_copy(whole->indexclauses), earlier, clause);
	return part;
}

/* Rows with no time keep the index's order, on which later sort keys rely. */
static List *
parts_of(const TimeOrder *order, const IndexPath *whole, Expr *has_time)
{
	const TimeCall *call = &order->call;
	IndexPath *dated = part_of(order, whole, has_time);
	IndexPath *small =
		part_of(order, whole,
				compare_id(call, BTLessStrategyNumber, call->lowest));
	IndexPath *null = part_of(order, whole, id_is_null(call));
	List *undated =
		order->index->nulls_first[order->position] != order->is_backward ?
			list_make2(null, small) :
			list_make2(small, null);

	return order->key->pk_nulls_first ? lappend(undated, dated) :
										lcons(dated, undated);
}

static void
add_paths(const TimeOrder *order, Expr *time)
{
	PlannerInfo *root = order->call.root;
	RelOptInfo *rel = order->index->rel;
	Expr *has_time = compare_id(&order->call, BTGreaterEqualStrategyNumber,
								order->call.lowest);
	ListCell *cell;

	foreach(cell, paths_if_sorted_by(order, time))
	{
		IndexPath *path = lfirst_node(IndexPath, cell);

		if (!list_member_ptr(path->path.pathkeys, order->key) ||
			path->path.param_info != NULL)
			continue;

		/* Rows of one time are in the order of the ID, and of the columns after it. */
		path->indexinfo = order->index;
		path->path.pathkeys =
			list_concat_unique_ptr(list_copy(path->path.pathkeys),
								   build_index_pathkeys(root, order->index,
														path->indexscandir));

		/* A MergeAppend would look for every key, even one that is not selected. */
		path->path.pathkeys =
			truncate_useless_pathkeys(root, rel, path->path.pathkeys);
		cost_index(path, root, 1, false);

		if (predicate_implied_by(list_make1(has_time), rel->baserestrictinfo,
								 false))
			add_path(rel, &path->path);
		else if (linitial(path->path.pathkeys) == order->key)
			add_path(rel, time_scan_path(root, &path->path,
										 parts_of(order, path, has_time)));
	}
}

static void
add_paths_for_index(PlannerInfo *root, IndexOptInfo *index, PathKey *key)
{
	TimeOrder order = {.key = key, .index = index};
	const EquivalenceMember *time =
		find_computable_ec_member(root, key->pk_eclass, index->indextlist,
								  index->rel->relids, false);

	if (time == NULL || !match_time_call(root, index->rel,
										 (Node *) time->em_expr, &order.call))
		return;

	for (int i = 0; i < index->nkeycolumns; i++)
	{
		if (index->indexkeys[i] == order.call.column &&
			index->sortopfamily[i] == INTEGER_BTREE_FAM_OID)
		{
			order.position = i;
			order.is_backward =
				(key->pk_cmptype == COMPARE_GT) != index->reverse_sort[i];
			add_paths(&order, time->em_expr);
			return;
		}
	}
}

void
time_order_add_paths(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *key;
	ListCell *index;

	foreach(key, root->query_pathkeys)
		foreach(index, rel->indexlist)
			if (lfirst_node(IndexOptInfo, index)->relam == BTREE_AM_OID &&
				lfirst_node(IndexOptInfo, index)->sortopfamily != NULL)
				add_paths_for_index(root, lfirst(index), lfirst(key));
}
