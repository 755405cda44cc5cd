/*
 * min_max.c
 *	  min() and max() for the type snowflake.
 *
 * The aggregates of bigint would return a bigint, which is a number in JSON.
 * So the type has its own, and planner/type_order.c lets them use an index.
 *
 * For that, this library must be loaded even in a connection's first query.
 * Before it looks for an index, the planner calls just one function of an
 * aggregate: the input function of its state, to read the initial value.  So
 * the state has a type of its own, whose input function is in this library.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/compat.h"

/* The aggregates' state.  As text, it is "min" or "max", and then any value. */
typedef struct Extreme
{
	int64 value;
	bool has_value;
	bool is_max;
} Extreme;

#define EXTREME_LENGTH 16 /* the type's INTERNALLENGTH */

StaticAssertDecl(sizeof(Extreme) <= EXTREME_LENGTH, "Extreme is too long");

#define PG_GETARG_EXTREME(n) ((Extreme *) PG_GETARG_POINTER(n))

PG_FUNCTION_INFO_V1(snowflake_extreme_in);
Datum
snowflake_extreme_in(PG_FUNCTION_ARGS)
{
	char *text = PG_GETARG_CSTRING(0);
	Extreme *state = palloc0(EXTREME_LENGTH);

	state->is_max = strncmp(text, "max", 3) == 0;
	if (!state->is_max && strncmp(text, "min", 3) != 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
						errmsg("invalid state of min() or max()"),
						errhint("The state starts with \"min\" or \"max\".")));

	state->has_value = text[3] != '\0';
	if (state->has_value)
		state->value =
			DatumGetInt64(DirectFunctionCall1(int8in,
											  CStringGetDatum(text + 3)));

	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(snowflake_extreme_out);
Datum
snowflake_extreme_out(PG_FUNCTION_ARGS)
{
	const Extreme *state = PG_GETARG_EXTREME(0);
	const char *kind = state->is_max ? "max" : "min";

	if (!state->has_value)
		PG_RETURN_CSTRING(pstrdup(kind));
	PG_RETURN_CSTRING(psprintf("%s " INT64_FORMAT, kind, state->value));
}

/* Returns the state in the first argument, after it has seen this value. */
static inline Extreme *
add_value(FunctionCallInfo fcinfo, int64 value)
{
	Extreme *state = PG_GETARG_EXTREME(0);

	if (state->has_value &&
		(state->is_max ? value <= state->value : value >= state->value))
		return state;

	/* Only an aggregate's state may be changed in place. */
	if (!AggCheckCallContext(fcinfo, NULL))
		state = memcpy(palloc(EXTREME_LENGTH), state, EXTREME_LENGTH);
	state->value = value;
	state->has_value = true;

	return state;
}

PG_FUNCTION_INFO_V1(snowflake_extreme_add);
Datum
snowflake_extreme_add(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(add_value(fcinfo, PG_GETARG_INT64(1)));
}

PG_FUNCTION_INFO_V1(snowflake_extreme_combine);
Datum
snowflake_extreme_combine(PG_FUNCTION_ARGS)
{
	const Extreme *other = PG_GETARG_EXTREME(1);

	if (!other->has_value)
		PG_RETURN_DATUM(PG_GETARG_DATUM(0));
	PG_RETURN_POINTER(add_value(fcinfo, other->value));
}

PG_FUNCTION_INFO_V1(snowflake_extreme_final);
Datum
snowflake_extreme_final(PG_FUNCTION_ARGS)
{
	const Extreme *state = PG_GETARG_EXTREME(0);

	if (!state->has_value)
		PG_RETURN_NULL();
	PG_RETURN_INT64(state->value);
}
