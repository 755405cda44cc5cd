/*
 * snowflake.c
 *	  Module start-up.
 *
 * Nothing here touches shared memory or a database, so the library can load in
 * the postmaster as well as in a backend.  docs/code.md maps the rest.
 */
#include "postgres.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/settings.h"
#include "base/version.h"
#include "generator/generate.h"
#include "generator/layout_settings.h"
#include "generator/machine_id.h"
#include "generator/reservation.h"
#include "generator/sync_standby.h"
#include "planner/planner.h"

PG_MODULE_MAGIC_EXT(.name = "snowflake", .version = SNOWFLAKE_VERSION);

void
_PG_init(void)
{
	settings_init();
	layout_settings_init();
	machine_id_init();
	planner_init();
	MarkGUCPrefixReserved("snowflake");

	citus_init();
	reservation_init();
	sync_standby_init();
	generate_init();
}
