/*
 * compat.h
 *	  Every difference between PostgreSQL versions.
 *
 * Old servers get the newest name, so that the other files read as if they
 * were written for the latest release alone.
 */
#ifndef SNOWFLAKE_COMPAT_H
#define SNOWFLAKE_COMPAT_H

#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "catalog/pg_proc.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM < 140000
#error "snowflake needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM >= 160000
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

/* These servers expect a library to export everything; ours does not. */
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

#define rd_locator rd_node
#define relNumber relNode

#define guc_malloc(elevel, size) malloc(size)
#define ereturn(context, dummy_value, ...) ereport(ERROR, __VA_ARGS__)

static inline bool
object_ownercheck(Oid classid, Oid objectid, Oid roleid)
{
	Assert(classid == DatabaseRelationId || classid == RelationRelationId);
	return classid == DatabaseRelationId ?
			   pg_database_ownercheck(objectid, roleid) :
			   pg_class_ownercheck(objectid, roleid);
}

static inline AclResult
object_aclcheck(Oid classid, Oid objectid, Oid roleid, AclMode mode)
{
	Assert(classid == ProcedureRelationId);
	return pg_proc_aclcheck(objectid, roleid, mode);
}

typedef struct DateTimeErrorExtra
{
	char unused;
} DateTimeErrorExtra;

/*
 * These servers throw for an unknown time zone, where later ones return a
 * code.  The decoder holds no resources, so the error can simply be dropped.
 */
pg_attribute_unused()
static int
DecodeDateTimeSoftly(char **field, int *ftype, int nf, int *dtype,
					 struct pg_tm *tm, fsec_t *fsec, int *tzp,
					 DateTimeErrorExtra *extra)
{
	MemoryContext context = CurrentMemoryContext;
	volatile int result = DTERR_BAD_FORMAT;

	PG_TRY();
	{
		result = DecodeDateTime(field, ftype, nf, dtype, tm, fsec, tzp);
	}
	PG_CATCH();
	{
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
	}
	PG_END_TRY();

	return result;
}

#define DecodeDateTime DecodeDateTimeSoftly

#endif /* PG_VERSION_NUM < 160000 */

#if PG_VERSION_NUM < 170000

#define WaitEventExtensionNew(name) PG_WAIT_EXTENSION

static inline void
hint_at_preloading(void *arg)
{
	errhint("Restart the server. To rule this out, add snowflake to shared_preload_libraries.");
}

/*
 * The server keeps some spare shared memory for small latecomers like us.  A
 * lock table that overflows takes it all, and never gives it back.
 */
static inline void *
GetNamedDSMSegment(const char *name, size_t size, void (*init)(void *ptr),
				   bool *found)
{
	ErrorContextCallback hint = {error_context_stack, hint_at_preloading};
	void *ptr;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	error_context_stack = &hint;
	ptr = ShmemInitStruct(name, size, found);
	error_context_stack = hint.previous;
	if (!*found)
		init(ptr);
	LWLockRelease(AddinShmemInitLock);

	return ptr;
}

#endif /* PG_VERSION_NUM < 170000 */

#define SEGMENTS_USE_SPARE_MEMORY (PG_VERSION_NUM < 170000)

#if PG_VERSION_NUM < 180000
#define pg_noreturn pg_attribute_noreturn()
#define PG_MODULE_MAGIC_EXT(...) PG_MODULE_MAGIC
#endif

#endif /* SNOWFLAKE_COMPAT_H */
