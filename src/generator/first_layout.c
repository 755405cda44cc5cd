/*
 * first_layout.c
 *	  Which layout a first ID pins, and which layouts a Citus node may use.
 *
 * A lone server takes the layout of its settings.  The nodes of a Citus cluster
 * must agree, but cannot ask each other.  So each has the default layout until
 * the coordinator declares another, and none generates under an undeclared one.
 */
#include "postgres.h"

#include "base/citus.h"
#include "generator/counter.h"
#include "generator/first_layout.h"
#include "generator/layout_settings.h"
#include "layout/layout_text.h"
#include "store/declaration.h"

/* While the extension is at 1.0, settings are all that the nodes have. */
static bool
ignores_settings(void)
{
	return citus_is_installed() && declaration_is_possible();
}

Layout
first_layout(void)
{
	return ignores_settings() ? layout_default() : layout_settings_parse();
}

/* The same, but returns what is mistyped instead of raising an error. */
const char *
first_layout_try(Layout *layout)
{
	*layout = layout_default();
	return ignores_settings() ? NULL : layout_settings_try_parse(layout);
}

/* Refuses a layout whose IDs would now be so small that they decode to NULL. */
void
first_layout_check(const Layout *layout)
{
	StoredState stored = store_read();
	int64 now = counter_status(&stored).now;
	int64 bound = layout_first_dated_id(layout);

	if (layout_holds_ms(layout, now) && layout_pack(layout, now, 0, 0) < bound)
		layout_refuse_to_pin(ERRCODE_INVALID_PARAMETER_VALUE, layout,
							 psprintf("Its IDs would be below %lld, and such small keys have no time.",
									  (long long) bound),
							 "Choose an earlier epoch.");
}

/*
 * Says why a dump or another Citus node may lack our layout, or returns NULL.
 * Until one is pinned, a coordinator's settings stand in for it, as they show
 * that the default is not what is wanted.
 */
const char *
undeclared_layout_problem(const StoredState *stored)
{
	Layout layout = stored->layout;

	if (!stored->pinned)
	{
		const char *mistyped;

		if (citus_node()->role != CITUS_COORDINATOR)
			return NULL;
		if ((mistyped = layout_settings_try_parse(&layout)) != NULL)
			return mistyped;
	}

	/* Citus gives a new worker the declaration only along with its metadata. */
	if (citus_node()->has_unsynced_worker && !layout_is_default(&layout))
		return "A Citus worker has no metadata, and so may lack the layout. Call start_metadata_sync_to_all_nodes().";

	if (!declaration_is_missing(&layout))
		return NULL;
	return psprintf("The layout \"%s\" is not declared, so %s. Call snowflake_pin() with it%s.",
					layout_to_cstring(&layout),
					citus_is_installed() ?
						"other Citus nodes may have another" :
						"a dump of the schema alone lacks it",
					citus_is_installed() ? " on the coordinator" : "");
}

/* Raises an error if this is a Citus node whose layout others may lack. */
void
citus_check_layout(const StoredState *stored)
{
	const char *problem =
		citus_is_installed() ? undeclared_layout_problem(stored) : NULL;

	if (problem)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("cannot use snowflake IDs until all Citus nodes have one layout"),
				 errdetail("%s", problem),
				 errhint("Give every worker its metadata, and call snowflake_pin() on the coordinator.")));
}
