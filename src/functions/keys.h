/*
 * keys.h
 *	  Finding the largest key of a user's table.
 */
#ifndef SNOWFLAKE_KEYS_H
#define SNOWFLAKE_KEYS_H

#include "layout/layout.h"

#define NO_KEY (-1)

typedef struct KeySearch
{
	int64 low; /* not negative */
	int64 high;
	const Layout *layout; /* if set, only keys with this machine id count */
	int32 machine_id;
	int64 max_rows; /* after which to give up, or 0 */
} KeySearch;

extern Relation open_unless_busy(Oid relid);
extern bool index_orders_ids(Relation index);
extern int64 largest_key_in_index(Relation table, Relation index,
								  const KeySearch *search);
extern int64 largest_key(Relation table, AttrNumber column,
						 const KeySearch *search);

#endif /* SNOWFLAKE_KEYS_H */
