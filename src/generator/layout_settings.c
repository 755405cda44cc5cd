/*
 * layout_settings.c
 *	  snowflake.epoch, snowflake.machine_bits and snowflake.sequence_bits.
 *
 * They count only until a database's layout is pinned.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/settings.h"
#include "generator/layout_settings.h"
#include "layout/epoch.h"
#include "layout/layout_text.h"

static TextSetting layout_settings[NUM_LAYOUT_FIELDS];

/* What the settings parse to, kept until one of them changes. */
static bool layout_is_parsed;
static Layout parsed_layout;

/* The pinned layout with which the settings were last compared, or 0. */
static int64 compared_word;

static const char *
parse_layout_text(LayoutField field, const char *text, Layout *layout)
{
	const char *problem = layout_parse_field(field, text, layout);

	if (problem == NULL && field == LAYOUT_EPOCH)
		problem = epoch_lookalike_problem(layout->epoch);
	if (problem == NULL)
		return NULL;
	return psprintf("%s is \"%s\". %s", layout_settings[field].name, text,
					problem);
}

static const char *
parse_layout_setting(LayoutField field, Layout *layout)
{
	const TextSetting *setting = &layout_settings[field];
	const char *problem = settings_unreadable(setting);

	return problem ? problem : parse_layout_text(field, setting->text, layout);
}

static const char *
judge_layout_setting(const TextSetting *setting, const char *text,
					 GucSource source)
{
	Layout ignored = layout_default();

	return parse_layout_text((LayoutField) (setting - layout_settings), text,
							 &ignored);
}

static void
forget_parsed_layout(void)
{
	layout_is_parsed = false;
	compared_word = 0;
}

static bool
check_epoch(char **newval, void **extra, GucSource source)
{
	return settings_check(&layout_settings[LAYOUT_EPOCH], newval, extra,
						  source);
}

static bool
check_machine_bits(char **newval, void **extra, GucSource source)
{
	return settings_check(&layout_settings[LAYOUT_MACHINE_BITS], newval, extra,
						  source);
}

static bool
check_sequence_bits(char **newval, void **extra, GucSource source)
{
	return settings_check(&layout_settings[LAYOUT_SEQUENCE_BITS], newval,
						  extra, source);
}

static void
define_layout_setting(LayoutField field, const char *default_text,
					  GucStringCheckHook check, const char *summary)
{
	layout_settings[field] = (TextSetting){
		.name = psprintf("snowflake.%s", layout_field_name(field)),
		.on_change = forget_parsed_layout,
		.judge = judge_layout_setting,
	};
	settings_define(&layout_settings[field], default_text, check, summary,
					"A database's first ID pins it.");
}

void
layout_settings_init(void)
{
	/* The server keeps the pointers to names and defaults. */
	MemoryContext context = MemoryContextSwitchTo(TopMemoryContext);
	Layout layout = layout_default();

	define_layout_setting(LAYOUT_EPOCH, epoch_to_date(layout.epoch),
						  check_epoch,
						  "Sets the time from which snowflake IDs count.");

	define_layout_setting(LAYOUT_MACHINE_BITS,
						  psprintf("%d", layout.machine_bits),
						  check_machine_bits,
						  "Sets how many bits of a snowflake ID hold the machine id.");

	define_layout_setting(LAYOUT_SEQUENCE_BITS,
						  psprintf("%d", layout.sequence_bits),
						  check_sequence_bits,
						  "Sets how many bits of a snowflake ID count within a millisecond.");

	MemoryContextSwitchTo(context);
}

/* Returns NULL on success, else sentences that say what is mistyped. */
const char *
layout_settings_try_parse(Layout *layout)
{
	if (!layout_is_parsed)
	{
		const char *problem = NULL;

		for (int field = 0; field < NUM_LAYOUT_FIELDS && !problem; field++)
			problem = parse_layout_setting(field, &parsed_layout);
		if (problem == NULL)
			problem = layout_widths_problem(&parsed_layout);
		if (problem)
			return problem;
		layout_is_parsed = true;
	}
	*layout = parsed_layout;
	return NULL;
}

Layout
layout_settings_parse(void)
{
	Layout layout;
	const char *problem = layout_settings_try_parse(&layout);

	if (problem)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("invalid snowflake layout settings"),
				 errdetail("%s", problem),
				 errhint("Correct the setting, or remove it to get the default.")));
	return layout;
}

/* Says how the settings that somebody set differ from pinned, or NULL. */
const char *
layout_settings_conflict(const Layout *pinned)
{
	Layout wanted = *pinned;

	for (int field = 0; field < NUM_LAYOUT_FIELDS; field++)
	{
		const char *problem = layout_settings[field].source != PGC_S_DEFAULT ?
								  parse_layout_setting(field, &wanted) :
								  NULL;

		if (problem)
			return psprintf("The pinned layout is \"%s\", but %s",
							layout_to_cstring(pinned), problem);
	}

	if (layout_equal(&wanted, pinned))
		return NULL;
	return psprintf("The pinned layout is \"%s\", but the settings ask for \"%s\".",
					layout_to_cstring(pinned), layout_to_cstring(&wanted));
}

/* Warns at most once a connection, and costs nothing when called again. */
void
layout_settings_warn_of_conflict(const Layout *pinned)
{
	static bool warned = false;
	const char *conflict;

	if (warned || compared_word == layout_to_word(pinned))
		return;

	conflict = layout_settings_conflict(pinned);
	compared_word = layout_to_word(pinned);
	warned = conflict != NULL;
	if (conflict)
		ereport(WARNING,
				(errcode(ERRCODE_WARNING),
				 errmsg("ignoring snowflake settings that differ from the pinned layout"),
				 errdetail("%s", conflict),
				 errhint("Remove the settings, or change the layout with snowflake_reset(), snowflake_pin() and snowflake_advance().")));
}
