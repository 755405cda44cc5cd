/*
 * layout.c
 *	  The parts of layout.h that stay out of line.
 */
#include "postgres.h"

#include "layout/layout.h"

/* For a layout that comes as a word, from disk or from the wire. */
bool
layout_is_valid(const Layout *layout)
{
	return layout->epoch >= 0 && layout->epoch <= MAX_EPOCH_MS &&
		   layout->machine_bits <= MAX_MACHINE_BITS &&
		   layout->sequence_bits >= MIN_SEQUENCE_BITS &&
		   layout->sequence_bits <= MAX_SEQUENCE_BITS &&
		   layout->machine_bits + layout->sequence_bits <= MAX_TOTAL_BITS;
}

void
layout_reject_field(const char *field, int64 value, int bits)
{
	ereport(ERROR,
			(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			 errmsg("%s %lld is out of range", field, (long long) value),
			 errdetail("The layout has %d bits for the %s.", bits, field),
			 errhint("Use a %s from 0 to %d.", field, (1 << bits) - 1)));
}

void
layout_reject_negative_id(int64 id)
{
	ereport(ERROR,
			(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			 errmsg("snowflake ID %lld is negative", (long long) id),
			 errhint("Pass only IDs that a snowflake generator made; their sign bit is always clear.")));
}
