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
 * We rely only on a sequence being one tuple on one page.
 *
 * Scripts that go through all sequences reach ours too, and must change nothing.
 * So each tuple has a second copy of its value, after the last column, and we
 * go by that copy.  No SQL command reaches it, and setval() and ALTER SEQUENCE
 * carry it along, since they change a sequence's columns in place.
 *
 * The copy is missing until the first write after pg_upgrade, which carries only
 * last_value and is_called.  We leave is_called false, so true then means that
 * somebody else has set the value.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "commands/sequence.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "store/declaration.h"
#include "store/store.h"

/*
 * last_value is this plus our value, and 0 stands for "nothing yet".
 *
 * Versions 1.0 and 1.1 have another offset and no copy.  We keep to their format
 * until the extension is updated, as their libraries may still be at work.  The
 * new offset makes those refuse, since we would overlook their reservations.
 */
#define OFFSET (INT64CONST(1) << 62)
#define OLD_OFFSET (INT64CONST(1) << 61)

typedef struct SequenceData
{
	FormData_pg_sequence_data columns;
	int64 copy; /* only if has_copy() */
} SequenceData;

#define TUPLE_HEADER_SIZE MAXALIGN(SizeofHeapTupleHeader)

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
look_up_sequence(int which)
{
	return get_relname_relid(sequence_names[which],
							 get_namespace_oid(STORE_SCHEMA, true));
}

bool
store_exists(void)
{
	return OidIsValid(look_up_sequence(UNTIL));
}

static Oid
find_sequence(int which)
{
	Oid relid = look_up_sequence(which);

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

static char *
tuple_on(Page page)
{
	return (char *) PageGetItem(page, PageGetItemId(page, FirstOffsetNumber));
}

static SequenceData *
data_on(Page page)
{
	return (SequenceData *) (tuple_on(page) + TUPLE_HEADER_SIZE);
}

static bool
has_copy(Page page)
{
	return ItemIdGetLength(PageGetItemId(page, FirstOffsetNumber)) ==
		   TUPLE_HEADER_SIZE + sizeof(SequenceData);
}

static void
write_copy(Page page, int64 value)
{
	char tuple[TUPLE_HEADER_SIZE + sizeof(SequenceData)] = {0};

	memcpy(tuple, tuple_on(page),
		   ItemIdGetLength(PageGetItemId(page, FirstOffsetNumber)));
	if (!PageIndexTupleOverwrite(page, FirstOffsetNumber, tuple, sizeof(tuple)))
		elog(ERROR, "could not extend the tuple of a sequence");
	data_on(page)->copy = value;
}

void
store_check_logged(const StoredState *stored)
{
	if (stored->is_unlogged)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("the sequences in schema %s are unlogged", STORE_SCHEMA),
				 errdetail("After a crash, snowflake IDs could repeat."),
				 errhint("Run ALTER SEQUENCE ... SET LOGGED for %s.%s and %s.%s.",
						 STORE_SCHEMA, sequence_names[UNTIL], STORE_SCHEMA,
						 sequence_names[LAYOUT])));
}

static void
read_copies(const SequenceData *until, const SequenceData *layout,
			StoredState *stored)
{
	stored->until = until->copy;
	stored->pinned = layout->copy != 0;
	stored->layout = layout_from_word(layout->copy);

	/* If someone has moved the columns, mend them for pg_upgrade. */
	stored->is_written = until->columns.last_value == OFFSET + until->copy &&
						 layout->columns.last_value == OFFSET + layout->copy &&
						 !until->columns.is_called &&
						 !layout->columns.is_called;
}

/* For sequences with no copy. */
static void
read_columns(const SequenceData *until, const SequenceData *layout,
			 bool is_old_format, const Declaration *declaration,
			 StoredState *stored)
{
	int64 offset = is_old_format ? OLD_OFFSET : OFFSET;

	/* Version 1.0, which has no declarations, sets is_called itself. */
	bool layout_is_ours =
		!layout->columns.is_called || !declaration->is_possible;

	stored->layout = layout_from_word(layout->columns.last_value - offset);
	stored->pinned = layout_is_ours && layout_can_generate(&stored->layout);

	/* One that is just arriving has yet to be compared with our layout. */
	if (declaration->has_layout && !declaration->is_new)
	{
		stored->layout = declaration->layout;
		stored->pinned = true;
	}

	/* An old library goes on from any reservation, so there we must too. */
	stored->until = until->columns.last_value - offset;
	stored->has_lost_until = !epoch_is_valid(stored->until) ||
							 (until->columns.is_called && !is_old_format);
	if (stored->has_lost_until)
		stored->until = 0;

	stored->is_written = is_old_format && stored->pinned && layout_is_ours;
}

