/*
 * min_max.c
 *	  min() and max() for the type snowflake.
 *
 * The aggregates of bigint would return a bigint, which is a number in JSON.
 * So the type has its own, and they must be able to use an index too.
 *
 * For max(id), the planner tries "ORDER BY id USING op LIMIT 1", where op is
 * the aggregate's sort operator.  That operator must be declared for snowflake,
 * but an index on the column is sorted by the operators of bigint.  So ours is
 * only a marker, and a hook replaces it while the planner tries that query.
 *
 * The hook must be there for a connection's first query.  Until that point, the
 * planner calls just one function of an aggregate: the input function of its
 * state, to read the initial value.  So the state has a type of its own, whose
 * input function loads this library.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "state/store.h"
#include "type/min_max.h"

/* The aggregates' state.  As text, it is "min" or "max", and then any value. */
typedef struct Extreme
{
	int64 value;
	bool has_value;
	bool is_max;
} Extreme;

#define EXTREME_LENGTH 16 /* the type's INTERNALLENGTH */

StaticAssertDecl(sizeof(Extreme) <= EXTREME_LENGTH, "Extreme is too long");

#define PG_GETARG_EXTREME(n) ((Extreme *) PG_GETARG_POINTER(n))

static get_relation_info_hook_type next_relation_info_hook;

static bool
is_marker(Oid operator, const char * name)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(operator));
	Form_pg_operator form;
	bool result;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", operator);
	form = (Form_pg_operator) GETSTRUCT(tuple);
	result = strcmp(NameStr(form->oprname), name) == 0 &&
			 form->oprnamespace == get_namespace_oid(STORE_SCHEMA, true);
	ReleaseSysCache(tuple);

	return result;
}

static void
sort_as_bigint(PlannerInfo *root, SortGroupClause *sort, bool descending)
{
	const TypeCacheEntry *bigint =
		lookup_type_cache(INT8OID, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR |
									   TYPECACHE_GT_OPR);

	sort->eqop = bigint->eq_opr;
	sort->sortop = descending ? bigint->gt_opr : bigint->lt_opr;

	/* The planner reads the tables of a UNION ALL after it has read the clause. */
	if (root->sort_pathkeys != NIL &&
		root->query_pathkeys == root->sort_pathkeys)
	{
		root->sort_pathkeys =
			make_pathkeys_for_sortclauses(root, root->parse->sortClause,
										  root->parse->targetList);
		root->query_pathkeys = root->sort_pathkeys;
	}
}

/* The planner calls this for each table, before it chooses among the indexes. */
static void
replace_marker(PlannerInfo *root, Oid relation, bool inherits, RelOptInfo *rel)
{
	/* The query that it tries for an aggregate is a subquery with one sort key. */
	if (root->parent_root != NULL && list_length(root->parse->sortClause) == 1)
	{
		SortGroupClause *sort = linitial(root->parse->sortClause);
		bool is_max = is_marker(sort->sortop, "#>");

		if (is_max || is_marker(sort->sortop, "#<"))
			sort_as_bigint(root, sort, is_max);
	}

	if (next_relation_info_hook)
		next_relation_info_hook(root, relation, inherits, rel);
}

void
min_max_init(void)
{
	next_relation_info_hook = get_relation_info_hook;
	get_relation_info_hook = replace_marker;
}

PG_FUNCTION_INFO_V1(snowflake_extreme_in);
Datum
snowflake_extreme_in(PG_FUNCTION_ARGS)
{
	char *text = PG_GETARG_CSTRING(0);
	Extreme *state = palloc0(EXTREME_LENGTH);

	state->is_max = strncmp(text, "max", 3) == 0;
	if (!state->is_max && strncmp(text, "min", 3) != 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
						errmsg("invalid state of min() or max()"),
						errhint("The state starts with \"min\" or \"max\".")));

	state->has_value = text[3] != '\0';
	if (state->has_value)
		state->value =
			DatumGetInt64(DirectFunctionCall1(int8in,
											  CStringGetDatum(text + 3)));

	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(snowflake_extreme_out);
Datum
snowflake_extreme_out(PG_FUNCTION_ARGS)
{
	const Extreme *state = PG_GETARG_EXTREME(0);
	const char *kind = state->is_max ? "max" : "min";

	if (!state->has_value)
		PG_RETURN_CSTRING(pstrdup(kind));
	PG_RETURN_CSTRING(psprintf("%s " INT64_FORMAT, kind, state->value));
}

/* Returns the state in the first argument, after it has seen this value. */
static inline Extreme *
add_value(FunctionCallInfo fcinfo, int64 value)
{
	Extreme *state = PG_GETARG_EXTREME(0);

	if (state->has_value &&
		(state->is_max ? value <= state->value : value >= state->value))
		return state;

	/* Only an aggregate's state may be changed in place. */
	if (!AggCheckCallContext(fcinfo, NULL))
		state = memcpy(palloc(EXTREME_LENGTH), state, EXTREME_LENGTH);
	state->value = value;
	state->has_value = true;

	return state;
}

PG_FUNCTION_INFO_V1(snowflake_extreme_add);
Datum
snowflake_extreme_add(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(add_value(fcinfo, PG_GETARG_INT64(1)));
}

PG_FUNCTION_INFO_V1(snowflake_extreme_combine);
Datum
snowflake_extreme_combine(PG_FUNCTION_ARGS)
{
	const Extreme *other = PG_GETARG_EXTREME(1);

	if (!other->has_value)
		PG_RETURN_DATUM(PG_GETARG_DATUM(0));
	PG_RETURN_POINTER(add_value(fcinfo, other->value));
}

PG_FUNCTION_INFO_V1(snowflake_extreme_final);
Datum
snowflake_extreme_final(PG_FUNCTION_ARGS)
{
	const Extreme *state = PG_GETARG_EXTREME(0);

	if (!state->has_value)
		PG_RETURN_NULL();
	PG_RETURN_INT64(state->value);
}
