/*
 * query.h
 *	  Getting one value from a query.
 */
#ifndef SNOWFLAKE_ADOPT_QUERY_H
#define SNOWFLAKE_ADOPT_QUERY_H

#include "shared/compat.h"

pg_noreturn extern void refuse_result(Oid type);
extern NullableDatum select_value(const char *sql, Oid type, int count,
								  Oid *types, Datum *values, const char *nulls);

#endif /* SNOWFLAKE_ADOPT_QUERY_H */
