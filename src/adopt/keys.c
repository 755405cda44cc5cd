/*
 * keys.c
 *	  Whether the generator can take over: it needs a machine id, and its IDs
 *	  must lie above all existing keys.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "adopt/adopt.h"
#include "generator/clock.h"
#include "generator/counter.h"
#include "layout/layout_text.h"
#include "settings.h"
#include "state/reservation.h"

/* A layout that dates the newest key within this long is a likely source. */
#define RECENT_MS MS_PER_YEAR

static const char *const common_layouts[] = {
	"default",
	"twitter",
	"discord",
	"instagram",
	"tsid",
	"mastodon",
	"epoch=0 machine_bits=10 sequence_bits=12",
};

static void
check_machine(Adoption *adoption)
{
	const char *problem = settings_machine_id_problem(&adoption->layout);

	if (adoption->has_machine_id)
		check_machine_id(&adoption->layout, adoption->machine_id);
	else if (problem == NULL && settings_machine_id != NO_MACHINE_ID)
		adoption->machine_id = settings_machine_id;
	else
		adopt_report(adoption, BLOCKER, "snowflake.machine_id",
					 psprintf("%s Pass machine_id, or set snowflake.machine_id for the server.",
							  problem ? problem : "There is no machine id."));
}

/* Zero if there is no positive key. */
static int64
largest_key(const Adoption *adoption)
{
	char *sql = psprintf("SELECT greatest(max(t.%s), 0)::bigint FROM %s t",
						 quote_identifier(NameStr(*adoption->column)),
						 adoption->table_name);

	return DatumGetInt64(adopt_datum(adopt_query(adoption, sql), 0, 1));
}

/*
 * Looks for a layout under which key is in the past: a common one if it fits,
 * or else the given one with its epoch moved back to a midnight.
 */
static bool
guess_layout(int64 key, int64 now, Layout *layout)
{
	for (int i = 0; i < (int) lengthof(common_layouts); i++)
	{
		Layout guess;

		if (layout_parse(common_layouts[i], &guess) == NULL &&
			layout_holds_ms(&guess, now) && layout_ms_of(&guess, key) <= now &&
			layout_ms_of(&guess, key) > now - RECENT_MS)
		{
			*layout = guess;
			return true;
		}
	}

	layout->epoch -= layout_ms_of(layout, key) - now;
	if (layout->epoch < 0)
		return false;
	layout->epoch -= layout->epoch % MS_PER_DAY;

	return layout_holds_ms(layout, now);
}

static const char *
advice_for_key(int64 key, const StoredState *stored, int64 now)
{
	Layout layout = stored->layout;
	char *pin;

	if (layout_ms_of(&layout, key) <= now + MAX_ADVANCE_MS)
		return psprintf("The keys seem to come from a generator that is slightly ahead. Stop it, and call snowflake_advance(%lld).",
						(long long) key);

	if (!guess_layout(key, now, &layout))
		return "No older epoch would clear the keys. Pin the layout that made them, or renumber them.";

	pin = psprintf("snowflake_pin('%s')", layout_to_cstring(&layout));
	if (stored->pinned)
		pin =
			psprintf("snowflake_reset(), %s and snowflake_advance() with the largest ID in use, in one transaction",
					 pin);

	return psprintf("The keys seem to come from a generator with an older epoch. Pin its layout, or one that clears them: call %s.",
					pin);
}

/* Sets the layout, machine id and first_ms.  Draws and pins nothing. */
void
adopt_check_generator(Adoption *adoption)
{
	/* Read before the counter, which is then past any key that it gave. */
	int64 key = largest_key(adoption);
	Layout layout = reservation_layout();
	StoredState stored = reservation_read();
	CounterStatus status;
	int64 key_ms;

	adoption->layout = stored.layout = layout;
	check_machine(adoption);

	status = counter_status(&stored);
	adoption->first_ms = status.next_ms;
	key_ms = layout_ms_of(&layout, key);

	/* The counter's own last ID may well be in its current millisecond. */
	if (key_ms == status.next_ms)
		adoption->first_ms++;

	if (!layout_holds_ms(&layout, adoption->first_ms))
		ereport(ERROR,
				(errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				 errmsg("snowflake layout \"%s\" has no IDs for the present time",
						layout_to_cstring(&layout)),
				 errhint("Correct the server's clock, or choose another epoch.")));

	if (key_ms > status.next_ms)
	{
		adoption->hint = advice_for_key(key, &stored, status.now);
		adopt_report(adoption, BLOCKER, adoption->key_name,
					 psprintf("The key %lld is not below the next ID. %s",
							  (long long) key, adoption->hint));
	}
}

/*
 * Makes what was checked stay true: no other layout can be pinned, and no step
 * back of the clock can bring an ID down among the old keys.
 */
void
adopt_pin_first_id(const Adoption *adoption)
{
	Layout pinned = reservation_advance(&adoption->layout, adoption->first_ms);

	if (!layout_equal(&pinned, &adoption->layout))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snowflake layout \"%s\" was pinned concurrently",
						layout_to_cstring(&pinned)),
				 errhint("Call snowflake_adopt() again.")));
}
