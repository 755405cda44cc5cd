/*
 * match.c
 *	  Whether one table can take over the files of another.
 *
 * The server trusts that a file holds what the catalogs say, and any owner can
 * ask for the takeover.  So nothing here relies on how the source was made.
 * Rows must have the same form, and the source must have an equal of each
 * index, which also proves that unique and exclusion constraints hold.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/catalog.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "storage/bufmgr.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "online/match.h"
#include "shared/compat.h"

void
online_refuse(Relation table, Relation source, const char *detail)
{
	ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("table \"%s\" cannot take the rows of \"%s\"",
						   RelationGetRelationName(table),
						   RelationGetRelationName(source)),
					errdetail_internal("%s", detail),
					errhint("Abandon the job, and use snowflake_adopt().")));
}

static bool
is_plain_table(Relation table)
{
	return table->rd_rel->relkind == RELKIND_RELATION &&
		   table->rd_rel->relam == HEAP_TABLE_AM_OID &&
		   RelationIsPermanent(table) && !IsSystemRelation(table) &&
		   !RelationIsUsedAsCatalogTable(table) &&
		   !has_superclass(RelationGetRelid(table)) &&
		   find_inheritance_children(RelationGetRelid(table), NoLock) == NIL;
}

static bool
column_matches(Relation table, Relation source, int i)
{
	Form_pg_attribute ours = TupleDescAttr(RelationGetDescr(table), i);
	Form_pg_attribute theirs = TupleDescAttr(RelationGetDescr(source), i);

	/* A dropped column's values stay in the rows, and must be stepped over. */
	if (ours->attisdropped != theirs->attisdropped ||
		ours->attlen != theirs->attlen || ours->attalign != theirs->attalign)
		return false;
	if (ours->attisdropped)
		return true;

	/* The source's values must be in its rows, not in its catalog entry. */
	if (theirs->atthasmissing || theirs->attgenerated)
		return false;

	/* Rows that lack the column would get our value, but their indexes not. */
	if (ours->atthasmissing && RelationGetNumberOfBlocks(source) > 0)
		return false;

	return ours->atttypid == theirs->atttypid &&
		   ours->atttypmod == theirs->atttypmod &&
		   ours->attcollation == theirs->attcollation &&
		   (!stores_no_nulls(table, i) || stores_no_nulls(source, i));
}

void
online_match_tables(Relation table, Relation source)
{
	int columns = RelationGetNumberOfAttributes(table);

	CheckTableNotInUse(table, "ALTER TABLE");
	CheckTableNotInUse(source, "ALTER TABLE");

	if (table == source || !is_plain_table(table) || !is_plain_table(source) ||
		table->rd_rel->relowner != source->rd_rel->relowner)
		online_refuse(table, source,
					  "They are not two plain tables with one owner.");

	if (columns != RelationGetNumberOfAttributes(source))
		online_refuse(table, source, "They differ in their number of columns.");

	for (int i = 0; i < columns; i++)
		if (!column_matches(table, source, i))
			online_refuse(table, source,
						  psprintf("They differ in column %d.", i + 1));
}

static bool
index_key_matches(Relation ours, Relation theirs, int i)
{
	Datum our_options = get_attoptions(RelationGetRelid(ours), (int16) (i + 1));
	Datum their_options =
		get_attoptions(RelationGetRelid(theirs), (int16) (i + 1));

	if (get_index_column_opclass(RelationGetRelid(ours), i + 1) !=
			get_index_column_opclass(RelationGetRelid(theirs), i + 1) ||
		ours->rd_indcollation[i] != theirs->rd_indcollation[i] ||
		ours->rd_indoption[i] != theirs->rd_indoption[i])
		return false;

	if (our_options == (Datum) 0 || their_options == (Datum) 0)
		return our_options == their_options;
	return datum_image_eq(our_options, their_options, false, -1);
}

static bool
index_matches(Relation ours, Relation theirs)
{
	IndexInfo *a = BuildIndexInfo(ours);
	IndexInfo *b = BuildIndexInfo(theirs);

	if (!theirs->rd_index->indisvalid || !theirs->rd_index->indimmediate)
		return false;

	if (a->ii_Am != b->ii_Am || a->ii_Unique != b->ii_Unique ||
		nulls_not_distinct(a) != nulls_not_distinct(b) ||
		(a->ii_ExclusionOps == NULL) != (b->ii_ExclusionOps == NULL) ||
		a->ii_NumIndexAttrs != b->ii_NumIndexAttrs ||
		a->ii_NumIndexKeyAttrs != b->ii_NumIndexKeyAttrs ||
		!equal(a->ii_Expressions, b->ii_Expressions) ||
		!equal(a->ii_Predicate, b->ii_Predicate))
		return false;

	for (int i = 0; i < a->ii_NumIndexAttrs; i++)
		if (a->ii_IndexAttrNumbers[i] != b->ii_IndexAttrNumbers[i] ||
			TupleDescAttr(RelationGetDescr(ours), i)->atttypid !=
				TupleDescAttr(RelationGetDescr(theirs), i)->atttypid)
			return false;

	for (int i = 0; i < a->ii_NumIndexKeyAttrs; i++)
		if (!index_key_matches(ours, theirs, i) ||
			(a->ii_ExclusionOps &&
			 a->ii_ExclusionOps[i] != b->ii_ExclusionOps[i]))
			return false;

	return true;
}

/*
 * Returns a list of two OIDs for each index of the table: its own, and that of
 * its equal on the source.  Locks them all.  Indexes that differ only in their
 * tablespace or storage parameters pair up in the order of their creation.
 */
List *
online_match_indexes(Relation table, Relation source)
{
	List *indexes = RelationGetIndexList(table);
	List *unused = RelationGetIndexList(source);
	List *pairs = NIL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		Relation ours = index_open(lfirst_oid(cell), AccessExclusiveLock);
		Oid match = InvalidOid;

		CheckTableNotInUse(ours, "ALTER TABLE");
		for (int i = 0; i < list_length(unused) && !OidIsValid(match); i++)
		{
			Relation theirs =
				index_open(list_nth_oid(unused, i), AccessExclusiveLock);

			if (index_matches(ours, theirs))
				match = RelationGetRelid(theirs);
			index_close(theirs, NoLock);
		}
		if (!OidIsValid(match))
			online_refuse(table, source,
						  psprintf("Index \"%s\" has no equal there.",
								   RelationGetRelationName(ours)));

		unused = list_delete_oid(unused, match);
		pairs = lappend(pairs, list_make2_oid(RelationGetRelid(ours), match));
		index_close(ours, NoLock);
	}
	return pairs;
}
