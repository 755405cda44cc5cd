/*
 * generate.h
 *	  Generating IDs.
 */
#ifndef SNOWFLAKE_GENERATE_H
#define SNOWFLAKE_GENERATE_H

#include "fmgr.h"

extern void generate_init(void);
extern PGDLLEXPORT Datum snowflake_nextval(PG_FUNCTION_ARGS);

#endif /* SNOWFLAKE_GENERATE_H */
