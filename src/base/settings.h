/*
 * settings.h
 *	  The snowflake.* settings.
 */
#ifndef SNOWFLAKE_SETTINGS_H
#define SNOWFLAKE_SETTINGS_H

#include "layout/layout.h"

#define DEFAULT_MAX_DRIFT_MS 1000

/* A setting that holds any text, and is judged when it is needed. */
typedef struct TextSetting
{
	const char *name;
	void (*on_change)(void);

	/* Says what is wrong with a value that is about to be stored, or NULL. */
	const char *(*judge)(const struct TextSetting *setting, const char *text,
						 GucSource source);

	char *text;
	GucSource source; /* PGC_S_DEFAULT if nobody set it */
	bool was_refused; /* see settings_define() */
} TextSetting;

extern void settings_init(void);
extern void settings_define(TextSetting *setting, const char *default_text,
							GucStringCheckHook check, const char *summary,
							const char *details);
extern bool settings_check(TextSetting *setting, char **newval, void **extra,
						   GucSource source);
extern const char *settings_unreadable(const TextSetting *setting);

extern Layout settings_layout(void);
extern const char *settings_try_layout(Layout *layout);
extern const char *settings_conflict(const Layout *pinned);
extern void settings_warn_of_conflict(const Layout *pinned);

extern int max_drift_setting;

static inline int
settings_max_drift_ms(void)
{
	return max_drift_setting;
}

#endif /* SNOWFLAKE_SETTINGS_H */
