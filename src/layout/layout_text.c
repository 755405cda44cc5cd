/*
 * layout_text.c
 *	  A layout and its fields as text, for the settings and the SQL type alike.
 */
#include "postgres.h"

#include "layout/epoch.h"
#include "layout/layout_text.h"

#define BLANKS " \t\n\r\f\v"
#define SEPARATORS BLANKS ",;"
#define KEY_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

const char *const layout_field_names[NUM_LAYOUT_FIELDS] = {
	[LAYOUT_EPOCH] = "epoch",
	[LAYOUT_MACHINE_BITS] = "machine_bits",
	[LAYOUT_SEQUENCE_BITS] = "sequence_bits",
};

static const struct
{
	const char *name;
	Layout layout;
} named_layouts[] = {
	{"default", {INT64CONST(1672531200000), 10, 12}},
	{"javascript", {INT64CONST(1672531200000), 4, 8}},
	{"discord", {INT64CONST(1420070400000), 10, 12}},
	{"instagram", {INT64CONST(1314220021721), 13, 10}},
	{"mastodon", {0, 0, 16}},
	{"pgedge", {INT64CONST(1672531200000), 10, 12}},
	{"tsid", {INT64CONST(1577836800000), 10, 12}},
	{"twitter", {INT64CONST(1288834974657), 10, 12}},
};

/*
 * The server's parse_int() would read 010 as eight and round 10.5.  A number
 * too large for int64 saturates, and so fails the caller's range check.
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
	if (*epoch < 0 || *epoch > MAX_EPOCH_MS)
		return "The epoch must lie in the years 1970 to 9999.";
	return NULL;
}

static const char *
parse_width(LayoutField field, const char *str, int min, int max, int *width)
{
	int64 number;

	if (!parse_decimal(str, &number) || number < min || number > max)
		return psprintf("The value of %s must be a whole number from %d to %d.",
						layout_field_names[field], min, max);
	*width = (int) number;
	return NULL;
}

const char *
layout_parse_field(LayoutField field, const char *str, Layout *layout)
{
	switch (field)
	{
		case LAYOUT_EPOCH:
			return parse_epoch(str, &layout->epoch);
		case LAYOUT_MACHINE_BITS:
			return parse_width(field, str, 0, MAX_MACHINE_BITS,
							   &layout->machine_bits);
		case LAYOUT_SEQUENCE_BITS:
			return parse_width(field, str, MIN_SEQUENCE_BITS,
							   MAX_SEQUENCE_BITS, &layout->sequence_bits);
	}
	pg_unreachable();
}

const char *
layout_widths_problem(const Layout *layout)
{
	if (layout->machine_bits + layout->sequence_bits <= MAX_TOTAL_BITS)
		return NULL;
	return psprintf("The %d machine bits and %d sequence bits total more than %d.",
					layout->machine_bits, layout->sequence_bits,
					MAX_TOTAL_BITS);
}

/* Steps back from end over any of chars, but not past start. */
static const char *
skip_back(const char *start, const char *end, const char *chars)
{
	while (end > start && strchr(chars, end[-1]))
		end--;
	return end;
}

/* Copies the text from start to end, less the separators around it. */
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
	for (int i = 0; i < (int) lengthof(named_layouts); i++)
	{
		if (pg_strcasecmp(name, named_layouts[i].name) == 0)
		{
			*layout = named_layouts[i].layout;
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
	bool seen[NUM_LAYOUT_FIELDS] = {false};
	const char *equals;

	while ((equals = strchr(str, '=')) != NULL)
	{
		char *key = trimmed(str, equals);
		LayoutField field = LAYOUT_EPOCH;
		const char *problem;

		while (pg_strcasecmp(key, layout_field_names[field]) != 0)
			if (++field == NUM_LAYOUT_FIELDS)
				return psprintf("The key \"%s\" is unknown.", key);
		if (seen[field])
			return psprintf("The key \"%s\" is repeated.",
							layout_field_names[field]);
		seen[field] = true;

		str = end_of_value(equals + 1);
		problem = layout_parse_field(field, trimmed(equals + 1, str), layout);
		if (problem)
			return problem;
	}

	for (int field = 0; field < NUM_LAYOUT_FIELDS; field++)
		if (!seen[field])
			return psprintf("The key \"%s\" is missing.",
							layout_field_names[field]);

	return layout_widths_problem(layout);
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
	return psprintf("epoch=%lld machine_bits=%d sequence_bits=%d",
					(long long) layout->epoch, layout->machine_bits,
					layout->sequence_bits);
}
