/*
 * reservation.c
 *	  Keeping a database's counter below what is safely on disk.
 *
 * The reservation is a time that no ID has reached.  Whoever needs a later one
 * moves it about a second ahead, in the store and in the counter, with the
 * store's pages locked throughout.  The WAL is flushed after they are unlocked.
 *
 * No backend relies on a reservation until it has itself flushed the WAL up to
 * it, which costs nothing if another got there first.  So a backend can die at
 * any point and leave nothing for the others to clean up or wait for.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/inval.h"

#include "generator/clock.h"
#include "generator/counter.h"
#include "settings.h"
#include "state/reservation.h"

/* Twice the default wal_writer_delay. */
#define LOOK_AHEAD_MS 400

StoredState known_state;
LOCKMODE known_lock_mode = NoLock;

/*
 * A pinned layout changes only when the store is reset, altered or dropped.
 * Each of those sends an invalidation of its sequences to every backend.
 */
static void
forget_on_invalidation(Datum arg, Oid relid)
{
	if (!OidIsValid(relid) || store_has_relation(relid))
		known_state = (StoredState){0};
}

static void
forget_lock(XactEvent event, void *arg)
{
	known_lock_mode = NoLock;
}

static void
forget_lock_on_rollback(SubXactEvent event, SubTransactionId id,
						SubTransactionId parent_id, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		known_lock_mode = NoLock;
}

void
reservation_init(void)
{
	CacheRegisterRelcacheCallback(forget_on_invalidation, (Datum) 0);
	RegisterXactCallback(forget_lock, NULL);
	RegisterSubXactCallback(forget_lock_on_rollback, NULL);
}

/*
 * PreventCommandIfReadOnly(), with a hint.  Some releases let a session on a
 * standby clear XactReadOnly.
 */
void
check_can_write(const char *action)
{
	if (XactReadOnly || RecoveryInProgress())
		ereport(ERROR,
				(errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				 errmsg("cannot execute %s in a read-only transaction", action),
				 RecoveryInProgress() ?
					 errhint("Connect to the primary server.") :
					 errhint("Use a read-write transaction.")));
	PreventCommandIfParallelMode(action);
}

/*
 * Makes a reset and DROP EXTENSION wait for this transaction, and catches up
 * with any that came before.  Readers pass AccessShareLock, and writers
 * RowExclusiveLock.
 */
void
reservation_hold(LOCKMODE mode)
{
	if (known_state.pinned && known_lock_mode < mode)
		store_lock_again(mode);

	/* Taking that lock reads invalidations, so ask again. */
	if (!known_state.pinned)
		store_lock(mode);

	known_lock_mode = Max(known_lock_mode, mode);
}

/* What the store holds now, flushed or not.  Works on a standby. */
StoredState
reservation_read(void)
{
	Store store;
	StoredState stored;

	store_open(&store, BUFFER_LOCK_SHARE, &stored);
	store_close(&store);

	return stored;
}

static void
check_intact(const StoredState *stored)
{
	if (stored->damaged)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("the sequences in schema %s were altered", STORE_SCHEMA),
				 errdetail("The layout and the time of the last snowflake ID are lost."),
				 errhint("In one transaction, call snowflake_reset(), snowflake_pin() with the old layout, and snowflake_advance() with the largest ID in use.")));
}

/* The database's layout, or that of the settings until one is pinned. */
Layout
reservation_layout(void)
{
	reservation_hold(AccessShareLock);
	if (!known_state.pinned)
	{
		StoredState stored = reservation_read();

		check_intact(&stored);
		known_state = stored;
		known_state.until = 0;
	}
	return known_state.pinned ? known_state.layout : settings_layout();
}

/* counter_reserve() or one of its kind. */
typedef int64 (*MoveCounter)(const StoredState *stored, int64 arg);

/*
 * Pins layout unless one is pinned, and stores the reservation that move()
 * returns; nothing, if that throws.  Returns the WAL that *after depends on.
 */
static XLogRecPtr
update(const Layout *layout, MoveCounter move, int64 arg, StoredState *after)
{
	Store store;
	StoredState before;

	reservation_hold(RowExclusiveLock);
	shared_attach(); /* now, rather than with the pages locked */

	store_open(&store, BUFFER_LOCK_EXCLUSIVE, &before);
	check_intact(&before);

	*after = before;
	after->pinned = true;
	if (!before.pinned)
		after->layout = *layout;
	after->until = move(after, arg);
	Assert(after->until >= before.until);

	if (!before.pinned || after->until != before.until)
		store_write(&store, after);

	return store_close(&store);
}

static void
update_durably(const Layout *layout, MoveCounter move, int64 arg)
{
	StoredState after;

	XLogFlush(update(layout, move, arg, &after));
	known_state = after;
}

/* Answers TAKE_RESERVE.  layout is what to pin if this is the first ID. */
void
reservation_renew(const Layout *layout, int64 slack)
{
	update_durably(layout, counter_reserve, slack);
}

/*
 * Once the clock nears the end of our reservation, writes the next one and
 * leaves it to the WAL writer.  Under steady traffic, reservation_renew() then
 * finds it flushed, and nobody waits for the disk.
 */
void
reservation_look_ahead(void)
{
	static int64 done_for = 0;
	StoredState ours = known_state;
	StoredState unflushed;
	int64 left = ours.until - clock_wall_ms();

	if (left <= 0 || left > LOOK_AHEAD_MS || done_for == ours.until)
		return;

	done_for = ours.until;
	XLogSetAsyncXactLSN(update(&ours.layout, counter_reserve_early,
							   LOOK_AHEAD_MS, &unflushed));
}

/* Pins layout if none is pinned, and returns the one that is. */
Layout
reservation_pin(const Layout *layout)
{
	return reservation_advance(layout, 0);
}

/* The same, and sees to it that no later ID has a time before ms. */
Layout
reservation_advance(const Layout *layout, int64 ms)
{
	update_durably(layout, counter_advance, ms);

	/* This backend may have a batch from before ms.  That makes it take another. */
	known_state.until = 0;

	return known_state.layout;
}
