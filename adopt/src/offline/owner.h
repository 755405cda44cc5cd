/*
 * owner.h
 *	  Running code that a table's owner may have written.
 */
#ifndef SNOWFLAKE_OWNER_H
#define SNOWFLAKE_OWNER_H

#include "storage/lockdefs.h"

/* What leave_owner() restores. */
typedef struct Caller
{
	Oid user;
	int security;
	int nest_level;
} Caller;

extern void lock_own_relation(Oid relid, LOCKMODE mode);
extern Caller become_owner_of(Oid relid, int security);
extern void leave_owner(const Caller *caller);

#endif /* SNOWFLAKE_OWNER_H */
