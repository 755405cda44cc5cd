/*
 * declaration.c
 *	  The function snowflake_pin.layout(), which carries a layout with the schema.
 *
 * A sequence's value is data, and belongs to one server.  But a layout other
 * than the default must reach a restored database before its first row, and
 * every Citus worker.  So snowflake_pin() also declares it, as the body of a
 * function that is no member of the extension.  pg_dump and Citus copy that as
 * they would any other:
 *
 *	  CREATE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin
 *		  AS 'epoch=1288834974657 machine_bits=10 sequence_bits=12';
 *
 * It has a language of its own only for the sake of the validator, by which we
 * learn that one has arrived.  See restore.c.
 *
 * Whoever may restore a dump owns that schema, and can put anything there.  So
 * we never call the function, and read it only if it is in our language.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "commands/alter.h"
#include "commands/extension.h"
#include "commands/proclang.h"
#include "executor/spi.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "base/citus.h"
#include "base/settings.h"
#include "layout/layout_text.h"
#include "store/declaration.h"

#define SCHEMA "snowflake_pin"
#define LANGUAGE "snowflake_pin"

static void
parse_body(char *body, Declaration *declaration)
{
	/* A dump of version 1.1 may have this after the layout. */
	char *extra = strstr(body, " first_dated_id=");

	declaration->has_layout = body[0] != '\0';
	if (extra != NULL)
		*extra = '\0';

	if (declaration->has_layout &&
		(strlen(body) > MAX_INPUT_LENGTH ||
		 layout_parse(body, &declaration->layout) != NULL ||
		 !layout_can_generate(&declaration->layout)))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				 errmsg("invalid body of function %s", DECLARATION),
				 errhint("Restore it as pg_dump wrote it, or call snowflake_pin().")));
}

static char *
body_of(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	bool is_null;
	char *body;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	body = TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple,
											   Anum_pg_proc_prosrc, &is_null));
	ReleaseSysCache(tuple);

	return body;
}

/* False while the extension is at 1.0, which lacks the language. */
bool
declaration_is_possible(void)
{
	return OidIsValid(get_language_oid(LANGUAGE, true));
}

Declaration
declaration_read(void)
{
	Oid language = get_language_oid(LANGUAGE, true);
	Declaration declaration = {.is_possible = OidIsValid(language)};
	HeapTuple tuple =
		SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum("layout"),
						PointerGetDatum(buildoidvector(NULL, 0)),
						ObjectIdGetDatum(get_namespace_oid(SCHEMA, true)));
	Form_pg_proc function;

	if (!HeapTupleIsValid(tuple))
		return declaration;

	function = (Form_pg_proc) GETSTRUCT(tuple);
	if (function->prolang == language && function->prorettype == TEXTOID &&
		!function->proretset)
	{
		declaration.function = function->oid;
		declaration.is_new =
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
		parse_body(body_of(function->oid), &declaration);
	}
	ReleaseSysCache(tuple);

	return declaration;
}

/* The language's handler.  The function returns its own body. */
PG_FUNCTION_INFO_V1(snowflake_declaration_handler);
Datum
snowflake_declaration_handler(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(body_of(fcinfo->flinfo->fn_oid)));
}

/*
 * Does this layout need a declaration that it does not have?  One from before
 * Citus was installed does not count, since Citus does not copy it.
 */
bool
declaration_is_missing(const Layout *layout)
{
	Declaration declaration;

	if (layout_is_default(layout))
		return false;

	declaration = declaration_read();
	return declaration.is_possible &&
		   (!declaration.has_layout ||
			!layout_equal(layout, &declaration.layout) ||
			(citus_is_installed() &&
			 !citus_distributes(ProcedureRelationId, declaration.function)));
}

typedef struct Caller
{
	Oid user;
	int security;
	int nest_level;
} Caller;

static void
set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

/*
 * We act as a superuser, since the caller may not own our schema, or the
 * database on each Citus worker.  So we must run none of the caller's code: the
 * two settings keep out its functions, and event triggers.
 */
static Caller
become_superuser(void)
{
	Caller caller = {.nest_level = NewGUCNestLevel()};

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(superuser() ? caller.user : BOOTSTRAP_SUPERUSERID,
						   caller.security | SECURITY_LOCAL_USERID_CHANGE);
	set_for_now("search_path", "pg_catalog, pg_temp");
	set_for_now("session_replication_role", "replica");
	return caller;
}

/* After an error, the rollback does this. */
static void
become_caller(const Caller *caller)
{
	AtEOXact_GUC(false, caller->nest_level);
	SetUserIdAndSecContext(caller->user, caller->security);
}

/* The command goes through SPI, so that Citus sees it. */
static void
execute(const char *command)
{
	bool was_creating_extension = creating_extension;
	Caller caller = become_superuser();

	PG_TRY();
	{
		/* If an extension's script pins, the function must not become its member. */
		creating_extension = false;

		SPI_connect();
		if (SPI_execute(command, false, 0) != SPI_OK_UTILITY)
			elog(ERROR, "could not execute: %s", command);
		SPI_finish();
	}
	PG_FINALLY();
	{
		creating_extension = was_creating_extension;
	}
	PG_END_TRY();

	become_caller(&caller);
}

static void
write_body(const char *body)
{
	execute(psprintf("CREATE OR REPLACE FUNCTION %s RETURNS text LANGUAGE %s STABLE AS %s",
					 DECLARATION, LANGUAGE, quote_literal_cstr(body)));
}

/* The validator then pins the layout, here and on every Citus worker. */
void
declaration_write(const Layout *layout)
{
	write_body(layout_to_cstring(layout));
}

void
declaration_drop(void)
{
	if (OidIsValid(declaration_read().function))
		execute("DROP FUNCTION " DECLARATION);
}

/* A worker does not notice a DROP, so an empty body tells it to reset. */
void
declaration_reset_workers(void)
{
	if (declaration_is_possible())
		write_body("");
}

/*
 * Makes a new declaration go with DROP EXTENSION, and gives it an owner that
 * every cluster has.  A dump's ALTER FUNCTION ... OWNER TO then changes
 * nothing, and so needs no rights.
 */
void
declaration_attach(Oid function)
{
	const char *command =
		"ALTER FUNCTION " DECLARATION " OWNER TO pg_database_owner";
	RawStmt *parsed = linitial(raw_parser(command, RAW_PARSE_DEFAULT));
	ObjectAddress self = {ProcedureRelationId, function};
	ObjectAddress extension = {ExtensionRelationId,
							   get_extension_oid("snowflake", false)};
	Caller caller;

	deleteDependencyRecordsForClass(ProcedureRelationId, function,
									ExtensionRelationId, DEPENDENCY_AUTO);
	recordDependencyOn(&self, &extension, DEPENDENCY_AUTO);

	caller = become_superuser();
	ExecAlterOwnerStmt(castNode(AlterOwnerStmt, parsed->stmt));
	become_caller(&caller);
	CommandCounterIncrement();
}
