/*
 * statement.h
 *	  Running one statement that must see every row of one table.
 */
#ifndef SNOWFLAKE_ADOPT_STATEMENT_H
#define SNOWFLAKE_ADOPT_STATEMENT_H

#include "nodes/params.h"

/* "relid" is the table whose rows must all be seen. */
extern uint64 run_statement(const char *sql, Oid relid,
							ParamListInfo parameters);
extern Datum read_statement(const char *sql, Oid relid, Oid type);

#endif /* SNOWFLAKE_ADOPT_STATEMENT_H */
