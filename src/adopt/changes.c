/*
 * changes.c
 *	  The commands that move the key, and the rows that describe them.
 *
 * Both cover only what is not yet as it should be, so a second call finds
 * nothing to do.
 */
#include "postgres.h"

#include "adopt/adopt.h"

/* In the order of execution. */
static const char *const steps[] = {
	/*
	 * A child's default may call the sequence of its parent's identity.  If it
	 * shares that identity, its default is out of reach until the next step.
	 */
	"SELECT format('ALTER TABLE ONLY %s ALTER %I DROP DEFAULT', tbl, attname)"
	" FROM id_column"
	" WHERE needs_default AND old_default IS NOT NULL AND attidentity = ''",

	/* A partition that shares its parent's identity loses it with the parent. */
	"SELECT format('ALTER TABLE %s ALTER %I DROP IDENTITY', tbl, attname)"
	" FROM id_column"
	" WHERE is_key AND rel IN (SELECT owner FROM old_sequence WHERE is_identity)",

	/* One command for all of a table's columns makes for one rewrite. */
	"SELECT format('ALTER TABLE %s %s', tbl,"
	"   string_agg(format('ALTER %I TYPE bigint', attname), ', ' ORDER BY attnum))"
	" FROM id_column WHERE narrow AND attinhcount = 0"
	" GROUP BY tbl ORDER BY tbl",

	"SELECT format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', tbl, attname, $5)"
	" FROM id_column WHERE needs_default",

	/* A new type voids the statistics.  This recurses to partitions only. */
	"SELECT DISTINCT format('ANALYZE %s', tbl)"
	" FROM id_column WHERE narrow AND NOT relispartition",
};

static const Survey descriptions[] = {
	{"identity",
	 "SELECT col, format('Drops the identity and its sequence %s.', s.tbl)"
	 " FROM id_column c JOIN old_sequence s ON owner = c.rel"
	 " WHERE is_key AND is_identity"},

	{"widen",
	 "SELECT col, format('Changes the type from %s to bigint.', atttypid::regtype)"
	 " FROM id_column WHERE narrow"},

	{"default",
	 "SELECT col, format('Sets the default to %s%s.', $5, ', in place of ' || old_default)"
	 " FROM id_column WHERE needs_default"},

	{"rewrite",
	 "SELECT tbl, format('Rewrites the table %s, under an ACCESS EXCLUSIVE lock.',"
	 "   CASE count(DISTINCT root) WHEN 1 THEN 'once'"
	 "     ELSE count(DISTINCT root) || ' times' END)"
	 " FROM id_column JOIN lineage USING (rel, attname)"
	 " WHERE relkind = 'r' GROUP BY tbl"},

	{"lock",
	 "SELECT tbl, 'Takes an ACCESS EXCLUSIVE lock, without a rewrite.'"
	 " FROM locked JOIN relation USING (rel)"
	 " WHERE rel NOT IN (SELECT rel FROM id_column WHERE narrow AND relkind = 'r')"},

	{"analyze", "SELECT tbl, 'Gathers new statistics.'"
				" FROM id_column WHERE narrow AND NOT relispartition"},
};

/* Returns the commands, as strings. */
List *
adopt_plan_changes(Adoption *adoption)
{
	List *commands = NIL;

	for (int i = 0; i < (int) lengthof(steps); i++)
	{
		SPITupleTable *rows = adopt_query(adoption, steps[i]);

		for (uint64 row = 0; row < rows->numvals; row++)
			commands = lappend(commands, adopt_text(rows, row, 1));
	}

	if (commands == NIL)
		adopt_report(adoption, "unchanged", adoption->key_name,
					 "The key has this default, and all its columns are wide enough.");
	else
		adopt_survey(adoption, descriptions, lengthof(descriptions));

	return commands;
}

/* Keeps the caller's search_path, on which constraints and triggers may rely. */
void
adopt_apply_changes(List *commands)
{
	ListCell *cell;

	foreach(cell, commands)
	{
		const char *command = lfirst(cell);

		if (SPI_execute(command, false, 0) != SPI_OK_UTILITY)
			elog(ERROR, "could not execute command: %s", command);
	}
}
