/*
 * probe_view.c
 *	  Trying a view's query as if some columns had other types.
 *
 * The plan creates views again only after it has rewritten their tables, which
 * is too late to find that one no longer makes sense.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "shared/compat.h"
#include "shared/owner.h"

/* The hook's state is a flat oid[] of triples: relation, column, new type. */
static Node *
change_type(ParseState *pstate, ColumnRef *reference, Node *node)
{
	ArrayType *changes = pstate->p_ref_hook_state;
	const Oid *change = (Oid *) ARR_DATA_PTR(changes);
	int count = ArrayGetNItems(ARR_NDIM(changes), ARR_DIMS(changes)) / 3;
	Var *var = (Var *) node;
	RangeTblEntry *table;

	if (node == NULL || !IsA(node, Var))
		return NULL;

	table = GetRTEByRangeTablePosn(pstate, (int) var->varno,
								   (int) var->varlevelsup);
	for (; count > 0; count--, change += 3)
		if (change[0] == table->relid && change[1] == (Oid) var->varattno)
			var->vartype = change[2];

	return NULL;
}

static Query *
parse_query(const char *sql, ArrayType *changes)
{
	RawStmt *raw =
		linitial(raw_parser(psprintf("(%s)", sql), RAW_PARSE_DEFAULT));
	ParseState *pstate = make_parsestate(NULL);

	pstate->p_post_columnref_hook = changes ? change_type : NULL;
	pstate->p_ref_hook_state = changes;

	return transformTopLevelStmt(pstate, raw);
}

static bool
count_narrowing_casts(Node *node, void *count)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, count_narrowing_casts, count,
								 0);

	if (IsA(node, FuncExpr))
	{
		Oid function = ((FuncExpr *) node)->funcid;

		*(int *) count += function == F_INT4_INT8 || function == F_INT2_INT8 ||
						  function == F_INT2_INT4;
	}
	return expression_tree_walker(node, count_narrowing_casts, count);
}

PG_FUNCTION_INFO_V1(snowflake_adopt_view_types);
Datum
snowflake_adopt_view_types(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	ArrayType *changes = PG_GETARG_ARRAYTYPE_P(1);
	char *sql = text_to_cstring(PG_GETARG_TEXT_PP(2));
	Caller caller;
	Query *query;
	ArrayBuildState *types =
		initArrayResult(OIDOID, CurrentMemoryContext, false);
	int casts_before = 0;
	int casts_after = 0;
	ListCell *cell;

	if (ARR_HASNULL(changes))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				 errmsg("changes must not be null"),
				 errhint("Pass a relation, a column and a type for each change.")));

	lock_own_relation(relid, AccessShareLock);
	caller = become_owner_of(relid);
	query = parse_query(sql, changes);
	count_narrowing_casts((Node *) parse_query(sql, NULL), &casts_before);
	count_narrowing_casts((Node *) query, &casts_after);
	if (casts_after > casts_before)
		ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
						errmsg("it casts an ID to a narrow integer")));
	leave_owner(&caller);

	foreach(cell, query->targetList)
	{
		TargetEntry *target = lfirst(cell);

		if (!target->resjunk)
			accumArrayResult(types,
							 ObjectIdGetDatum(exprType((Node *) target->expr)),
							 false, OIDOID, CurrentMemoryContext);
	}
	return makeArrayResult(types, CurrentMemoryContext);
}
