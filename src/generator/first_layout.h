/*
 * first_layout.h
 *	  Which layout a first ID pins, and which layouts a Citus node may use.
 */
#ifndef SNOWFLAKE_FIRST_LAYOUT_H
#define SNOWFLAKE_FIRST_LAYOUT_H

#include "store/store.h"

extern Layout first_layout(void);
extern const char *first_layout_try(Layout *layout);
extern void first_layout_check(const Layout *layout);
extern const char *undeclared_layout_problem(const StoredState *stored);
extern void citus_check_layout(const StoredState *stored);

#endif /* SNOWFLAKE_FIRST_LAYOUT_H */
