/*
 * storage.c
 *	  Giving a table the files of another table, and dropping that one.
 *
 * This is how CLUSTER and ALTER TABLE end a rewrite, except that the indexes
 * are taken over too, not built again.  The table keeps its OID, and so all
 * that refers to it.  Only catalog rows change: the time does not depend on the
 * number of rows, and a rollback undoes everything.
 *
 * Nobody has checked the new rows against the table's foreign keys and CHECK
 * constraints.  Those become NOT VALID, so the catalogs still tell the truth.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_constraint.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "online/compat.h"
#include "online/match.h"
#include "online/storage.h"
#include "shared/execute.h"
#include "shared/owner.h"

#define EXCHANGE(type, a, b)                                                  \
	do                                                                        \
	{                                                                         \
		type first = (a);                                                     \
		(a) = (b);                                                            \
		(b) = first;                                                          \
	} while (0)

static HeapTuple
copy_catalog_row(int cache, Oid oid)
{
	HeapTuple row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for object %u", oid);
	return row;
}

static void
update_catalog_row(Oid catalog_id, HeapTuple row)
{
	Relation catalog = table_open(catalog_id, RowExclusiveLock);

	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
}

/* The constraint's table must be locked. */
void
set_validated(Oid constraint_id, bool is_valid)
{
	HeapTuple row = copy_catalog_row(CONSTROID, constraint_id);
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(row);

	constraint->convalidated = is_valid;
	update_catalog_row(ConstraintRelationId, row);
	CacheInvalidateRelcacheByRelid(constraint->conrelid);
	CommandCounterIncrement();
}

static void
mark_not_valid(Oid oid)
{
	HeapTuple row = copy_catalog_row(CONSTROID, oid);
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(row);

	if (!constraint->convalidated ||
		(constraint->contype != CONSTRAINT_FOREIGN &&
		 constraint->contype != CONSTRAINT_CHECK))
		return;

	/* VALIDATE CONSTRAINT could not undo it on every server version. */
	if (OidIsValid(constraint->conparentid) ||
		get_rel_relkind(constraint->conrelid) == RELKIND_PARTITIONED_TABLE)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("foreign key \"%s\" belongs to a partitioned table or to a partition",
						NameStr(constraint->conname)),
				 errhint("Abandon the job, and use snowflake_adopt().")));

	lock_own_relation(constraint->conrelid, ShareUpdateExclusiveLock);
	set_validated(oid, false);
}

/* A foreign key has triggers on the tables at both of its ends. */
static List *
constraints_on_rows(Relation table)
{
	const TupleConstr *checks = RelationGetDescr(table)->constr;
	const TriggerDesc *triggers = table->trigdesc;
	List *constraints = NIL;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (OidIsValid(triggers->triggers[i].tgconstraint))
			constraints =
				lappend_oid(constraints, triggers->triggers[i].tgconstraint);

	for (int i = 0; checks != NULL && i < checks->num_check; i++)
		constraints =
			lappend_oid(constraints,
						get_relation_constraint_oid(RelationGetRelid(table),
													checks->check[i].ccname,
													false));

	return constraints;
}

/* Rows point into their TOAST table by its OID, so it must move as a whole. */
static void
attach_toast_table(Oid toast_id, Oid old_table, Oid new_table)
{
	if (!OidIsValid(toast_id))
		return;

	LockRelationOid(toast_id, AccessExclusiveLock);
	if (changeDependencyFor(RelationRelationId, toast_id, RelationRelationId,
							old_table, new_table) != 1)
		elog(ERROR, "could not move TOAST table %u", toast_id);
}

/*
 * The relcache notes which subtransaction made a relation's file.  The server
 * may skip WAL for such a file, and empty it in place.  The file that we take
 * is old, so the note must go.  No rollback brings a note back, so we may only
 * remove one that a rollback of this step would remove too.
 */
static void
note_file_is_old(Relation relation, Relation source)
{
	SubTransactionId made_in = relation->rd_createSubid;

	if (made_in == InvalidSubTransactionId)
		made_in = relation->rd_firstRelfilelocatorSubid;

	if (source->rd_createSubid != InvalidSubTransactionId ||
		source->rd_firstRelfilelocatorSubid != InvalidSubTransactionId ||
		(made_in != InvalidSubTransactionId &&
		 made_in != GetCurrentSubTransactionId()))
		online_refuse(relation, source,
					  "One of them has a file that is not yet committed.");

	relation->rd_createSubid = InvalidSubTransactionId;
	relation->rd_firstRelfilelocatorSubid = InvalidSubTransactionId;
	relation->rd_newRelfilelocatorSubid = InvalidSubTransactionId;
}

