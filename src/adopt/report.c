/*
 * report.c
 *	  Collecting the rows of the result, and the error that lists the blockers.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "adopt/adopt.h"

#define USUAL_HINT                                                            \
	"Clear each blocker and call again. With dry_run => true, they come as rows."

void
adopt_report(Adoption *adoption, const char *kind, const char *object,
			 const char *detail)
{
	MemoryContext old_context = MemoryContextSwitchTo(adoption->result_context);
	Finding *finding = palloc(sizeof(Finding));

	*finding = (Finding){pstrdup(kind), pstrdup(object), pstrdup(detail)};
	adoption->findings = lappend(adoption->findings, finding);

	MemoryContextSwitchTo(old_context);
}

/* An object that was dropped meanwhile has no name, and is left out. */
void
adopt_survey(Adoption *adoption, const Survey *surveys, int count)
{
	for (int i = 0; i < count; i++)
	{
		SPITupleTable *rows =
			adopt_query(adoption,
						psprintf("SELECT DISTINCT object COLLATE \"C\", detail COLLATE \"C\""
								 " FROM (%s) AS survey(object, detail)"
								 " WHERE object IS NOT NULL ORDER BY 1, 2",
								 surveys[i].sql));

		for (uint64 row = 0; row < rows->numvals; row++)
			adopt_report(adoption, surveys[i].kind, adopt_text(rows, row, 1),
						 adopt_text(rows, row, 2));
	}
}

void
adopt_refuse_if_blocked(const Adoption *adoption)
{
	StringInfoData blockers;
	ListCell *cell;

	initStringInfo(&blockers);
	foreach(cell, adoption->findings)
	{
		const Finding *finding = lfirst(cell);

		if (strcmp(finding->kind, BLOCKER) == 0)
			appendStringInfo(&blockers, "%s%s: %s", blockers.len ? "\n" : "",
							 finding->object, finding->detail);
	}

	if (blockers.len > 0)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("cannot move %s to snowflake IDs", adoption->key_name),
				 errdetail_internal("%s", blockers.data),
				 errhint("%s", adoption->hint ? adoption->hint : USUAL_HINT)));
}
