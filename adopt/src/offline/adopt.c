/*
 * adopt.c
 *	  Small things that adopt.sql needs from the rest of the library.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "generator/machine_id.h"
#include "state/reservation.h"

PG_FUNCTION_INFO_V1(snowflake_adopt_check_can_write);
Datum
snowflake_adopt_check_can_write(PG_FUNCTION_ARGS)
{
	check_can_write("snowflake_adopt()");

	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(snowflake_adopt_machine_problem);
Datum
snowflake_adopt_machine_problem(PG_FUNCTION_ARGS)
{
	Layout layout = reservation_layout();
	MachineId id = machine_id_look_up(&layout);

	if (id.problem == NULL && id.number != NO_MACHINE_ID)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(id.problem ? id.problem :
												  "There is no machine id."));
}

PG_FUNCTION_INFO_V1(snowflake_adopt_layout_names);
Datum
snowflake_adopt_layout_names(PG_FUNCTION_ARGS)
{
	ArrayBuildState *names = NULL;

	for (const NamedLayout *named = layout_names(); named->name; named++)
		names = accumArrayResult(names, CStringGetTextDatum(named->name),
								 false, TEXTOID, CurrentMemoryContext);

	return makeArrayResult(names, CurrentMemoryContext);
}

/* A catalog of version 1.0 names this symbol, and pg_upgrade looks for it. */
PG_FUNCTION_INFO_V1(snowflake_adopt);
Datum
snowflake_adopt(PG_FUNCTION_ARGS)
{
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("snowflake_adopt() needs version 1.1 of the extension"),
			 errhint("Run ALTER EXTENSION snowflake UPDATE.")));
}
