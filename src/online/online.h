/*
 * online.h
 *	  What the C files of snowflake_adopt_online() share.  The method is
 *	  described in about.sql.
 */
#ifndef SNOWFLAKE_ONLINE_H
#define SNOWFLAKE_ONLINE_H

#include "utils/relcache.h"

#include "adopt/owner.h"

/* execute.c */
extern void online_check_owner(Oid relid);
extern Caller online_become_owner(Oid relid);

/* match.c */
extern void online_match_tables(Relation table, Relation source);
extern List *online_match_indexes(Relation table, Relation source);

#endif /* SNOWFLAKE_ONLINE_H */
