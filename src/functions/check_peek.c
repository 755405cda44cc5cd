/*
 * check_peek.c
 *	  What snowflake_check() must read outside the catalogs.
 *
 * SQL would keep a lock on each relation until the transaction ends, and so
 * overflow the lock table in a large database.  It would also wait behind a
 * migration.  Here a relation is locked for a moment, or skipped if it is busy.
 *
 * A monitoring role has no rights on these relations.  So the functions check
 * none, but they take no keys to compare with, and give only coarse answers.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/index.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "functions/keys.h"
#include "generator/counter.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"

/*
 * A search reads on past other servers' keys, and may have no index, so limit
 * it.
 */
#define MAX_ROWS_TO_READ 200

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
	Relation sequence = open_unless_busy(PG_GETARG_OID(0));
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
	Relation table = OidIsValid(table_oid) ? open_unless_busy(table_oid) : NULL;
	Relation index = table ? open_unless_busy(PG_GETARG_OID(0)) : NULL;
	KeySearch search = {.low = MAX_FIRST_DATED_ID, .high = end, .max_rows = 1};
	bool found = index && index_orders_ids(index) &&
				 largest_key_in_index(table, index, &search) != NO_KEY;

	if (index)
		relation_close(index, AccessShareLock);
	if (table)
		relation_close(table, AccessShareLock);
	PG_RETURN_BOOL(found);
}

/* Does the column hold a key with its machine id, at or after this position? */
static bool
holds_key_from(const KeyColumn *column, const Layout *layout, Position next)
{
	KeySearch search = {.high = PG_INT64_MAX,
						.layout = layout,
						.machine_id = column->machine_id,
						.max_rows = MAX_ROWS_TO_READ};
	Relation table;
	bool found;

	if (!field_fits(column->machine_id, layout->machine_bits) ||
		(table = open_unless_busy(column->table)) == NULL)
		return false;

	search.low =
		layout_pack(layout, next.ms, column->machine_id, next.sequence);
	found = largest_key(table, column->number, &search) != NO_KEY;
	relation_close(table, AccessShareLock);

	return found;
}

/* The names of the columns with a key that this server could generate again. */
PG_FUNCTION_INFO_V1(snowflake_columns_ahead);
Datum
snowflake_columns_ahead(PG_FUNCTION_ARGS)
{
	ArrayBuildState *names =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);
	StoredState stored = store_read();
	Position next;
	ListCell *cell;

	if (!stored.pinned && first_layout_try(&stored.layout) != NULL)
		PG_RETURN_NULL();

	/*
	 * Our snapshot is older than this call, so a key that it sees at or after
	 * this position is not from our counter.
	 */
	next = counter_status(&stored).next;
	if (!layout_holds_ms(&stored.layout, next.ms))
		PG_RETURN_NULL();

	foreach(cell, key_columns())
	{
		const KeyColumn *column = lfirst(cell);

		if (holds_key_from(column, &stored.layout, next))
			accumArrayResult(names, CStringGetTextDatum(column->name), false,
							 TEXTOID, CurrentMemoryContext);
	}
	return makeArrayResult(names, CurrentMemoryContext);
}
