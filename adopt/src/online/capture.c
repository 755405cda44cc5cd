/*
 * capture.c
 *	  The trigger that follows the changes of a table while it is copied.
 *
 * At first it logs the key of each changed row.  Later it mirrors: it changes
 * the copy itself, and logs only the keys for which that fails.  Such an entry
 * stops the job, where an error would have stopped the application.
 *
 * Writers have no rights on the work tables, so the trigger acts as the table's
 * owner, as those of a foreign key do.  Any role with the TRIGGER privilege can
 * choose its arguments, so they name no table to write and hold no SQL.
 *
 * After DDL the copy might refuse a row, so the trigger then does nothing.  The
 * job notices the DDL too, and starts this table again.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/xid8.h"

#include "online/apply.h"
#include "online/version.h"
#include "shared/compat.h"
#include "shared/owner.h"

#define TRIGGER_NAME "snowflake_capture"

enum
{
	ARGUMENT_MODE,	  /* "log" or "mirror" */
	ARGUMENT_VERSION, /* what table_version() must give */
	ARGUMENT_INDEXES, /* the indexes that count for that */
	ARGUMENT_KEY,	  /* the index whose columns identify a row */
	NUM_ARGUMENTS,
};

/* Returns false if there is no row, or no whole key. */
static bool
read_key(RowKey *key, TupleTableSlot *row)
{
	bool is_null = row == NULL;

	for (int i = 0; i < key_length(key) && !is_null; i++)
		key->values[i] =
			slot_getattr(row, key_column(key, i)->attnum, &is_null);
	return !is_null;
}

static bool
keys_are_equal(const RowKey *a, const RowKey *b)
{
	for (int i = 0; i < key_length(a); i++)
		if (!datum_image_eq(a->values[i], b->values[i],
							key_column(a, i)->attbyval,
							key_column(a, i)->attlen))
			return false;
	return true;
}

/* An entry is the key, and then the ID of the transaction. */
static bool
is_log_for(Relation log, const RowKey *key)
{
	TupleDesc columns = RelationGetDescr(log);

	if (columns->natts != key_length(key) + 1)
		return false;
	for (int i = 0; i < key_length(key); i++)
		if (TupleDescAttr(columns, i)->atttypid != key_column(key, i)->atttypid)
			return false;
	return TupleDescAttr(columns, key_length(key))->atttypid == XID8OID;
}

/* If the log is gone or altered, the job will notice that. */
static void
log_key(const RowKey *key)
{
	Relation log = open_work_table(key->table, "log");
	int count = key_length(key);

	if (log == NULL)
		return;
	if (is_log_for(log, key))
	{
		TupleTableSlot *entry =
			MakeSingleTupleTableSlot(RelationGetDescr(log), &TTSOpsHeapTuple);

		for (int i = 0; i <= count; i++)
		{
			entry->tts_isnull[i] = false;
			entry->tts_values[i] =
				i < count ?
					key->values[i] :
					FullTransactionIdGetDatum(GetTopFullTransactionId());
		}
		(void) write_row(log, NULL, ExecStoreVirtualTuple(entry),
						 WRITER_APPLICATION);
		ExecDropSingleTupleTableSlot(entry);
	}
	table_close(log, NoLock);
}

static void
capture_key(const RowKey *key, TupleTableSlot *old_row, bool mirrors)
{
	if (!mirrors || !apply_key(key, old_row, WRITER_APPLICATION))
		log_key(key);
}

static void
capture_row(TriggerData *event, Relation key_index)
{
	bool mirrors =
		strcmp(event->tg_trigger->tgargs[ARGUMENT_MODE], "mirror") == 0;
	bool is_insert = TRIGGER_FIRED_BY_INSERT(event->tg_event);
	RowKey old_key = {.table = event->tg_relation, .index = key_index};
	RowKey new_key = old_key;
	bool has_old = read_key(&old_key, is_insert ? NULL : event->tg_trigslot);
	bool has_new =
		read_key(&new_key, is_insert ? event->tg_trigslot : event->tg_newslot);

	if (has_old && has_new && keys_are_equal(&old_key, &new_key))
	{
		capture_key(&new_key, event->tg_trigslot, mirrors);
		return;
	}
	if (has_old)
		capture_key(&old_key, NULL, mirrors);
	if (has_new)
		capture_key(&new_key, NULL, mirrors);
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

static bool
is_unaltered(Relation table, char **arguments)
{
	Datum indexes =
		OidInputFunctionCall(F_ARRAY_IN, arguments[ARGUMENT_INDEXES], OIDOID,
							 -1);
	NullableDatum version =
		table_version(RelationGetRelid(table), DatumGetArrayTypeP(indexes));

	return DatumGetInt64(version.value) ==
		   strtoll(arguments[ARGUMENT_VERSION], NULL, 10);
}

PG_FUNCTION_INFO_V1(snowflake_online_capture_row);
Datum
snowflake_online_capture_row(PG_FUNCTION_ARGS)
{
	TriggerData *event = checked_event(fcinfo);
	Relation table = event->tg_relation;
	char **arguments = event->tg_trigger->tgargs;
	Relation key_index = NULL;

	if (is_unaltered(table, arguments))
		key_index = open_key_index(table, atooid(arguments[ARGUMENT_KEY]));

	if (key_index != NULL)
	{
		Caller caller = become_unchecked(table->rd_rel->relowner);

		capture_row(event, key_index);
		leave_owner(&caller);
		index_close(key_index, NoLock);
	}
	return PointerGetDatum(NULL);
}
