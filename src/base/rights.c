/*
 * rights.c
 *	  Whether the caller may change a database's state.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_authid.h"
#include "commands/dbcommands.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/rights.h"

/*
 * PreventCommandIfReadOnly(), with a hint.  Some releases let a session on a
 * standby clear XactReadOnly.
 */
void
check_can_write(const char *action)
{
	if (XactReadOnly || RecoveryInProgress())
		ereport(ERROR,
				(errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				 errmsg("cannot execute %s in a read-only transaction", action),
				 RecoveryInProgress() ?
					 errhint("Connect to the primary server.") :
					 errhint("Use a read-write transaction.")));
	if (IsParallelWorker())
		PreventCommandIfParallelMode(action);
}

/* A restore with --use-set-session-authorization becomes pg_database_owner. */
bool
owns_database(void)
{
	return object_ownercheck(DatabaseRelationId, MyDatabaseId, GetUserId()) ||
		   GetUserId() == ROLE_PG_DATABASE_OWNER;
}

/* The caller must own the database, and be able to write to it. */
void
check_owns_database(const char *action)
{
	if (!owns_database())
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to execute %s", action),
						errhint("Connect as the owner of database \"%s\".",
								get_database_name(MyDatabaseId))));
	check_can_write(action);
	PreventCommandIfParallelMode(action);
}
