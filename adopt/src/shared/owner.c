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
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "shared/compat.h"
#include "shared/owner.h"

/* Returns InvalidOid if there is no such relation. */
Oid
relation_owner(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(row))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(row))->relowner;
	ReleaseSysCache(row);

	return owner;
}

/* The relation must be locked. */
char *
qualified_name(Oid relid)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
									  get_rel_name(relid));
}

/* Returns the relation's owner, whose rights the caller must have. */
static Oid
checked_owner(Oid relid)
{
	Oid owner = relation_owner(relid);

	if (!OidIsValid(owner))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid),
						errhint("Pass the name of a table.")));
	if (!has_privs_of_role(GetUserId(), owner))
		refuse_relation(relid);
	return owner;
}

void
refuse_relation(Oid relid)
{
	ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("must be owner of table %s", get_rel_name(relid)),
					errhint("Connect as its owner, or use SET ROLE.")));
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

/* For a trigger, whose caller needs no right. */
Caller
become_unchecked(Oid role)
{
	Caller caller = {.nest_level = NewGUCNestLevel()};

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(role,
						   caller.security | SECURITY_RESTRICTED_OPERATION);
	return caller;
}

/* To inherit a role's rights is not enough: SUPERUSER, for one, is not inherited. */
static Oid
checked_role(Oid role)
{
	char *name = GetUserNameFromId(role, false);

	if (!member_can_set_role(GetUserId(), role))
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg("must be able to SET ROLE \"%s\"", name),
				 errhint("An adoption acts as the owner of each table. Connect as that role.")));
	return role;
}

Caller
become_role(Oid role)
{
	return become_unchecked(checked_role(role));
}

/* Takes no lock. */
Caller
become_owner_of(Oid relid)
{
	return become_unchecked(checked_role(checked_owner(relid)));
}

/* It holds until leave_owner(). */
void
use_search_path(const char *path)
{
	(void) set_config_option("search_path", path, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

/* After an error, the rollback does this. */
void
leave_owner(const Caller *caller)
{
	AtEOXact_GUC(false, caller->nest_level);
	SetUserIdAndSecContext(caller->user, caller->security);
}
