/*
 * pin.h
 *	  The parts of pinning that a restore and an advance need too.
 */
#ifndef SNOWFLAKE_PIN_H
#define SNOWFLAKE_PIN_H

#include "layout/layout.h"

extern void check_new_layout(const Layout *layout);
pg_noreturn extern void reject_other_layout(const Layout *wanted,
											const Layout *pinned);

#endif /* SNOWFLAKE_PIN_H */
