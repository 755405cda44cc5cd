/*
 * capture.c
 *	  The trigger that follows the changes of a table while it is copied.
 *
 * Writers have no rights on the work tables, so the trigger acts as the table's
 * owner, as those of a foreign key do.  Any role with the TRIGGER privilege can
 * choose its arguments, so they name no table to write and hold no SQL.  The
 * statement comes from online_capture_command(), and writes only the owner's
 * work tables of this table.
 *
 * After DDL that statement could fail, so the trigger then does nothing.  The
 * job notices the DDL too, and starts this table again.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "online/version.h"
#include "shared/compat.h"
#include "shared/owner.h"
#include "shared/query.h"
#include "shared/statement.h"

#define TRIGGER_NAME "snowflake_capture"

enum
{
	ARGUMENT_MODE,	  /* "log" or "mirror" */
	ARGUMENT_VERSION, /* what table_version() must give */
	ARGUMENT_INDEXES, /* the indexes that count for that */
	ARGUMENT_KEY,	  /* the index whose columns identify a row */
	ARGUMENT_WIDENED, /* the columns that are bigint in the copy */
	NUM_ARGUMENTS,
};

/* Planning would take most of a write's time, so each table's plan is kept. */
typedef struct Capture
{
	Oid relid;
	Oid log;
	Oid copy;
	bool is_stale;		   /* one of those three may have changed */
	MemoryContext context; /* holds the rest */
	char *sql;
	PlannedStmt *plan;
} Capture;

static List *captures = NIL;

static void
mark_stale(Datum arg, Oid relid)
{
	ListCell *cell;

	foreach(cell, captures)
	{
		Capture *capture = lfirst(cell);

		if (!OidIsValid(relid) || relid == capture->relid ||
			relid == capture->log || relid == capture->copy)
			capture->is_stale = true;
	}
}

static Capture *
find_capture(Oid relid)
{
	MemoryContext old_context;
	Capture *capture;
	ListCell *cell;

	foreach(cell, captures)
		if (((Capture *) lfirst(cell))->relid == relid)
			return lfirst(cell);

	if (captures == NIL)
		CacheRegisterRelcacheCallback(mark_stale, (Datum) 0);

	old_context = MemoryContextSwitchTo(TopMemoryContext);
	capture = palloc0(sizeof(Capture));
	capture->relid = relid;
	captures = lappend(captures, capture);
	MemoryContextSwitchTo(old_context);

	return capture;
}

/* Returns InvalidOid if it is gone, or if another role's table has its name. */
static Oid
lock_work_table(Relation table, const char *kind, LOCKMODE mode)
{
	char *name = psprintf("snowflake_%s_%u", kind, RelationGetRelid(table));
	Oid relid = get_relname_relid(name, RelationGetNamespace(table));

	if (relation_owner(relid) != table->rd_rel->relowner ||
		get_rel_relkind(relid) != RELKIND_RELATION)
		return InvalidOid;

	LockRelationOid(relid, mode);
	if (get_relname_relid(name, RelationGetNamespace(table)) != relid ||
		relation_owner(relid) != table->rd_rel->relowner)
		return InvalidOid;
	return relid;
}

/* The old and the new value of each key column; null where there is no row. */
static ParamListInfo
key_parameters(TriggerData *event, Oid index_id)
{
	Relation table = event->tg_relation;
	bool is_insert = TRIGGER_FIRED_BY_INSERT(event->tg_event);
	TupleTableSlot *rows[] = {
		is_insert ? NULL : event->tg_trigslot,
		is_insert ? event->tg_trigslot : event->tg_newslot,
	};
	Relation index = index_open(index_id, AccessShareLock);
	int count = IndexRelationGetNumberOfKeyAttributes(index);
	ParamListInfo parameters = makeParamList(2 * count);

	for (int i = 0; i < 2 * count; i++)
	{
		AttrNumber column = index->rd_index->indkey.values[i / 2];
		Datum value = 0;
		bool is_null = true;

		if (column <= 0)
			elog(ERROR, "index %u is on an expression", index_id);
		if (rows[i % 2] != NULL)
			value = slot_getattr(rows[i % 2], column, &is_null);
		set_parameter(parameters, i,
					  TupleDescAttr(table->rd_att, column - 1)->atttypid,
					  value, is_null);
	}
	index_close(index, NoLock);

	return parameters;
}

/* Only these tables are locked for each row, and watched for changes. */
static void
check_plan(const Capture *capture, const PlannedStmt *plan)
{
	ListCell *cell;

	foreach(cell, plan->relationOids)
	{
		Oid relid = lfirst_oid(cell);

		if ((relid != capture->relid && relid != capture->log &&
			 relid != capture->copy) ||
			get_rel_relkind(relid) != RELKIND_RELATION)
			ereport(ERROR,
					(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					 errmsg("the work tables of \"%s\" lead to relation \"%s\"",
							get_rel_name(capture->relid), get_rel_name(relid)),
					 errhint("Drop any rule on the work tables of the adoption.")));
	}
}

