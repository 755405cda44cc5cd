/*
 * pin.h
 *	  The parts of pinning that a restore and an adoption need too.
 */
#ifndef SNOWFLAKE_PIN_H
#define SNOWFLAKE_PIN_H

#include "layout/layout.h"

extern void pin_first_dated_id(int64 id);
pg_noreturn extern void reject_other_layout(const Layout *wanted,
											const Layout *pinned);

#endif /* SNOWFLAKE_PIN_H */
