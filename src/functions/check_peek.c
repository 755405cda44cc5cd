/*
 * check_peek.c
 *	  The two things that snowflake_check() must read outside the catalogs.
 *
 * SQL would keep a lock on each relation until the transaction ends, and so
 * overflow the lock table in a large database.  It would also wait behind a
 * migration.  Here a relation is locked for a moment, or skipped if it is busy.
 *
 * A monitoring role has no rights on these relations.  So the functions check
 * none, but they take no values to compare with, and give only coarse answers.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/stratnum.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "generator/clock.h"
#include "generator/reservation.h"

/* Returns NULL if the relation is gone, or cannot be read right now. */
static Relation
try_open(Oid relid)
{
	Relation relation;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return NULL;

	relation = try_relation_open(relid, AccessShareLock);
	UnlockRelationOid(relid, AccessShareLock);

	if (relation == NULL || RelationIsPermanent(relation) ||
		!(RELATION_IS_OTHER_TEMP(relation) || RecoveryInProgress()))
		return relation;

	relation_close(relation, AccessShareLock);
	return NULL;
}

/* How far value has gone on the sequence's way from zero to its last value. */
static double
fraction_used(const FormData_pg_sequence *options, int64 value,
			  int column_bytes)
{
	int64 column_max = column_bytes == 2 ? PG_INT16_MAX :
					   column_bytes == 4 ? PG_INT32_MAX :
										   PG_INT64_MAX;
	int64 low = Max(options->seqmin, -column_max);
	int64 high = Min(options->seqmax, column_max);
	double start = (double) Max(low, Min(0, high));
	double end = (double) (options->seqincrement > 0 ? high : low);

	if (options->seqincrement > 0 ? value >= high : value <= low)
		return 1;
	return start == end ? 0 : ((double) value - start) / (end - start);
}

/*
 * The whole percentage of its range that a sequence has used, for a column of
 * so many bytes.  NULL unless that is at least 50.
 */
PG_FUNCTION_INFO_V1(snowflake_percent_used);
Datum
snowflake_percent_used(PG_FUNCTION_ARGS)
{
	Relation sequence = try_open(PG_GETARG_OID(0));
	HeapTuple options;
	double used = 0;

	if (sequence == NULL)
		PG_RETURN_NULL();

	options = SearchSysCache1(SEQRELID, PG_GETARG_DATUM(0));
	if (HeapTupleIsValid(options))
	{
		SysScanDesc scan = systable_beginscan(sequence, InvalidOid, false,
											  GetActiveSnapshot(), 0, NULL);
		HeapTuple row = systable_getnext(scan);

		if (HeapTupleIsValid(row))
			used =
				fraction_used((Form_pg_sequence) GETSTRUCT(options),
							  ((Form_pg_sequence_data) GETSTRUCT(row))->last_value,
							  PG_GETARG_INT16(1));
		systable_endscan(scan);
		ReleaseSysCache(options);
	}
	relation_close(sequence, AccessShareLock);

	if (used < 0.5)
		PG_RETURN_NULL();
	PG_RETURN_INT32((int32) (used * 100));
}

/* Is it a usable B-tree whose first column is a plain column of 64-bit integers? */
static bool
leads_with_bigint(Relation index)
{
	return index->rd_rel->relkind == RELKIND_INDEX &&
		   index->rd_index->indisvalid &&
		   index->rd_index->indkey.values[0] > 0 &&
		   index->rd_opfamily[0] == INTEGER_BTREE_FAM_OID &&
		   index->rd_opcintype[0] == INT8OID;
}

static bool
has_key_between(Relation table, Relation index, int64 low, int64 high)
{
	AttrNumber column = index->rd_index->indkey.values[0];
	ScanKeyData keys[2];
	SysScanDesc scan;
	bool found;

	ScanKeyInit(&keys[0], column, BTGreaterEqualStrategyNumber, F_INT8GE,
				Int64GetDatum(low));
	ScanKeyInit(&keys[1], column, BTLessStrategyNumber, F_INT8LT,
				Int64GetDatum(high));

	scan = systable_beginscan_ordered(table, index, GetActiveSnapshot(),
									  lengthof(keys), keys);
	found =
		HeapTupleIsValid(systable_getnext_ordered(scan, ForwardScanDirection));
	systable_endscan_ordered(scan);

	return found;
}

/* Does this index hold a key that looks as if our generator made it? */
PG_FUNCTION_INFO_V1(snowflake_holds_ids);
Datum
snowflake_holds_ids(PG_FUNCTION_ARGS)
{
	Layout layout = reservation_layout();
	int64 latest_ms = clock_wall_ms() + MAX_ADVANCE_MS;
	int64 end = layout_holds_ms(&layout, latest_ms) ?
					layout_compose(&layout, latest_ms, 0, 0) :
					0;
	Oid table_oid = IndexGetRelation(PG_GETARG_OID(0), true);
	Relation table = OidIsValid(table_oid) ? try_open(table_oid) : NULL;
	Relation index = table ? try_open(PG_GETARG_OID(0)) : NULL;
	bool found = index && leads_with_bigint(index) &&
				 has_key_between(table, index, MAX_FIRST_DATED_ID, end);

	if (index)
		relation_close(index, AccessShareLock);
	if (table)
		relation_close(table, AccessShareLock);
	PG_RETURN_BOOL(found);
}
