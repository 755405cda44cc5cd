/*
 * write.c
 *	  Writing a row of a work table, without a statement.
 *
 * This runs in the application's transactions, so it must be quick, and leave
 * little that could fail.  No privilege, rule, policy, trigger or CHECK of a
 * work table has any effect here.  Nor is uniqueness checked: the table has
 * seen to that, and its copy is equal to it whenever anyone else can look.
 *
 * The caller has become the table's owner, whose functions an index may call.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "online/compat.h"
#include "online/write.h"
#include "shared/owner.h"

typedef struct IndexEntry
{
	IndexInfo *info;
	bool is_wanted; /* false if a partial index leaves the row out */
	Datum values[INDEX_MAX_KEYS];
	bool is_null[INDEX_MAX_KEYS];
} IndexEntry;

bool
is_heap_table(Relation table)
{
	return table->rd_rel->relkind == RELKIND_RELATION &&
		   table->rd_rel->relam == HEAP_TABLE_AM_OID &&
		   !RELATION_IS_OTHER_TEMP(table);
}

/* Returns NULL if it is gone, or if something else has its name. */
Relation
open_work_table(Relation table, const char *kind)
{
	char *name = psprintf("snowflake_%s_%u", kind, RelationGetRelid(table));
	Oid relid = get_relname_relid(name, RelationGetNamespace(table));
	Relation work_table;

	if (relation_owner(relid) != table->rd_rel->relowner)
		return NULL;

	work_table = try_relation_open(relid, RowExclusiveLock);
	if (work_table == NULL)
		return NULL;
	if (work_table->rd_rel->relowner == table->rd_rel->relowner &&
		is_heap_table(work_table) && !work_table->rd_rel->relispartition)
		return work_table;

	relation_close(work_table, RowExclusiveLock);
	return NULL;
}

static bool
has_expressions(Relation index)
{
	return !heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, NULL) ||
		   !heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

static void
compute_entry(Relation index, TupleTableSlot *row, IndexEntry *entry)
{
	EState *state = CreateExecutorState();
	ExprContext *context = GetPerTupleExprContext(state);
	int expressions = 0;

	entry->info = BuildIndexInfo(index);
	context->ecxt_scantuple = row;
	entry->is_wanted =
		ExecQual(ExecPrepareQual(entry->info->ii_Predicate, state), context);
	if (entry->is_wanted)
		FormIndexDatum(entry->info, row, state, entry->values, entry->is_null);

	/* The results must outlive the executor's memory. */
	for (int i = 0; entry->is_wanted && i < entry->info->ii_NumIndexAttrs; i++)
		if (entry->info->ii_IndexAttrNumbers[i] == 0)
		{
			Oid type =
				exprType(list_nth(entry->info->ii_Expressions, expressions++));

			if (!entry->is_null[i])
				entry->values[i] =
					datumCopy(entry->values[i], get_typbyval(type),
							  get_typlen(type));
		}
	FreeExecutorState(state);
}

/*
 * Returns false if one of the owner's functions fails.  The subtransaction
 * writes nothing, and so takes no transaction ID.  One for each row would slow
 * down every snapshot on the server.
 */
static bool
try_to_compute_entry(Relation index, TupleTableSlot *row, IndexEntry *entry)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner resources = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	/* The job builds indexes under this path. */
	use_search_path("snowflake_adopt, snowflake_internal, pg_temp");

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		compute_entry(index, row, entry);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = resources;

	if (error == NULL)
		return true;
	if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);

	ereport(LOG,
			(errcode(error->sqlerrcode),
			 errmsg("could not add a row to index \"%s\" of an adoption: %s",
					RelationGetRelationName(index), error->message),
			 errhint("The write goes on, and the adoption will stop.")));
	return false;
}

static bool
add_to_index(Relation work_table, Relation index, TupleTableSlot *row,
			 bool is_update, Writer writer)
{
	IndexEntry entry = {.is_wanted = true};

	if (!has_expressions(index))
	{
		entry.info = BuildIndexInfo(index);
		FormIndexDatum(entry.info, row, NULL, entry.values, entry.is_null);
	}
	else if (writer == WRITER_JOB)
		compute_entry(index, row, &entry);
	else if (!try_to_compute_entry(index, row, &entry))
		return false;

	if (entry.is_wanted)
	{
		(void) index_insert(index, entry.values, entry.is_null, &row->tts_tid,
							work_table, UNIQUE_CHECK_NO, is_update, entry.info);
		index_insert_cleanup(index, entry.info);
	}
	return true;
}

/*
 * Inserts the row, or updates the one that "replaced" points to.  Returns false
 * if the row or one of its index entries is left out.
 */
bool
write_row(Relation work_table, ItemPointer replaced, TupleTableSlot *row,
		  Writer writer)
{
	TU_UpdateIndexes update = TU_All;
	bool is_complete = true;
	List *indexes;
	ListCell *cell;

	for (int i = 0; i < RelationGetNumberOfAttributes(work_table); i++)
		if (row->tts_isnull[i] &&
			TupleDescAttr(RelationGetDescr(work_table), i)->attnotnull)
			return false;

	if (replaced == NULL)
		simple_table_tuple_insert(work_table, row);
	else
		simple_table_tuple_update(work_table, replaced, row, InvalidSnapshot,
								  &update);

	indexes = RelationGetIndexList(work_table);
	foreach(cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		if (index->rd_index->indisready && needs_index_entry(index, update))
			is_complete &=
				add_to_index(work_table, index, row, replaced != NULL, writer);
		index_close(index, NoLock);
	}
	return is_complete;
}
