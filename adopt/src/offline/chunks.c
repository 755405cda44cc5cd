/*
 * chunks.c
 *	  Calling TimescaleDB's set_chunk_time_interval() by its OID.
 *
 * That function takes "anyelement", and lies in a schema where other roles may
 * create.  So a call by name would prefer any overload that one of them made.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "shared/compat.h"

static Oid
find_function(Oid schema)
{
	Oid types[] = {REGCLASSOID, ANYELEMENTOID, NAMEOID};
	Oid function =
		GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						CStringGetDatum("set_chunk_time_interval"),
						PointerGetDatum(buildoidvector(types, lengthof(types))),
						ObjectIdGetDatum(schema));

	if (getExtensionOfObject(ProcedureRelationId, function) !=
		get_extension_oid("timescaledb", false))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("TimescaleDB has no set_chunk_time_interval() that is known here"),
				 errhint("Give the hypertable an interval of snowflake_span('7 days') yourself, and call again.")));
	return function;
}

static Const *
make_argument(Oid type, int length, Datum value, bool by_value)
{
	return makeConst(type, -1, InvalidOid, length, value, false, by_value);
}

/* (TimescaleDB's schema, table, interval, column).  The callee checks rights. */
PG_FUNCTION_INFO_V1(snowflake_adopt_set_chunk_interval);
Datum
snowflake_adopt_set_chunk_interval(PG_FUNCTION_ARGS)
{
	List *arguments =
		list_make3(make_argument(REGCLASSOID, sizeof(Oid), PG_GETARG_DATUM(1),
								 true),
				   make_argument(INT8OID, sizeof(int64), PG_GETARG_DATUM(2),
								 FLOAT8PASSBYVAL),
				   make_argument(NAMEOID, NAMEDATALEN, PG_GETARG_DATUM(3),
								 false));
	FuncExpr *call =
		makeFuncExpr(find_function(PG_GETARG_OID(0)), VOIDOID, arguments,
					 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);

	(void) evaluate_expr((Expr *) call, VOIDOID, -1, InvalidOid);
	PG_RETURN_VOID();
}
