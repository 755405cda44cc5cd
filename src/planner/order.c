/*
 * order.c
 *	  Turns ORDER BY snowflake_timestamp(id) into ORDER BY id.
 *
 * The ID orders rows by time, and also orders the rows of one millisecond.  So
 * it can stand in for the last sort key, where ties may come in any order, and
 * for one that the ID itself follows.
 *
 * Under the database's layout, the smallest keys need care.  Their time is NULL,
 * which normally sorts after every time.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "utils/typcache.h"

#include "planner/planner.h"

/* Does anything but the final sort rely on the query's sort keys? */
static bool
sort_keys_have_other_uses(const Query *query)
{
	return query->hasAggs || query->groupClause || query->groupingSets ||
		   query->distinctClause || query->hasWindowFuncs ||
		   query->limitOption == LIMIT_OPTION_WITH_TIES;
}

static Oid
sort_operator(Oid type, bool descending)
{
	const TypeCacheEntry *entry =
		lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	return descending ? entry->gt_opr : entry->lt_opr;
}

/* Makes a sort key use the operators of bigint, as an index on an ID does. */
void
sort_as_bigint(SortGroupClause *key, bool descending)
{
	key->sortop = sort_operator(INT8OID, descending);
	key->eqop = lookup_type_cache(INT8OID, TYPECACHE_EQ_OPR)->eq_opr;
}

static bool
may_be_null(const Source *source, const Var *key)
{
	const RangeTblEntry *rte = source->root->simple_rte_array[source->relid];
	Relation table = table_open(rte->relid, NoLock);
	bool not_null = column_is_not_null(table, key->varattno);

	table_close(table, NoLock);

	/* A child by inheritance, unlike a partition, may lack the constraint. */
	return !not_null || source->is_optional ||
		   (rte->inh && rte->relkind != RELKIND_PARTITIONED_TABLE);
}

/* The number by which a sort key refers to this expression. */
static Index
sort_reference(PlannerInfo *root, Expr *expr)
{
	TargetEntry *entry = tlist_member(expr, root->processed_tlist);

	if (entry == NULL)
	{
		entry =
			makeTargetEntry(copyObject(expr),
							(AttrNumber) (list_length(root->processed_tlist) +
										  1),
							NULL, true);
		root->processed_tlist = lappend(root->processed_tlist, entry);
	}
	return assignSortGroupRef(entry, root->processed_tlist);
}

/*
 * Fills in id_key so that sorting the ID's column by it gives the order of
 * time_key.  Returns that column, or NULL if there is no such way.  The caller
 * must still make id_key refer to the column.
 */
static Var *
make_id_key(const Source *source, SortGroupClause *time_key,
			SortGroupClause *id_key)
{
	Node *call =
		get_sortgroupclause_expr(time_key, source->root->processed_tlist);
	Var *key = key_of_time_call(source, call);
	bool descending = time_key->sortop == sort_operator(TIMESTAMPTZOID, true);
	bool is_filtered = list_member(source->filtered_calls, call);

	if (key == NULL ||
		time_key->sortop != sort_operator(TIMESTAMPTZOID, descending))
		return NULL;

	/* The keys with no time are the smallest, so their NULLs cannot sort last. */
	if (time_key->nulls_first == descending && !is_filtered &&
		list_length(((FuncExpr *) call)->args) == 1)
		return NULL;

	*id_key = *time_key;
	sort_as_bigint(id_key, descending);

	/* If no ID is NULL, ask for NULLs where an ordinary index has them. */
	if (is_filtered || !may_be_null(source, key))
		id_key->nulls_first = descending;
	return key;
}

void
order_rewrite(const Source *source)
{
	PlannerInfo *root = source->root;
	Query *query = root->parse;
	ListCell *cell;

	if (sort_keys_have_other_uses(query))
		return;

	foreach(cell, query->sortClause)
	{
		SortGroupClause id_key;
		Var *key = make_id_key(source, lfirst(cell), &id_key);
		SortGroupClause *next;

		if (key == NULL)
			continue;

		if (lnext(query->sortClause, cell) == NULL)
		{
			id_key.tleSortGroupRef = sort_reference(root, (Expr *) key);
			lfirst(cell) = copyObject(&id_key);
			continue;
		}

		next = lfirst(lnext(query->sortClause, cell));
		if (next->sortop == id_key.sortop &&
			next->nulls_first == id_key.nulls_first &&
			equal(get_sortgroupclause_expr(next, root->processed_tlist), key))
			query->sortClause = foreach_delete_current(query->sortClause, cell);
	}
}
