/*
 * compat.h
 *	  The differences between PostgreSQL versions in writing rows and WAL.
 *
 * As in the other files of this name, old servers get the newest name.
 */
#ifndef SNOWFLAKE_ADOPT_ONLINE_COMPAT_H
#define SNOWFLAKE_ADOPT_ONLINE_COMPAT_H

#include "access/amapi.h"
#include "access/genam.h"
#include "access/nbtxlog.h"
#include "access/tableam.h"

#include "shared/compat.h"

#if PG_VERSION_NUM < 160000
typedef bool TU_UpdateIndexes;
#define TU_All true
#define needs_index_entry(index, update) (update)
#define reuse_page_record(table, horizon)                                     \
	((xl_btree_reuse_page){.node = (table)->rd_node,                          \
						   .latestRemovedFullXid = (horizon)})
#else
#define needs_index_entry(index, update)                                      \
	((update) == TU_All ||                                                    \
	 ((update) == TU_Summarizing && (index)->rd_indam->amsummarizing))
#define reuse_page_record(table, horizon)                                     \
	((xl_btree_reuse_page){.locator = (table)->rd_locator,                    \
						   .snapshotConflictHorizon = (horizon)})
#endif

#if PG_VERSION_NUM < 170000
#define index_insert_cleanup(index, info) ((void) 0)
#endif

#if PG_VERSION_NUM < 180000
#define index_beginscan(table, index, snapshot, stats, keys, orders, flags)   \
	index_beginscan(table, index, snapshot, keys, orders)
#elif PG_VERSION_NUM < 190000
#define index_beginscan(table, index, snapshot, stats, keys, orders, flags)   \
	index_beginscan(table, index, snapshot, stats, keys, orders)
#endif

#if PG_VERSION_NUM < 180000
#define copy_relallfrozen(to, from) ((void) 0)
#else
#define copy_relallfrozen(to, from) ((to)->relallfrozen = (from)->relallfrozen)
#endif

#endif /* SNOWFLAKE_ADOPT_ONLINE_COMPAT_H */
