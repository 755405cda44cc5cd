/*
 * declaration.c
 *	  The function snowflake_pin.layout(), which carries the layout with the schema.
 *
 * A sequence's value is data, and belongs to one server.  But the layout must
 * reach a restored database before its first row, and every Citus worker.  So
 * we also declare it as the body of a function that is no member of the
 * extension.  pg_dump and Citus copy that as they would any other:
 *
 *	  CREATE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin
 *		  AS 'epoch=1672531200000 machine_bits=10 sequence_bits=12';
 *
 * It has a language of its own only for the sake of the validator, by which we
 * learn that one has arrived.  See restore.c.
 *
 * A script that drops all functions but those of extensions drops ours too.  So
 * the comment on the language keeps a copy of the body, which no dump carries.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_language.h"
#include "catalog/pg_type.h"
#include "commands/alter.h"
#include "commands/comment.h"
#include "commands/extension.h"
#include "commands/proclang.h"
#include "executor/spi.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "citus.h"
#include "layout/layout_text.h"
#include "state/declaration.h"

#define SCHEMA "snowflake_pin"
#define LANGUAGE "snowflake_pin"
#define FIRST_DATED_ID " first_dated_id="
#define COMMENT "only for " DECLARATION
#define COMMENT_WITH_COPY COMMENT ", which says: "

static bool is_being_written = false;

static void
parse_body(char *body, Declaration *declaration)
{
	char *bound = strstr(body, FIRST_DATED_ID);

	declaration->has_layout = body[0] != '\0';
	if (bound != NULL)
		*bound = '\0';

	if (declaration->has_layout &&
		(layout_parse(body, &declaration->layout) != NULL ||
		 !layout_can_generate(&declaration->layout) ||
		 (bound != NULL && (!parse_decimal(bound + strlen(FIRST_DATED_ID),
										   &declaration->first_dated_id) ||
							declaration->first_dated_id < 0))))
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

/* The last declaration that was accepted, whether or not its function is there. */
Declaration
declaration_read_copy(void)
{
	Oid language = get_language_oid(LANGUAGE, true);
	Declaration declaration = {.is_possible = OidIsValid(language)};
	char *comment = GetComment(language, LanguageRelationId, 0);
	size_t length = strlen(COMMENT_WITH_COPY);

	if (comment != NULL && strncmp(comment, COMMENT_WITH_COPY, length) == 0)
		parse_body(comment + length, &declaration);
	return declaration;
}

void
declaration_keep_copy(Oid function)
{
	char *body = body_of(function);

	CreateComments(get_language_oid(LANGUAGE, false), LanguageRelationId, 0,
				   body[0] ? psprintf("%s%s", COMMENT_WITH_COPY, body) :
							 COMMENT);
}

Declaration
declaration_read(void)
{
	Declaration declaration = {.is_possible = true};
	HeapTuple tuple =
		SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum("layout"),
						PointerGetDatum(buildoidvector(NULL, 0)),
						ObjectIdGetDatum(get_namespace_oid(SCHEMA, true)));
	Form_pg_proc function;

	if (!HeapTupleIsValid(tuple))
		return declaration_read_copy();

	/* Only a superuser can make a language, while many can make a schema. */
	function = (Form_pg_proc) GETSTRUCT(tuple);
	if (function->prolang == get_language_oid(LANGUAGE, true) &&
		function->prorettype == TEXTOID && !function->proretset)
		declaration.function = function->oid;
	declaration.is_new =
		TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
	ReleaseSysCache(tuple);

	if (!OidIsValid(declaration.function))
		return declaration_read_copy();
	parse_body(body_of(declaration.function), &declaration);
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
 * Is there a layout that this server should declare, and has not?  Citus does
 * not copy a function from before it was installed.  Its workers can declare
 * nothing themselves.
 */
bool
declaration_is_missing(const StoredState *stored)
{
	if (!stored->pinned || stored->fault || citus_is_worker())
		return false;
	if (!OidIsValid(stored->declaration))
		return declaration_read().is_possible;
	return citus_group_id() == CITUS_COORDINATOR &&
		   !citus_distributes_function(stored->declaration);
}

/* Keeps other writers, and DROP EXTENSION, out until the transaction ends. */
bool
declaration_lock(bool wait)
{
	Oid extension = get_extension_oid("snowflake", false);

	if (!wait)
		return ConditionalLockDatabaseObject(ExtensionRelationId, extension, 0,
											 ShareUpdateExclusiveLock);
	LockDatabaseObject(ExtensionRelationId, extension, 0,
					   ShareUpdateExclusiveLock);
	return true;
}

static void
set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

/*
 * Any role's first ID may bring us here, so we act as a superuser, and let none
 * of the caller's objects or event triggers take part.  The command goes
 * through SPI, so that Citus sees it.  An abort restores user and settings.
 */
static void
execute(const char *command)
{
	int nest_level = NewGUCNestLevel();
	bool was_creating_extension = creating_extension;
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(superuser() ? user : BOOTSTRAP_SUPERUSERID,
						   security | SECURITY_LOCAL_USERID_CHANGE);
	set_for_now("search_path", "pg_catalog, pg_temp");
	set_for_now("session_replication_role", "replica");

	/* Else Citus refuses after parallel work, in case a table depends on us. */
	if (citus_group_id() != NOT_CITUS)
		set_for_now("citus.enforce_foreign_key_restrictions", "off");

	PG_TRY();
	{
		/* Called from an extension's script, we must not become its member. */
		creating_extension = false;
		is_being_written = true;

		SPI_connect();
		if (SPI_execute(command, false, 0) != SPI_OK_UTILITY)
			elog(ERROR, "could not execute: %s", command);
		SPI_finish();
	}
	PG_FINALLY();
	{
		creating_extension = was_creating_extension;
		is_being_written = false;
	}
	PG_END_TRY();

	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(user, security);
}

static void
write_body(const char *body)
{
	execute(psprintf("CREATE OR REPLACE FUNCTION %s RETURNS text LANGUAGE %s STABLE AS %s",
					 DECLARATION, LANGUAGE, quote_literal_cstr(body)));
}

/* Unlike a change to the sequences, this is undone by a rollback. */
void
declaration_write(const Layout *layout, int64 first_dated_id)
{
	char *body = layout_to_cstring(layout);

	/* The bound only rises, and another may have raised it while we waited. */
	declaration_lock(true);
	first_dated_id = Max(first_dated_id, declaration_read().first_dated_id);

	write_body(first_dated_id == 0 ? body :
									 psprintf("%s%s%lld", body, FIRST_DATED_ID,
											  (long long) first_dated_id));
}

/* A worker does not notice a DROP, so an empty body first tells it to reset. */
void
declaration_drop(void)
{
	if (citus_is_worker() || !declaration_read().is_possible)
		return;

	declaration_lock(true);
	write_body("");
	execute("DROP FUNCTION " DECLARATION);
}

/* Is the validator running for one of our own commands? */
bool
declaration_is_being_written(void)
{
	return is_being_written;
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
	Oid user;
	int security;

	deleteDependencyRecordsForClass(ProcedureRelationId, function,
									ExtensionRelationId, DEPENDENCY_AUTO);
	recordDependencyOn(&self, &extension, DEPENDENCY_AUTO);

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
						   security | SECURITY_LOCAL_USERID_CHANGE);
	ExecAlterOwnerStmt(castNode(AlterOwnerStmt, parsed->stmt));
	SetUserIdAndSecContext(user, security);
}
