/*
 * layout_text.h
 *	  A layout and its fields as text.
 *
 * The parsers do not throw, since a mistyped setting must not stop a database
 * whose layout is pinned.  They return NULL on success, else a sentence that
 * says what is wrong.
 */
#ifndef SNOWFLAKE_LAYOUT_TEXT_H
#define SNOWFLAKE_LAYOUT_TEXT_H

#include "layout/layout.h"

#define BLANKS " \t\n\r\f\v"

/* The fields that every layout must name.  Each also has a setting. */
typedef enum LayoutField
{
	LAYOUT_EPOCH,
	LAYOUT_MACHINE_BITS,
	LAYOUT_SEQUENCE_BITS,
} LayoutField;

#define NUM_LAYOUT_FIELDS (LAYOUT_SEQUENCE_BITS + 1)

extern const char *layout_field_name(LayoutField field);
extern bool parse_decimal(const char *str, int64 *result);

/* For the settings: these accept only what the generator can use. */
extern const char *layout_parse_field(LayoutField field, const char *str,
									  Layout *layout);
extern const char *layout_widths_problem(const Layout *layout);

/* For the SQL type: any layout that IDs can be read with. */
extern const char *layout_parse(const char *str, Layout *layout);
extern char *layout_to_cstring(const Layout *layout);
extern char *layout_hint(void);

#endif /* SNOWFLAKE_LAYOUT_TEXT_H */
