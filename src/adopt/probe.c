/*
 * probe.c
 *	  Trying new IDs on constraints, indexes, domains and partition bounds.
 *
 * ALTER TABLE rebuilds an expression by printing and parsing it, which keeps
 * casts that nobody wrote: on a smallint, id % 10 comes back as
 * id::integer % 10, which passes every old row and fails every new one.  So we
 * print and parse it too, with an ID in the column's place, and let the planner
 * reduce what it can without knowing the other columns.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/resowner.h"
#include "utils/ruleutils.h"

#include "adopt/adopt.h"

/* Two neighbors, so that a rule such as id % 2 = 0 cannot pass by luck. */
#define NUM_SAMPLES 2

/* From best to worst. */
typedef enum Verdict
{
	PASSES,
	DEPENDS, /* on other columns */
	REJECTS,
	FAILS,
} Verdict;

typedef struct Probe
{
	Oid relid;
	const char *column;
	Oid type; /* of the column, once it is wide */
	int64 id;
	bool used;	 /* did the expression mention the column? */
	char *error; /* why it FAILS */
} Probe;

/* Each query below starts with the columns that make a Probe. */
#define SELECT_PROBE                                                          \
	"SELECT rel, attname,"                                                    \
	" CASE WHEN narrow THEN 'int8'::regtype ELSE atttypid END,"

enum
{
	COLUMN_RELID = 1,
	COLUMN_NAME,
	COLUMN_TYPE,
	COLUMN_FULL_NAME,
	COLUMN_OBJECT,
	COLUMN_NOUN,
	COLUMN_TREE,
};

/*
 * What a child inherits is tried on its parent.  The detour through jsonb is
 * for conenforced, which older servers lack.
 */
static const char expressions[] = SELECT_PROBE
	"   col, object, noun, tree"
	" FROM id_column c, LATERAL ("
	"   SELECT format('%I on %s', conname, tbl), 'constraint', conbin::text"
	"   FROM pg_constraint k WHERE conrelid = rel AND coninhcount = 0"
	"     AND NOT to_jsonb(k) @> '{\"conenforced\": false}'"
	"   UNION ALL"
	"   SELECT i.tbl, 'index', unnest(ARRAY[indexprs::text, indpred::text])"
	"   FROM pg_index JOIN relation i ON i.rel = indexrelid"
	"   WHERE indrelid = c.rel AND NOT i.relispartition"
	"   UNION ALL"
	"   SELECT format('%s.%I', stxnamespace::regnamespace, stxname),"
	"     'statistics object', stxexprs::text"
	"   FROM pg_statistic_ext WHERE stxrelid = rel"
	"   UNION ALL"
	"   SELECT g.col, 'generated column', adbin::text"
	"   FROM attribute g JOIN pg_attrdef ON (adrelid, adnum) = (g.rel, g.attnum)"
	"   WHERE g.rel = c.rel AND g.attgenerated <> ''"
	" ) AS e(object, noun, tree)"
	" WHERE owned AND tree IS NOT NULL"
	" ORDER BY object COLLATE \"C\", attnum, tree COLLATE \"C\"";

static const char wide_domains[] = SELECT_PROBE
	"   col FROM id_column"
	" WHERE owned AND NOT narrow AND atttypid <> 'int8'::regtype AND attinhcount = 0"
	" ORDER BY col COLLATE \"C\"";

static const char wide_partitioned_columns[] =
	SELECT_PROBE "   col FROM id_column"
				 " WHERE owned AND NOT narrow AND relkind = 'p'"
				 " ORDER BY col COLLATE \"C\"";

static Node *
substitute_id(ParseState *pstate, ColumnRef *reference)
{
	Probe *probe = pstate->p_ref_hook_state;
	Node *name = llast(reference->fields);

	if (!IsA(name, String) || strcmp(strVal(name), probe->column) != 0)
		return NULL;

	probe->used = true;
	return (Node *) makeConst(probe->type, -1, InvalidOid, sizeof(int64),
							  Int64GetDatum(probe->id), false, FLOAT8PASSBYVAL);
}

static Node *
parse_with_id(Probe *probe, const char *sql)
{
	RawStmt *raw =
		linitial(raw_parser(psprintf("SELECT %s", sql), RAW_PARSE_DEFAULT));
	ResTarget *target = linitial(castNode(SelectStmt, raw->stmt)->targetList);
	Relation table = relation_open(probe->relid, AccessShareLock);
	ParseState *pstate = make_parsestate(NULL);
	Node *expression;

	addNSItemToQuery(pstate,
					 addRangeTableEntryForRelation(pstate, table,
												   AccessShareLock, NULL,
												   false, true),
					 false, true, true);
	pstate->p_pre_columnref_hook = substitute_id;
	pstate->p_ref_hook_state = probe;
	probe->used = false;

	expression = transformExpr(pstate, target->val, EXPR_KIND_OTHER);
	assign_expr_collations(pstate, expression);

	free_parsestate(pstate);
	relation_close(table, NoLock);

	return expression;
}

static Verdict
evaluate(Probe *probe, const char *sql)
{
	Node *expression = parse_with_id(probe, sql);
	Const *result;

	if (!probe->used)
		return PASSES;

	expression = eval_const_expressions(NULL, expression);
	if (contain_var_clause(expression))
		return DEPENDS;

	result = (Const *) evaluate_expr((Expr *) expression, exprType(expression),
									 exprTypmod(expression),
									 exprCollation(expression));
	if (result->consttype == BOOLOID && !result->constisnull &&
		!DatumGetBool(result->constvalue))
		return REJECTS;
	return PASSES;
}

/* A cancel, a deadlock or a full disk says nothing about the expression. */
static bool
is_fault_of_expression(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
		   category == ERRCODE_PLPGSQL_ERROR;
}

