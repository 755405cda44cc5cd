/*
 * declaration.h
 *	  The function snowflake_pin.layout(), which carries a layout with the schema.
 */
#ifndef SNOWFLAKE_DECLARATION_H
#define SNOWFLAKE_DECLARATION_H

#include "layout/layout.h"

#define DECLARATION "snowflake_pin.layout()"

typedef struct Declaration
{
	bool is_possible; /* false while the extension is at 1.0 */
	Oid function;	  /* invalid if there is none */
	bool is_new;	  /* did this transaction write it? */
	bool has_layout;  /* false for an empty body too */
	Layout layout;
} Declaration;

extern bool declaration_is_possible(void);
extern Declaration declaration_read(void);
extern bool declaration_is_missing(const Layout *layout);
extern void declaration_write(const Layout *layout);
extern void declaration_drop(void);
extern void declaration_reset_workers(void);
extern void declaration_attach(Oid function);

#endif /* SNOWFLAKE_DECLARATION_H */
