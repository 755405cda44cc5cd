/*
 * advance.c
 *	  snowflake_advance(), which takes the counter past keys from elsewhere.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/snapmgr.h"

#include "base/rights.h"
#include "functions/keys.h"
#include "functions/pin.h"
#include "functions/reset.h"
#include "generator/counter.h"
#include "generator/first_layout.h"
#include "generator/reservation.h"
#include "layout/layout_text.h"

/* One wrong ID must not spend years of the layout. */
static bool
is_within_a_day(const Layout *layout, int64 id)
{
	StoredState stored = store_read();
	int64 ms = layout_ms_of(layout, id);

	return ms < stored.until ||
		   ms <= counter_status(&stored).now + MAX_ADVANCE_MS;
}

static void
advance(const Layout *layout, int64 id)
{
	if (!reservation_known()->pinned)
	{
		citus_check_layout(&(StoredState){0});
		check_new_layout(layout);
	}

	/* Skip its whole millisecond, so that every machine id lands above it. */
	reservation_advance(layout, layout_ms_of(layout, id) + 1);
}

/*
 * Accepts NULL, so that max(id) of an empty table may be passed.  Even then it
 * goes past the rows that a reset has waited for, which max(id) may have
 * missed.
 */
PG_FUNCTION_INFO_V1(snowflake_advance);
Datum
snowflake_advance(PG_FUNCTION_ARGS)
{
	int64 id = PG_ARGISNULL(0) ? 0 : checked_id(PG_GETARG_INT64(0));
	int64 unseen = reset_id_above_unseen_rows();
	Layout layout;

	if (PG_ARGISNULL(0) && unseen == 0)
		PG_RETURN_VOID();

	check_owns_database("snowflake_advance()");
	layout = reservation_layout();
	if (!is_within_a_day(&layout, id))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("snowflake ID %lld is more than a day ahead of the clock",
						(long long) id),
				 errdetail("Its time is %s under the layout \"%s\".",
						   ms_to_cstring(layout_ms_of(&layout, id)),
						   layout_to_cstring(&layout)),
				 errhint("Check the server's clock. If the ID comes from a generator with an older epoch, pin that generator's layout.")));
	if (is_within_a_day(&layout, unseen))
		id = Max(id, unseen);

	advance(&layout, id);

	PG_RETURN_VOID();
}

/* Waits for the table, but keeps no lock, as there may be thousands. */
static int64
largest_committed_key(const KeyColumn *column)
{
	Relation table = try_relation_open(column->table, AccessShareLock);
	int64 key;

	if (table == NULL)
		return NO_KEY;

	PushActiveSnapshot(GetLatestSnapshot());
	key = largest_key(table, column->number,
					  &(KeySearch){.high = PG_INT64_MAX, .max_rows = ALL_ROWS});
	PopActiveSnapshot();
	relation_close(table, AccessShareLock);

	return key;
}

/*
 * Advances past all keys on this server.  Returns the first ID of the largest
 * key's millisecond, and not the key, which the caller may have no right to read.
 */
PG_FUNCTION_INFO_V1(snowflake_advance_this_node);
Datum
snowflake_advance_this_node(PG_FUNCTION_ARGS)
{
	int64 largest = NO_KEY;
	const char *name = NULL;
	Layout layout;
	int64 ms;
	ListCell *cell;

	check_owns_database("snowflake_advance()");
	foreach(cell, key_columns())
	{
		int64 key = largest_committed_key(lfirst(cell));

		if (key > largest)
		{
			largest = key;
			name = ((KeyColumn *) lfirst(cell))->name;
		}
	}
	if (largest == NO_KEY)
		PG_RETURN_NULL();

	layout = reservation_layout();
	ms = layout_ms_of(&layout, largest);
	if (!is_within_a_day(&layout, largest))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("column %s has a key that is more than a day ahead of the clock",
						name),
				 errhint("Check the server's clock, and the layout that made the key. If it is no ID, call snowflake_advance() with the largest that is.")));

	advance(&layout, largest);
	if (counter_is_far_ahead(ms, clock_wall_ms()))
		ereport(NOTICE,
				(errmsg("column %s takes the time of snowflake IDs ahead to %s",
						name, ms_to_cstring(ms))));

	PG_RETURN_INT64(layout_pack(&layout, ms, 0, 0));
}
