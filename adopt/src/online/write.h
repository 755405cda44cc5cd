/*
 * write.h
 *	  Writing a row of a work table, without a statement.
 */
#ifndef SNOWFLAKE_ADOPT_WRITE_H
#define SNOWFLAKE_ADOPT_WRITE_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

/* Whose transaction this is.  An error must not end the application's. */
typedef enum Writer
{
	WRITER_JOB,
	WRITER_APPLICATION,
} Writer;

extern bool is_heap_table(Relation table);
extern Relation open_work_table(Relation table, const char *kind);
extern bool write_row(Relation work_table, ItemPointer replaced,
					  TupleTableSlot *row, Writer writer);

#endif /* SNOWFLAKE_ADOPT_WRITE_H */
