/*
 * planner.h
 *	  What the files of this folder share.  Begin reading at planner.c.
 */
#ifndef SNOWFLAKE_PLANNER_H
#define SNOWFLAKE_PLANNER_H

#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"

#include "base/compat.h"

/* A time call on a column of one relation, taken apart. */
typedef struct TimeCall
{
	PlannerInfo *root;
	Expr *id;			 /* the column, as a bigint */
	AttrNumber column;	 /* its number */
	Const *layout;		 /* NULL if it is looked up when the query runs */
	Const *zone;		 /* 'UTC' if AT TIME ZONE follows, or else NULL */
	Expr *lowest;		 /* the smallest ID that has a time */
	bool has_small_keys; /* do smaller ones give NULL, and not an error? */
} TimeCall;

extern void planner_init(void);

/* calls.c */
extern Expr *time_call_simplify(const SupportRequestSimplify *request,
								Oid support);
extern bool may_have_time_calls(const PlannerInfo *root);
extern bool match_time_call(PlannerInfo *root, const RelOptInfo *rel,
							Node *node, TimeCall *call);
extern Expr *bound_id(const TimeCall *call, int strategy, Node *time);
extern Expr *compare_id(const TimeCall *call, int strategy, Expr *bound);
extern Expr *id_is_null(const TimeCall *call);
extern Expr *make_constant(Oid type, int64 value);
extern Oid find_internal_function(const char *name, List *args);
extern bool may_execute(Oid function);

/* Each of these is in the file of its name. */
extern Expr *copy_rewrite(const SupportRequestSimplify *request);
extern void filters_rewrite(PlannerInfo *root, const RelOptInfo *rel);
extern void filters_rewrite_child(PlannerInfo *root, RelOptInfo *rel);
extern void time_order_add_paths(PlannerInfo *root, RelOptInfo *rel);
extern Path *time_scan_path(const PlannerInfo *root, Path *whole, List *parts);
extern void type_order_rewrite(PlannerInfo *root);

#endif /* SNOWFLAKE_PLANNER_H */
