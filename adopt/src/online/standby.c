/*
 * standby.c
 *	  Ending the snapshots on standbys that would miss rows in a copy.
 *
 * The primary does not know of them all: a standby may send no feedback, or be
 * out of reach.  So we tell every standby, through the WAL, what VACUUM would:
 * that older snapshots cannot go on.  Replay then waits for them as long as the
 * standby's settings allow, and cancels the rest.
 *
 * The record is the one for the reuse of a B-tree page, whose replay does this
 * and nothing else.  A standby needs no library of ours for it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_type.h"
#include "pgstat.h"
#include "utils/xid8.h"

#include "online/compat.h"
#include "shared/execute.h"
#include "shared/query.h"

/* Any owner may call us, and VACUUM would spare such a standby's snapshots. */
static bool
standby_asks_to_wait(Datum horizon)
{
	Oid type = XID8OID;

	pgstat_clear_snapshot();
	return DatumGetBool(select_value("SELECT snowflake_adopt.online_standby_needs($1)",
									 BOOLOID, 1, &type, &horizon, NULL, true)
							.value);
}

/* (table, the oldest xmin that may stay): returns false if it is too early. */
PG_FUNCTION_INFO_V1(snowflake_online_end_standby_snapshots);
Datum
snowflake_online_end_standby_snapshots(PG_FUNCTION_ARGS)
{
	FullTransactionId horizon = PG_GETARG_FULLTRANSACTIONID(1);
	Relation table;

	check_can_write("snowflake_adopt_online()");
	if (!FullTransactionIdIsNormal(horizon) ||
		FullTransactionIdFollows(horizon, ReadNextFullTransactionId()))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("transaction ID " UINT64_FORMAT " is out of range",
						U64FromFullTransactionId(horizon)),
				 errhint("Pass the xmax of a snapshot.")));
	if (standby_asks_to_wait(PG_GETARG_DATUM(1)))
		PG_RETURN_BOOL(false);
	FullTransactionIdRetreat(&horizon);

	/* The record names a table only for its database. */
	lock_own_relation(PG_GETARG_OID(0), AccessShareLock);
	table = relation_open(PG_GETARG_OID(0), NoLock);
	if (XLogStandbyInfoActive() && RelationIsPermanent(table) &&
		table->rd_rel->relkind == RELKIND_RELATION)
	{
		xl_btree_reuse_page record = reuse_page_record(table, horizon);

		XLogBeginInsert();
		XLogRegisterData((char *) &record, SizeOfBtreeReusePage);
		(void) XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
	}
	relation_close(table, NoLock);
	PG_RETURN_BOOL(true);
}
