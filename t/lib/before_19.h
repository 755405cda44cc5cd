/*
 * before_19.h
 *	  Lets the earlier releases build on PostgreSQL 19, which they predate.
 *
 * Their catalogs and dumps reach that server, and the tests need their libraries
 * to make those.  Only their planner hook is left out.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "nodes/miscnodes.h"
#include "nodes/pathnodes.h"
#include "storage/dsm_registry.h"
#include "storage/lock.h"
#include "utils/date.h"
#include "utils/lsyscache.h"

#define LWLockNewTrancheId() LWLockNewTrancheId("Snowflake")
#define LWLockRegisterTranche(id, name) ((void) 0)
#define GetNamedDSMSegment(name, size, init, found)                           \
	GetNamedDSMSegment(name, size, (void (*)(void *, void *))(init), found,   \
					   NULL)
#define table_beginscan(...) table_beginscan(__VA_ARGS__, SO_NONE)

#define SOFTLY ((Node *) &(ErrorSaveContext){T_ErrorSaveContext})
#define date2timestamptz_opt_overflow(date, overflow)                         \
	date2timestamptz_safe(date, SOFTLY)
#define timestamp2timestamptz_opt_overflow(time, overflow)                    \
	timestamp2timestamptz_safe(time, SOFTLY)

typedef void (*get_relation_info_hook_type)(PlannerInfo *, Oid, bool,
											RelOptInfo *);
static get_relation_info_hook_type get_relation_info_hook pg_attribute_unused();
