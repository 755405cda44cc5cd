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
#include "storage/bufmgr.h"
#include "utils/inval.h"

#include "generator/clock.h"
#include "generator/counter.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"

/* Twice the default wal_writer_delay. */
#define LOOK_AHEAD_MS 400

StoredState known_state;
LOCKMODE known_lock_mode = NoLock;

static bool was_used = false;
static XLogRecPtr flushed_lsn = InvalidXLogRecPtr;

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
forget_transaction(XactEvent event, void *arg)
{
	known_lock_mode = NoLock;
	if (event != XACT_EVENT_PRE_COMMIT)
		was_used = false;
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
	RegisterXactCallback(forget_transaction, NULL);
	RegisterSubXactCallback(forget_lock_on_rollback, NULL);
}

/*
 * Makes a reset and DROP EXTENSION wait for this transaction, and catches up
 * with any that came before.  mode is STORE_READ_LOCK or STORE_WRITE_LOCK.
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
	was_used |= mode == STORE_WRITE_LOCK;
}

/* Has this transaction generated, pinned or advanced, in any subtransaction? */
bool
reservation_was_used(void)
{
	return was_used;
}

/* The WAL that all IDs of this backend depend on. */
XLogRecPtr
reservation_flushed_lsn(void)
{
	return flushed_lsn;
}

/* The database's layout or, until one is pinned, the one that a first ID pins. */
Layout
reservation_layout(void)
{
	reservation_hold(STORE_READ_LOCK);
	if (!known_state.pinned)
	{
		known_state = store_read();
		known_state.until = 0; /* we have not seen it flushed */
	}
	return known_state.pinned ? known_state.layout : first_layout();
}

/* counter_reserve() or one of its kind. */
typedef int64 (*MoveCounter)(const StoredState *stored, int64 arg);

/*
 * Pins layout unless one is pinned, and raises the reservation to the time that
 * move() returns.  If move() throws, nothing is written.  The result holds that
 * time, and the caller must flush the WAL before relying on it.
 */
static StoredState
update_store(const Layout *layout, MoveCounter move, int64 arg)
{
	Store store;
	StoredState before;
	StoredState after;
	int64 until;

	reservation_hold(STORE_WRITE_LOCK);
	counter_prepare();

	store_open(&store, BUFFER_LOCK_EXCLUSIVE, &before);
	store_check_logged(&before);

	after = before;
	after.pinned = true;
	if (!before.pinned)
		after.layout = *layout;
	until = move(&after, arg);

	after.until = Max(before.until, until);
	if (after.until != before.until)
		after.reserved_at = GetXLogInsertRecPtr();
	if (!before.pinned || !before.is_up_to_date || after.until != before.until)
		store_write(&store, &after);
	store_close(&store);

	after.until = until;
	return after;
}

static void
update_and_flush(const Layout *layout, MoveCounter move, int64 arg)
{
	StoredState after = update_store(layout, move, arg);

	XLogFlush(after.lsn);
	flushed_lsn = Max(flushed_lsn, after.lsn);
	known_state = after;
}

/* Answers TAKE_RESERVE.  layout is what to pin if this is the first ID. */
void
reservation_renew(const Layout *layout, int64 slack)
{
	StoredState known = known_state;

	citus_check_layout(&known);
	if (!known.pinned)
		first_layout_check(layout);
	update_and_flush(layout, counter_reserve, slack);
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
	Layout layout = known_state.layout;
	int64 left = known_state.until - clock_wall_ms();
	StoredState after;

	if (left <= 0 || left > LOOK_AHEAD_MS || done_for == known_state.until)
		return;

	done_for = known_state.until;
	after = update_store(&layout, counter_reserve_early, LOOK_AHEAD_MS);
	XLogSetAsyncXactLSN(after.lsn);
}

/*
 * Pins layout if none is pinned, and returns the one that is.  No later ID has
 * a time before ms.
 */
Layout
reservation_advance(const Layout *layout, int64 ms)
{
	update_and_flush(layout, counter_advance, ms);

	/* This backend may have a batch from before ms.  That makes it take another. */
	known_state.until = 0;

	return known_state.layout;
}
