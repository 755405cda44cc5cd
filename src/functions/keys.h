/*
 * keys.h
 *	  Finding the largest key of a user's table.
 */
#ifndef SNOWFLAKE_KEYS_H
#define SNOWFLAKE_KEYS_H

#include "layout/layout.h"

#define NO_KEY (-1)
#define ALL_ROWS PG_INT64_MAX

typedef struct KeyColumn
{
	Oid table;
	AttrNumber number;
	int32 machine_id; /* with which this server fills it, or -1 */
	char *name;		  /* qualified and quoted */
} KeyColumn;

typedef struct KeySearch
{
	int64 low; /* not negative */
	int64 high;
	const Layout *layout; /* if set, only keys with this machine id count */
	int32 machine_id;
	int64 max_rows; /* after which to give up */
} KeySearch;

extern List *key_columns(void);
extern Relation open_unless_busy(Oid relid);
extern bool index_orders_ids(Relation index);
extern int64 largest_key_in_index(Relation table, Relation index,
								  const KeySearch *search);
extern int64 largest_key(Relation table, AttrNumber column,
						 const KeySearch *search);

#endif /* SNOWFLAKE_KEYS_H */
