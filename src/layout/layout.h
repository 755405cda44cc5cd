/*
 * layout.h
 *	  How time, machine id and sequence share the 63 bits of an ID.
 *
 *	  | 0 | milliseconds since the epoch | machine id | sequence |
 *
 * The generator makes only IDs of that shape.  To read the IDs of other
 * systems, a layout may also count time in a longer unit, put the machine id
 * last, or have wider fields.
 *
 * This is plain arithmetic with no state, inline since it runs for every row.
 */
#ifndef SNOWFLAKE_LAYOUT_H
#define SNOWFLAKE_LAYOUT_H

#include "base/compat.h"
#include "base/millis.h"

#define MAX_EPOCH_MS INT64CONST(253402300799999) /* the end of 9999 */
#define MIN_SEQUENCE_BITS 1
#define MAX_SEQUENCE_BITS 22 /* for the generator */

typedef enum TimeUnit
{
	UNIT_1_MS,
	UNIT_10_MS,
	UNIT_1000_MS,
} TimeUnit;

#define NUM_TIME_UNITS (UNIT_1000_MS + 1)

/* The last two fields are zero in every layout that the generator can use. */
typedef struct Layout
{
	int64 epoch; /* Unix milliseconds */
	uint8 machine_bits;
	uint8 sequence_bits;
	uint8 unit; /* a TimeUnit */
	bool machine_last;
} Layout;

/* How many bits the fields below the time may have, each and together. */
typedef struct WidthLimits
{
	int machine_bits;
	int sequence_bits;
	int total_bits;
} WidthLimits;

#define GENERATOR_LIMITS ((WidthLimits){20, MAX_SEQUENCE_BITS, 24})
#define READER_LIMITS ((WidthLimits){31, 31, 40}) /* a field is an int32 */

typedef struct NamedLayout
{
	const char *name;
	Layout layout;
} NamedLayout;

extern const NamedLayout *layout_names(void);
extern Layout layout_default(void);
extern bool layout_is_default(const Layout *layout);
extern bool layout_is_valid(const Layout *layout);
extern bool layout_can_generate(const Layout *layout);
pg_noreturn extern void layout_reject_field(const char *field, int64 value,
											int bits);
pg_noreturn extern void layout_reject_negative_id(void);
pg_noreturn extern void layout_refuse_to_pin(int sqlstate, const Layout *layout,
											 const char *reason,
											 const char *hint);

/*
 * A layout in one positive integer, as the SQL type and the store keep it.
 * This format is on disk.  The numbers are widths in bits:
 *
 *	  | unit 5 | machine_last 1 | epoch 48 | machine_bits 5 | sequence_bits 5 |
 */
static inline int64
layout_to_word(const Layout *layout)
{
	return (int64) layout->unit << 59 | (int64) layout->machine_last << 58 |
		   layout->epoch << 10 | layout->machine_bits << 5 |
		   layout->sequence_bits;
}

/* No bit is dropped, so layout_is_valid() sees whatever is wrong with a word. */
static inline Layout
layout_from_word(int64 word)
{
	return (Layout){
		.unit = (uint64) word >> 59,
		.machine_last = word >> 58 & 1,
		.epoch = word >> 10 & ((INT64CONST(1) << 48) - 1),
		.machine_bits = word >> 5 & 31,
		.sequence_bits = word & 31,
	};
}

#define LayoutGetDatum(layout) Int64GetDatum(layout_to_word(layout))
#define PG_GETARG_LAYOUT(n) layout_from_word(PG_GETARG_INT64(n))

static inline bool
layout_equal(const Layout *a, const Layout *b)
{
	return layout_to_word(a) == layout_to_word(b);
}

static inline bool
epoch_is_valid(int64 epoch)
{
	return epoch >= 0 && epoch <= MAX_EPOCH_MS;
}

static inline int
layout_unit_ms(const Layout *layout)
{
	return layout->unit == UNIT_1_MS  ? 1 :
		   layout->unit == UNIT_10_MS ? 10 :
										1000;
}

/* How many bits lie below the time. */
static inline int
layout_time_shift(const Layout *layout)
{
	return layout->machine_bits + layout->sequence_bits;
}

static inline int32
field_max(int bits)
{
	return (int32) ((INT64CONST(1) << bits) - 1);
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
		layout_reject_negative_id();
	return id;
}

/*
 * layout_compose() for the generator, which needs neither the division nor the
 * choice of order.
 */
static inline int64
layout_pack(const Layout *layout, int64 ms, int64 machine_id, int64 sequence)
{
	Assert(layout->unit == UNIT_1_MS && !layout->machine_last);
	return ((ms - layout->epoch) << layout->machine_bits | machine_id)
			   << layout->sequence_bits |
		   sequence;
}

static inline int
layout_machine_shift(const Layout *layout)
{
	return layout->machine_last ? 0 : layout->sequence_bits;
}

static inline int
layout_sequence_shift(const Layout *layout)
{
	return layout->machine_last ? layout->machine_bits : 0;
}

/* The ID with these fields.  The caller has checked that each one fits. */
static inline int64
layout_compose(const Layout *layout, int64 ms, int64 machine_id, int64 sequence)
{
	int64 units = (ms - layout->epoch) / layout_unit_ms(layout);

	return units << layout_time_shift(layout) |
		   machine_id << layout_machine_shift(layout) |
		   sequence << layout_sequence_shift(layout);
}

/* The time of an ID, in Unix milliseconds. */
static inline int64
layout_ms_of(const Layout *layout, int64 id)
{
	int64 units = id >> layout_time_shift(layout);

	if (likely(layout->unit == UNIT_1_MS))
		return layout->epoch + units;

	/* The cap prevents overflow.  It lies far beyond the last timestamptz. */
	return layout->epoch +
		   Min(units, INT64CONST(1) << 52) * layout_unit_ms(layout);
}

static inline int32
layout_machine_of(const Layout *layout, int64 id)
{
	return (int32) (id >> layout_machine_shift(layout) &
					field_max(layout->machine_bits));
}

static inline int32
layout_sequence_of(const Layout *layout, int64 id)
{
	return (int32) (id >> layout_sequence_shift(layout) &
					field_max(layout->sequence_bits));
}

#define MIN_FIRST_DATED_ID (INT64CONST(1) << 32)
#define MAX_FIRST_DATED_ID (INT64CONST(1) << 40)

/*
 * Under a database's own layout, smaller keys than this have no time.  They far
 * more likely come from a sequence than from the layout's first hour.
 */
static inline int64
layout_first_dated_id(const Layout *layout)
{
	int64 id = layout_pack(layout, layout->epoch + MS_PER_HOUR, 0, 0);

	return Max(MIN_FIRST_DATED_ID, Min(id, MAX_FIRST_DATED_ID));
}

/* The first millisecond that no longer fits. */
static inline int64
layout_end_ms(const Layout *layout)
{
	return layout_ms_of(layout, PG_INT64_MAX) + layout_unit_ms(layout);
}

static inline bool
layout_holds_ms(const Layout *layout, int64 ms)
{
	return ms >= layout->epoch && ms < layout_end_ms(layout);
}

#endif /* SNOWFLAKE_LAYOUT_H */
