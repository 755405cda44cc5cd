/*
 * match.h
 *	  Whether one table can take over the files of another.
 */
#ifndef SNOWFLAKE_ADOPT_MATCH_H
#define SNOWFLAKE_ADOPT_MATCH_H

#include "shared/compat.h"

pg_noreturn extern void online_refuse(Relation table, Relation source,
									  const char *detail);
extern void online_match_tables(Relation table, Relation source);
extern List *online_match_indexes(Relation table, Relation source);

#endif /* SNOWFLAKE_ADOPT_MATCH_H */
