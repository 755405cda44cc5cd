/*
 * functions.c
 *	  Calling plpgsql_check by its OID, as a table's owner.  See functions.sql.
 *
 * It lies in a schema that another role may rename or add to, so a call by
 * name could reach that role's function.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "shared/compat.h"
#include "shared/owner.h"

/* The third argument is fatal_errors, which would stop at the first. */
static Expr *
make_call(Oid checker, Datum function, Datum table)
{
	const Oid types[] = {REGPROCEDUREOID, REGCLASSOID, BOOLOID};
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(checker));
	Form_pg_proc form = row ? (Form_pg_proc) GETSTRUCT(row) : NULL;
	List *arguments;
	FuncExpr *call;

	if (form == NULL || form->pronargs < lengthof(types) ||
		memcmp(form->proargtypes.values, types, sizeof(types)) != 0 ||
		getExtensionOfObject(ProcedureRelationId, checker) !=
			get_extension_oid("plpgsql_check", false))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("plpgsql_check has no function that is known here"),
				 errhint("Drop that extension for the time of the adoption.")));

	arguments = list_make3(makeConst(types[0], -1, InvalidOid, sizeof(Oid),
									 function, false, true),
						   makeConst(types[1], -1, InvalidOid, sizeof(Oid),
									 table, false, true),
						   makeBoolConst(false, false));
	call = makeFuncExpr(checker, form->prorettype,
						expand_function_arguments(arguments, false,
												  form->prorettype, row),
						InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	call->funcretset = form->proretset;
	ReleaseSysCache(row);

	return (Expr *) call;
}

static const char *
field(TupleTableSlot *finding, const char *name)
{
	TupleDesc columns = finding->tts_tupleDescriptor;
	const char *value =
		SPI_getvalue(ExecFetchSlotHeapTuple(finding, false, NULL), columns,
					 SPI_fnumber(columns, name));

	return value ? value : "";
}

static void
add_text(ArrayBuildState *texts, const char *text)
{
	accumArrayResult(texts, CStringGetTextDatum(text), false, TEXTOID,
					 CurrentMemoryContext);
}

/* (checker, role, function, table, search_path): a place, its message, and so on. */
PG_FUNCTION_INFO_V1(snowflake_adopt_check_function);
Datum
snowflake_adopt_check_function(PG_FUNCTION_ARGS)
{
	Expr *call =
		make_call(PG_GETARG_OID(0), PG_GETARG_DATUM(2), PG_GETARG_DATUM(3));
	TupleDesc columns = get_expr_result_tupdesc((Node *) call, false);
	TupleTableSlot *finding =
		MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	ArrayBuildState *errors =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ExprContext *context = CreateStandaloneExprContext();
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext,
												  "arguments of plpgsql_check",
												  ALLOCSET_SMALL_SIZES);
	Caller caller = become_role(PG_GETARG_OID(1));
	Tuplestorestate *findings;

	use_search_path(PG_GETARG_TEXT_PP(4));
	findings =
		ExecMakeTableFunctionResult(ExecInitTableFunctionResult(call, context,
																NULL),
									context, scratch, columns, false);
	leave_owner(&caller);

	while (tuplestore_gettupleslot(findings, true, false, finding))
	{
		if (strcmp(field(finding, "level"), "error") != 0)
			continue;
		add_text(errors, psprintf("%s %s", field(finding, "lineno"),
								  field(finding, "sqlstate")));
		add_text(errors, psprintf("in line %s: %s", field(finding, "lineno"),
								  field(finding, "message")));
	}
	ExecDropSingleTupleTableSlot(finding);
	tuplestore_end(findings);
	FreeExprContext(context, true);

	return makeArrayResult(errors, CurrentMemoryContext);
}
