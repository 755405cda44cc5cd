/*
 * settings.c
 *	  The snowflake.* settings.
 *
 * When a value was set before the library loads and a setting rejects it, the
 * server only warns and falls back to another.  That would pin a layout, or
 * use a machine id, that nobody asked for.  So these settings are strings that
 * accept anything, and they are judged when they are needed.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "layout/epoch.h"
#include "layout/layout_text.h"
#include "settings.h"

int max_drift_setting = DEFAULT_MAX_DRIFT_MS;
int32 settings_machine_id = NO_MACHINE_ID;

static char *machine_id_text;
static char *layout_text[NUM_LAYOUT_FIELDS];

/* False for a field that is at its built-in default, which claims nothing. */
static bool layout_field_is_set[NUM_LAYOUT_FIELDS];

/* A value from before the library loaded was refused, and hid any other. */
static bool layout_field_was_refused[NUM_LAYOUT_FIELDS];

/* What the layout settings parse to, and what that was compared with. */
static bool layout_is_parsed;
static Layout parsed_layout;
static int64 compared_word;

/* Only a check hook learns the source; extra takes it to the assign hook. */
static bool
note_source(char **newval, void **extra, GucSource source)
{
	if (source == PGC_S_DEFAULT)
		return true;
	*extra = guc_malloc(LOG, 1);
	return *extra != NULL;
}

static void
assign_layout_field(LayoutField field, const void *extra)
{
	layout_field_is_set[field] = extra != NULL;
	layout_is_parsed = false;
	compared_word = 0;
}

static void
assign_epoch(const char *newval, void *extra)
{
	assign_layout_field(LAYOUT_EPOCH, extra);
}

static void
assign_machine_bits(const char *newval, void *extra)
{
	assign_layout_field(LAYOUT_MACHINE_BITS, extra);
}

static void
assign_sequence_bits(const char *newval, void *extra)
{
	assign_layout_field(LAYOUT_SEQUENCE_BITS, extra);
}

static void
assign_machine_id(const char *newval, void *extra)
{
	int64 number;

	if (parse_decimal(newval, &number) && number >= 0 && number <= PG_INT32_MAX)
		settings_machine_id = (int32) number;
	else
		settings_machine_id = NO_MACHINE_ID;
}

/*
 * Any role can set a value before the library loads.  One from the connection
 * options even replaces the administrator's, and when the server refuses it
 * here, only the built-in default is left.
 */
static void
define_layout_setting(LayoutField field, const char *name,
					  const char *default_value, GucStringAssignHook assign,
					  const char *summary, const char *details)
{
	const char *early_value = GetConfigOption(name, true, false);
	bool was_set = early_value != NULL && early_value[0] != '\0';

	DefineCustomStringVariable(name, summary, details, &layout_text[field],
							   default_value, PGC_SUSET, 0, note_source,
							   assign, NULL);
	layout_field_was_refused[field] = was_set && !layout_field_is_set[field];
}

void
settings_init(void)
{
	define_layout_setting(LAYOUT_EPOCH, "snowflake.epoch",
						  "2023-01-01 00:00:00+00", assign_epoch,
						  "Sets the time from which snowflake IDs count.",
						  "A date or time, in UTC unless it names a zone, or Unix milliseconds. A database's first ID pins it.");

	define_layout_setting(LAYOUT_MACHINE_BITS, "snowflake.machine_bits", "10",
						  assign_machine_bits,
						  "Sets how many bits of a snowflake ID hold the machine id.",
						  "From 0 to 20. A database's first ID pins it.");

	define_layout_setting(
		LAYOUT_SEQUENCE_BITS, "snowflake.sequence_bits", "12",
		assign_sequence_bits,
		"Sets how many bits of a snowflake ID count within a millisecond.",
		"From 1 to 22, and at most 24 together with the machine bits. A database's first ID pins it.");

	DefineCustomStringVariable("snowflake.machine_id",
							   "Sets the machine id of snowflake_nextval() without an argument.",
							   "Each server that writes to the same key space needs its own.",
							   &machine_id_text, "", PGC_SUSET, 0, NULL,
							   assign_machine_id, NULL);

	DefineCustomIntVariable("snowflake.max_drift",
							"Sets how far a burst may take snowflake IDs ahead of the clock.",
							"Beyond it, callers that outrun the layout wait.",
							&max_drift_setting, DEFAULT_MAX_DRIFT_MS, 0,
							SECS_PER_HOUR * 1000, PGC_SUSET, GUC_UNIT_MS, NULL,
							NULL, NULL);

	MarkGUCPrefixReserved("snowflake");
}

static const char *
parse_layout_setting(LayoutField field, Layout *layout)
{
	const char *str = layout_text[field];
	const char *problem;
	int64 number;

	if (layout_field_was_refused[field] && !layout_field_is_set[field])
		return psprintf("This connection tried to set snowflake.%s, which only superusers may.",
						layout_field_names[field]);

	if (strnlen(str, MAX_INPUT_LENGTH + 1) > MAX_INPUT_LENGTH)
		return psprintf("snowflake.%s is longer than %d bytes.",
						layout_field_names[field], MAX_INPUT_LENGTH);

	if (field == LAYOUT_EPOCH && parse_decimal(str, &number) &&
		epoch_lookalike(number))
		problem =
			psprintf("That looks like %s, but a number would be read as Unix milliseconds.",
					 epoch_lookalike(number));
	else
		problem = layout_parse_field(field, str, layout);

	if (problem == NULL)
		return NULL;
	return psprintf("snowflake.%s is \"%s\". %s", layout_field_names[field],
					str, problem);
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
				 errhint("Correct the setting. The defaults are epoch '2023-01-01', machine_bits 10 and sequence_bits 12.")));
	return layout;
}

/* Says how the settings that somebody set differ from pinned, or NULL. */
const char *
settings_conflict(const Layout *pinned)
{
	Layout wanted = *pinned;

	for (int field = 0; field < NUM_LAYOUT_FIELDS; field++)
	{
		const char *problem = layout_field_is_set[field] ?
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

/* Says why a snowflake.machine_id that is set cannot be used, or NULL. */
const char *
settings_machine_id_problem(const Layout *layout)
{
	if (machine_id_text[0] == '\0' ||
		field_fits(settings_machine_id, layout->machine_bits))
		return NULL;
	return psprintf("snowflake.machine_id is \"%.*s\", not a whole number from 0 to %d.",
					pg_mbcliplen(machine_id_text,
								 (int) strlen(machine_id_text), NAMEDATALEN),
					machine_id_text, (1 << layout->machine_bits) - 1);
}

/* Raises the error for settings_machine_id == NO_MACHINE_ID. */
void
settings_reject_machine_id(const Layout *layout)
{
	int64 number;

	if (machine_id_text[0] == '\0')
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snowflake.machine_id is not set"),
				 errhint("Set snowflake.machine_id to a number that no other server uses, or pass a machine id, as in snowflake_nextval(1).")));

	ereport(ERROR,
			(errcode(parse_decimal(machine_id_text, &number) ?
						 ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE :
						 ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("invalid snowflake.machine_id"),
			 errdetail("%s", settings_machine_id_problem(layout)),
			 errhint("Set it to a number in that range that no other server uses.")));
}
