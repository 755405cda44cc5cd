/*
 * freeze.c
 *	  Letting older snapshots see the rows of a table that was just rewritten.
 *
 * ALTER TABLE writes the rows as its own transaction's, so a snapshot from
 * before its commit finds the table empty.  We cannot wait for such snapshots
 * to end, since every statement that waits for our lock has one.  So we mark
 * the rows as frozen, as COPY FREEZE and REFRESH MATERIALIZED VIEW do.
 *
 * That is safe only in a file which a rollback of this step would remove.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "storage/bufmgr.h"

#include "shared/compat.h"
#include "shared/owner.h"

static void
freeze_page(Page page)
{
	OffsetNumber last = PageGetMaxOffsetNumber(page);

	for (OffsetNumber i = FirstOffsetNumber; i <= last; i++)
	{
		ItemId item = PageGetItemId(page, i);
		HeapTupleHeader row;

		if (!ItemIdIsNormal(item))
			continue;

		/* Of a row that was updated since, only one version may show. */
		row = (HeapTupleHeader) PageGetItem(page, item);
		if (!(row->t_infomask & HEAP_UPDATED) &&
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row)))
			HeapTupleHeaderSetXminFrozen(row);
	}
}

static void
freeze_table(Relation table)
{
	BlockNumber count = RelationGetNumberOfBlocks(table);
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKWRITE);

	if (count > 0 &&
		table->rd_newRelfilelocatorSubid != GetCurrentSubTransactionId())
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("table \"%s\" was not rewritten in this subtransaction",
						RelationGetRelationName(table)),
				 errhint("Call snowflake_adopt(), or use VACUUM FREEZE.")));

	for (BlockNumber block = 0; block < count; block++)
	{
		Buffer buffer;

		CHECK_FOR_INTERRUPTS();
		buffer = ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL,
									strategy);
		LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
		if (!PageIsNew(BufferGetPage(buffer)))
		{
			GenericXLogState *xlog = GenericXLogStart(table);

			freeze_page(GenericXLogRegisterBuffer(xlog, buffer, 0));
			(void) GenericXLogFinish(xlog);
		}
		UnlockReleaseBuffer(buffer);
	}
	FreeAccessStrategy(strategy);
}

/* (table): does nothing unless its access method is heap. */
PG_FUNCTION_INFO_V1(snowflake_adopt_freeze);
Datum
snowflake_adopt_freeze(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	Relation table;

	lock_own_relation(relid, AccessExclusiveLock);
	table = table_open(relid, NoLock);
	if (table->rd_tableam == GetHeapamTableAmRoutine())
		freeze_table(table);
	table_close(table, NoLock);

	PG_RETURN_VOID();
}
