/*
 * owner.c
 *	  Running code that a table's owner may have written.
 *
 * It runs as that owner, restricted, as in REINDEX, so that it can neither use
 * the caller's rights nor leave anything behind in the caller's session.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "adopt/owner.h"
#include "compat.h"

/* Returns the relation's owner, whose rights the caller must have. */
static Oid
checked_owner(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(row))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid)));
	owner = ((Form_pg_class) GETSTRUCT(row))->relowner;
	ReleaseSysCache(row);

	if (!has_privs_of_role(GetUserId(), owner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));
	return owner;
}

/*
 * The first check keeps anyone from blocking another's table.  The second is
 * for a table that got a new owner while we waited.
 */
void
lock_own_relation(Oid relid, LOCKMODE mode)
{
	(void) checked_owner(relid);
	LockRelationOid(relid, mode);
	(void) checked_owner(relid);
}

/* Takes no lock.  security holds more SECURITY_* flags, or is 0. */
Caller
become_owner_of(Oid relid, int security)
{
	Oid owner = checked_owner(relid);
	Caller caller = {.nest_level = NewGUCNestLevel()};

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(owner, caller.security | security |
									  SECURITY_RESTRICTED_OPERATION);
	return caller;
}

/* After an error, the rollback does this. */
void
leave_owner(const Caller *caller)
{
	AtEOXact_GUC(false, caller->nest_level);
	SetUserIdAndSecContext(caller->user, caller->security);
}