/* Locks the pages, exclusively for store_write(), and reads them. */
void
store_open(Store *store, int buffer_mode, StoredState *stored)
{
	Declaration declaration = {0};
	Page page;
	const SequenceData *layout;

	*stored = (StoredState){0};

	/* Wait for heavyweight locks and for I/O before any page is locked. */
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
	{
		store->relations[i] =
			relation_open(lock_sequence(i, AccessShareLock), NoLock);
		stored->is_unlogged |= !RelationIsPermanent(store->relations[i]);

		/* A standby has no page for an unlogged sequence. */
		if (RecoveryInProgress())
			store_check_logged(stored);
		store->buffers[i] = ReadBuffer(store->relations[i], 0);
	}
	page = BufferGetPage(store->buffers[UNTIL]);

	/* So must the catalogs be read.  A copy may come meanwhile, but never go. */
	LockBuffer(store->buffers[UNTIL], buffer_mode);
	if (!has_copy(page))
	{
		LockBuffer(store->buffers[UNTIL], BUFFER_LOCK_UNLOCK);
		declaration = declaration_read();
		LockBuffer(store->buffers[UNTIL], buffer_mode);
	}
	LockBuffer(store->buffers[LAYOUT], buffer_mode);
	layout = data_on(BufferGetPage(store->buffers[LAYOUT]));

	stored->relfilenumber = RelationGetRelFileNumber(store->relations[UNTIL]);
	stored->lsn = BufferGetLSNAtomic(store->buffers[UNTIL]);
	store->is_old_format =
		!has_copy(page) && data_on(page)->columns.last_value < OFFSET;

	if (has_copy(page))
		read_copies(data_on(page), layout, stored);
	else
		read_columns(data_on(page), layout, store->is_old_format, &declaration,
					 stored);
}

/* Writes both values in one WAL record, which the caller must flush. */
void
store_write(const Store *store, StoredState *stored)
{
	const int64 values[NUM_STORE_SEQUENCES] = {
		[UNTIL] = stored->until,
		[LAYOUT] = stored->pinned ? layout_to_word(&stored->layout) : 0,
	};
	GenericXLogState *xlog = GenericXLogStart(store->relations[UNTIL]);

	Assert(!stored->pinned || layout_can_generate(&stored->layout));

	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
	{
		/* Less its hole, the image of such a page is about 90 bytes. */
		Page page = GenericXLogRegisterBuffer(xlog, store->buffers[i],
											  GENERIC_XLOG_FULL_IMAGE);
		Form_pg_sequence_data columns = &data_on(page)->columns;

		columns->last_value =
			values[i] + (store->is_old_format ? OLD_OFFSET : OFFSET);
		columns->log_cnt = 0;
		columns->is_called = false;
		if (!store->is_old_format)
			write_copy(page, values[i]);
	}
	stored->lsn = GenericXLogFinish(xlog);
	stored->is_written = true;
	stored->has_lost_until = false;
}

void
store_close(const Store *store)
{
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		UnlockReleaseBuffer(store->buffers[i]);
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		relation_close(store->relations[i], AccessShareLock);
}

/* What the store holds now, flushed or not.  Works on a standby. */
StoredState
store_read(void)
{
	Store store;
	StoredState stored;

	store_open(&store, BUFFER_LOCK_SHARE, &stored);
	store_close(&store);

	return stored;
}

static void
write_to_new_files(StoredState *stored, bool keep_format)
{
	Store store;
	StoredState ignored;

	store_lock(AccessExclusiveLock);
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		ResetSequence(sequence_oids[i]);
	CommandCounterIncrement();

	store_open(&store, BUFFER_LOCK_EXCLUSIVE, &ignored);
	store.is_old_format &= keep_format;
	store_write(&store, stored);
	store_close(&store);
}

/*
 * Gives the sequences new files that hold this state, as ALTER SEQUENCE RESTART
 * does.  So a rollback undoes this, and the transaction's later writes too.
 */
void
store_replace(StoredState stored)
{
	write_to_new_files(&stored, true);
}

/* For the extension's scripts: brings the sequences into today's format. */
PG_FUNCTION_INFO_V1(snowflake_format_store);
Datum
snowflake_format_store(PG_FUNCTION_ARGS)
{
	StoredState stored;

	store_lock(ExclusiveLock);
	stored = store_read();
	write_to_new_files(&stored, false);

	PG_RETURN_VOID();
}
