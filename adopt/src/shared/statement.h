/*
 * statement.h
 *	  Running one statement that must see every row of one table.
 */
#ifndef SNOWFLAKE_ADOPT_STATEMENT_H
#define SNOWFLAKE_ADOPT_STATEMENT_H

#include "nodes/params.h"
#include "nodes/plannodes.h"
#include "tcop/dest.h"

extern void set_parameter(ParamListInfo parameters, int i, Oid type,
						  Datum value, bool is_null);
extern PlannedStmt *plan_statement(const char *sql, Oid relid,
								   ParamListInfo parameters);
extern uint64 run_statement(PlannedStmt *plan, const char *sql,
							ParamListInfo parameters);
extern Datum read_statement(PlannedStmt *plan, const char *sql, Oid type);

#endif /* SNOWFLAKE_ADOPT_STATEMENT_H */
