/*
 * store.c
 *	  The two sequences that keep a database's layout and reservation.
 *
 * Sequences ignore rollback, and they follow a database to its replicas and
 * through pg_upgrade, so we need no file of our own.
 *
 * We change their pages through generic WAL rather than with setval().  That
 * makes reading, deciding and writing both values one atomic step under the
 * buffer locks, and it needs neither a transaction ID nor the owner's rights.
 * We rely only on a sequence being one tuple on one page.  Its log_cnt stays 0,
 * since nextval() always fails on ours.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/sequence.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "state/store.h"

/*
 * Each value that we write has this bit, and a restarted sequence lacks it.
 * The bit alone means "nothing yet".  snowflake--1.0.sql knows it too.
 */
#define MARKER (INT64CONST(1) << 61)

/* In the order of locking, and of creation, which DROP EXTENSION follows. */
enum
{
	UNTIL,
	LAYOUT,
};

static const char *const sequence_names[NUM_STORE_SEQUENCES] = {
	[UNTIL] = "reserved_until",
	[LAYOUT] = "pinned_layout",
};

/* As last looked up; good while the relation is locked. */
static Oid sequence_oids[NUM_STORE_SEQUENCES];

bool
store_has_relation(Oid relid)
{
	return relid == sequence_oids[UNTIL] || relid == sequence_oids[LAYOUT];
}

/* RangeVarGetRelid() would ask the caller for rights on the schema. */
static Oid
find_sequence(int which)
{
	Oid relid = get_relname_relid(sequence_names[which],
								  get_namespace_oid(STORE_SCHEMA, true));

	if (get_rel_relkind(relid) != RELKIND_SEQUENCE)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("sequence %s.%s does not exist", STORE_SCHEMA,
						sequence_names[which]),
				 errhint("Create the snowflake extension if it was dropped. If it was renamed in part, or made from another project's files, drop it and create it again.")));
	return relid;
}

/* Only a lookup made under the lock counts: DDL may commit while we wait. */
static Oid
lock_sequence(int which, LOCKMODE mode)
{
	Oid relid = find_sequence(which);

	for (;;)
	{
		Oid locked = relid;

		LockRelationOid(locked, mode);
		relid = find_sequence(which);
		if (relid == locked)
			return sequence_oids[which] = relid;
		UnlockRelationOid(locked, mode);
	}
}

/* Locks the store until the transaction ends. */
void
store_lock(LOCKMODE mode)
{
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		lock_sequence(i, mode);
}

/*
 * The same without the lookup, for a caller that has used the store before and
 * that learns from an invalidation whether it was still the right one.
 */
void
store_lock_again(LOCKMODE mode)
{
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		LockRelationOid(sequence_oids[i], mode);
}

static Form_pg_sequence_data
sequence_on(Page page)
{
	HeapTupleData tuple;

	tuple.t_data =
		(HeapTupleHeader) PageGetItem(page,
									  PageGetItemId(page, FirstOffsetNumber));
	return (Form_pg_sequence_data) GETSTRUCT(&tuple);
}

/* Locks the pages, exclusively for store_write(), and reads them. */
void
store_open(Store *store, int buffer_mode, StoredState *stored)
{
	int64 values[NUM_STORE_SEQUENCES];

	/* Wait for heavyweight locks and for I/O before any page is locked. */
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
	{
		store->relations[i] =
			relation_open(lock_sequence(i, AccessShareLock), NoLock);
		store->buffers[i] = ReadBuffer(store->relations[i], 0);
	}

	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
	{
		LockBuffer(store->buffers[i], buffer_mode);
		values[i] =
			sequence_on(BufferGetPage(store->buffers[i]))->last_value - MARKER;
	}

	*stored = (StoredState){
		.relfilenumber = RelationGetRelFileNumber(store->relations[UNTIL]),
		.pinned = values[LAYOUT] != 0,
		.layout = layout_from_word(values[LAYOUT]),
		.until = values[UNTIL],
	};

	if (stored->until < 0 || stored->until > MAX_EPOCH_MS ||
		(stored->pinned ? !layout_is_valid(&stored->layout) :
						  stored->until != 0))
		*stored = (StoredState){.damaged = true};
}

/* Writes both values in one WAL record, which the caller must flush. */
void
store_write(const Store *store, const StoredState *stored)
{
	const int64 values[NUM_STORE_SEQUENCES] = {
		[UNTIL] = stored->until,
		[LAYOUT] = stored->pinned ? layout_to_word(&stored->layout) : 0,
	};
	GenericXLogState *xlog = GenericXLogStart(store->relations[UNTIL]);

	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
	{
		/* Less its hole, the image of such a page is about 80 bytes. */
		Form_pg_sequence_data sequence =
			sequence_on(GenericXLogRegisterBuffer(xlog, store->buffers[i],
												  GENERIC_XLOG_FULL_IMAGE));

		sequence->last_value = MARKER + values[i];
		sequence->is_called = true;
	}
	GenericXLogFinish(xlog);
}

/* Returns how far the WAL must be flushed for the values to be durable. */
XLogRecPtr
store_close(const Store *store)
{
	XLogRecPtr lsn = BufferGetLSNAtomic(store->buffers[UNTIL]);

	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		UnlockReleaseBuffer(store->buffers[i]);
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		relation_close(store->relations[i], AccessShareLock);

	return lsn;
}

/*
 * Empties the store.  The sequences get new files, as from ALTER SEQUENCE
 * RESTART, so this one change does roll back.
 */
void
store_reset(void)
{
	Store store;
	StoredState stored;

	store_lock(AccessExclusiveLock);
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		ResetSequence(sequence_oids[i]);
	CommandCounterIncrement();

	store_open(&store, BUFFER_LOCK_EXCLUSIVE, &stored);
	store_write(&store, &(StoredState){0});
	store_close(&store);
}
