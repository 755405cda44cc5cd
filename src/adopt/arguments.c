/*
 * arguments.c
 *	  Checking the arguments, and finding the columns that they name.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "adopt/adopt.h"
#include "layout/layout_text.h"

#define ENTRY_HINT                                                            \
	"Write each element of \"also\" as table.column or schema.table.column, with double quotes around names that need them in SQL."

enum
{
	ARG_TABLE,
	ARG_COLUMN,
	ARG_MACHINE_ID,
	ARG_ALSO,
	ARG_DRY_RUN,
};

static void
check_not_null(bool is_null, const char *what, const char *hint)
{
	if (is_null)
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				 errmsg("%s must not be null", what), errhint("%s", hint)));
}

void
adopt_read_arguments(Adoption *adoption, FunctionCallInfo fcinfo)
{
	char *generator =
		quote_qualified_identifier(get_namespace_name(get_func_namespace(fcinfo
																			 ->flinfo
																			 ->fn_oid)),
								   "snowflake_nextval");

	check_not_null(PG_ARGISNULL(ARG_TABLE), "table",
				   "Name the table that has the key.");
	check_not_null(PG_ARGISNULL(ARG_COLUMN), "column", "Name the key column.");
	check_not_null(PG_ARGISNULL(ARG_ALSO), "\"also\"",
				   "Leave it out, or pass an empty array.");
	check_not_null(PG_ARGISNULL(ARG_DRY_RUN), "\"dry_run\"",
				   "Pass true or false.");

	adoption->table = PG_GETARG_OID(ARG_TABLE);
	adoption->column = PG_GETARG_NAME(ARG_COLUMN);
	adoption->also = PG_GETARG_ARRAYTYPE_P(ARG_ALSO);
	adoption->dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	adoption->has_machine_id = !PG_ARGISNULL(ARG_MACHINE_ID);

	if (adoption->has_machine_id)
	{
		adoption->machine_id = PG_GETARG_INT32(ARG_MACHINE_ID);
		adoption->new_default =
			psprintf("%s(%d)", generator, adoption->machine_id);
	}
	else
		adoption->new_default = psprintf("%s()", generator);
}

/* Returns its name. */
static char *
check_table(Oid relid)
{
	char *name = get_rel_name(relid);
	char kind = get_rel_relkind(relid);

	if (name == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid),
						errhint("Pass the name of a table.")));

	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		IsCatalogRelationOid(relid))
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("\"%s\" is not a user table", name),
				 errhint("Name the ordinary or partitioned table that stores the rows.")));

	return name;
}

/* Returns a copy of its pg_attribute row. */
static Form_pg_attribute
check_column(Oid relid, const char *column, const char *hint_if_missing)
{
	char *table = check_table(relid);
	HeapTuple tuple = SearchSysCacheCopyAttName(relid, column);
	Form_pg_attribute attribute;
	Oid type;

	if (!HeapTupleIsValid(tuple))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("column \"%s\" of relation \"%s\" does not exist",
						column, table),
				 errhint("%s", hint_if_missing)));

	attribute = (Form_pg_attribute) GETSTRUCT(tuple);
	type = getBaseType(attribute->atttypid);
	if (type != INT2OID && type != INT4OID && type != INT8OID)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("column \"%s\" of relation \"%s\" is of type %s",
						column, table, format_type_be(attribute->atttypid)),
				 errhint("Name a column of type smallint, integer or bigint.")));

	return attribute;
}

static Form_pg_attribute
resolve_key(Adoption *adoption)
{
	Oid relid = adoption->table;
	char *table = check_table(relid);
	char *column = NameStr(*adoption->column);
	Form_pg_attribute key =
		check_column(relid, column,
					 "Give the column's name as it is stored: in its exact case, and without double quotes.");

	/* Before any lock, so that a stranger cannot hold up the table. */
	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("must be owner of table %s", table),
						errhint("Connect as its owner, or use SET ROLE.")));

	/* Rows that come through the parent would still get the old default. */
	if (key->attinhcount > 0)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("column \"%s\" of relation \"%s\" is inherited",
						column, table),
				 errhint("Name the topmost table that has the column; its partitions and children follow.")));

	adoption->table_name =
		quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
								   table);
	adoption->key_name =
		psprintf("%s.%s", adoption->table_name, quote_identifier(column));

	return key;
}

/* Reads an element of "also" as SQL would, under the caller's search_path. */
static Form_pg_attribute
resolve_entry(const char *entry)
{
	RangeVar table = {.type = T_RangeVar, .location = -1};
	List *names;
	Oid relid;

	if (strlen(entry) > MAX_INPUT_LENGTH)
		ereport(ERROR, (errcode(ERRCODE_NAME_TOO_LONG),
						errmsg("column reference is longer than %d bytes",
							   MAX_INPUT_LENGTH),
						errhint(ENTRY_HINT)));

	if (!SplitIdentifierString(pstrdup(entry), '.', &names) ||
		list_length(names) < 2 || list_length(names) > 3)
		ereport(ERROR, (errcode(ERRCODE_INVALID_NAME),
						errmsg("invalid column reference \"%s\"", entry),
						errhint(ENTRY_HINT)));

	table.schemaname = list_length(names) == 3 ? linitial(names) : NULL;
	table.relname = list_nth(names, list_length(names) - 2);
	relid = RangeVarGetRelid(&table, NoLock, true);
	if (!OidIsValid(relid))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("relation \"%s\" does not exist",
						table.schemaname ?
							psprintf("%s.%s", table.schemaname, table.relname) :
							table.relname),
				 errhint(ENTRY_HINT)));

	return check_column(relid, llast(names), ENTRY_HINT);
}

/* Starts the list of ID columns with the key and those of "also". */
void
adopt_resolve_names(Adoption *adoption)
{
	List *columns = list_make1(resolve_key(adoption));
	ArrayIterator entries = array_create_iterator(adoption->also, 0, NULL);
	ArrayBuildState *relids =
		initArrayResult(OIDOID, CurrentMemoryContext, false);
	ArrayBuildState *attnums =
		initArrayResult(INT2OID, CurrentMemoryContext, false);
	Datum entry;
	bool is_null;
	ListCell *cell;

	while (array_iterate(entries, &entry, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		check_not_null(is_null, "column reference", ENTRY_HINT);
		columns = lappend(columns, resolve_entry(TextDatumGetCString(entry)));
	}

	foreach(cell, columns)
	{
		Form_pg_attribute column = lfirst(cell);

		accumArrayResult(relids, ObjectIdGetDatum(column->attrelid), false,
						 OIDOID, CurrentMemoryContext);
		accumArrayResult(attnums, Int16GetDatum(column->attnum), false,
						 INT2OID, CurrentMemoryContext);
	}
	adoption->relids = makeArrayResult(relids, CurrentMemoryContext);
	adoption->attnums = makeArrayResult(attnums, CurrentMemoryContext);
}
