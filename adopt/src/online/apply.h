/*
 * apply.h
 *	  Making a row of the copy equal to the table's.
 */
#ifndef SNOWFLAKE_ADOPT_APPLY_H
#define SNOWFLAKE_ADOPT_APPLY_H

#include "utils/rel.h"

#include "online/write.h"

/* The values that identify a row, in the types that the table has. */
typedef struct RowKey
{
	Relation table;
	Relation index;
	Datum values[INDEX_MAX_KEYS];
} RowKey;

static inline int
key_length(const RowKey *key)
{
	return IndexRelationGetNumberOfKeyAttributes(key->index);
}

static inline Form_pg_attribute
key_column(const RowKey *key, int i)
{
	return TupleDescAttr(RelationGetDescr(key->table),
						 key->index->rd_index->indkey.values[i] - 1);
}

extern Relation open_key_index(Relation table, Oid index_id);
extern bool apply_key(const RowKey *key, TupleTableSlot *old_row,
					  Writer writer);

#endif /* SNOWFLAKE_ADOPT_APPLY_H */
