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
 *
 * Scripts that go through all sequences reach ours too, as does a publication
 * FOR ALL SEQUENCES, and they must change nothing.  So we go by a copy of the
 * state, which follows the last column in the tuple of reserved_until.  No SQL
 * command reaches it.  We rely on a sequence being one tuple on one page, and on
 * the server to log and to copy that tuple whole.
 *
 * pg_upgrade carries only the columns, so the copy is missing until the next
 * write.  A checksum then tells whether last_value is still what we wrote.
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
 * last_value is an offset plus our value, in which 0 stands for "nothing yet".
 *
 * Versions 1.0 and 1.1 have another offset, no checksums and no copy.  We keep to
 * their format until the extension is updated, as their libraries may still be
 * at work.  After that they must stop, since they would not renew the copy.  They
 * do, because they take the new offset for damage.
 */
#define OFFSET (INT64CONST(1) << 62)
#define OLD_OFFSET (INT64CONST(1) << 61)

/* reserved_until has the checksums of both values above its 48 bits of time. */
#define UNTIL_BITS 48
#define CHECKSUM_BITS 7

typedef struct SequenceData
{
	FormData_pg_sequence_data columns;

	/* The copy, only if has_copy(). */
	int64 until;
	int64 layout_word;
	XLogRecPtr reserved_at;
	Oid generation;
} SequenceData;

#define TUPLE_HEADER_SIZE MAXALIGN(SizeofHeapTupleHeader)
#define TUPLE_SIZE_WITH_COPY (TUPLE_HEADER_SIZE + sizeof(SequenceData))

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

