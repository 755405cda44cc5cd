/*
 * layout_type.c
 *	  Input and output of the SQL type snowflake_layout.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "base/settings.h"
#include "layout/layout_text.h"

PG_FUNCTION_INFO_V1(snowflake_layout_in);
Datum
snowflake_layout_in(PG_FUNCTION_ARGS)
{
	const char *str = PG_GETARG_CSTRING(0);
	Layout layout;
	const char *problem;

	if (strnlen(str, MAX_INPUT_LENGTH + 1) > MAX_INPUT_LENGTH)
		ereturn(fcinfo->context, (Datum) 0,
				(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				 errmsg("snowflake layout is longer than %d bytes",
						MAX_INPUT_LENGTH),
				 errhint("%s", layout_hint())));

	problem = layout_parse(str, &layout);
	if (problem)
		ereturn(fcinfo->context, (Datum) 0,
				(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				 errmsg("invalid snowflake layout: \"%s\"", str),
				 errdetail("%s", problem), errhint("%s", layout_hint())));

	return LayoutGetDatum(&layout);
}

PG_FUNCTION_INFO_V1(snowflake_layout_out);
Datum
snowflake_layout_out(PG_FUNCTION_ARGS)
{
	Layout layout = PG_GETARG_LAYOUT(0);

	PG_RETURN_CSTRING(layout_to_cstring(&layout));
}

/* The binary form is the layout's word, which int8send() writes. */
PG_FUNCTION_INFO_V1(snowflake_layout_recv);
Datum
snowflake_layout_recv(PG_FUNCTION_ARGS)
{
	int64 word = pq_getmsgint64((StringInfo) PG_GETARG_POINTER(0));
	Layout layout = layout_from_word(word);

	if (!layout_is_valid(&layout))
		ereport(ERROR, (errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
						errmsg("invalid binary snowflake layout: %lld",
							   (long long) word),
						errhint("Send the layout as text.")));

	return LayoutGetDatum(&layout);
}

PG_FUNCTION_INFO_V1(snowflake_layout_names);
Datum
snowflake_layout_names(PG_FUNCTION_ARGS)
{
	ArrayBuildState *names = NULL;

	for (const NamedLayout *named = layout_names(); named->name; named++)
		names = accumArrayResult(names, CStringGetTextDatum(named->name),
								 false, TEXTOID, CurrentMemoryContext);

	return makeArrayResult(names, CurrentMemoryContext);
}
