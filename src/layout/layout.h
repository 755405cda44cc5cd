/*
 * layout.h
 *	  How time, machine id and sequence share the 63 bits of an ID.
 *
 *	  | 0 | milliseconds since the epoch | machine id | sequence |
 *
 * Plain arithmetic with no state, inline since it runs for every row.
 */
#ifndef SNOWFLAKE_LAYOUT_H
#define SNOWFLAKE_LAYOUT_H

#include "compat.h"

#define MAX_EPOCH_MS INT64CONST(253402300799999) /* the end of 9999 */
#define MAX_MACHINE_BITS 20
#define MIN_SEQUENCE_BITS 1
#define MAX_SEQUENCE_BITS 22
#define MAX_TOTAL_BITS 24

typedef struct Layout
{
	int64 epoch; /* Unix milliseconds */
	int machine_bits;
	int sequence_bits;
} Layout;

extern bool layout_is_valid(const Layout *layout);
pg_noreturn extern void layout_reject_field(const char *field, int64 value,
											int bits);
pg_noreturn extern void layout_reject_negative_id(int64 id);

/*
 * A layout in one positive integer, as the SQL type and the store keep it:
 * the epoch, then five bits for each width.  This format is on disk.
 */
static inline int64
layout_to_word(const Layout *layout)
{
	return layout->epoch << 10 | layout->machine_bits << 5 |
		   layout->sequence_bits;
}

static inline Layout
layout_from_word(int64 word)
{
	return (Layout){word >> 10, (int) (word >> 5 & 31), (int) (word & 31)};
}

#define LayoutGetDatum(layout) Int64GetDatum(layout_to_word(layout))
#define PG_GETARG_LAYOUT(n) layout_from_word(PG_GETARG_INT64(n))

static inline bool
layout_equal(const Layout *a, const Layout *b)
{
	return layout_to_word(a) == layout_to_word(b);
}

static inline bool
field_fits(int64 value, int bits)
{
	return (uint64) value >> bits == 0;
}

static inline void
check_machine_id(const Layout *layout, int64 machine_id)
{
	if (unlikely(!field_fits(machine_id, layout->machine_bits)))
		layout_reject_field("machine id", machine_id, layout->machine_bits);
}

static inline int64
checked_id(int64 id)
{
	if (unlikely(id < 0))
		layout_reject_negative_id(id);
	return id;
}

/* The caller has checked that each field fits. */
static inline int64
layout_pack(const Layout *layout, int64 ms, int64 machine_id, int64 sequence)
{
	return ((ms - layout->epoch) << layout->machine_bits | machine_id)
			   << layout->sequence_bits |
		   sequence;
}

static inline int64
layout_ms_of(const Layout *layout, int64 id)
{
	return layout->epoch +
		   (id >> (layout->machine_bits + layout->sequence_bits));
}

static inline int32
layout_machine_of(const Layout *layout, int64 id)
{
	return (int32) (id >> layout->sequence_bits &
					((1 << layout->machine_bits) - 1));
}

static inline int32
layout_sequence_of(const Layout *layout, int64 id)
{
	return (int32) (id & ((1 << layout->sequence_bits) - 1));
}

/* The first millisecond that no longer fits. */
static inline int64
layout_end_ms(const Layout *layout)
{
	return layout_ms_of(layout, PG_INT64_MAX) + 1;
}

static inline bool
layout_holds_ms(const Layout *layout, int64 ms)
{
	return ms >= layout->epoch && ms < layout_end_ms(layout);
}

#endif /* SNOWFLAKE_LAYOUT_H */
