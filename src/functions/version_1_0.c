/*
 * version_1_0.c
 *	  The symbols that only the script of version 1.0 names.
 *
 * CREATE EXTENSION and pg_upgrade look for each of them.
 */
#include "postgres.h"

#include "base/compat.h"

extern PGDLLEXPORT Datum snowflake_reset_store(PG_FUNCTION_ARGS);

PG_FUNCTION_INFO_V1(snowflake_reset);
Datum
snowflake_reset(PG_FUNCTION_ARGS)
{
	return snowflake_reset_store(fcinfo);
}

PG_FUNCTION_INFO_V1(snowflake_adopt);
Datum
snowflake_adopt(PG_FUNCTION_ARGS)
{
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("snowflake_adopt() is now in an extension of its own"),
			 errhint("Run ALTER EXTENSION snowflake UPDATE, and CREATE EXTENSION snowflake_adopt.")));
}
