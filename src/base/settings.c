/*
 * settings.c
 *	  The snowflake.* settings.  machine_id.c defines one more in the same way.
 *
 * When a value was set before the library loads and a setting rejects it, the
 * server only warns and falls back to another.  That would pin a layout, or
 * use a machine id, that nobody asked for.  So these settings are strings that
 * accept anything, and they are judged when they are needed.  Only commands
 * that store a value for later, such as ALTER SYSTEM, are refused at once.
 */
#include "postgres.h"

#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "generator/clock.h"
#include "layout/epoch.h"
#include "layout/layout_text.h"
#include "settings.h"

int max_drift_setting = DEFAULT_MAX_DRIFT_MS;

static TextSetting layout_settings[NUM_LAYOUT_FIELDS];

/* What the layout settings parse to, and what that was compared with. */
static bool layout_is_parsed;
static Layout parsed_layout;
static int64 compared_word;

/* Only a check hook learns the source, so it passes it to the assign hook. */
typedef struct Assignment
{
	TextSetting *setting;
	GucSource source;
} Assignment;

static const char *
length_problem(const TextSetting *setting, const char *text)
{
	if (strnlen(text, MAX_INPUT_LENGTH + 1) <= MAX_INPUT_LENGTH)
		return NULL;
	return psprintf("%s is longer than %d bytes.", setting->name,
					MAX_INPUT_LENGTH);
}

/* ALTER SYSTEM checks a value as if it came from the file. */
static bool
is_being_stored(GucSource source)
{
	return source == PGC_S_TEST ||
		   (source == PGC_S_FILE && ActivePortal != NULL &&
			ActivePortal->commandTag == CMDTAG_ALTER_SYSTEM);
}

/* The body of every check hook. */
bool
settings_check(TextSetting *setting, char **newval, void **extra,
			   GucSource source)
{
	Assignment *assignment;

	if (is_being_stored(source))
	{
		const char *problem = length_problem(setting, *newval);

		if (problem || (problem = setting->judge(setting, *newval, source)))
		{
			GUC_check_errdetail("%s", problem);
			GUC_check_errhint("Correct the value. The setting is unchanged.");
			return false;
		}
	}

	*extra = assignment = guc_malloc(LOG, sizeof(Assignment));
	if (assignment != NULL)
		*assignment = (Assignment){setting, source};
	return assignment != NULL;
}

static void
assign(const char *newval, void *extra)
{
	const Assignment *assignment = extra;

	assignment->setting->source = assignment->source;
	assignment->setting->on_change();
}

/*
 * Any role can set a value before the library loads.  One from the connection
 * options even replaces the administrator's, and when the server refuses it
 * here, only the built-in default is left.  We note that, so as not to use it.
 *
 * The library may load during a parallel operation.  Without the flag, the
 * server would then refuse every value that was set before.
 */
void
settings_define(TextSetting *setting, const char *default_text,
				GucStringCheckHook check, const char *summary,
				const char *details)
{
	const char *early_text = GetConfigOption(setting->name, true, false);
	bool was_set = early_text != NULL && early_text[0] != '\0';

	DefineCustomStringVariable(setting->name, summary, details, &setting->text,
							   default_text, PGC_SUSET, GUC_ALLOW_IN_PARALLEL,
							   check, assign, NULL);
	setting->was_refused = was_set && setting->source == PGC_S_DEFAULT;
}

/* Says why the setting's text must not even be parsed, or NULL. */
const char *
settings_unreadable(const TextSetting *setting)
{
	if (setting->was_refused && setting->source == PGC_S_DEFAULT)
		return psprintf("This connection tried to set %s without the right to do so.",
						setting->name);
	return length_problem(setting, setting->text);
}

static const char *
parse_layout_text(LayoutField field, const char *text, Layout *layout)
{
	const char *problem = layout_parse_field(field, text, layout);

	if (problem == NULL && field == LAYOUT_EPOCH)
		problem = epoch_slip(layout->epoch);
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
settings_init(void)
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

	DefineCustomIntVariable("snowflake.max_drift",
							"Sets how far a burst may take snowflake IDs ahead of the clock.",
							"Beyond it, callers that outrun the layout wait.",
							&max_drift_setting, DEFAULT_MAX_DRIFT_MS, 0,
							SECS_PER_HOUR * 1000, PGC_SUSET,
							GUC_UNIT_MS | GUC_ALLOW_IN_PARALLEL, NULL, NULL,
							NULL);
}

/* Returns NULL on success, else sentences that say what is mistyped. */
const char *
settings_try_layout(Layout *layout)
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
settings_layout(void)
{
	Layout layout;
	const char *problem = settings_try_layout(&layout);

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
settings_conflict(const Layout *pinned)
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
settings_warn_of_conflict(const Layout *pinned)
{
	static bool warned = false;
	const char *conflict;

	if (warned || compared_word == layout_to_word(pinned))
		return;

	conflict = settings_conflict(pinned);
	compared_word = layout_to_word(pinned);
	warned = conflict != NULL;
	if (conflict)
		ereport(WARNING,
				(errcode(ERRCODE_WARNING),
				 errmsg("ignoring snowflake settings that differ from the pinned layout"),
				 errdetail("%s", conflict),
				 errhint("Remove the settings, or change the layout with snowflake_reset(), snowflake_pin() and snowflake_advance().")));
}
