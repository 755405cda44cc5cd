/*
 * store.h
 *	  The two sequences that keep a database's layout and reservation.
 */
#ifndef SNOWFLAKE_STORE_H
#define SNOWFLAKE_STORE_H

#include "access/xlogdefs.h"
#include "storage/buf.h"
#include "storage/lockdefs.h"

#include "layout/layout.h"

#define STORE_SCHEMA "snowflake_internal"
#define NUM_STORE_SEQUENCES 2

/* What a database has stored. */
typedef struct StoredState
{
	Oid relfilenumber; /* changes at a reset, and with a new extension */
	bool damaged;	   /* a sequence was altered; nothing below is known */
	bool pinned;	   /* is there a layout yet? */
	Layout layout;	   /* only if pinned */
	int64 until;	   /* every ID is older than this millisecond */
} StoredState;

/* The sequences, with their pages locked. */
typedef struct Store
{
	Relation relations[NUM_STORE_SEQUENCES];
	Buffer buffers[NUM_STORE_SEQUENCES];
} Store;

extern bool store_has_relation(Oid relid);
extern void store_lock(LOCKMODE mode);
extern void store_lock_again(LOCKMODE mode);
extern void store_open(Store *store, int buffer_mode, StoredState *stored);
extern void store_write(const Store *store, const StoredState *stored);
extern XLogRecPtr store_close(const Store *store);
extern void store_reset(void);

#endif /* SNOWFLAKE_STORE_H */
