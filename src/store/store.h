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

/* Taken to write the declaration.  It holds up only others who do that. */
#define STORE_DECLARE_LOCK ShareUpdateExclusiveLock

typedef struct StoredState
{
	Oid generation;			/* changes at a reset, and with a new extension */
	XLogRecPtr lsn;			/* of the last change to the pages */
	XLogRecPtr reserved_at; /* the same, but only for changes of ours */
	bool is_unlogged;
	bool is_up_to_date; /* if not, write the pages even if no value changes */
	bool is_lost; /* did someone overwrite a value of which we had no copy? */

	bool pinned;   /* is there a layout yet? */
	Layout layout; /* only if pinned */
	int64 until;   /* every ID is older than this millisecond */
} StoredState;

/* The sequences, with their pages locked. */
typedef struct Store
{
	Relation relations[NUM_STORE_SEQUENCES];
	Buffer buffers[NUM_STORE_SEQUENCES];
	bool is_old_format; /* the extension is still at 1.0 or 1.1 */
} Store;

extern bool store_exists(void);
extern bool store_has_relation(Oid relid);
extern Oid store_relid(void);
extern void store_lock(LOCKMODE mode);
extern void store_lock_again(LOCKMODE mode);
extern void store_open(Store *store, int buffer_mode, StoredState *stored);
extern void store_write(const Store *store, StoredState *stored);
extern void store_close(const Store *store);
extern StoredState store_read(void);
extern void store_replace(StoredState stored);
extern void store_check_logged(const StoredState *stored);

#endif /* SNOWFLAKE_STORE_H */
