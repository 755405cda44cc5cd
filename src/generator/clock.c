/*
 * clock.c
 *	  Deciding whether to believe the clock.
 *
 * IDs never go back, so one ID made while the clock is ten years ahead would
 * leave its database there for good.  A running server can tell that such a
 * leap is wrong, and goes on by the steady clock.  A restart believes the clock
 * again, which is the way out when the leap was a correction.
 */
#include "postgres.h"

#include "generator/clock.h"
#include "layout/layout.h"

#define MAX_LEAP_MS MS_PER_YEAR

static int64
steady_ms(void)
{
	return clock_steady_us() / US_PER_MS;
}

/*
 * The leap may have come before the first ID, so compare with the server's
 * start.  It cannot have run for longer than the steady clock, which starts
 * with the machine.
 */
void
clock_watch_init(ClockWatch *watch)
{
	int64 start = timestamp_to_ms(PgStartTime);
	int64 wall = clock_wall_ms();
	int64 steady = steady_ms();
	bool has_leapt = wall > start + steady + MAX_LEAP_MS;

	*watch = (ClockWatch){.offset_ms = (has_leapt ? start : wall) - steady};
}

/* The time to go by, in a database whose IDs have got as far as last_id_ms. */
int64
clock_watch_read(ClockWatch *watch, int64 last_id_ms)
{
	int64 wall = clock_wall_ms();
	int64 steady = steady_ms();
	int64 expected = steady + watch->offset_ms;

	if (wall < watch->last_wall_ms)
		watch->regressions++;
	watch->last_wall_ms = wall;

	/* A machine that started with its clock unset has nothing to compare with. */
	watch->has_leapt = wall > Max(expected, last_id_ms) + MAX_LEAP_MS &&
					   expected >= layout_default().epoch;
	if (watch->has_leapt)
		return expected;

	/* After a leap back, the clock's return must not look like a leap ahead. */
	if (wall >= expected - MAX_LEAP_MS)
		watch->offset_ms = wall - steady;
	return wall;
}
