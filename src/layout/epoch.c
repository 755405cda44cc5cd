/*
 * epoch.c
 *	  Reading an epoch that is written as a date or time.
 *
 * The server's parser does the work.  What is left for us is to make sure that
 * the text means the same instant in every session and on every day.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "generator/clock.h"
#include "layout/epoch.h"
#include "layout/layout.h"

typedef enum Reading
{
	READING_OK,
	READING_INVALID,
	READING_MOVING, /* "now", "today" and the like */
} Reading;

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

	if (ParseDateTime(str, buffer, sizeof(buffer), field, ftype, MAXDATEFIELDS,
					  &nfields) != 0)
		return READING_INVALID;

	for (int i = 0; i < nfields; i++)
	{
		int word;

		if (ftype[i] == DTK_STRING &&
			DecodeSpecial(i, field[i], &word) == RESERV &&
			(word == DTK_NOW || word == DTK_TODAY || word == DTK_TOMORROW ||
			 word == DTK_YESTERDAY))
			return READING_MOVING;
	}

	if (DecodeDateTimeSoftly(field, ftype, nfields, &dtype, &tm, &fsec, &tz) !=
		0)
		return READING_INVALID;

	if (dtype == DTK_EPOCH)
		*result = SetEpochTimestamp();
	else if (dtype != DTK_DATE || tm2timestamp(&tm, fsec, &tz, result) != 0)
		return READING_INVALID;

	return READING_OK;
}

/* The parser takes the field order and the default zone from globals. */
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
		reading = read_date(str, result);
	}
	PG_FINALLY();
	{
		DateOrder = session_order;
		session_timezone = session_zone;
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
		TimestampTz instant;
		Reading reading = read_date_in_utc(str, orders[i], &instant);

		if (reading == READING_MOVING)
			return "The epoch must be a fixed time, not one that moves with the clock.";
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

/*
 * Some numbers are valid as milliseconds, all in January or February 1970,
 * but were far more likely meant as something else.  Returns what, or NULL.
 */
const char *
epoch_lookalike(int64 number)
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
