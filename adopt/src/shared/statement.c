/*
 * statement.c
 *	  Running one statement that must see every row of one table.
 *
 * FORCE ROW LEVEL SECURITY hides rows even from a table's owner.  The server
 * has a flag that lifts it, but for all tables of the current role, and for
 * every function that runs meanwhile.  Policies are added when a statement is
 * rewritten, and no user's code runs then.  So we set the flag for that step
 * alone, which neither SPI nor the plan cache would allow.
 *
 * The caller has become the table's owner; see owner.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/tstoreReceiver.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "shared/compat.h"
#include "shared/owner.h"
#include "shared/query.h"
#include "shared/statement.h"

pg_noreturn static void
refuse_form(void)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("expected one statement that reads or writes rows"),
			 errhint("Drop any rule on the work tables of the adoption.")));
}

static Query *
rewrite_unforced(Query *query)
{
	Oid user;
	int security;
	List *rewritten;

	/* After an error, the rollback restores the flags. */
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(user, security | SECURITY_NOFORCE_RLS);
	rewritten = QueryRewrite(query);
	SetUserIdAndSecContext(user, security);

	if (list_length(rewritten) != 1 ||
		linitial_node(Query, rewritten)->commandType == CMD_UTILITY)
		refuse_form();
	return linitial(rewritten);
}

/*
 * A statement finds its tables by name, and another role may have put its own
 * table under such a name.  Its triggers and indexes would then run as us.
 */
static void
check_relations(Query *query, Oid relid)
{
	List *relations;
	List *functions;
	bool has_row_security;
	ListCell *cell;

	extract_query_dependencies((Node *) query, &relations, &functions,
							   &has_row_security);
	foreach(cell, relations)
	{
		Oid other = lfirst_oid(cell);

		if (other == relid)
			continue;
		if (relation_owner(other) != GetUserId())
			ereport(ERROR,
					(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					 errmsg("table \"%s\" has another owner than \"%s\"",
							get_rel_name(other), get_rel_name(relid)),
					 errhint("An adoption uses only work tables that it made. Drop or rename this one.")));
		if (check_enable_rls(other, InvalidOid, true) == RLS_ENABLED)
			ereport(ERROR,
					(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					 errmsg("table \"%s\" forces row-level security",
							get_rel_name(other)),
					 errhint("An adoption lifts that only for the table that it copies. Do not force it on a work table.")));
	}
}

static PlannedStmt *
plan_statement(const char *sql, Oid relid, ParamListInfo parameters)
{
	List *statements = pg_parse_query(sql);
	int count = parameters ? parameters->numParams : 0;
	Oid *types = palloc(count * sizeof(Oid));
	Query *query;

	if (list_length(statements) != 1)
		refuse_form();
	for (int i = 0; i < count; i++)
		types[i] = parameters->params[i].ptype;

	query = parse_analyze_fixedparams(linitial(statements), sql, types, count,
									  NULL);
	query = rewrite_unforced(query);
	check_relations(query, relid);

	return pg_plan_query(query, sql, 0, NULL, NULL);
}

static uint64
execute(PlannedStmt *plan, const char *sql, ParamListInfo parameters,
		DestReceiver *receiver)
{
	QueryDesc *query =
		CreateQueryDesc(plan, sql, GetActiveSnapshot(), InvalidSnapshot,
						receiver, parameters, NULL, 0);
	uint64 processed;

	ExecutorStart(query, 0);
	ExecutorRun(query, ForwardScanDirection, 0);
	processed = query->estate->es_processed;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);

	return processed;
}

/*
 * Returns the number of rows processed.  The snapshot is a new one, so that the
 * statement sees what committed while its caller waited for a lock.
 */
uint64
run_statement(const char *sql, Oid relid, ParamListInfo parameters)
{
	PlannedStmt *plan = plan_statement(sql, relid, parameters);
	uint64 processed;

	CommandCounterIncrement();
	PushCopiedSnapshot(GetLatestSnapshot());
	processed = execute(plan, sql, parameters, None_Receiver);
	PopActiveSnapshot();
	CommandCounterIncrement();

	return processed;
}

/* Reads one value, which is not null, with the active snapshot. */
Datum
read_statement(const char *sql, Oid relid, Oid type)
{
	PlannedStmt *plan = plan_statement(sql, relid, NULL);
	Tuplestorestate *rows = tuplestore_begin_heap(false, false, work_mem);
	DestReceiver *receiver = CreateDestReceiver(DestTuplestore);
	TupleDesc columns = ExecCleanTypeFromTL(plan->planTree->targetlist);
	TupleTableSlot *row =
		MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	Datum value;
	bool is_null;

	SetTuplestoreDestReceiverParams(receiver, rows, CurrentMemoryContext, true,
									NULL, NULL);
	(void) execute(plan, sql, NULL, receiver);
	if (columns->natts != 1 || TupleDescAttr(columns, 0)->atttypid != type ||
		!tuplestore_gettupleslot(rows, true, false, row))
		refuse_result(type);

	value = slot_getattr(row, 1, &is_null);
	if (is_null)
		refuse_result(type);
	value = datumCopy(value, get_typbyval(type), get_typlen(type));

	ExecDropSingleTupleTableSlot(row);
	tuplestore_end(rows);
	return value;
}
