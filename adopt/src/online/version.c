/*
 * version.c
 *	  A number that changes when DDL makes a table's copy useless.
 *
 * The trigger that captures changes compares it for every row, and does nothing
 * once it differs, so that no DDL can make the application's writes fail.  That
 * is safe only if the number never changes back.  It is therefore made of the
 * transaction IDs that wrote the catalog rows, and not of their contents.
 *
 * A query could not do this, as a REPEATABLE READ writer would see old rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/hashfn.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "online/version.h"
#include "shared/compat.h"

static uint64
add_number(uint64 version, uint32 number)
{
	return hash_bytes_uint32_extended(number, version);
}

/* Takes a row from the catalog cache, or NULL, and releases it. */
static uint64
add_writer(uint64 version, HeapTuple row)
{
	TransactionId writer = InvalidTransactionId;

	if (HeapTupleIsValid(row))
	{
		writer = HeapTupleHeaderGetRawXmin(row->t_data);
		ReleaseSysCache(row);
	}
	return add_number(version, writer);
}

/*
 * Only the given indexes count.  Otherwise, to create and drop another would
 * change the number back.  Returns NULL if the table is gone.
 */
NullableDatum
table_version(Oid relid, ArrayType *index_ids)
{
	ArrayIterator indexes = array_create_iterator(index_ids, 0, NULL);
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class table;
	uint64 version;
	Datum index;
	bool is_null;

	if (!HeapTupleIsValid(row))
		return (NullableDatum){.isnull = true};
	table = (Form_pg_class) GETSTRUCT(row);

	/* TRUNCATE and every rewrite make a new file. */
	version = add_number(relid, table->relfilenode);

	/* The row type follows the table's name, schema and owner. */
	version =
		add_writer(version,
				   SearchSysCache1(TYPEOID, ObjectIdGetDatum(table->reltype)));

	for (int attnum = 1; attnum <= table->relnatts; attnum++)
		version = add_writer(version,
							 SearchSysCache2(ATTNUM, ObjectIdGetDatum(relid),
											 Int16GetDatum((int16) attnum)));
	ReleaseSysCache(row);

	while (array_iterate(indexes, &index, &is_null))
		version =
			add_number(version,
					   !is_null && SearchSysCacheExists1(INDEXRELID, index));

	return (NullableDatum){.value = UInt64GetDatum(version)};
}

/* (table, indexes) */
PG_FUNCTION_INFO_V1(snowflake_online_version);
Datum
snowflake_online_version(PG_FUNCTION_ARGS)
{
	NullableDatum version =
		table_version(PG_GETARG_OID(0), PG_GETARG_ARRAYTYPE_P(1));

	fcinfo->isnull = version.isnull;
	return version.value;
}
