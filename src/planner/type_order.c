/*
 * type_order.c
 *	  Lets min() and max() of the type snowflake use an index.
 *
 * For max(id), the planner tries "ORDER BY id USING op LIMIT 1", where op is
 * the aggregate's sort operator.  That operator must be declared for snowflake,
 * but an index on the column is sorted by the operators of bigint.  So we put
 * those in place of ours while the planner tries that query.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "optimizer/paths.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "planner/planner.h"
#include "store/store.h"

static bool
is_our_operator(Oid sortop, const char *name)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(sortop));
	Form_pg_operator form;
	bool result;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", sortop);
	form = (Form_pg_operator) GETSTRUCT(tuple);
	result = strcmp(NameStr(form->oprname), name) == 0 &&
			 form->oprnamespace == get_namespace_oid(STORE_SCHEMA, true);
	ReleaseSysCache(tuple);

	return result;
}

void
type_order_rewrite(PlannerInfo *root)
{
	SortGroupClause *sort;
	const TypeCacheEntry *bigint;
	bool is_max;

	/* The query that is tried for an aggregate is a subquery with one sort key. */
	if (root->parent_root == NULL || list_length(root->parse->sortClause) != 1)
		return;

	sort = linitial(root->parse->sortClause);
	is_max = is_our_operator(sort->sortop, "#>");
	if (!is_max && !is_our_operator(sort->sortop, "#<"))
		return;

	bigint = lookup_type_cache(INT8OID, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR |
											TYPECACHE_EQ_OPR);
	sort->sortop = is_max ? bigint->gt_opr : bigint->lt_opr;
	sort->eqop = bigint->eq_opr;

	/* For a UNION ALL, the planner has already derived the order from the key. */
	if (root->sort_pathkeys != NIL &&
		root->query_pathkeys == root->sort_pathkeys)
	{
		root->sort_pathkeys =
			make_pathkeys_for_sortclauses(root, root->parse->sortClause,
										  root->parse->targetList);
		root->query_pathkeys = root->sort_pathkeys;
	}
}
