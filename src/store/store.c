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
 * Scripts that go through all sequences reach ours too.  We leave is_called
 * false, and setval() and nextval() make it true.  A declared layout counts
 * whatever its sequence holds, and the next write mends the sequence.  The
 * reservation is safe to move on, but not back, so a move is reported.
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
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "settings.h"
#include "state/declaration.h"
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

static Form_pg_sequence_data
sequence_on(Page page)
{
	HeapTupleData tuple;

	tuple.t_data =
		(HeapTupleHeader) PageGetItem(page,
									  PageGetItemId(page, FirstOffsetNumber));
	return (Form_pg_sequence_data) GETSTRUCT(&tuple);
}

/* Says why IDs cannot be generated from this state, or NULL. */
const char *
store_problem(const StoredState *stored)
{
	if (stored->fault)
		return "The sequences in schema " STORE_SCHEMA
			   " were altered, so no ID can be generated until snowflake_reset().";
	if (stored->is_unlogged)
		return "The sequences in schema " STORE_SCHEMA
			   " are unlogged, so no ID can be generated until they are logged again.";
	return NULL;
}

/* Raises an error unless the state can be read or, if asked, changed. */
void
store_check(const StoredState *stored, bool for_writing)
{
	if (stored->fault)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("the sequences in schema %s were altered", STORE_SCHEMA),
				 errdetail("The layout or the time of the last snowflake ID is lost."),
				 errhint("In one transaction, call snowflake_reset(), snowflake_pin() with the old layout, and snowflake_advance() with the largest ID in use.")));

	if (stored->is_unlogged && for_writing)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("the sequences in schema %s are unlogged", STORE_SCHEMA),
				 errdetail("After a crash, snowflake IDs could repeat."),
				 errhint("Run ALTER SEQUENCE ... SET LOGGED for %s.%s and %s.%s.",
						 STORE_SCHEMA, sequence_names[UNTIL], STORE_SCHEMA,
						 sequence_names[LAYOUT])));
}

/*
 * Could somebody else have set the layout's sequence to this?  The library of
 * 1.0 sets is_called too.  On an updated catalog, it writes either a declared
 * layout or, for a first ID, that of the settings.
 */
static bool
may_be_foreign(Form_pg_sequence_data sequence, const Layout *layout,
			   const Declaration *declaration)
{
	Layout from_settings;

	if (!sequence->is_called || !declaration->is_possible)
		return false;
	return declaration->has_layout ||
		   settings_try_layout(&from_settings) != NULL ||
		   !layout_equal(layout, &from_settings);
}

/* Works out the state from the locked pages and the declaration. */
static void
interpret(const Store *store, const Declaration *declaration,
		  StoredState *stored)
{
	Form_pg_sequence_data sequence =
		sequence_on(BufferGetPage(store->buffers[LAYOUT]));
	int64 word = sequence->last_value - MARKER;
	Layout layout = layout_from_word(word);
	Form_pg_sequence_data until =
		sequence_on(BufferGetPage(store->buffers[UNTIL]));
	bool is_trusted = layout_can_generate(&layout) &&
					  !may_be_foreign(sequence, &layout, declaration);

	stored->until = until->last_value - MARKER;
	stored->was_moved = until->is_called && declaration->has_layout;
	stored->layout = declaration->has_layout ? declaration->layout : layout;
	stored->is_written = is_trusted && layout_equal(&layout, &stored->layout);
	stored->declaration =
		declaration->has_layout ? declaration->function : InvalidOid;
	stored->first_dated_id = declaration->first_dated_id;
	stored->pinned = stored->is_written || declaration->has_layout;

	if (!epoch_is_valid(stored->until) ||
		(!stored->pinned && (word != 0 || stored->until != 0)))
		stored->fault = STORE_ALTERED;
	else if (declaration->is_new && is_trusted && !stored->is_written)
	{
		stored->fault = STORE_OTHER_LAYOUT;
		stored->layout = layout;
	}

	if (stored->fault)
	{
		stored->pinned = false;
		stored->until = 0;
	}
}

/* Locks the pages, exclusively for store_write(), and reads them. */
void
store_open(Store *store, int buffer_mode, StoredState *stored)
{
	Declaration declaration;

	*stored = (StoredState){0};

	/* Wait for heavyweight locks and for I/O before any page is locked. */
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
	{
		store->relations[i] =
			relation_open(lock_sequence(i, AccessShareLock), NoLock);
		stored->is_unlogged |= !RelationIsPermanent(store->relations[i]);

		/* A standby has no page for an unlogged sequence. */
		store_check(stored, RecoveryInProgress());
		store->buffers[i] = ReadBuffer(store->relations[i], 0);
	}
	declaration = declaration_read();

	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		LockBuffer(store->buffers[i], buffer_mode);

	stored->relfilenumber = RelationGetRelFileNumber(store->relations[UNTIL]);
	stored->lsn = BufferGetLSNAtomic(store->buffers[UNTIL]);
	interpret(store, &declaration, stored);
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
		/* Less its hole, the image of such a page is about 80 bytes. */
		Form_pg_sequence_data sequence =
			sequence_on(GenericXLogRegisterBuffer(xlog, store->buffers[i],
												  GENERIC_XLOG_FULL_IMAGE));

		sequence->last_value = MARKER + values[i];
		sequence->log_cnt = 0;
		sequence->is_called = false;
	}
	stored->lsn = GenericXLogFinish(xlog);
	stored->is_written = stored->pinned;
	stored->was_moved = false;
}

void
store_close(const Store *store)
{
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		UnlockReleaseBuffer(store->buffers[i]);
	for (int i = 0; i < NUM_STORE_SEQUENCES; i++)
		relation_close(store->relations[i], AccessShareLock);
}

/* Makes every backend read the state again, once this transaction commits. */
void
store_invalidate(void)
{
	CacheInvalidateRelcacheByRelid(store_invalidation_relid());
}

/* A plan that depends on this relation is dropped by store_invalidate(). */
Oid
store_invalidation_relid(void)
{
	return find_sequence(UNTIL);
}

/*
 * Empties the sequences.  They get new files, as from ALTER SEQUENCE RESTART,
 * so this one change to them does roll back.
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
