/*
 * layout_text.c
 *	  A layout and its fields as text, for the settings and the SQL type alike.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "layout/epoch.h"
#include "layout/layout_text.h"

#define SEPARATORS BLANKS ",;"
#define KEY_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* After the keys of LayoutField come two that may be left out. */
enum
{
	KEY_UNIT_MS = NUM_LAYOUT_FIELDS,
	KEY_MACHINE_LAST,
	NUM_KEYS
};

static const char *const key_names[NUM_KEYS] = {
	[LAYOUT_EPOCH] = "epoch",
	[LAYOUT_MACHINE_BITS] = "machine_bits",
	[LAYOUT_SEQUENCE_BITS] = "sequence_bits",
	[KEY_UNIT_MS] = "unit_ms",
	[KEY_MACHINE_LAST] = "machine_last",
};

const char *
layout_field_name(LayoutField field)
{
	return key_names[field];
}

/*
 * The server's parse_int() would read 010 as eight and round 10.5.  A number
 * too large for int64 becomes the largest one, which no caller accepts.
 */
bool
parse_decimal(const char *str, int64 *result)
{
	char *end;

	*result = strtoi64(str, &end, 10);
	return end != str && end[strspn(end, BLANKS)] == '\0';
}

static const char *
parse_epoch(const char *str, int64 *epoch)
{
	if (!parse_decimal(str, epoch))
	{
		const char *problem = epoch_from_date(str, epoch);

		if (problem)
			return problem;
	}
	if (!epoch_is_valid(*epoch))
		return "The epoch must lie in the years 1970 to 9999.";
	return NULL;
}

static const char *
parse_width(int key, const char *str, int min, int max, uint8 *width)
{
	int64 number;

	if (!parse_decimal(str, &number) || number < min || number > max)
		return psprintf("The value of %s must be a whole number from %d to %d.",
						key_names[key], min, max);
	*width = (uint8) number;
	return NULL;
}

static const char *
parse_unit(const char *str, Layout *layout)
{
	int64 number;

	if (parse_decimal(str, &number))
		for (layout->unit = 0; layout->unit < NUM_TIME_UNITS; layout->unit++)
			if (layout_unit_ms(layout) == number)
				return NULL;
	return "The value of unit_ms must be 1, 10 or 1000.";
}

static const char *
parse_value(int key, const char *str, WidthLimits limits, Layout *layout)
{
	switch (key)
	{
		case LAYOUT_EPOCH:
			return parse_epoch(str, &layout->epoch);
		case LAYOUT_MACHINE_BITS:
			return parse_width(key, str, 0, limits.machine_bits,
							   &layout->machine_bits);
		case LAYOUT_SEQUENCE_BITS:
			return parse_width(key, str, MIN_SEQUENCE_BITS,
							   limits.sequence_bits, &layout->sequence_bits);
		case KEY_UNIT_MS:
			return parse_unit(str, layout);
		case KEY_MACHINE_LAST:
			return parse_bool(str, &layout->machine_last) ?
					   NULL :
					   "The value of machine_last must be true or false.";
	}
	pg_unreachable();
}

static const char *
total_width_problem(const Layout *layout, WidthLimits limits)
{
	if (layout_time_shift(layout) <= limits.total_bits)
		return NULL;
	return psprintf("The %d machine bits and %d sequence bits total more than %d.",
					layout->machine_bits, layout->sequence_bits,
					limits.total_bits);
}

const char *
layout_parse_field(LayoutField field, const char *str, Layout *layout)
{
	return parse_value(field, str, GENERATOR_LIMITS, layout);
}

const char *
layout_widths_problem(const Layout *layout)
{
	return total_width_problem(layout, GENERATOR_LIMITS);
}

/* Steps back from end over any of chars, but not past start. */
static const char *
skip_back(const char *start, const char *end, const char *chars)
{
	while (end > start && strchr(chars, end[-1]))
		end--;
	return end;
}

/* Copies the text from start to end, without the separators around it. */
static char *
trimmed(const char *start, const char *end)
{
	end = skip_back(start, end, SEPARATORS);
	while (start < end && strchr(SEPARATORS, *start))
		start++;
	return pnstrdup(start, end - start);
}

static const char *
parse_name(const char *name, Layout *layout)
{
	for (const NamedLayout *named = layout_names(); named->name; named++)
	{
		if (pg_strcasecmp(name, named->name) == 0)
		{
			*layout = named->layout;
			return NULL;
		}
	}
	return "No layout has that name.";
}

/* A date may hold blanks and commas, so a value runs up to the next key. */
static const char *
end_of_value(const char *value)
{
	const char *equals = strchr(value, '=');

	if (equals == NULL)
		return value + strlen(value);
	return skip_back(value, skip_back(value, equals, BLANKS), KEY_CHARS);
}

static const char *
parse_pairs(const char *str, Layout *layout)
{
	bool seen[NUM_KEYS] = {false};
	const char *equals;

	*layout = (Layout){0};
	while ((equals = strchr(str, '=')) != NULL)
	{
		char *name = trimmed(str, equals);
		int key = 0;
		const char *problem;

		while (pg_strcasecmp(name, key_names[key]) != 0)
			if (++key == NUM_KEYS)
				return psprintf("The key \"%s\" is unknown.", name);
		if (seen[key])
			return psprintf("The key \"%s\" is repeated.", key_names[key]);
		seen[key] = true;

		str = end_of_value(equals + 1);
		problem =
			parse_value(key, trimmed(equals + 1, str), READER_LIMITS, layout);
		if (problem)
			return problem;
	}

	for (int field = 0; field < NUM_LAYOUT_FIELDS; field++)
		if (!seen[field])
			return psprintf("The key \"%s\" is missing.", key_names[field]);

	return total_width_problem(layout, READER_LIMITS);
}

/* Reads a name, or key=value for each field in any order, case and spacing. */
const char *
layout_parse(const char *str, Layout *layout)
{
	if (strchr(str, '='))
		return parse_pairs(str, layout);
	return parse_name(trimmed(str, str + strlen(str)), layout);
}

char *
layout_to_cstring(const Layout *layout)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "epoch=%lld machine_bits=%d sequence_bits=%d",
					 (long long) layout->epoch, layout->machine_bits,
					 layout->sequence_bits);
	if (layout->unit != UNIT_1_MS)
		appendStringInfo(&text, " unit_ms=%d", layout_unit_ms(layout));
	if (layout->machine_last)
		appendStringInfoString(&text, " machine_last=true");
	return text.data;
}

/* How to write a layout, as the hint of an error. */
char *
layout_hint(void)
{
	const NamedLayout *named = layout_names();
	StringInfoData hint;

	initStringInfo(&hint);
	appendStringInfo(&hint,
					 "Write a layout as \"epoch=2023-01-01 machine_bits=10 sequence_bits=12\", or name one: %s",
					 named->name);
	while ((++named)->name)
		appendStringInfo(&hint, "%s%s", named[1].name ? ", " : " or ",
						 named->name);
	appendStringInfoChar(&hint, '.');
	return hint.data;
}
