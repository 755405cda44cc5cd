/*
 * apply.c
 *	  Making a row of the copy equal to the table's.
 *
 * To apply a key is to make the copy's row with that key equal to the table's,
 * whatever happened in between.  So the order of changes does not matter, and
 * it does no harm to apply a key twice.
 *
 * Nobody else changes that row of the copy meanwhile.  While the trigger logs,
 * only the job writes the copy.  Later each writer does, and it has locked the
 * table's row by changing it.
 *
 * The owner can put any table in the copy's place, so its form is checked.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "online/apply.h"
#include "online/compat.h"
#include "shared/execute.h"

static bool
identifies_rows(Relation index)
{
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		if (index->rd_index->indkey.values[i] <= 0)
			return false;

	return index->rd_rel->relam == BTREE_AM_OID &&
		   index->rd_index->indisunique && index->rd_index->indisvalid &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

/* Returns NULL unless it is an index of the table that identifies its rows. */
Relation
open_key_index(Relation table, Oid index_id)
{
	Relation index;

	if (!is_heap_table(table) ||
		!list_member_oid(RelationGetIndexList(table), index_id))
		return NULL;

	index = index_open(index_id, AccessShareLock);
	if (identifies_rows(index))
		return index;
	index_close(index, NoLock);
	return NULL;
}

static bool
compares_alike(Relation a, Relation b)
{
	if (IndexRelationGetNumberOfKeyAttributes(a) !=
		IndexRelationGetNumberOfKeyAttributes(b))
		return false;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(a); i++)
		if (a->rd_index->indkey.values[i] != b->rd_index->indkey.values[i] ||
			a->rd_opfamily[i] != b->rd_opfamily[i] ||
			a->rd_indcollation[i] != b->rd_indcollation[i])
			return false;
	return true;
}

static Relation
open_equal_index(Relation copy, Relation key_index)
{
	List *indexes = RelationGetIndexList(copy);
	ListCell *cell;

	foreach(cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		if (identifies_rows(index) && compares_alike(index, key_index))
			return index;
		index_close(index, NoLock);
	}
	return NULL;
}

static bool
is_widened(Form_pg_attribute column, Form_pg_attribute copied)
{
	if (copied->atttypid == INT8ARRAYOID)
		return column->atttypid == INT2ARRAYOID ||
			   column->atttypid == INT4ARRAYOID;
	return copied->atttypid == INT8OID &&
		   (column->atttypid == INT2OID || column->atttypid == INT4OID);
}

static bool
has_form_of(Relation copy, Relation table)
{
	if (RelationGetNumberOfAttributes(copy) !=
		RelationGetNumberOfAttributes(table))
		return false;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
		Form_pg_attribute copied = TupleDescAttr(RelationGetDescr(copy), i);

		/* A dropped column has no type. */
		if (column->atttypid != copied->atttypid && !is_widened(column, copied))
			return false;
	}
	return true;
}

/* We fire no trigger, and the key's other end may be another role's table. */
static bool
is_tied_by_foreign_key(Relation copy)
{
	const TriggerDesc *triggers = copy->trigdesc;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (RI_FKey_trigger_type(triggers->triggers[i].tgfoid) !=
			RI_TRIGGER_NONE)
			return true;
	return false;
}

static Datum
widen_integer(Datum value, Oid type)
{
	return Int64GetDatum(type == INT2OID ? DatumGetInt16(value) :
										   DatumGetInt32(value));
}

static Datum
widen_array(ArrayType *array)
{
	Oid type = ARR_ELEMTYPE(array);
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(array, type, type == INT2OID ? 2 : 4, true,
					  type == INT2OID ? TYPALIGN_SHORT : TYPALIGN_INT,
					  &elements, &nulls, &count);
	for (int i = 0; i < count; i++)
		elements[i] = widen_integer(elements[i], type);

	return PointerGetDatum(construct_md_array(elements, nulls, ARR_NDIM(array),
											  ARR_DIMS(array),
											  ARR_LBOUND(array), INT8OID,
											  sizeof(int64), FLOAT8PASSBYVAL,
											  TYPALIGN_DOUBLE));
}

static Datum
value_for_copy(Relation table, Relation copy, int i, Datum value)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

	if (!is_widened(column, TupleDescAttr(RelationGetDescr(copy), i)))
		return value;
	if (column->attlen == -1)
		return widen_array(DatumGetArrayTypeP(value));
	return widen_integer(value, column->atttypid);
}

/* Looks in the table or in its copy.  The slot is empty if there is no row. */
static TupleTableSlot *
find_row(Relation relation, Relation index, const RowKey *key,
		 Snapshot snapshot)
{
	TupleTableSlot *row = table_slot_create(relation, NULL);
	ScanKeyData conditions[INDEX_MAX_KEYS];
	IndexScanDesc scan;

	for (int i = 0; i < key_length(key); i++)
	{
		Oid type = index->rd_opcintype[i];
		Oid equals = get_opfamily_member(index->rd_opfamily[i], type, type,
										 BTEqualStrategyNumber);

		ScanKeyEntryInitialize(&conditions[i], 0, (AttrNumber) (i + 1),
							   BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[i], get_opcode(equals),
							   value_for_copy(key->table, relation,
											  key_column(key, i)->attnum - 1,
											  key->values[i]));
	}

	scan = index_beginscan(relation, index, snapshot, NULL, key_length(key), 0,
						   SO_NONE);
	index_rescan(scan, conditions, key_length(key), NULL, 0);
	if (index_getnext_slot(scan, ForwardScanDirection, row))
		slot_getallattrs(row);
	else
		ExecClearTuple(row);
	index_endscan(scan);

	return row;
}

