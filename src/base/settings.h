/*
 * settings.h
 *	  snowflake.max_drift, and settings that are judged when they are needed.
 */
#ifndef SNOWFLAKE_SETTINGS_H
#define SNOWFLAKE_SETTINGS_H

#include "base/compat.h"

#define DEFAULT_MAX_DRIFT_MS 1000

/* No setting, layout or ID is nearly as long, however it is padded. */
#define MAX_INPUT_LENGTH 1024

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

extern int max_drift_ms;

#endif /* SNOWFLAKE_SETTINGS_H */
