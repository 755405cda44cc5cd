/*
 * store.h
 *	  What a database keeps: its layout and its reservation.
 */
#ifndef SNOWFLAKE_STORE_H
#define SNOWFLAKE_STORE_H

#include "access/xlogdefs.h"
#include "storage/buf.h"
#include "storage/lockdefs.h"

#include "layout/layout.h"

#define STORE_SCHEMA "snowflake_internal"
#define NUM_STORE_SEQUENCES 2

/* What a transaction holds on the store once it has decoded, or generated. */
#define STORE_READ_LOCK RowShareLock
#define STORE_WRITE_LOCK RowExclusiveLock

typedef enum StoreFault
{
	STORE_INTACT,
	STORE_ALTERED,		/* the sequences hold what we did not write */
	STORE_OTHER_LAYOUT, /* this transaction has declared another layout */
} StoreFault;

typedef struct StoredState
{
	Oid relfilenumber; /* changes at a reset, and with a new extension */
	XLogRecPtr lsn;	   /* of the last change */
	bool is_unlogged;
	bool was_moved;	  /* has somebody else set the reservation? */
	StoreFault fault; /* with one, nothing below can be relied on */

	bool pinned;		  /* is there a layout yet? */
	bool is_written;	  /* does the sequence hold it, as we left it? */
	Oid declaration;	  /* the function that holds it too, if any */
	Layout layout;		  /* only if pinned */
	int64 until;		  /* every ID is older than this millisecond */
	int64 first_dated_id; /* lower keys are from before an adoption */
} StoredState;

/* The sequences, with their pages locked. */
typedef struct Store
{
	Relation relations[NUM_STORE_SEQUENCES];
	Buffer buffers[NUM_STORE_SEQUENCES];
} Store;

extern bool store_exists(void);
extern bool store_has_relation(Oid relid);
extern void store_lock(LOCKMODE mode);
extern void store_lock_again(LOCKMODE mode);
extern void store_open(Store *store, int buffer_mode, StoredState *stored);
extern void store_write(const Store *store, StoredState *stored);
extern void store_close(const Store *store);
extern void store_invalidate(void);
extern Oid store_invalidation_relid(void);
extern void store_reset(void);
extern const char *store_problem(const StoredState *stored);
extern void store_check(const StoredState *stored, bool for_writing);

#endif /* SNOWFLAKE_STORE_H */