static bool
is_our_version(TupleTableSlot *row)
{
	bool is_null;
	Datum xmin =
		slot_getsysattr(row, MinTransactionIdAttributeNumber, &is_null);

	return TransactionIdIsCurrentTransactionId(DatumGetTransactionId(xmin));
}

static bool
is_toasted(TupleTableSlot *row, int i)
{
	return !TupIsNull(row) &&
		   TupleDescAttr(row->tts_tupleDescriptor, i)->attlen == -1 &&
		   !slot_attisnull(row, i + 1) &&
		   VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(row->tts_values[i]));
}

/* Whether the copy's TOAST table has this column's value already. */
static bool
has_large_value(TupleTableSlot *copied, TupleTableSlot *row,
				TupleTableSlot *old_row, int i)
{
	if (!is_toasted(copied, i) || !is_toasted(row, i))
		return false;

	/*
	 * Until this transaction changes them, the two rows are equal.  Then it is
	 * enough to compare the table's old and new pointer.
	 */
	if (old_row != NULL && !is_our_version(old_row) && !is_our_version(copied))
	{
		slot_getallattrs(old_row);
		return is_toasted(old_row, i) &&
			   datumIsEqual(old_row->tts_values[i], row->tts_values[i], false,
							-1);
	}
	return datum_image_eq(copied->tts_values[i], row->tts_values[i], false, -1);
}

/*
 * A row is updated, not replaced, so that a foreign key check or a FOR UPDATE
 * that spans the switch finds its next version.
 */
static bool
copy_row(Relation table, Relation copy, TupleTableSlot *row,
		 TupleTableSlot *old_row, TupleTableSlot *copied, Writer writer)
{
	TupleTableSlot *fresh =
		MakeSingleTupleTableSlot(RelationGetDescr(copy), &TTSOpsHeapTuple);
	bool is_written;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		fresh->tts_isnull[i] =
			row->tts_isnull[i] ||
			TupleDescAttr(RelationGetDescr(table), i)->attisdropped;
		if (fresh->tts_isnull[i])
			fresh->tts_values[i] = (Datum) 0;
		else if (has_large_value(copied, row, old_row, i))
			fresh->tts_values[i] = copied->tts_values[i];
		else
			fresh->tts_values[i] =
				value_for_copy(table, copy, i, row->tts_values[i]);
	}

	is_written = write_row(copy, TupIsNull(copied) ? NULL : &copied->tts_tid,
						   ExecStoreVirtualTuple(fresh), writer);
	ExecDropSingleTupleTableSlot(fresh);
	return is_written;
}

/*
 * old_row is the table's row with this key before an update, or NULL.  Returns
 * false if the copy could not be made equal.
 */
bool
apply_key(const RowKey *key, TupleTableSlot *old_row, Writer writer)
{
	Relation copy = open_work_table(key->table, "copy");
	Relation index = NULL;
	bool is_applied = false;

	if (copy == NULL)
		return false;
	if (has_form_of(copy, key->table) && !is_tied_by_foreign_key(copy))
		index = open_equal_index(copy, key->index);

	if (index != NULL)
	{
		/*
		 * A writer's own snapshot may be older than the copy.  The job holds no
		 * lock on the row, and needs a snapshot to keep its large values.
		 */
		TupleTableSlot *row =
			find_row(key->table, key->index, key,
					 writer == WRITER_JOB ? GetActiveSnapshot() : SnapshotSelf);
		TupleTableSlot *copied = find_row(copy, index, key, SnapshotSelf);

		/* No command may change a row that it wrote itself. */
		if (!TupIsNull(copied) && is_our_version(copied))
			CommandCounterIncrement();

		is_applied = true;
		if (!TupIsNull(row))
			is_applied =
				copy_row(key->table, copy, row, old_row, copied, writer);
		else if (!TupIsNull(copied))
			simple_table_tuple_delete(copy, &copied->tts_tid, InvalidSnapshot);

		ExecDropSingleTupleTableSlot(row);
		ExecDropSingleTupleTableSlot(copied);
		index_close(index, NoLock);
	}
	table_close(copy, NoLock);
	return is_applied;
}

static bool
key_from_arguments(RowKey *key, FunctionCallInfo fcinfo, int first)
{
	if (key->index == NULL || PG_NARGS() - first != key_length(key))
		return false;

	for (int i = 0; i < key_length(key); i++)
	{
		if (get_fn_expr_argtype(fcinfo->flinfo, first + i) !=
			key_column(key, i)->atttypid)
			return false;
		key->values[i] = PG_GETARG_DATUM(first + i);
	}
	return true;
}

/* (table, key index, the key's values...) */
PG_FUNCTION_INFO_V1(snowflake_online_apply);
Datum
snowflake_online_apply(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	RowKey key = {0};
	Caller caller;

	check_can_write("snowflake_adopt_online()");
	lock_own_relation(relid, AccessShareLock);
	caller = become_owner_of(relid);
	key.table = table_open(relid, NoLock);
	key.index = open_key_index(key.table, PG_GETARG_OID(1));

	if (!key_from_arguments(&key, fcinfo, 2) ||
		!apply_key(&key, NULL, WRITER_JOB))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("the work tables of \"%s\" do not fit it",
							   RelationGetRelationName(key.table)),
						errhint("Abandon the job, and call again.")));

	index_close(key.index, NoLock);
	table_close(key.table, NoLock);
	leave_owner(&caller);
	PG_RETURN_VOID();
}
