/*
 * query.c
 *	  Asking the catalogs about an adoption.
 *
 * Every query can use the relations defined here.  The server plans only those
 * that it does use.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "adopt/adopt.h"

static const char vocabulary[] =
	"WITH RECURSIVE"

	/* pg_class, with a name that means the same under any search_path */
	" relation AS NOT MATERIALIZED ("
	"  SELECT oid AS rel, *,"
	"    format('%s.%I', relnamespace::regnamespace, relname) AS tbl"
	"  FROM pg_class),"

	/* pg_attribute likewise */
	" attribute AS NOT MATERIALIZED ("
	"  SELECT *, format('%s.%I', tbl, attname) AS col"
	"  FROM relation JOIN pg_attribute ON attrelid = rel"
	"  WHERE attnum > 0 AND NOT attisdropped),"

	/* The key's table, with its partitions and children */
	" key_table(rel) AS ("
	"  SELECT $1"
	"  UNION"
	"  SELECT inhrelid FROM key_table JOIN pg_inherits ON inhparent = rel),"

	/* The columns that will hold IDs */
	" id_column AS ("
	"  SELECT a.*, is_key, old_default, attlen < 8 AS narrow,"
	"    pg_has_role(relowner, 'USAGE') AS owned,"
	"    is_key AND (old_default IS NULL OR"
	"      $5 NOT IN (old_default, 'pg_catalog.' || old_default)) AS needs_default"
	"  FROM unnest($3, $4) AS listed(rel, attnum)"
	"    JOIN attribute a USING (rel, attnum)"
	"    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (rel, attnum),"
	"    pg_get_expr(adbin, adrelid) AS old_default,"
	"    LATERAL (SELECT attname = $2 AND rel IN (TABLE key_table)) AS k(is_key)),"

	/* Each pair of columns in each foreign key */
	" link AS ("
	"  SELECT conname, conparentid, conrelid AS rel, attnum,"
	"    confrelid AS target_rel, target_attnum"
	"  FROM pg_constraint, unnest(conkey, confkey) AS pair(attnum, target_attnum)"
	"  WHERE contype = 'f'),"

	/* Each narrow column, with the tables whose ALTER TABLE reaches it */
	" lineage(rel, attname, root) AS ("
	"  SELECT rel, attname, tbl FROM id_column WHERE narrow AND attinhcount = 0"
	"  UNION"
	"  SELECT inhrelid, attname, root"
	"  FROM lineage JOIN pg_inherits ON inhparent = rel),"

	/* Tables that change, and both ends of foreign keys that get rebuilt */
	" locked(rel) AS ("
	"  SELECT rel FROM id_column WHERE owned AND (narrow OR needs_default)"
	"  UNION"
	"  SELECT target_rel FROM id_column JOIN link USING (rel, attnum)"
	"  WHERE owned AND narrow"
	"  UNION"
	"  SELECT link.rel FROM id_column c"
	"    JOIN link ON (target_rel, target_attnum) = (c.rel, c.attnum)"
	"  WHERE owned AND narrow),"

	/* What depends on relations; views and columns stand for their parts */
	" dependency AS NOT MATERIALIZED ("
	"  SELECT refobjid AS rel, refobjsubid AS attnum, deptype,"
	"    CASE WHEN coalesce(ev_class, adrelid) IS NULL THEN classid"
	"      ELSE refclassid END AS classid,"
	"    coalesce(ev_class, adrelid, objid) AS objid,"
	"    coalesce(adnum, objsubid) AS objsubid"
	"  FROM pg_depend"
	"    LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass"
	"      AND r.oid = objid AND ev_type = '1'"
	"    LEFT JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass"
	"      AND d.oid = objid"
	"  WHERE refclassid = 'pg_class'::regclass),"

	/* Sequences that the key's old defaults call, or that the key owns */
	" old_sequence AS ("
	"  SELECT s.rel, s.relname, s.tbl, c.rel AS owner, deptype = 'i' AS is_identity"
	"  FROM id_column c JOIN dependency USING (rel, attnum)"
	"    JOIN relation s ON classid = 'pg_class'::regclass AND objid = s.rel"
	"  WHERE needs_default AND s.relkind = 'S'"
	"  UNION"
	"  SELECT s.rel, s.relname, s.tbl, NULL, false"
	"  FROM id_column c JOIN pg_attrdef d ON (adrelid, adnum) = (c.rel, c.attnum)"
	"    JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid"
	"    JOIN relation s ON refclassid = 'pg_class'::regclass AND refobjid = s.rel"
	"  WHERE needs_default AND s.relkind = 'S'),"

	/* What calls them, but for the key's defaults, which go first if they can */
	" sequence_user AS ("
	"  SELECT s.tbl AS sequence, is_identity, type, identity"
	"  FROM old_sequence s JOIN dependency USING (rel),"
	"    pg_identify_object(classid, objid, objsubid)"
	"  WHERE deptype = 'n' AND (classid, objid, objsubid) NOT IN"
	"    (SELECT 'pg_class'::regclass, rel, attnum FROM id_column"
	"     WHERE is_key AND (attidentity = '' OR NOT is_identity))),"

	/* The text of users' functions */
	" routine AS ("
	"  SELECT p.*, p.oid::regprocedure::text AS signature,"
	"    coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS body"
	"  FROM pg_proc p JOIN pg_language l ON l.oid = prolang"
	"  WHERE lanname NOT IN ('c', 'internal') AND pronamespace NOT IN"
	"    ('pg_catalog'::regnamespace, 'information_schema'::regnamespace))";

static void
set_locally(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

/* The rows last until SPI_finish(). */
SPITupleTable *
adopt_query(const Adoption *adoption, const char *sql)
{
	Oid types[] = {OIDOID, NAMEOID, OIDARRAYOID, INT2ARRAYOID, TEXTOID};
	Datum values[] = {
		ObjectIdGetDatum(adoption->table),
		NameGetDatum(adoption->column),
		adoption->relids,
		adoption->attnums,
		CStringGetTextDatum(adoption->new_default),
	};
	int nest_level = NewGUCNestLevel();
	SPIPlanPtr plan;

	/* Only for the query: users' functions may need the caller's settings. */
	set_locally("search_path", "pg_catalog, pg_temp");
	set_locally("standard_conforming_strings", "on");
	set_locally("jit", "off");

	plan = SPI_prepare(psprintf("%s SELECT * FROM (%s) q", vocabulary, sql),
					   lengthof(types), types);

	/* The transaction's snapshot may be older than our locks. */
	if (plan == NULL ||
		SPI_execute_snapshot(plan, values, NULL, GetLatestSnapshot(),
							 InvalidSnapshot, false, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not execute query: %s", sql);

	SPI_freeplan(plan);
	AtEOXact_GUC(true, nest_level);

	return SPI_tuptable;
}

/* Columns count from 1, as in SPI.  NULL comes back as zero. */
Datum
adopt_datum(const SPITupleTable *rows, uint64 row, int column)
{
	bool is_null;
	Datum value =
		SPI_getbinval(rows->vals[row], rows->tupdesc, column, &is_null);

	return is_null ? (Datum) 0 : value;
}

char *
adopt_text(const SPITupleTable *rows, uint64 row, int column)
{
	return SPI_getvalue(rows->vals[row], rows->tupdesc, column);
}
