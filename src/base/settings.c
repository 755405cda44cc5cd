/*
 * settings.c
 *	  snowflake.max_drift, and what the settings for the layout and for the
 *	  machine id have in common.
 *
 * When a value was set before the library loads and a setting rejects it, the
 * server only warns and falls back to another.  That would pin a layout, or
 * use a machine id, that nobody asked for.  So those settings are strings that
 * accept anything, and they are judged when they are needed.  Only commands
 * that store a value for later, such as ALTER SYSTEM, are refused at once.
 */
#include "postgres.h"

#include "tcop/pquery.h"

#include "base/millis.h"
#include "base/settings.h"

int max_drift_ms = DEFAULT_MAX_DRIFT_MS;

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
 * The library may load during a parallel operation.  The server would then
 * refuse every value that was set before, but for GUC_ALLOW_IN_PARALLEL.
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

void
settings_init(void)
{
	DefineCustomIntVariable("snowflake.max_drift",
							"Sets how far a burst may take snowflake IDs ahead of the clock.",
							"Beyond it, callers that outrun the layout wait.",
							&max_drift_ms, DEFAULT_MAX_DRIFT_MS, 0, MS_PER_HOUR,
							PGC_SUSET, GUC_UNIT_MS | GUC_ALLOW_IN_PARALLEL,
							NULL, NULL, NULL);
}
