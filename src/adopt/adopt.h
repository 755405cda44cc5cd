/*
 * adopt.h
 *	  What the parts of snowflake_adopt() share.
 */
#ifndef SNOWFLAKE_ADOPT_H
#define SNOWFLAKE_ADOPT_H

#include "executor/spi.h"
#include "utils/array.h"

#include "layout/layout.h"

#define BLOCKER "blocker"

/* One row of the result. */
typedef struct Finding
{
	char *kind;
	char *object;
	char *detail;
} Finding;

/* A query that yields the object and detail for findings of one kind. */
typedef struct Survey
{
	const char *kind;
	const char *sql;
} Survey;

typedef struct Adoption
{
	/* The arguments */
	Oid table;
	Name column;
	bool has_machine_id;
	int32 machine_id;
	ArrayType *also;
	bool dry_run;
	char *new_default; /* as SQL */

	/* The columns that will hold IDs, as parallel oid[] and int2[] */
	Datum relids;
	Datum attnums;
	char *table_name; /* these two are qualified and quoted */
	char *key_name;

	Layout layout;
	int64 first_ms; /* no new ID is older, and every key is */

	List *findings;
	const char *hint; /* for the refusal, if there is more to say than usual */
	MemoryContext result_context;
} Adoption;

/* arguments.c */
extern void adopt_read_arguments(Adoption *adoption, FunctionCallInfo fcinfo);
extern void adopt_resolve_names(Adoption *adoption);

/* columns.c */
extern void adopt_find_and_lock(Adoption *adoption);

/* keys.c */
extern void adopt_check_generator(Adoption *adoption);
extern void adopt_pin_first_id(const Adoption *adoption);

/* blockers.c */
extern void adopt_find_blockers(Adoption *adoption);

/* probe.c */
extern void adopt_probe_expressions(Adoption *adoption);

/* changes.c */
extern List *adopt_plan_changes(Adoption *adoption);
extern void adopt_apply_changes(List *commands);

/* notices.c */
extern void adopt_find_notices(Adoption *adoption);

/* query.c */
extern SPITupleTable *adopt_query(const Adoption *adoption, const char *sql);
extern Datum adopt_datum(const SPITupleTable *rows, uint64 row, int column);
extern char *adopt_text(const SPITupleTable *rows, uint64 row, int column);

/* report.c */
extern void adopt_report(Adoption *adoption, const char *kind,
						 const char *object, const char *detail);
extern void adopt_survey(Adoption *adoption, const Survey *surveys, int count);
extern void adopt_refuse_if_blocked(const Adoption *adoption);

#endif /* SNOWFLAKE_ADOPT_H */
