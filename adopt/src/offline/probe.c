/*
 * probe.c
 *	  Looking into a table for an adoption: at its keys, and at what its
 *	  expressions make of a new ID.  See keys.sql and probes.sql.
 *
 * Both run as the table's owner, since even planning a query can call the
 * functions of an index.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "shared/compat.h"
#include "shared/owner.h"
#include "shared/statement.h"

typedef struct Sample
{
	const char *column;
	Const *id;
	bool used; /* did the expression mention the column? */
} Sample;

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
parse_with_id(Oid relid, const char *sql, Sample *sample)
{
	/* This mode takes a SELECT's list.  Parentheses rule out a bare "*". */
	RawStmt *raw =
		linitial(raw_parser(psprintf("(%s)", sql), RAW_PARSE_PLPGSQL_EXPR));
	List *targets = castNode(SelectStmt, raw->stmt)->targetList;
	Relation table = relation_open(relid, NoLock);
	ParseState *pstate = make_parsestate(NULL);
	Node *expression;

	if (list_length(targets) != 1)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("expected one expression"),
						errhint("Put a list into ROW().")));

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
	relation_close(table, NoLock);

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

/* For an array, the ID is its one element. */
static Const *
make_sample(Oid type, Datum id)
{
	Oid element = get_base_element_type(type);

	if (!IsBinaryCoercible(OidIsValid(element) ? element : type, INT8OID))
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("type %s is not stored as a bigint",
						format_type_be(type)),
				 errhint("Pass bigint, snowflake, a domain over one, or an array of those.")));

	if (OidIsValid(element))
		return makeConst(type, -1, InvalidOid, -1,
						 PointerGetDatum(construct_array(&id, 1, element,
														 sizeof(int64),
														 FLOAT8PASSBYVAL,
														 TYPALIGN_DOUBLE)),
						 false, false);
	return makeConst(type, -1, InvalidOid, sizeof(int64), id, false,
					 FLOAT8PASSBYVAL);
}

PG_FUNCTION_INFO_V1(snowflake_adopt_evaluate);
Datum
snowflake_adopt_evaluate(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	Sample sample = {
		.column = NameStr(*PG_GETARG_NAME(1)),
		.id = make_sample(PG_GETARG_OID(2), PG_GETARG_DATUM(3)),
	};
	Caller caller;
	Node *expression;
	const char *verdict;

	lock_own_relation(relid, AccessShareLock);
	caller = become_owner_of(relid);
	expression =
		parse_with_id(relid, text_to_cstring(PG_GETARG_TEXT_PP(4)), &sample);
	use_search_path(text_to_cstring(PG_GETARG_TEXT_PP(5)));
	verdict = sample.used ? judge(expression) : "passes";
	leave_owner(&caller);

	PG_RETURN_TEXT_P(cstring_to_text(verdict));
}

/*
 * (table, column, lowest): FORCE ROW LEVEL SECURITY hides no key from this.
 *
 * Children are left out, as they may have other owners.  But ONLY would also
 * hide the compressed rows of a TimescaleDB chunk, which has no children.
 */
PG_FUNCTION_INFO_V1(snowflake_adopt_key_range);
Datum
snowflake_adopt_key_range(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	Caller caller;
	char *sql;
	Datum range;

	lock_own_relation(relid, AccessShareLock);
	sql =
		psprintf("SELECT ARRAY[pg_catalog.min(k)::bigint, pg_catalog.max(k)::bigint]"
				 " FROM (SELECT t.%s FROM %s %s t) t(k) WHERE k OPERATOR(pg_catalog.>=) %lld",
				 quote_identifier(NameStr(*PG_GETARG_NAME(1))),
				 has_subclass(relid) ? "ONLY" : "", qualified_name(relid),
				 (long long) PG_GETARG_INT64(2));

	caller = become_owner_of(relid);
	range = read_statement(sql, relid, INT8ARRAYOID);
	leave_owner(&caller);

	return range;
}
