/*
 * execute.h
 *	  Running an adoption's commands as the owner of its tables.
 */
#ifndef SNOWFLAKE_ADOPT_EXECUTE_H
#define SNOWFLAKE_ADOPT_EXECUTE_H

#include "shared/owner.h"

extern void check_can_write(const char *action);
extern void execute_and_leave(const char *commands, const Caller *caller);

#endif /* SNOWFLAKE_ADOPT_EXECUTE_H */
