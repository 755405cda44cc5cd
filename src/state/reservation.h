/*
 * reservation.h
 *	  Keeping a database's counter below what is safely on disk.
 */
#ifndef SNOWFLAKE_RESERVATION_H
#define SNOWFLAKE_RESERVATION_H

#include "generator/clock.h"
#include "state/store.h"

/* How far ahead of the clock snowflake_advance() will go. */
#define MAX_ADVANCE_MS MS_PER_DAY

/*
 * This backend's copy of the store, or all zeros.  If it is pinned, its layout
 * is the database's.  Its reservation is 0 or one that the backend saw flushed.
 */
extern StoredState reservation_known;

/* The lock that this transaction is known to have on the store, or NoLock. */
extern LOCKMODE reservation_lock_mode;

extern void reservation_init(void);
extern void check_can_write(const char *action);
extern void reservation_hold(LOCKMODE mode);
extern StoredState reservation_read(void);
extern Layout reservation_layout(void);
extern void reservation_renew(const Layout *layout, int64 slack);
extern void reservation_look_ahead(void);
extern Layout reservation_pin(const Layout *layout);
extern Layout reservation_advance(const Layout *layout, int64 ms);
extern void reservation_reset(void);

#endif /* SNOWFLAKE_RESERVATION_H */
