/*
 * admin.h
 *	  Changes to the stored state that other files make too.
 */
#ifndef SNOWFLAKE_ADMIN_H
#define SNOWFLAKE_ADMIN_H

#include "layout/layout.h"

extern void check_owns_database(const char *action);
extern void admin_raise_first_dated_id(int64 id);
extern void admin_lock_for_reset(void);
extern void admin_reset_store(int64 former_until);
pg_noreturn extern void reject_other_layout(const Layout *wanted,
											const Layout *pinned);

#endif /* SNOWFLAKE_ADMIN_H */