/* The planner then keeps older snapshots from using the index. */
static void
set_indcheckxmin(Oid index_id)
{
	HeapTuple row = copy_catalog_row(INDEXRELID, index_id);

	((Form_pg_index) GETSTRUCT(row))->indcheckxmin = true;
	update_catalog_row(IndexRelationId, row);
}

/* For two tables or two indexes.  The second is about to be dropped. */
static void
exchange_files(Oid relid, Oid source_id)
{
	HeapTuple our_row = copy_catalog_row(RELOID, relid);
	HeapTuple their_row = copy_catalog_row(RELOID, source_id);
	Form_pg_class ours = (Form_pg_class) GETSTRUCT(our_row);
	Form_pg_class theirs = (Form_pg_class) GETSTRUCT(their_row);
	Relation relation = relation_open(relid, NoLock);
	Relation source = relation_open(source_id, NoLock);

	note_file_is_old(relation, source);
	if (source->rd_index != NULL && source->rd_index->indcheckxmin)
		set_indcheckxmin(relid);

	/* SERIALIZABLE's locks on pages and rows would point at other rows. */
	TransferPredicateLocksToHeapRelation(relation);

	/* Neither may keep a handle on the file that becomes the other's. */
	RelationCloseSmgr(relation);
	RelationCloseSmgr(source);
	relation_close(relation, NoLock);
	relation_close(source, NoLock);

	attach_toast_table(ours->reltoastrelid, relid, source_id);
	attach_toast_table(theirs->reltoastrelid, source_id, relid);

	EXCHANGE(Oid, ours->relfilenode, theirs->relfilenode);
	EXCHANGE(Oid, ours->reltablespace, theirs->reltablespace);
	EXCHANGE(Oid, ours->reltoastrelid, theirs->reltoastrelid);
	ours->relfrozenxid = theirs->relfrozenxid;
	ours->relminmxid = theirs->relminmxid;
	ours->relpages = theirs->relpages;
	ours->reltuples = theirs->reltuples;
	ours->relallvisible = theirs->relallvisible;
	copy_relallfrozen(ours, theirs);

	update_catalog_row(RelationRelationId, our_row);
	update_catalog_row(RelationRelationId, their_row);
	InvokeObjectPostAlterHook(RelationRelationId, relid, 0);
	CommandCounterIncrement();
}

/* Monitoring scripts find a TOAST table by its name. */
static void
rename_toast_table(Oid toast_id, Oid relid)
{
	if (!OidIsValid(toast_id))
		return;

	RenameRelationInternal(toast_get_valid_index(toast_id, AccessExclusiveLock),
						   psprintf("pg_toast_%u_index", relid), true, true);
	RenameRelationInternal(toast_id, psprintf("pg_toast_%u", relid), true,
						   false);
}

static Relation
open_own_table(Oid relid)
{
	lock_own_relation(relid, AccessExclusiveLock);
	return table_open(relid, NoLock);
}

static List *
indexes_of_both(Relation table, Relation source)
{
	return list_make2(RelationGetIndexList(table),
					  RelationGetIndexList(source));
}

/* (table, source) */
PG_FUNCTION_INFO_V1(snowflake_online_take_rows);
Datum
snowflake_online_take_rows(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	ObjectAddress dropped = {RelationRelationId, PG_GETARG_OID(1), 0};
	Relation table;
	Relation source;
	Caller caller;
	List *indexes;
	List *index_pairs;
	List *constraints;
	Oid toast_id;
	ListCell *cell;

	check_can_write("snowflake_adopt_online()");
	table = open_own_table(relid);
	source = open_own_table(dropped.objectId);
	online_match_tables(table, source);

	/* Reading an index's expressions can run the owner's functions. */
	indexes = indexes_of_both(table, source);
	caller = become_owner_of(relid);
	index_pairs = online_match_indexes(table, source);
	leave_owner(&caller);

	/*
	 * Look again at what those functions may have changed.  The pairs hold
	 * only if both tables still have the same indexes.
	 */
	CommandCounterIncrement();
	online_match_tables(table, source);
	if (!equal(indexes, indexes_of_both(table, source)))
		online_refuse(table, source,
					  "Their indexes changed while they were compared.");

	constraints = constraints_on_rows(table);
	toast_id = source->rd_rel->reltoastrelid;
	table_close(table, NoLock);
	table_close(source, NoLock);

	foreach(cell, constraints)
		mark_not_valid(lfirst_oid(cell));

	exchange_files(relid, dropped.objectId);
	foreach(cell, index_pairs)
		exchange_files(linitial_oid(lfirst(cell)), lsecond_oid(lfirst(cell)));

	performDeletion(&dropped, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	rename_toast_table(toast_id, relid);

	PG_RETURN_VOID();
}
