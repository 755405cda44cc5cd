/*
 * notices.c
 *	  What may need a change that only a person can judge.
 *
 * The catalogs do not record what a function's text or a column's name means,
 * so several of these are guesses.  None of them stops an adoption.
 */
#include "postgres.h"

#include "adopt/adopt.h"

/* SQL for a regular expression that matches a name, whatever is in it. */
#define PATTERN(name) "regexp_replace(" name ", '\\W', '.', 'g')"

/* SQL for one that matches the pattern as a whole word. */
#define WORD(pattern) "('(?i)(?<!\\w)(' || " pattern " || ')(?!\\w)')"

/* SQL that turns customerId into customer_id. */
#define SNAKE_CASE(name)                                                      \
	"lower(regexp_replace(" name ", '([a-z])[ -]?([A-Z])', '\\1_\\2', 'g'))"

/* SQL for the narrow types.  A domain has the output function of its base. */
#define NARROW_TYPES                                                          \
	"(SELECT oid FROM pg_type"                                                \
	" WHERE typoutput IN ('int2out'::regproc, 'int4out'::regproc))"

/* clang-format off */

static const char old_sequences[] =
	"SELECT tbl, 'The sequence no longer feeds the key. Drop it once nothing calls it.'"
	" FROM old_sequence GROUP BY tbl HAVING NOT bool_or(is_identity)"
	" UNION ALL"
	" SELECT identity, format('The %s still uses %s.', type, sequence)"
	" FROM sequence_user WHERE NOT is_identity"
	" UNION ALL"
	" SELECT signature, format('The function mentions %s.', tbl)"
	" FROM routine JOIN old_sequence ON body ~ " WORD(PATTERN("relname"))
	" WHERE prosqlbody IS NULL";

/*
 * For categories.code, these are names that end in category_code, category_id
 * or code.  A bare "id" would match nearly every table.
 */
static const char similar_columns[] =
	"WITH wanted(pattern) AS MATERIALIZED ("
	"  SELECT format('(^|_)(%s(ies|es|[sye])?_?(id|%s)%s)$',"
	"    regexp_replace(stem, '(ies|es|[sye])$', ''), key, '|' || nullif(key, 'id'))"
	"  FROM relation, " PATTERN(SNAKE_CASE("relname")) " AS stem,"
	"    " PATTERN(SNAKE_CASE("$2")) " AS key"
	"  WHERE rel = $1)"
	" SELECT col, 'The column is narrow and has a similar name, but no foreign key."
	" If it holds this key, name it in \"also\".'"
	" FROM attribute, wanted"
	" WHERE relkind IN ('r', 'p', 'f') AND attinhcount = 0"
	"   AND relnamespace::regnamespace::text !~ '^\"?(pg_|information_schema)'"
	"   AND atttypid IN " NARROW_TYPES
	"   AND " SNAKE_CASE("attname") " ~ pattern"
	"   AND (rel, attnum) NOT IN"
	"     (SELECT rel, attnum FROM id_column UNION SELECT rel, attnum FROM link)";

static const char narrow_functions[] =
	"SELECT signature, format('The function mentions %s, and has a narrow integer"
	" as an argument, result or variable.', mention)"
	" FROM routine, substring(body, (SELECT"
	"   " WORD("string_agg(DISTINCT " PATTERN("relname") ", '|')")
	"   FROM id_column WHERE attinhcount = 0)) AS mention"
	" WHERE mention IS NOT NULL AND (body ~ " WORD("'(small)?int(eger|2|4)?'")
	"   OR EXISTS (SELECT FROM pg_type t"
	"     WHERE t.oid = ANY (coalesce(proallargtypes, proargtypes) || prorettype)"
	"       AND coalesce(nullif(typelem, 0), t.oid) IN " NARROW_TYPES "))";

/* Tests the bits for FOR EACH ROW, BEFORE and INSERT. */
static const char generating_triggers[] =
	"SELECT format('%I on %s', tgname, tbl),"
	"   'The trigger mentions the key, and may overwrite new IDs.'"
	" FROM id_column JOIN pg_trigger ON tgrelid = rel JOIN routine r ON r.oid = tgfoid"
	" WHERE is_key AND tgparentid = 0 AND tgtype & 7 = 7"
	"   AND body ~ " WORD("'new\\.\"?' || " PATTERN("attname"));

static const char partitioned_indexes[] =
	"SELECT i.tbl, 'The indexes of its partitions are made anew from it,"
	" and lose any name, option or comment of their own.'"
	" FROM id_column c JOIN pg_index ON indrelid = c.rel"
	"   JOIN relation i ON i.rel = indexrelid"
	" WHERE narrow AND i.relkind = 'I' AND NOT i.relispartition"
	"   AND (attnum = ANY (indkey) OR (c.rel, attnum, i.rel) IN"
	"     (SELECT rel, attnum, objid FROM dependency WHERE classid = 'pg_class'::regclass))";

static const char publications[] =
	"SELECT quote_ident(pubname),"
	"   format('Widen %s on each subscriber before a new ID arrives.', col)"
	" FROM id_column JOIN pg_publication_tables"
	"   ON format('%I.%I', schemaname, tablename) = tbl"
	" WHERE narrow";

static const char lost_always[] =
	"SELECT col, 'Without GENERATED ALWAYS, inserts and updates can set the key.'"
	" FROM id_column WHERE is_key AND attidentity = 'a'"
	"   AND rel IN (SELECT owner FROM old_sequence WHERE is_identity)";

static const char clients[] =
	"SELECT col, 'Clients must prepare their statements again, and read IDs as"
	" 64-bit integers. They get them from RETURNING, not lastval() or currval().'"
	" FROM id_column WHERE is_key AND rel = $1"
	"   AND EXISTS (SELECT FROM id_column WHERE narrow OR needs_default)";

static const Survey notices[] = {
	{"sequence", old_sequences},
	{"similar", similar_columns},
	{"function", narrow_functions},
	{"trigger", generating_triggers},
	{"index", partitioned_indexes},
	{"publication", publications},
	{"always", lost_always},
	{"clients", clients},
};

/* clang-format on */

static const Survey local_setting = {
	"setting",
	"SELECT name, 'The setting holds only for this session or role."
	" Inserts fail wherever it is not set.'"
	" FROM pg_settings WHERE name = 'snowflake.machine_id' AND setting <> ''"
	"   AND source IN ('session', 'client', 'user', 'database user')",
};

/* Not when the key has been getting IDs already, as it would mislead. */
static void
report_first_id(Adoption *adoption)
{
	SPITupleTable *rows =
		adopt_query(adoption,
					"SELECT FROM id_column WHERE is_key AND rel = $1 AND (narrow OR needs_default)");
	int64 first_id = layout_pack(&adoption->layout, adoption->first_ms, 0, 0);

	if (rows->numvals > 0)
		adopt_report(adoption, "first_id",
					 psprintf("%lld", (long long) first_id),
					 "New IDs start here. Smaller keys are the old ones, which hold no time unless this layout made them.");
}

void
adopt_find_notices(Adoption *adoption)
{
	adopt_survey(adoption, notices, lengthof(notices));
	if (!adoption->has_machine_id)
		adopt_survey(adoption, &local_setting, 1);
	report_first_id(adoption);
}
