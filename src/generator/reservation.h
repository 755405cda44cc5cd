/*
 * reservation.h
 *	  Keeping a database's counter below what is safely on disk.
 */
#ifndef SNOWFLAKE_RESERVATION_H
#define SNOWFLAKE_RESERVATION_H

#include "store/store.h"

/* How far ahead of the clock snowflake_advance() will go. */
#define MAX_ADVANCE_MS MS_PER_DAY

/* Only for the inline functions below. */
extern StoredState known_state;
extern LOCKMODE known_lock_mode;

extern void reservation_init(void);
extern void reservation_hold(LOCKMODE mode);
extern bool reservation_was_used(void);
extern XLogRecPtr reservation_flushed_lsn(void);
extern Layout reservation_layout(void);
extern void reservation_renew(const Layout *layout, int64 slack);
extern void reservation_look_ahead(void);
extern Layout reservation_advance(const Layout *layout, int64 ms);

/*
 * This backend's copy of the store, or all zeros.  If it is pinned, its layout
 * is the database's.  Its reservation is 0 or one that the backend saw flushed.
 */
static inline const StoredState *
reservation_known(void)
{
	return &known_state;
}

/* Is this transaction known to have at least this lock on the store? */
static inline bool
reservation_is_held(LOCKMODE mode)
{
	return known_lock_mode >= mode;
}

#endif /* SNOWFLAKE_RESERVATION_H */
