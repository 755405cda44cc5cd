/*
 * query.h
 *	  Getting one value from a query.
 */
#ifndef SNOWFLAKE_ADOPT_QUERY_H
#define SNOWFLAKE_ADOPT_QUERY_H

#include "shared/compat.h"

pg_noreturn extern void refuse_result(Oid type);
extern NullableDatum select_value(const char *sql, Oid type, int count,
								  Oid *types, Datum *values, const char *nulls,
								  bool read_only);
extern Datum call_query(FunctionCallInfo fcinfo, bool read_only);

#endif /* SNOWFLAKE_ADOPT_QUERY_H */
