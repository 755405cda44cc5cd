/*
 * text.c
 *	  IDs as 13 characters of Crockford's base 32, most significant first.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "parser/scansup.h"
#include "utils/builtins.h"

#include "base/settings.h"
#include "layout/layout.h"

#define TEXT_LENGTH 13
#define BITS_PER_DIGIT 5
#define NOT_A_DIGIT (-1)

#define TEXT_HINT                                                             \
	"Pass the 13 letters and digits that snowflake_to_text() returns. For an ID in decimal, cast it to bigint instead."

static const char digits[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/* The value of each character.  Case is ignored, O reads as 0, and I and L as 1. */
static const int8 *
digit_values(void)
{
	static int8 values[UCHAR_MAX + 1];
	static bool filled = false;

	if (unlikely(!filled))
	{
		memset(values, NOT_A_DIGIT, sizeof(values));
		for (int8 i = 0; digits[i] != '\0'; i++)
			values[(uint8) digits[i]] = values[pg_ascii_tolower(digits[i])] = i;
		values['O'] = values['o'] = 0;
		values['I'] = values['i'] = values['L'] = values['l'] = 1;
		filled = true;
	}
	return values;
}

PG_FUNCTION_INFO_V1(snowflake_to_text);
Datum
snowflake_to_text(PG_FUNCTION_ARGS)
{
	int64 id = checked_id(PG_GETARG_INT64(0));
	text *result = palloc(VARHDRSZ + TEXT_LENGTH);

	SET_VARSIZE(result, VARHDRSZ + TEXT_LENGTH);
	for (int i = TEXT_LENGTH - 1; i >= 0; i--, id >>= BITS_PER_DIGIT)
		VARDATA(result)[i] = digits[id & ((1 << BITS_PER_DIGIT) - 1)];

	PG_RETURN_TEXT_P(result);
}

pg_noreturn static void
reject_text(const text *input, const char *problem)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
					errmsg("invalid text for a snowflake ID: \"%s\"",
						   text_to_cstring(input)),
					errdetail("%s", problem), errhint(TEXT_HINT)));
}

static int64
parse_id(const text *input)
{
	const int8 *values = digit_values();
	const char *str = VARDATA_ANY(input);
	int start = 0;
	int end = (int) VARSIZE_ANY_EXHDR(input);
	int count = 0;
	bool overflow = false;
	uint64 id = 0;

	while (start < end && scanner_isspace(str[start]))
		start++;
	while (start < end && scanner_isspace(str[end - 1]))
		end--;

	for (int i = start; i < end; i++)
	{
		int8 value = values[(uint8) str[i]];

		if (likely(value != NOT_A_DIGIT))
		{
			overflow |= id > (uint64) PG_INT64_MAX >> BITS_PER_DIGIT;
			id = id << BITS_PER_DIGIT | (uint64) value;
			count++;
		}
		else if (str[i] != '-')
			reject_text(input,
						psprintf("Character %d is not a digit of Crockford's base 32.",
								 i + 1));
	}

	if (count != TEXT_LENGTH)
		reject_text(input,
					psprintf("It has %d %s instead of %d.", count,
							 count == 1 ? "digit" : "digits", TEXT_LENGTH));
	if (overflow)
		reject_text(input, "It is larger than the largest ID, 7ZZZZZZZZZZZZ.");

	return (int64) id;
}

PG_FUNCTION_INFO_V1(snowflake_from_text);
Datum
snowflake_from_text(PG_FUNCTION_ARGS)
{
	/* Check the size first, so that a huge value is never fetched or quoted. */
	if (toast_raw_datum_size(PG_GETARG_DATUM(0)) > VARHDRSZ + MAX_INPUT_LENGTH)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				 errmsg("text for a snowflake ID is longer than %d bytes",
						MAX_INPUT_LENGTH),
				 errhint(TEXT_HINT)));

	PG_RETURN_INT64(parse_id(PG_GETARG_TEXT_PP(0)));
}
