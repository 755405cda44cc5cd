/*
 * compat.h
 *	  The differences between PostgreSQL versions that only adoption meets.
 *
 * As in the core's compat.h, old servers get the newest name.
 */
#ifndef SNOWFLAKE_ADOPT_COMPAT_H
#define SNOWFLAKE_ADOPT_COMPAT_H

#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "base/compat.h"

#if PG_VERSION_NUM < 150000
#define nulls_not_distinct(index_info) false
#define parse_analyze_fixedparams parse_analyze
#else
#define nulls_not_distinct(index_info) ((index_info)->ii_NullsNotDistinct)
#endif

#if PG_VERSION_NUM < 160000
#define member_can_set_role is_member_of_role
#define rd_newRelfilelocatorSubid rd_newRelfilenodeSubid
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid
#endif

#if PG_VERSION_NUM < 180000
#define ExecutorRun(query, direction, count)                                  \
	ExecutorRun(query, direction, count, true)
#endif

#if PG_VERSION_NUM < 190000
#define pg_plan_query(query, sql, options, parameters, explain)               \
	pg_plan_query(query, sql, options, parameters)
#endif

static inline bool
owns_relation(Oid relid)
{
#if PG_VERSION_NUM < 160000
	return pg_class_ownercheck(relid, GetUserId());
#else
	return object_ownercheck(RelationRelationId, relid, GetUserId());
#endif
}

/* From 18 on, NOT NULL may be NOT VALID, or stand on a virtual column. */
static inline bool
stores_no_nulls(Relation table, int i)
{
	TupleDesc columns = RelationGetDescr(table);

#if PG_VERSION_NUM < 180000
	return TupleDescAttr(columns, i)->attnotnull;
#else
	return TupleDescCompactAttr(columns, i)->attnullability ==
			   ATTNULLABLE_VALID &&
		   TupleDescAttr(columns, i)->attgenerated !=
			   ATTRIBUTE_GENERATED_VIRTUAL;
#endif
}

#endif /* SNOWFLAKE_ADOPT_COMPAT_H */
