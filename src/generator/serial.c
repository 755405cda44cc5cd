/*
 * serial.c
 *	  snowflake_serial(), after which lastval() gives the ID.
 *
 * lastval() gives what this backend last took from, or set in, the sequence on
 * which it last called nextval().  So we call nextval() on a spare sequence,
 * and setval() unless that gave the ID already.  In a bulk insert it mostly
 * does: IDs then follow one another, and so do the numbers that the backend has
 * cached since the last setval().  Then no shared page is touched.
 *
 * No ID comes from the sequence, and lastval() reads only the backend's memory.
 * So it does no harm that every role may move the sequence.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/sequence.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "generator/generate.h"
#include "generator/serial.h"
#include "store/store.h"

#define SEQUENCE_NAME "last_id"

static Oid
find_sequence(void)
{
	Oid relid = get_relname_relid(SEQUENCE_NAME,
								  get_namespace_oid(STORE_SCHEMA, true));

	if (!OidIsValid(relid))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("sequence %s.%s does not exist", STORE_SCHEMA,
						SEQUENCE_NAME),
				 errhint("If it was renamed, give it that name again.")));
	return relid;
}

/*
 * Calls generate, and makes lastval() give the result.
 *
 * We look the sequence up at a call site's first call, which is when generate
 * has not set fn_extra yet.  We do so after generating, since that takes a lock
 * which keeps DROP EXTENSION away.
 */
Datum
serial_generate(PGFunction generate, FunctionCallInfo fcinfo)
{
	static Oid sequence;
	Datum id;

	if (fcinfo->flinfo->fn_extra == NULL)
		sequence = InvalidOid;
	id = generate(fcinfo);
	if (!OidIsValid(sequence))
		sequence = find_sequence();

	if (nextval_internal(sequence, false) != DatumGetInt64(id))
		DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), id);
	return id;
}

PG_FUNCTION_INFO_V1(snowflake_serial);
Datum
snowflake_serial(PG_FUNCTION_ARGS)
{
	return serial_generate(snowflake_nextval, fcinfo);
}
