/*
 * functions.c
 *	  Calling plpgsql_check by its OID, as a table's owner.  See functions.sql.
 *
 * It lies in a schema that another role may rename or add to, so a call by
 * name could reach that role's function.
 *
 * It plans queries, and the planner calls functions that it finds in them, or
 * in the views and indexes of any table that they name.  Whoever wrote those
 * must gain no right of the owner, who may never run such a query.  So two hooks
 * refuse the call, which plpgsql_check then reports as an error of the query.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "shared/compat.h"
#include "shared/owner.h"

/* The role as which a check is running, if one is. */
static Oid checking_role = InvalidOid;

static needs_fmgr_hook_type next_needs_fmgr_hook;
static object_access_hook_type next_object_access_hook;

pg_noreturn static void
refuse_call(Oid function)
{
	ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("cannot call function %s during a check",
						   get_func_name(function)),
					errhint("Test the function that leads to it by hand.")));
}

static void
check_author(Oid function)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Oid author;

	if (!HeapTupleIsValid(row))
		return;
	author = ((Form_pg_proc) GETSTRUCT(row))->proowner;
	ReleaseSysCache(row);

	if (!member_can_set_role(author, checking_role))
		refuse_call(function);
}

/* The server asks this before it calls or inlines any but its own functions. */
static bool
on_function_lookup(Oid function)
{
	if (OidIsValid(checking_role))
		check_author(function);
	return next_needs_fmgr_hook != NULL && next_needs_fmgr_hook(function);
}

/* Another role's view can do harm with the server's own functions too. */
static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part,
				 void *argument)
{
	if (OidIsValid(checking_role) && access == OAT_FUNCTION_EXECUTE)
	{
		check_author(object);
		if (func_volatile(object) == PROVOLATILE_VOLATILE)
			refuse_call(object);
	}
	if (next_object_access_hook != NULL)
		next_object_access_hook(access, catalog, object, part, argument);
}

/* The hooks stay, since a library that is loaded later may call them in turn. */
static void
install_hooks(void)
{
	static bool is_installed = false;

	if (is_installed)
		return;
	next_needs_fmgr_hook = needs_fmgr_hook;
	needs_fmgr_hook = on_function_lookup;
	next_object_access_hook = object_access_hook;
	object_access_hook = on_object_access;
	is_installed = true;
}

static Tuplestorestate *
run_checker(Expr *call, ExprContext *context, TupleDesc columns)
{
	SetExprState *state = ExecInitTableFunctionResult(call, context, NULL);
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext,
												  "arguments of plpgsql_check",
												  ALLOCSET_SMALL_SIZES);
	Oid outer_role = checking_role;
	Tuplestorestate *findings;

	install_hooks();
	PG_TRY();
	{
		checking_role = GetUserId();
		findings = ExecMakeTableFunctionResult(state, context, scratch,
											   columns, false);
	}
	PG_FINALLY();
	{
		checking_role = outer_role;
	}
	PG_END_TRY();

	return findings;
}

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
	Caller caller = become_role(PG_GETARG_OID(1));
	Tuplestorestate *findings;

	use_search_path(text_to_cstring(PG_GETARG_TEXT_PP(4)));
	findings = run_checker(call, context, columns);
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
