/*
 * probe.c
 *	  Looking into a table for an adoption: at its keys, and at what its
 *	  expressions make of a new ID.  See probes.sql.
 *
 * Both can run functions that the table's owner wrote; even planning a query
 * can.  So both run as that owner, restricted, as REINDEX does.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

#include "compat.h"

typedef struct Caller
{
	Oid user;
	int security;
	int nest_level;
} Caller;

typedef struct Sample
{
	const char *column;
	Const *id;
	bool used; /* did the expression mention the column? */
} Sample;

static Relation
open_own_relation(Oid relid)
{
	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)) ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("must be owner of relation with OID %u", relid),
						errhint("Connect as its owner, or use SET ROLE.")));

	return relation_open(relid, AccessShareLock);
}

/* After an error, the rollback does the work of leave_owner(). */
static Caller
become_owner(Relation relation, int security)
{
	Caller caller = {.nest_level = NewGUCNestLevel()};

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(relation->rd_rel->relowner,
						   caller.security | security |
							   SECURITY_RESTRICTED_OPERATION);
	return caller;
}

static void
leave_owner(Relation relation, const Caller *caller)
{
	AtEOXact_GUC(false, caller->nest_level);
	SetUserIdAndSecContext(caller->user, caller->security);
	relation_close(relation, NoLock);
}

static Node *
substitute_id(ParseState *pstate, ColumnRef *reference)
{
	Sample *sample = pstate->p_ref_hook_state;
	Node *name = llast(reference->fields);

	if (!IsA(name, String) || strcmp(strVal(name), sample->column) != 0)
		return NULL;

	sample->used = true;
	return (Node *) copyObject(sample->id);
}

static Node *
parse_with_id(Relation table, const char *sql, Sample *sample)
{
	/* In this mode, the text can only be a SELECT without its first word. */
	RawStmt *raw = linitial(raw_parser(sql, RAW_PARSE_PLPGSQL_EXPR));
	List *targets = castNode(SelectStmt, raw->stmt)->targetList;
	ParseState *pstate = make_parsestate(NULL);
	Node *expression;

	if (list_length(targets) != 1)
		elog(ERROR, "expected one expression");

	addNSItemToQuery(pstate,
					 addRangeTableEntryForRelation(pstate, table,
												   AccessShareLock, NULL,
												   false, true),
					 false, true, true);
	pstate->p_pre_columnref_hook = substitute_id;
	pstate->p_ref_hook_state = sample;

	expression = transformExpr(pstate, linitial_node(ResTarget, targets)->val,
							   EXPR_KIND_CHECK_CONSTRAINT);
	assign_expr_collations(pstate, expression);
	free_parsestate(pstate);

	return expression;
}

/* The planner reduces what it can without knowing the other columns. */
static const char *
judge(Node *expression)
{
	Const *result;

	expression = eval_const_expressions(NULL, expression);
	if (contain_var_clause(expression))
		return "depends";

	result = (Const *) evaluate_expr((Expr *) expression, exprType(expression),
									 exprTypmod(expression),
									 exprCollation(expression));
	if (result->consttype == BOOLOID && !result->constisnull &&
		!DatumGetBool(result->constvalue))
		return "rejects";
	return "passes";
}

PG_FUNCTION_INFO_V1(snowflake_adopt_evaluate);
Datum
snowflake_adopt_evaluate(PG_FUNCTION_ARGS)
{
	Relation table = open_own_relation(PG_GETARG_OID(0));
	Oid type = PG_GETARG_OID(2);
	Sample sample = {
		.column = NameStr(*PG_GETARG_NAME(1)),
		.id = makeConst(type, -1, InvalidOid, sizeof(int64),
						PG_GETARG_DATUM(3), false, FLOAT8PASSBYVAL),
	};
	Caller caller;
	Node *expression;
	const char *verdict;

	if (!IsBinaryCoercible(type, INT8OID))
		elog(ERROR, "type %u is not stored as a bigint", type);

	caller = become_owner(table, 0);
	expression =
		parse_with_id(table, text_to_cstring(PG_GETARG_TEXT_PP(4)), &sample);
	(void) set_config_option("search_path",
							 text_to_cstring(PG_GETARG_TEXT_PP(5)), PGC_USERSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	verdict = sample.used ? judge(expression) : "passes";
	leave_owner(table, &caller);

	PG_RETURN_TEXT_P(cstring_to_text(verdict));
}

static Datum
select_array(const char *sql)
{
	Datum array;
	bool is_null;

	SPI_connect();
	if (SPI_execute(sql, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not execute query: %s", sql);
	array = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1,
						  &is_null);
	array = SPI_datumTransfer(array, false, -1);
	SPI_finish();

	return array;
}

/*
 * FORCE ROW LEVEL SECURITY would hide keys from their owner, so lift it as the
 * foreign key triggers do.  No plan that was made meanwhile may be kept.
 */
PG_FUNCTION_INFO_V1(snowflake_adopt_key_range);
Datum
snowflake_adopt_key_range(PG_FUNCTION_ARGS)
{
	Relation table = open_own_relation(PG_GETARG_OID(0));
	bool forced = table->rd_rel->relforcerowsecurity;
	const char *key = quote_identifier(NameStr(*PG_GETARG_NAME(1)));
	char *sql =
		psprintf("SELECT ARRAY[pg_catalog.min(t.%s)::bigint, pg_catalog.max(t.%s)::bigint]"
				 " FROM %s t WHERE t.%s OPERATOR(pg_catalog.>=) %lld",
				 key, key,
				 quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
											RelationGetRelationName(table)),
				 key, (long long) PG_GETARG_INT64(2));
	Caller caller = become_owner(table, forced ? SECURITY_NOFORCE_RLS : 0);
	volatile Datum range = 0;

	PG_TRY();
	{
		range = select_array(sql);
	}
	PG_FINALLY();
	{
		if (forced)
			ResetPlanCache();
	}
	PG_END_TRY();
	leave_owner(table, &caller);

	return range;
}