/* The sequence that store_lock() has locked. */
Oid
store_relid(void)
{
	return sequence_oids[UNTIL];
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

/* Locks the store until the transaction ends.  One sequence stands for both. */
void
store_lock(LOCKMODE mode)
{
	lock_sequence(UNTIL, mode);
}

/*
 * store_lock() without the lookup, for a caller that has used the store before.
 * If the sequence is no longer the right one, taking the lock delivers an
 * invalidation, which the caller must watch for.
 */
void
store_lock_again(LOCKMODE mode)
{
	LockRelationOid(sequence_oids[UNTIL], mode);
}

static SequenceData *
data_on(Page page)
{
	char *tuple = PageGetItem(page, PageGetItemId(page, FirstOffsetNumber));

	return (SequenceData *) (tuple + TUPLE_HEADER_SIZE);
}

static bool
has_copy(Page page)
{
	return ItemIdGetLength(PageGetItemId(page, FirstOffsetNumber)) ==
		   TUPLE_SIZE_WITH_COPY;
}

static void
write_copy(Page page, const StoredState *stored, int64 layout_word)
{
	ItemId item = PageGetItemId(page, FirstOffsetNumber);
	char tuple[TUPLE_SIZE_WITH_COPY] = {0};
	SequenceData *data;

	memcpy(tuple, PageGetItem(page, item),
		   Min(ItemIdGetLength(item), sizeof(tuple)));
	if (!PageIndexTupleOverwrite(page, FirstOffsetNumber, tuple, sizeof(tuple)))
		elog(ERROR, "could not extend the tuple of a sequence");

	data = data_on(page);
	data->until = stored->until;
	data->layout_word = layout_word;
	data->reserved_at = stored->reserved_at;
	data->generation = stored->generation;
}

/*
 * Never 0, which is what RESTART leaves.  127 is prime, so a script that adds a
 * round number to the value changes its checksum.
 */
static int64
checksum(int64 value)
{
	return (int64) ((uint64) value % 127 + 1);
}

static int64
last_value_for(int which, int64 until, int64 layout_word, bool is_old_format)
{
	int64 checksums = checksum(layout_word) << CHECKSUM_BITS | checksum(until);

	if (is_old_format)
		return OLD_OFFSET + (which == UNTIL ? until : layout_word);
	return OFFSET +
		   (which == UNTIL ? checksums << UNTIL_BITS | until : layout_word);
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
read_copy(const SequenceData *copy, const SequenceData *layout,
		  StoredState *stored)
{
	stored->until = copy->until;
	stored->pinned = copy->layout_word != 0;
	stored->layout = layout_from_word(copy->layout_word);
	stored->reserved_at = copy->reserved_at;
	stored->generation = copy->generation;

	/* The next write mends the columns, which are all that pg_upgrade carries. */
	stored->is_up_to_date =
		layout->columns.last_value == OFFSET + copy->layout_word &&
		copy->columns.last_value ==
			last_value_for(UNTIL, copy->until, copy->layout_word, false);
}

/* Reads sequences that have no copy.  What others have set counts as nothing. */
static void
read_columns(const SequenceData *until, const SequenceData *layout,
			 bool is_old_format, const Declaration *declaration,
			 StoredState *stored)
{
	int64 offset = is_old_format ? OLD_OFFSET : OFFSET;
	int64 word = layout->columns.last_value - offset;
	int64 value = until->columns.last_value - offset;
	bool until_is_ours = epoch_is_valid(value);

	/* setval() sets is_called.  So did version 1.0, which had no declarations. */
	bool layout_is_ours =
		!layout->columns.is_called || !declaration->is_possible;

	if (!is_old_format)
	{
		int64 checksums = value >> UNTIL_BITS;

		value &= (INT64CONST(1) << UNTIL_BITS) - 1;
		until_is_ours =
			(checksums & field_max(CHECKSUM_BITS)) == checksum(value);
		layout_is_ours = checksums >> CHECKSUM_BITS == checksum(word);
	}

	stored->until = until_is_ours ? value : 0;
	stored->layout = layout_from_word(word);
	stored->pinned = layout_is_ours && layout_can_generate(&stored->layout);
	stored->is_up_to_date = is_old_format && stored->pinned;

	/*
	 * A declaration outlasts damage to the sequences, so go by it.  But not by
	 * one that this transaction made, which its validator has yet to compare
	 * with the pinned layout.
	 */
	if (declaration->has_layout && !declaration->is_new)
	{
		stored->layout = declaration->layout;
		stored->pinned = true;
	}
	stored->is_lost = !until_is_ours || (!layout_is_ours && !stored->pinned);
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

	/* No catalog may be read under a page's lock.  A copy never goes away. */
	LockBuffer(store->buffers[UNTIL], buffer_mode);
	if (!has_copy(page))
	{
		LockBuffer(store->buffers[UNTIL], BUFFER_LOCK_UNLOCK);
		declaration = declaration_read();
		LockBuffer(store->buffers[UNTIL], buffer_mode);
	}
	LockBuffer(store->buffers[LAYOUT], buffer_mode);
	layout = data_on(BufferGetPage(store->buffers[LAYOUT]));

	stored->generation = RelationGetRelFileNumber(store->relations[UNTIL]);
	stored->reserved_at = stored->lsn =
		BufferGetLSNAtomic(store->buffers[UNTIL]);
	store->is_old_format =
		!has_copy(page) && data_on(page)->columns.last_value < OFFSET;

	if (has_copy(page))
		read_copy(data_on(page), layout, stored);
	else
		read_columns(data_on(page), layout, store->is_old_format, &declaration,
					 stored);
}

/* Writes both values in one WAL record, which the caller must flush. */
void
store_write(const Store *store, StoredState *stored)
{
	int64 word = stored->pinned ? layout_to_word(&stored->layout) : 0;
	GenericXLogState *xlog = GenericXLogStart(store->relations[UNTIL]);

	Assert(!stored->pinned || layout_can_generate(&stored->layout));

	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
	{
		/* The page is nearly empty, so its image takes about 100 bytes. */
		Page page = GenericXLogRegisterBuffer(xlog, store->buffers[i],
											  GENERIC_XLOG_FULL_IMAGE);
		Form_pg_sequence_data columns = &data_on(page)->columns;

		/*
		 * With is_called false, pg_sequences shows no last_value, so a script
		 * that raises every sequence finds nothing to add to.
		 */
		*columns = (FormData_pg_sequence_data){
			.last_value =
				last_value_for(i, stored->until, word, store->is_old_format)};
		if (i == UNTIL && !store->is_old_format)
			write_copy(page, stored, word);
	}
	stored->lsn = GenericXLogFinish(xlog);
	stored->is_up_to_date = true;
	stored->is_lost = false;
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
	StoredState emptied;

	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		ResetSequence(lock_sequence(i, AccessExclusiveLock));
	CommandCounterIncrement();

	store_open(&store, BUFFER_LOCK_EXCLUSIVE, &emptied);
	if (!OidIsValid(stored->generation))
	{
		stored->generation = RelationGetRelFileNumber(store.relations[UNTIL]);
		stored->reserved_at = GetXLogInsertRecPtr();
	}
	store.is_old_format &= keep_format;
	store_write(&store, stored);
	store_close(&store);
}

/*
 * Gives the sequences new files that hold this state, as ALTER SEQUENCE RESTART
 * does.  So a rollback undoes this, and the transaction's later writes too.
 * A state that was not read from the store begins a new generation.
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
