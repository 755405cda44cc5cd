/*
 * compat.h
 *	  Every difference between PostgreSQL versions.
 *
 * Old servers get the newest name, so that the other files read as if they
 * were written for the latest release alone.  A name that a server already has
 * keeps its meaning, but for the two export macros, which say why.
 */
#ifndef SNOWFLAKE_COMPAT_H
#define SNOWFLAKE_COMPAT_H

#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/lwlock.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM < 140000 || PG_VERSION_NUM >= 200000
#error "snowflake needs PostgreSQL 14 to 19"
#endif

#if PG_VERSION_NUM >= 150000
#include "access/xlogrecovery.h"
#endif

#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved(prefix) EmitWarningsOnPlaceholders(prefix)
#define strtoi64(str, end, base) ((int64) strtoll(str, end, base))
#endif

#if PG_VERSION_NUM < 160000

/*
 * These servers expect a library to export every symbol, so their macros mark
 * none.  Ours hides its symbols, and replaces both macros with those of 16.
 */
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))

#undef PG_FUNCTION_INFO_V1
#define PG_FUNCTION_INFO_V1(name)                                             \
	extern PGDLLEXPORT const Pg_finfo_record *pg_finfo_##name(void);          \
	const Pg_finfo_record *pg_finfo_##name(void)                              \
	{                                                                         \
		static const Pg_finfo_record record = {.api_version = 1};             \
		return &record;                                                       \
	}                                                                         \
	extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS)

extern PGDLLEXPORT void _PG_init(void);

#define RelationGetRelFileNumber(relation) ((relation)->rd_node.relNode)

#define pgstat_get_local_beentry_by_index pgstat_fetch_stat_local_beentry
#define guc_malloc(elevel, size) malloc(size)
#define ereturn(context, dummy_value, ...) ereport(ERROR, __VA_ARGS__)

static inline bool
object_ownercheck(Oid classid, Oid objectid, Oid roleid)
{
	if (classid == DatabaseRelationId)
		return pg_database_ownercheck(objectid, roleid);
	if (classid == ExtensionRelationId)
		return pg_extension_ownercheck(objectid, roleid);
	Assert(classid == RelationRelationId);
	return pg_class_ownercheck(objectid, roleid);
}

static inline AclResult
object_aclcheck(Oid classid, Oid objectid, Oid roleid, AclMode mode)
{
	Assert(classid == ProcedureRelationId);
	return pg_proc_aclcheck(objectid, roleid, mode);
}

#else

#define RelationGetRelFileNumber(relation) ((relation)->rd_locator.relNumber)

#endif /* PG_VERSION_NUM < 160000 */

/* DecodeDateTime(), which returns a code for every kind of bad input. */
extern int DecodeDateTimeSoftly(char **field, int *ftype, int nf, int *dtype,
								struct pg_tm *tm, fsec_t *fsec, int *tzp);

#if PG_VERSION_NUM < 170000
#define WaitEventExtensionNew(name) PG_WAIT_EXTENSION
extern void *GetNamedDSMSegment(const char *name, size_t size,
								void (*init)(void *ptr), bool *found);
#endif

#if PG_VERSION_NUM < 180000
#define ClearTimeZoneAbbrevCache() ((void) 0)
#define COMPARE_GT BTGreaterStrategyNumber
#define pk_cmptype pk_strategy
#define pg_noreturn pg_attribute_noreturn()
#define PG_MODULE_MAGIC_EXT(...) PG_MODULE_MAGIC
#endif

#if PG_VERSION_NUM < 190000

/* These servers name a tranche in each backend, with LWLockRegisterTranche(). */
#define LWLockNewTrancheId(name) LWLockNewTrancheId()

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DSM_INIT_PARAMETERS void *ptr
#define GetNamedDSMSegment(name, size, init, found, arg)                      \
	GetNamedDSMSegment(name, size, init, found)

/* This hook fires at the same point, but only for tables. */
#define build_simple_rel_hook get_relation_info_hook
#define build_simple_rel_hook_type get_relation_info_hook_type
#define SIMPLE_REL_PARAMETERS                                                 \
	PlannerInfo *root, Oid table, bool inhparent, RelOptInfo *rel
#define SIMPLE_REL_ARGUMENTS root, table, inhparent, rel

/* For a time that is out of range, all four return an infinity. */
#define IGNORE_OVERFLOW (&(int){0})
#define date2timestamptz_safe date2timestamptz_opt_overflow
#define timestamp2timestamptz_safe timestamp2timestamptz_opt_overflow

#else

#define LWLockRegisterTranche(id, name) ((void) 0)
#define DSM_INIT_PARAMETERS void *ptr, void *arg
#define SIMPLE_REL_PARAMETERS                                                 \
	PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte
#define SIMPLE_REL_ARGUMENTS root, rel, rte
#define IGNORE_OVERFLOW ((Node *) &(ErrorSaveContext){T_ErrorSaveContext})

#endif /* PG_VERSION_NUM < 190000 */

#endif /* SNOWFLAKE_COMPAT_H */
