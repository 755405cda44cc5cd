/*
 * keys.c
 *	  Finding the largest key of a user's table.
 *
 * A query would need rights on the table, and would run its owner's functions
 * while it is planned.  So we scan the table ourselves, with the active snapshot.
 * The callers must not show what we find, nor let SQL choose the column.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "functions/keys.h"

/* Returns NULL if the relation is gone, or cannot be read right now. */
Relation
open_unless_busy(Oid relid)
{
	Relation relation;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return NULL;

	relation = try_relation_open(relid, AccessShareLock);
	UnlockRelationOid(relid, AccessShareLock);

	if (relation == NULL || RelationIsPermanent(relation) ||
		!(RELATION_IS_OTHER_TEMP(relation) || RecoveryInProgress()))
		return relation;

	relation_close(relation, AccessShareLock);
	return NULL;
}

/* Is it a usable B-tree whose first column is a plain column of 64-bit integers? */
bool
index_orders_ids(Relation index)
{
	return index->rd_rel->relkind == RELKIND_INDEX &&
		   index->rd_index->indisvalid &&
		   index->rd_index->indkey.values[0] > 0 &&
		   index->rd_opfamily[0] == INTEGER_BTREE_FAM_OID &&
		   index->rd_opcintype[0] == INT8OID &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

/* The key in this row if it is one that we look for, or else NO_KEY. */
static int64
key_in(TupleTableSlot *row, AttrNumber column, const KeySearch *search)
{
	bool is_null;
	int64 key = DatumGetInt64(slot_getattr(row, column, &is_null));

	CHECK_FOR_INTERRUPTS();
	if (is_null || key < search->low || key > search->high ||
		(search->layout &&
		 layout_machine_of(search->layout, key) != search->machine_id))
		return NO_KEY;
	return key;
}

int64
largest_key_in_index(Relation table, Relation index, const KeySearch *search)
{
	AttrNumber column = index->rd_index->indkey.values[0];
	ScanDirection down = index->rd_indoption[0] & INDOPTION_DESC ?
							 ForwardScanDirection :
							 BackwardScanDirection;
	ScanKeyData bounds[2];
	SysScanDesc scan;
	int64 key = NO_KEY;

	ScanKeyInit(&bounds[0], column, BTGreaterEqualStrategyNumber, F_INT8GE,
				Int64GetDatum(search->low));
	ScanKeyInit(&bounds[1], column, BTLessEqualStrategyNumber, F_INT8LE,
				Int64GetDatum(search->high));

	scan = systable_beginscan_ordered(table, index, GetActiveSnapshot(),
									  lengthof(bounds), bounds);
	for (int64 n = 0; key == NO_KEY && n < search->max_rows &&
					  systable_getnext_ordered(scan, down);
		 n++)
		key = key_in(scan->slot, column, search);
	systable_endscan_ordered(scan);

	return key;
}

/* New rows are mostly at the end of a heap, so a search that may give up starts there. */
static int64
largest_key_in_rows(Relation table, AttrNumber column, const KeySearch *search)
{
	ScanDirection direction =
		search->max_rows != ALL_ROWS &&
				table->rd_tableam == GetHeapamTableAmRoutine() ?
			BackwardScanDirection :
			ForwardScanDirection;
	TableScanDesc scan = table_beginscan_strat(table, GetActiveSnapshot(), 0,
											   NULL, true, false);
	TupleTableSlot *row = table_slot_create(table, NULL);
	int64 largest = NO_KEY;

	for (int64 n = 0;
		 n < search->max_rows && table_scan_getnextslot(scan, direction, row);
		 n++)
	{
		int64 key = key_in(row, column, search);

		largest = Max(largest, key);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);

	return largest;
}

/* Reads one entry of an index if the column has one. */
int64
largest_key(Relation table, AttrNumber column, const KeySearch *search)
{
	ListCell *cell;

	/* The table may have changed since the column was listed. */
	if (table->rd_rel->relkind != RELKIND_RELATION ||
		column > RelationGetNumberOfAttributes(table) ||
		TupleDescAttr(table->rd_att, column - 1)->attlen != sizeof(int64))
		return NO_KEY;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = open_unless_busy(lfirst_oid(cell));
		bool fits = index && index_orders_ids(index) &&
					index->rd_index->indkey.values[0] == column;
		int64 key = fits ? largest_key_in_index(table, index, search) : NO_KEY;

		if (index)
			relation_close(index, AccessShareLock);
		if (fits)
			return key;
	}
	return largest_key_in_rows(table, column, search);
}

/* The columns in which this server stores snowflake keys, as a list of KeyColumn. */
List *
key_columns(void)
{
	MemoryContext context = CurrentMemoryContext;
	List *columns = NIL;

	SPI_connect();
	if (SPI_execute("SELECT rel, attnum, machine_id, col FROM snowflake_internal.stored_key",
					true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not list the snowflake keys");

	MemoryContextSwitchTo(context);
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		KeyColumn *column = palloc(sizeof(KeyColumn));
		Datum values[4];
		bool nulls[lengthof(values)];

		heap_deform_tuple(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, values,
						  nulls);
		*column =
			(KeyColumn){DatumGetObjectId(values[0]), DatumGetInt16(values[1]),
						nulls[2] ? -1 : DatumGetInt32(values[2]),
						TextDatumGetCString(values[3])};
		columns = lappend(columns, column);
	}
	SPI_finish();

	return columns;
}