static void
make_plan(Capture *capture, char **arguments, ParamListInfo parameters)
{
	Oid types[] = {OIDOID, TEXTOID, TEXTOID, TEXTOID};
	Datum values[] = {
		ObjectIdGetDatum(capture->relid),
		CStringGetTextDatum(arguments[ARGUMENT_MODE]),
		CStringGetTextDatum(arguments[ARGUMENT_KEY]),
		CStringGetTextDatum(arguments[ARGUMENT_WIDENED]),
	};
	NullableDatum command;
	char *sql;
	PlannedStmt *plan;
	MemoryContext old_context;

	/* An outer call may still run the old plan, so free it only later. */
	if (capture->context != NULL)
		MemoryContextSetParent(capture->context, TopTransactionContext);
	capture->context = NULL;
	capture->is_stale = false;

	/* The transaction's snapshot may be older than the work tables. */
	PushActiveSnapshot(GetLatestSnapshot());
	command =
		select_value("SELECT snowflake_adopt.online_capture_command($1, $2, $3::oid, $4::name[])",
					 TEXTOID, lengthof(types), types, values, NULL);
	sql = command.isnull ? "" : TextDatumGetCString(command.value);
	plan = plan_statement(sql, capture->relid, parameters);
	PopActiveSnapshot();
	check_plan(capture, plan);

	/* Such a plan does without an index that later snapshots may use. */
	capture->is_stale |= plan->transientPlan;

	capture->context = AllocSetContextCreate(TopMemoryContext, TRIGGER_NAME,
											 ALLOCSET_SMALL_SIZES);
	old_context = MemoryContextSwitchTo(capture->context);
	capture->sql = pstrdup(sql);
	capture->plan = copyObject(plan);
	MemoryContextSwitchTo(old_context);
}

static void
capture_row(TriggerData *event, Oid key_index)
{
	Relation table = event->tg_relation;
	Capture *capture = find_capture(RelationGetRelid(table));
	char **arguments = event->tg_trigger->tgargs;
	bool mirrors = strcmp(arguments[ARGUMENT_MODE], "mirror") == 0;
	ParamListInfo parameters = key_parameters(event, key_index);

	/* The job builds indexes on the copy while writers only log. */
	Oid log = lock_work_table(table, "log", RowExclusiveLock);
	Oid copy = mirrors ? lock_work_table(table, "copy", RowExclusiveLock) :
						 InvalidOid;

	if (!OidIsValid(log) || (mirrors && !OidIsValid(copy)))
		return;

	/* The executor expects this lock, which a writer need not have taken. */
	LockRelationOid(capture->relid, AccessShareLock);

	if (capture->context == NULL || capture->is_stale || capture->log != log ||
		capture->copy != copy)
	{
		capture->log = log;
		capture->copy = copy;
		make_plan(capture, arguments, parameters);
	}
	(void) run_statement(capture->plan, capture->sql, parameters);
}

/* The job watches the trigger of this name, so no other may write its tables. */
static TriggerData *
checked_event(FunctionCallInfo fcinfo)
{
	TriggerData *event = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(event->tg_event) ||
		!TRIGGER_FIRED_FOR_ROW(event->tg_event) ||
		event->tg_trigger->tgnargs != NUM_ARGUMENTS ||
		strcmp(event->tg_trigger->tgname, TRIGGER_NAME) != 0)
		ereport(ERROR,
				(errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				 errmsg("online_capture_row() is only for the trigger that an online adoption makes"),
				 errhint("Drop the trigger that calls it, or give it back the name \"%s\".",
						 TRIGGER_NAME)));
	return event;
}

PG_FUNCTION_INFO_V1(snowflake_online_capture_row);
Datum
snowflake_online_capture_row(PG_FUNCTION_ARGS)
{
	TriggerData *event = checked_event(fcinfo);
	Relation table = event->tg_relation;
	char **arguments = event->tg_trigger->tgargs;
	Oid key_index = atooid(arguments[ARGUMENT_KEY]);
	Datum indexes =
		OidInputFunctionCall(F_ARRAY_IN, arguments[ARGUMENT_INDEXES], OIDOID,
							 -1);
	NullableDatum version =
		table_version(RelationGetRelid(table), DatumGetArrayTypeP(indexes));

	if (DatumGetInt64(version.value) ==
			strtoll(arguments[ARGUMENT_VERSION], NULL, 10) &&
		list_member_oid(RelationGetIndexList(table), key_index))
	{
		Caller caller = become_unchecked(table->rd_rel->relowner, 0);

		capture_row(event, key_index);
		leave_owner(&caller);
	}
	return PointerGetDatum(NULL);
}
