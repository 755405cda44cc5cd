/*
 * planner.h
 *	  What the files of this folder share.  Begin reading at planner.c.
 */
#ifndef SNOWFLAKE_PLANNER_H
#define SNOWFLAKE_PLANNER_H

#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"

#include "base/compat.h"

/* A relation of the query that is being planned, and what we learn about it. */
typedef struct Source
{
	PlannerInfo *root;
	Index relid;

	/* Time calls that the conditions keep from being NULL in any result row. */
	List *filtered_calls;

	/* Can an outer join put NULLs in place of the relation's columns? */
	bool is_optional;
} Source;

extern void planner_init(void);

/* calls.c */
extern void note_time_call(const SupportRequestSimplify *request, Oid support);
extern bool may_have_time_calls(const PlannerInfo *root);
extern bool is_time_call(const Node *node);
extern Node *id_of_time_call(const FuncExpr *call);
extern Var *key_of_time_call(const Source *source, const Node *node);
extern Oid find_internal_function(const char *name, List *args);
extern bool may_execute(Oid function);
extern bool may_execute_internal(const char *name);

/* stored_calls.c */
extern bool is_organized_by(const RangeTblEntry *rte, Oid function);

/* order.c */
extern void sort_as_bigint(SortGroupClause *key, bool descending);

/* The rewrites, each in the file of its name. */
extern Expr *copy_rewrite(const SupportRequestSimplify *request);
extern void filters_rewrite(Source *source);
extern List *filters_rewrite_list(const Source *source, List *clauses);
extern void type_order_rewrite(PlannerInfo *root);
extern void min_max_rewrite(const Source *source);
extern void order_rewrite(const Source *source);
extern void union_rewrite(PlannerInfo *root, RelOptInfo *parent);

#endif /* SNOWFLAKE_PLANNER_H */
