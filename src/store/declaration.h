/*
 * declaration.h
 *	  The function snowflake_pin.layout(), which carries the layout with the schema.
 */
#ifndef SNOWFLAKE_DECLARATION_H
#define SNOWFLAKE_DECLARATION_H

#include "state/store.h"

#define DECLARATION "snowflake_pin.layout()"

typedef struct Declaration
{
	bool is_possible; /* false while the catalog is that of 1.0 */
	Oid function;	  /* invalid if there is none */
	bool is_new;	  /* did this transaction write it? */
	bool has_layout;  /* false for an empty body too */
	Layout layout;
	int64 first_dated_id;
} Declaration;

extern Declaration declaration_read(void);
extern Declaration declaration_read_copy(void);
extern void declaration_keep_copy(Oid function);
extern bool declaration_is_missing(const StoredState *stored);
extern bool declaration_lock(bool wait);
extern void declaration_write(const Layout *layout, int64 first_dated_id);
extern void declaration_drop(void);
extern bool declaration_is_being_written(void);
extern void declaration_attach(Oid function);

#endif /* SNOWFLAKE_DECLARATION_H */