/* Always rolls back, since the expression may call functions that write. */
static Verdict
try_sql(Probe *probe, const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	volatile Verdict verdict = FAILS;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		verdict = evaluate(probe, sql);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error && !is_fault_of_expression(error->sqlerrcode))
		ReThrowError(error);
	probe->error = error ? error->message : NULL;

	return verdict;
}

/* Takes one expression, a list of them, or NULL. */
static Verdict
try_tree(Probe *probe, Node *tree)
{
	char *sql;

	if (tree == NULL)
		return PASSES;

	sql = deparse_expression(tree,
							 deparse_context_for(get_rel_name(probe->relid),
												 probe->relid),
							 false, true);

	return try_sql(probe, IsA(tree, List) ? psprintf("ROW(%s)", sql) : sql);
}

/* Could a row with this ID be routed to that table? */
static bool
admits(Probe probe, Oid relid)
{
	probe.relid = relid;
	return try_tree(&probe, (Node *) get_partition_qual_relid(relid)) <=
		   DEPENDS;
}

static bool
lacks_partition(const Probe *probe)
{
	List *partitions = find_inheritance_children(probe->relid, NoLock);
	ListCell *cell;

	/* With no partitions at all, new IDs fare no worse than old keys. */
	if (partitions == NIL || !admits(*probe, probe->relid))
		return false;

	foreach(cell, partitions)
		if (admits(*probe, lfirst_oid(cell)))
			return false;
	return true;
}

static void
report_expression(Adoption *adoption, const SPITupleTable *rows, uint64 row,
				  Verdict verdict, const char *error)
{
	char *column = adopt_text(rows, row, COLUMN_FULL_NAME);
	char *object = adopt_text(rows, row, COLUMN_OBJECT);
	char *noun = adopt_text(rows, row, COLUMN_NOUN);

	if (verdict == FAILS)
		adopt_report(adoption, BLOCKER, object,
					 psprintf("The %s fails for a new ID in %s: %s. Drop it, and create it afterwards in a form that takes a bigint.",
							  noun, column, error));
	else if (verdict == REJECTS)
		adopt_report(adoption, BLOCKER, object,
					 psprintf("The constraint would reject a new ID in %s. Drop or loosen it.",
							  column));
	else if (verdict == DEPENDS)
		adopt_report(adoption, "constraint", object,
					 psprintf("Whether it accepts a new ID in %s depends on other columns.",
							  column));
}

/* Each judge reports on one row of its query, given one probe per sample. */
typedef void (*Judge)(Adoption *adoption, const SPITupleTable *rows,
					  uint64 row, Probe *probes);

static void
judge_expression(Adoption *adoption, const SPITupleTable *rows, uint64 row,
				 Probe *probes)
{
	Node *tree = stringToNode(adopt_text(rows, row, COLUMN_TREE));
	bool must_hold =
		strcmp(adopt_text(rows, row, COLUMN_NOUN), "constraint") == 0;
	Verdict worst = PASSES;
	const char *error = NULL;

	for (Probe *probe = probes; probe < probes + NUM_SAMPLES; probe++)
	{
		Verdict verdict = try_tree(probe, tree);

		/* A partition for old keys may keep any rule that it likes. */
		if (verdict > worst && (must_hold || verdict == FAILS) &&
			admits(*probe, probe->relid))
		{
			worst = verdict;
			error = probe->error;
		}
	}
	report_expression(adoption, rows, row, worst, error);
}

static void
judge_domain(Adoption *adoption, const SPITupleTable *rows, uint64 row,
			 Probe *probes)
{
	char *cast = psprintf("%s::bigint::%s", quote_identifier(probes->column),
						  format_type_be_qualified(probes->type));

	for (Probe *probe = probes; probe < probes + NUM_SAMPLES; probe++)
	{
		if (try_sql(probe, cast) == FAILS)
		{
			adopt_report(adoption, BLOCKER,
						 adopt_text(rows, row, COLUMN_FULL_NAME),
						 psprintf("The domain %s would reject a new ID. Drop or loosen its constraint.",
								  format_type_be_qualified(probe->type)));
			return;
		}
	}
}

static void
judge_partitions(Adoption *adoption, const SPITupleTable *rows, uint64 row,
				 Probe *probes)
{
	for (Probe *probe = probes; probe < probes + NUM_SAMPLES; probe++)
	{
		if (lacks_partition(probe))
		{
			adopt_report(adoption, BLOCKER,
						 adopt_text(rows, row, COLUMN_FULL_NAME),
						 "No partition would take a new ID. Add one, with bounds from snowflake_lower_bound(), or a default partition.");
			return;
		}
	}
}

static void
probe_each(Adoption *adoption, const char *sql, Judge judge)
{
	SPITupleTable *rows = adopt_query(adoption, sql);

	for (uint64 row = 0; row < rows->numvals; row++)
	{
		Probe probes[NUM_SAMPLES];

		for (int i = 0; i < NUM_SAMPLES; i++)
			probes[i] = (Probe){
				.relid = DatumGetObjectId(adopt_datum(rows, row, COLUMN_RELID)),
				.column = adopt_text(rows, row, COLUMN_NAME),
				.type = DatumGetObjectId(adopt_datum(rows, row, COLUMN_TYPE)),
				.id = layout_pack(&adoption->layout, adoption->first_ms,
								  adoption->machine_id, i),
			};
		judge(adoption, rows, row, probes);
	}
}

void
adopt_probe_expressions(Adoption *adoption)
{
	probe_each(adoption, wide_domains, judge_domain);
	probe_each(adoption, wide_partitioned_columns, judge_partitions);
	probe_each(adoption, expressions, judge_expression);
}
