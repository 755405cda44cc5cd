/*
 * caches.c
 *	  Making every connection plan its statements again.  See caches.sql.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "utils/inval.h"

#include "shared/compat.h"
#include "shared/execute.h"
#include "shared/owner.h"

/*
 * (table): takes effect at commit.  A connection drops all its plans when any
 * schema changes, so we send the message that CREATE SCHEMA would cause.  That
 * command itself takes a right that a table's owner may lack.
 */
PG_FUNCTION_INFO_V1(snowflake_adopt_reset_plans);
Datum
snowflake_adopt_reset_plans(PG_FUNCTION_ARGS)
{
	check_can_write("snowflake_adopt()");
	lock_own_relation(PG_GETARG_OID(0), AccessExclusiveLock);
	CacheInvalidateCatalog(NamespaceRelationId);

	PG_RETURN_VOID();
}
