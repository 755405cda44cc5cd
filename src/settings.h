/*
 * settings.h
 *	  The snowflake.* settings.
 */
#ifndef SNOWFLAKE_SETTINGS_H
#define SNOWFLAKE_SETTINGS_H

#include "layout/layout.h"

#define DEFAULT_MAX_DRIFT_MS 1000

/* settings_machine_id holds this while it is unset or no valid number. */
#define NO_MACHINE_ID (-1)

extern int max_drift_setting;
extern int32 settings_machine_id;

extern void settings_init(void);
extern Layout settings_layout(void);
extern const char *settings_try_layout(Layout *layout);
extern const char *settings_conflict(const Layout *pinned);
extern void settings_warn_of_conflict(const Layout *pinned);
extern const char *settings_machine_id_problem(const Layout *layout);
pg_noreturn extern void settings_reject_machine_id(const Layout *layout);

static inline int
settings_max_drift_ms(void)
{
	return max_drift_setting;
}

#endif /* SNOWFLAKE_SETTINGS_H */
