/*
 * validate.c
 *	  Validating a constraint again after the switch.
 *
 * ALTER TABLE checks a foreign key with one query, from which FORCE ROW LEVEL
 * SECURITY hides rows.  The server's flag that lifts it would also hold for any
 * function that the command runs, and for every table which that reads.  So
 * under row security we call the key's own trigger for each row, as ALTER TABLE
 * does for a role that may not read the tables.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "online/storage.h"
#include "shared/compat.h"
#include "shared/execute.h"

#define PAGES_PER_BATCH 16

/* Returns NULL if it has been dropped. */
static Form_pg_constraint
find_constraint(Oid oid)
{
	HeapTuple row = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(oid));

	return HeapTupleIsValid(row) ? (Form_pg_constraint) GETSTRUCT(row) : NULL;
}

/* Returns NULL unless this is a plain table's foreign key, with hidden rows. */
static Trigger *
trigger_for_hidden_rows(Relation table, Form_pg_constraint key)
{
	TriggerDesc *triggers;

	if (key->contype != CONSTRAINT_FOREIGN || key->convalidated ||
		OidIsValid(key->conparentid) ||
		table->rd_rel->relam != HEAP_TABLE_AM_OID ||
		table->rd_rel->relkind != RELKIND_RELATION ||
		RELATION_IS_OTHER_TEMP(table))
		return NULL;

	LockRelationOid(key->confrelid, RowShareLock);
	if (check_enable_rls(key->conrelid, InvalidOid, true) != RLS_ENABLED &&
		check_enable_rls(key->confrelid, InvalidOid, true) != RLS_ENABLED)
		return NULL;

	triggers = CopyTriggerDesc(table->trigdesc);
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (triggers->triggers[i].tgconstraint == key->oid &&
			triggers->triggers[i].tgfoid == F_RI_FKEY_CHECK_INS)
			return &triggers->triggers[i];
	return NULL;
}

static void
check_pages(Relation table, Trigger *trigger, BlockNumber first,
			BlockNumber count)
{
	LOCAL_FCINFO(call, 0);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan =
		table_beginscan_strat(table, snapshot, 0, NULL, true, false);
	TriggerData event = {
		.type = T_TriggerData,
		.tg_event = TRIGGER_EVENT_INSERT | TRIGGER_EVENT_ROW,
		.tg_relation = table,
		.tg_trigger = trigger,
		.tg_trigslot = table_slot_create(table, NULL),
	};

	InitFunctionCallInfoData(*call, NULL, 0, InvalidOid, (Node *) &event, NULL);
	heap_setscanlimits(scan, first, count);
	while (table_scan_getnextslot(scan, ForwardScanDirection, event.tg_trigslot))
	{
		CHECK_FOR_INTERRUPTS();
		(void) RI_FKey_check_ins(call);
	}

	ExecDropSingleTupleTableSlot(event.tg_trigslot);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
}

/* The trigger locks each row that it finds.  A rollback lets writers have it. */
static void
check_each_row(Relation table, Trigger *trigger)
{
	BlockNumber pages = RelationGetNumberOfBlocks(table);
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner resources = CurrentResourceOwner;

	for (uint64 page = 0; page < pages; page += PAGES_PER_BATCH)
	{
		BeginInternalSubTransaction(NULL);
		PG_TRY();
		{
			check_pages(table, trigger, page,
						Min(PAGES_PER_BATCH, pages - page));
		}
		PG_CATCH();
		{
			ErrorData *error;

			MemoryContextSwitchTo(context);
			error = CopyErrorData();
			FlushErrorState();
			RollbackAndReleaseCurrentSubTransaction();
			CurrentResourceOwner = resources;
			ReThrowError(error);
		}
		PG_END_TRY();
		RollbackAndReleaseCurrentSubTransaction();
		MemoryContextSwitchTo(context);
		CurrentResourceOwner = resources;
	}
}

/*
 * A foreign key has a part for each partition to which it refers.  Before
 * PostgreSQL 18, ALTER TABLE leaves those marked as not valid.
 */
static void
validate_parts(Form_pg_constraint whole)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_constraint_conparentid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(whole->oid));
	scan = systable_beginscan(catalog, ConstraintParentIndexId, true, NULL, 1,
							  &key);
	while ((row = systable_getnext(scan)) != NULL)
	{
		Form_pg_constraint part = (Form_pg_constraint) GETSTRUCT(row);

		if (part->conrelid != whole->conrelid)
			continue;
		if (!part->convalidated)
			set_validated(part->oid, true);
		validate_parts(part);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* (constraint): does nothing if it has been dropped. */
PG_FUNCTION_INFO_V1(snowflake_online_validate);
Datum
snowflake_online_validate(PG_FUNCTION_ARGS)
{
	Form_pg_constraint constraint = find_constraint(PG_GETARG_OID(0));
	Relation table;
	Trigger *trigger;
	Caller caller;

	check_can_write("snowflake_adopt_online()");
	if (constraint == NULL)
		PG_RETURN_VOID();

	/* Under this lock, the name cannot come to mean another constraint. */
	lock_own_relation(constraint->conrelid, ShareUpdateExclusiveLock);
	constraint = find_constraint(PG_GETARG_OID(0));
	if (constraint == NULL)
		PG_RETURN_VOID();

	caller = become_owner_of(constraint->conrelid);
	table = table_open(constraint->conrelid, NoLock);
	trigger = trigger_for_hidden_rows(table, constraint);
	if (trigger != NULL)
		check_each_row(table, trigger);
	table_close(table, NoLock);

	if (trigger != NULL)
	{
		leave_owner(&caller);
		set_validated(constraint->oid, true);
	}
	else
		execute_and_leave(psprintf("ALTER TABLE %s VALIDATE CONSTRAINT %s",
								   qualified_name(constraint->conrelid),
								   quote_identifier(NameStr(constraint->conname))),
						  &caller);

	constraint = find_constraint(PG_GETARG_OID(0));
	if (constraint != NULL && constraint->convalidated)
		validate_parts(constraint);
	PG_RETURN_VOID();
}
