/*
 * layout.c
 *	  The layouts that have a name, and the checks of a layout and its fields.
 */
#include "postgres.h"

#include "layout/layout_text.h"

#define DEFAULT_EPOCH_MS INT64CONST(1672531200000) /* 2023-01-01 */

/* The default comes first, and an entry without a name ends the list. */
const NamedLayout *
layout_names(void)
{
	static const NamedLayout names[] = {
		{"default", {DEFAULT_EPOCH_MS, 10, 12}},
		{"javascript", {DEFAULT_EPOCH_MS, 4, 8}},
		{"discord", {INT64CONST(1420070400000), 10, 12}},
		{"instagram", {INT64CONST(1314220021721), 13, 10}},
		{"mastodon", {0, 0, 16}},
		{"pgedge", {INT64CONST(1672531200000), 10, 12}},
		{"sonyflake", {INT64CONST(1409529600000), 16, 8, UNIT_10_MS, true}},
		{"tsid", {INT64CONST(1577836800000), 10, 12}},
		{"twitter", {INT64CONST(1288834974657), 10, 12}},
		{NULL},
	};

	return names;
}

Layout
layout_default(void)
{
	return layout_names()[0].layout;
}

bool
layout_is_default(const Layout *layout)
{
	return layout_equal(layout, &layout_names()[0].layout);
}

static bool
is_within(const Layout *layout, WidthLimits limits)
{
	return epoch_is_valid(layout->epoch) &&
		   layout->machine_bits <= limits.machine_bits &&
		   layout->sequence_bits >= MIN_SEQUENCE_BITS &&
		   layout->sequence_bits <= limits.sequence_bits &&
		   layout_time_shift(layout) <= limits.total_bits;
}

/* Can IDs be read with this layout?  A word from the wire may hold anything. */
bool
layout_is_valid(const Layout *layout)
{
	return is_within(layout, READER_LIMITS) && layout->unit < NUM_TIME_UNITS;
}

/* Can the generator use this layout?  Only such a layout may be pinned. */
bool
layout_can_generate(const Layout *layout)
{
	return is_within(layout, GENERATOR_LIMITS) && layout->unit == UNIT_1_MS &&
		   !layout->machine_last;
}

void
layout_reject_field(const char *field, int64 value, int bits)
{
	ereport(ERROR,
			(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			 errmsg("%s %lld is out of range", field, (long long) value),
			 errdetail("The layout has %d bits for the %s.", bits, field),
			 errhint("Use a %s from 0 to %d.", field, field_max(bits))));
}

/*
 * A security_barrier view may decode a row before it hides it.  So this error,
 * like any that decoding raises, does not name the ID.
 */
void
layout_reject_negative_id(void)
{
	ereport(ERROR,
			(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			 errmsg("snowflake ID is negative"),
			 errhint("Pass only IDs that a snowflake generator made; their sign bit is always clear.")));
}

void
layout_refuse_to_pin(int sqlstate, const Layout *layout, const char *reason,
					 const char *hint)
{
	ereport(ERROR, (errcode(sqlstate),
					errmsg("cannot pin snowflake layout \"%s\"",
						   layout_to_cstring(layout)),
					errdetail("%s", reason), errhint("%s", hint)));
}
