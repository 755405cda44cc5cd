/*
 * epoch.c
 *	  Reading an epoch that is written as a date or time.
 *
 * The server's parser does the work.  What is left for us is to make sure that
 * the text means the same instant in every session and on every day.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "base/millis.h"
#include "layout/epoch.h"

typedef enum Reading
{
	READING_OK,
	READING_INVALID,
	READING_MOVING, /* "now", "today" and the like */
	READING_ABBREVIATION,
	READING_POSIX_OFFSET,
} Reading;

/*
 * The abbreviations that the server's own files for timezone_abbreviations
 * disagree on, and two more that name several zones in common use.
 */
static bool
is_ambiguous_abbreviation(const char *field)
{
	static const char *const names[] = {"ast", "bst", "cst",  "east",
										"est", "ist", "sast", "wst"};

	for (int i = 0; i < (int) lengthof(names); i++)
		if (strcmp(field, names[i]) == 0)
			return true;
	return false;
}

/* The server reads GMT+8 as POSIX does, west of Greenwich; people mean east. */
static bool
is_posix_offset(const char *field)
{
	const char *sign = strpbrk(field, "+-");

	return sign != NULL && sign > field && isalpha((unsigned char) sign[-1]) &&
		   sign[1 + strspn(sign + 1, "0123456789:")] == '\0' &&
		   strpbrk(sign, "123456789") != NULL;
}

/* Looks for words that the server would read, but not always in the same way. */
static Reading
check_words(char **field, const int *ftype, int nfields)
{
	for (int i = 0; i < nfields; i++)
	{
		int word;

		if (is_ambiguous_abbreviation(field[i]))
			return READING_ABBREVIATION;
		if (i > 0 && is_posix_offset(field[i]))
			return READING_POSIX_OFFSET;
		if (ftype[i] == DTK_STRING &&
			DecodeSpecial(i, field[i], &word) == RESERV &&
			(word == DTK_NOW || word == DTK_TODAY || word == DTK_TOMORROW ||
			 word == DTK_YESTERDAY))
			return READING_MOVING;

		/* Under the Australian abbreviations, this would be a zone. */
		if (strcmp(field[i], "sat") == 0)
			field[i] = "saturday";
	}
	return READING_OK;
}

static Reading
read_date(const char *str, TimestampTz *result)
{
	char buffer[MAXDATELEN + MAXDATEFIELDS];
	char *field[MAXDATEFIELDS];
	int ftype[MAXDATEFIELDS];
	int nfields;
	int dtype;
	struct pg_tm tm;
	fsec_t fsec;
	int tz;
	Reading reading;

	if (ParseDateTime(str, buffer, sizeof(buffer), field, ftype, MAXDATEFIELDS,
					  &nfields) != 0)
		return READING_INVALID;

	reading = check_words(field, ftype, nfields);
	if (reading != READING_OK)
		return reading;

	if (DecodeDateTimeSoftly(field, ftype, nfields, &dtype, &tm, &fsec, &tz) !=
		0)
		return READING_INVALID;

	if (dtype == DTK_EPOCH)
		*result = SetEpochTimestamp();
	else if (dtype != DTK_DATE || tm2timestamp(&tm, fsec, &tz, result) != 0)
		return READING_INVALID;

	return READING_OK;
}

/*
 * The parser takes the field order and the default zone from globals.  From
 * PostgreSQL 18 on, it also caches what abbreviations mean in that zone.
 */
static Reading
read_date_in_utc(const char *str, int order, TimestampTz *result)
{
	int session_order = DateOrder;
	pg_tz *session_zone = session_timezone;
	volatile Reading reading = READING_INVALID;

	PG_TRY();
	{
		DateOrder = order;
		session_timezone = pg_tzset("GMT");
		ClearTimeZoneAbbrevCache();
		reading = read_date(str, result);
	}
	PG_FINALLY();
	{
		DateOrder = session_order;
		session_timezone = session_zone;
		ClearTimeZoneAbbrevCache();
	}
	PG_END_TRY();

	return reading;
}

/* Returns NULL on success, else a sentence that says what is wrong. */
const char *
epoch_from_date(const char *str, int64 *epoch)
{
	static const int orders[] = {DATEORDER_YMD, DATEORDER_DMY, DATEORDER_MDY};
	TimestampTz agreed = DT_NOBEGIN;

	for (int i = 0; i < (int) lengthof(orders); i++)
	{
		TimestampTz instant = 0;
		Reading reading = read_date_in_utc(str, orders[i], &instant);

		if (reading == READING_MOVING)
			return "The epoch must be a fixed time, not one that moves with the clock.";
		if (reading == READING_ABBREVIATION)
			return "The abbreviation stands for more than one time zone. Write an offset such as +05:30, or a name such as Asia/Kolkata.";
		if (reading == READING_POSIX_OFFSET)
			return "After a zone's name, an offset can mean east or west of Greenwich. Write the offset alone, as in +08 for east.";
		if (reading == READING_INVALID)
			continue;
		if (!TIMESTAMP_IS_NOBEGIN(agreed) && instant != agreed)
			return "The order of year, month and day in the epoch is ambiguous.";
		agreed = instant;
	}

	if (TIMESTAMP_IS_NOBEGIN(agreed))
		return "The epoch is neither a date nor a number of Unix milliseconds.";
	if (agreed % US_PER_MS != 0)
		return "The epoch must be a whole millisecond.";

	*epoch = timestamp_to_ms(agreed);
	return NULL;
}

/* For an epoch at midnight.  Each connection runs this, so it loads no zone. */
char *
epoch_to_date(int64 epoch)
{
	int year, month, day;

	Assert(epoch % MS_PER_DAY == 0);
	j2date((int) (UNIX_EPOCH_JDATE + epoch / MS_PER_DAY), &year, &month, &day);
	return psprintf("%04d-%02d-%02d 00:00:00+00", year, month, day);
}

static const char *
mistaken_for(int64 number)
{
	int64 month = number / 100 % 100;
	int64 day = number % 100;

	if (number >= 1970 && number < 2100)
		return "a year";
	if (number >= 19700000 && number < 21000000 && month >= 1 &&
		month <= MONTHS_PER_YEAR && day >= 1 && day <= 31)
		return "a date";
	if (number >= 1000000000 && number < INT64CONST(4102444800))
		return "Unix seconds"; /* from 2001 to 2099 */
	return NULL;
}

/*
 * Some numbers are valid as milliseconds, all in January or February 1970,
 * but were far more likely meant as something else.  Says so, or returns NULL.
 */
const char *
epoch_lookalike_problem(int64 epoch)
{
	if (mistaken_for(epoch) == NULL)
		return NULL;
	return psprintf("The epoch looks like %s, but a number is read as Unix milliseconds.",
					mistaken_for(epoch));
}
