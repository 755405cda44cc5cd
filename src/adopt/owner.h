/*
 * owner.h
 *	  Running code that a table's owner may have written.
 *
 * It runs as that owner, restricted, as in REINDEX, so that it can neither use
 * the caller's rights nor leave anything behind in the caller's session.
 */
#ifndef SNOWFLAKE_OWNER_H
#define SNOWFLAKE_OWNER_H

#include "access/relation.h"
#include "utils/lsyscache.h"

#include "compat.h"

typedef struct Caller
{
	Oid user;
	int security;
	int nest_level;
} Caller;

/* security holds more SECURITY_* flags, or is 0. */
static inline Caller
become_owner(Oid owner, int security)
{
	Caller caller = {.nest_level = NewGUCNestLevel()};

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(owner, caller.security | security |
									  SECURITY_RESTRICTED_OPERATION);
	return caller;
}

/* Locks the relation, which the caller must own, and becomes its owner. */
static inline Caller
become_owner_of(Oid relid, int security)
{
	Relation relation;
	Oid owner;

	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));

	relation = relation_open(relid, AccessShareLock);
	owner = relation->rd_rel->relowner;
	relation_close(relation, NoLock);

	return become_owner(owner, security);
}

/* After an error, the rollback does this. */
static inline void
leave_owner(const Caller *caller)
{
	AtEOXact_GUC(false, caller->nest_level);
	SetUserIdAndSecContext(caller->user, caller->security);
}

#endif /* SNOWFLAKE_OWNER_H */
