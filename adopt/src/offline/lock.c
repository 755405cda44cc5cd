/*
 * lock.c
 *	  Locking a relation for an adoption.
 *
 * LOCK TABLE cannot do this: it refuses sequences and materialized views, and
 * reaches from a view to tables that need no strong lock.  See locks.sql.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "shared/compat.h"
#include "shared/owner.h"

static LOCKMODE
lock_mode_named(const char *name)
{
	for (LOCKMODE mode = AccessShareLock; mode <= AccessExclusiveLock; mode++)
		if (strcmp(name, GetLockmodeName(DEFAULT_LOCKMETHOD, mode)) == 0)
			return mode;

	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("unrecognized lock mode \"%s\"", name),
					errhint("Name it as pg_locks does.")));
}

/* ALTER TABLE locks the other end of a foreign key, whoever owns that. */
static bool
owns_other_end(Oid relid)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	HeapTuple tuple;
	bool found = false;

	while (!found && (tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_constraint key = (Form_pg_constraint) GETSTRUCT(tuple);

		found = key->contype == CONSTRAINT_FOREIGN &&
				((key->conrelid == relid && owns_relation(key->confrelid)) ||
				 (key->confrelid == relid && owns_relation(key->conrelid)));
	}

	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return found;
}

/* Could the caller take this lock with a command of its own? */
static bool
may_lock(Oid relid, LOCKMODE mode)
{
	if (mode == AccessShareLock &&
		pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	return owns_relation(relid) || owns_other_end(relid);
}

static void
set_milliseconds(const char *name, long value)
{
	(void) set_config_option(name, psprintf("%ld", value), PGC_SUSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

static void
lock_before(Oid relid, LOCKMODE mode, TimestampTz deadline)
{
	long left =
		TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);
	int nest_level;

	if (ConditionalLockRelationOid(relid, mode))
		return;
	if (left == 0)
		ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
						errmsg("could not lock relation with OID %u", relid),
						errhint("Try again.")));

	nest_level = NewGUCNestLevel();
	set_milliseconds("lock_timeout", Min(left, PG_INT32_MAX));

	/* Autovacuum gives way only to a waiter that has looked for a deadlock. */
	if (mode == ShareUpdateExclusiveLock)
		set_milliseconds("deadlock_timeout", 1);

	LockRelationOid(relid, mode);
	AtEOXact_GUC(true, nest_level);
}

PG_FUNCTION_INFO_V1(snowflake_adopt_lock_one);
Datum
snowflake_adopt_lock_one(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	LOCKMODE mode = lock_mode_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	TimestampTz deadline = PG_GETARG_TIMESTAMPTZ(2);

	/* It was dropped.  The caller looks again under its locks, and will notice. */
	if (!OidIsValid(relation_owner(relid)))
		PG_RETURN_VOID();

	/* A plan must still be made, since it names such a table as a blocker. */
	if (!may_lock(relid, mode))
	{
		if (mode == AccessShareLock)
			PG_RETURN_VOID();
		refuse_relation(relid);
	}

	/*
	 * First wait for any vacuum to end, in a mode that holds up no reader or
	 * writer.  Do not keep that lock while we wait for the strong one: a writer
	 * that then asked for a strong lock too would deadlock with us at once.
	 */
	if (mode > ShareUpdateExclusiveLock)
	{
		lock_before(relid, ShareUpdateExclusiveLock, deadline);
		UnlockRelationOid(relid, ShareUpdateExclusiveLock);
	}
	lock_before(relid, mode, deadline);

	/* A timeout that came just too late must not surface after the attempt. */
	CHECK_FOR_INTERRUPTS();

	/* It may have got a new owner while we waited. */
	if (OidIsValid(relation_owner(relid)) && !may_lock(relid, mode))
		refuse_relation(relid);

	PG_RETURN_VOID();
}
