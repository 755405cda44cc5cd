/*
 * query.c
 *	  Getting one value from a query.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "shared/compat.h"
#include "shared/query.h"

void
refuse_result(Oid type)
{
	ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("query did not give one value of type %s",
						   format_type_be(type)),
					errhint("Pass a SELECT with one row and one column.")));
}

/* The parameters, and read_only, are given as for SPI. */
NullableDatum
select_value(const char *sql, Oid type, int count, Oid *types, Datum *values,
			 const char *nulls, bool read_only)
{
	NullableDatum result;

	SPI_connect();
	if (SPI_execute_with_args(sql, count, types, values, nulls, read_only,
							  0) != SPI_OK_SELECT ||
		SPI_processed != 1 || SPI_gettypeid(SPI_tuptable->tupdesc, 1) != type)
		refuse_result(type);

	result.value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc,
								 1, &result.isnull);
	if (!result.isnull)
		result.value = SPI_datumTransfer(result.value, get_typbyval(type),
										 get_typlen(type));
	SPI_finish();

	return result;
}

/* For a function of (query, a value of its type, its parameters...). */
Datum
call_query(FunctionCallInfo fcinfo, bool read_only)
{
	Datum *values;
	Oid *types;
	bool *is_null;
	int count =
		extract_variadic_args(fcinfo, 2, true, &values, &types, &is_null);
	char nulls[FUNC_MAX_ARGS];
	NullableDatum result;

	if (PG_ARGISNULL(0) || count < 0 || count > FUNC_MAX_ARGS)
		PG_RETURN_NULL();
	for (int i = 0; i < count; i++)
		nulls[i] = is_null[i] ? 'n' : ' ';

	result = select_value(text_to_cstring(PG_GETARG_TEXT_PP(0)),
						  get_fn_expr_rettype(fcinfo->flinfo), count, types,
						  values, nulls, read_only);
	fcinfo->isnull = result.isnull;
	return result.value;
}

/*
 * Under REPEATABLE READ, SQL cannot see what committed while it waited for a
 * lock.  The STABLE functions that this query calls all share its new snapshot.
 */
PG_FUNCTION_INFO_V1(snowflake_adopt_read_latest);
Datum
snowflake_adopt_read_latest(PG_FUNCTION_ARGS)
{
	Datum result;

	PushActiveSnapshot(GetLatestSnapshot());
	result = call_query(fcinfo, true);
	PopActiveSnapshot();

	return result;
}
