/*
 * owner.h
 *	  Running code that a table's owner may have written.
 */
#ifndef SNOWFLAKE_ADOPT_OWNER_H
#define SNOWFLAKE_ADOPT_OWNER_H

#include "storage/lockdefs.h"

#include "shared/compat.h"

/* What leave_owner() restores. */
typedef struct Caller
{
	Oid user;
	int security;
	int nest_level;
} Caller;

extern Oid relation_owner(Oid relid);
extern char *qualified_name(Oid relid);
pg_noreturn extern void refuse_relation(Oid relid);
extern void lock_own_relation(Oid relid, LOCKMODE mode);
extern Caller become_unchecked(Oid role);
extern Caller become_role(Oid role);
extern Caller become_owner_of(Oid relid);
extern void use_search_path(const char *path);
extern void leave_owner(const Caller *caller);

#endif /* SNOWFLAKE_ADOPT_OWNER_H */
