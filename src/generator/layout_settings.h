/*
 * layout_settings.h
 *	  The settings that choose a layout.
 */
#ifndef SNOWFLAKE_LAYOUT_SETTINGS_H
#define SNOWFLAKE_LAYOUT_SETTINGS_H

#include "layout/layout.h"

extern void layout_settings_init(void);
extern Layout layout_settings_parse(void);
extern const char *layout_settings_try_parse(Layout *layout);
extern const char *layout_settings_conflict(const Layout *pinned);
extern void layout_settings_warn_of_conflict(const Layout *pinned);

#endif /* SNOWFLAKE_LAYOUT_SETTINGS_H */
