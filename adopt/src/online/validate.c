/*
 * validate.c
 *	  Validating a constraint again after the switch.
 *
 * The server checks a foreign key with a query, from which FORCE ROW LEVEL
 * SECURITY hides rows.  So we lift that for this one command, as the key's own
 * triggers do for theirs.  A CHECK is tried on every row without a query.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_constraint.h"
#include "utils/builtins.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

#include "shared/compat.h"
#include "shared/execute.h"

/* (constraint): does nothing if it has been dropped. */
PG_FUNCTION_INFO_V1(snowflake_online_validate);
Datum
snowflake_online_validate(PG_FUNCTION_ARGS)
{
	HeapTuple row = SearchSysCacheCopy1(CONSTROID, PG_GETARG_DATUM(0));
	Form_pg_constraint constraint;
	bool is_foreign_key;
	char *command;
	Caller caller;

	if (!HeapTupleIsValid(row))
		PG_RETURN_VOID();
	constraint = (Form_pg_constraint) GETSTRUCT(row);

	/* Under this lock, the name cannot come to mean another constraint. */
	lock_own_relation(constraint->conrelid, ShareUpdateExclusiveLock);
	row = SearchSysCacheCopy1(CONSTROID, PG_GETARG_DATUM(0));
	if (!HeapTupleIsValid(row))
		PG_RETURN_VOID();
	constraint = (Form_pg_constraint) GETSTRUCT(row);
	is_foreign_key = constraint->contype == CONSTRAINT_FOREIGN;

	command = psprintf("ALTER TABLE %s VALIDATE CONSTRAINT %s",
					   qualified_name(constraint->conrelid),
					   quote_identifier(NameStr(constraint->conname)));
	caller = become_owner_of(constraint->conrelid,
							 is_foreign_key ? SECURITY_NOFORCE_RLS : 0);
	PG_TRY();
	{
		execute_and_leave(command, &caller);
	}
	PG_FINALLY();
	{
		/* Planning may have called an index's function, which keeps plans. */
		if (is_foreign_key)
			ResetPlanCache();
	}
	PG_END_TRY();

	PG_RETURN_VOID();
}
