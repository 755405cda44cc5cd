/*
 * snowflake.c
 *	  Module start-up.
 *
 * Nothing here touches shared memory or a database, so the library can load in
 * the postmaster as well as in a backend.  docs/code.md maps the rest.
 */
#include "postgres.h"

#include "citus.h"
#include "compat.h"
#include "generator/generate.h"
#include "generator/machine_id.h"
#include "planner/planner.h"
#include "settings.h"
#include "snowflake.h"
#include "state/commit.h"
#include "state/reservation.h"

PG_MODULE_MAGIC_EXT(.name = "snowflake", .version = SNOWFLAKE_VERSION);

void
_PG_init(void)
{
	settings_init();
	machine_id_init();
	MarkGUCPrefixReserved("snowflake");

	citus_init();
	reservation_init();
	commit_init();
	generate_init();
	planner_init();
}
