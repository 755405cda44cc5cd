/*
 * query.h
 *	  Getting one value from a query.
 */
#ifndef SNOWFLAKE_QUERY_H
#define SNOWFLAKE_QUERY_H

extern NullableDatum select_value(const char *sql, Oid type, int count,
								  Oid *types, Datum *values, const char *nulls);

#endif /* SNOWFLAKE_QUERY_H */
