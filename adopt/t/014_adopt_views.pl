# Views come through an adoption with all that belongs to them: the schema
# dumps like one that had wide keys from the start.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use PostgreSQL::Test::Utils;
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', conf => ['client_min_messages = warning']);
my $space = PostgreSQL::Test::Utils::tempdir_short;

$node->sql(<<~"SQL");
	CREATE ROLE owner LOGIN;
	CREATE ROLE "Lead Reader";
	CREATE ROLE reader;
	CREATE ROLE stranger;
	CREATE TABLESPACE space OWNER owner LOCATION '$space';
	SQL

sub create_schema
{
	my ($db, $key) = @_;

	$node->create_database($db, 'owner');
	$node->sql(<<~"SQL" . <<~'SQL', db => $db);
		SET ROLE owner;
		CREATE TABLE t (id $key PRIMARY KEY, note text);
		SQL
		INSERT INTO t VALUES (1, 'one'), (2, 'two');
		CREATE TABLE log (id bigint);
		CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';

		CREATE VIEW "Odd ""V"";" ("The %s", note) WITH (security_barrier) AS
			SELECT id, note FROM t WHERE note <> E'it''s \\;' WITH LOCAL CHECK OPTION;
		ALTER VIEW "Odd ""V"";" ALTER note SET DEFAULT 'none';
		COMMENT ON VIEW "Odd ""V"";" IS 'it''s odd';
		COMMENT ON COLUMN "Odd ""V"";"."The %s" IS 'the key';
		GRANT SELECT, UPDATE (note) ON "Odd ""V"";" TO "Lead Reader" WITH GRANT OPTION;
		GRANT INSERT ("The %s") ON "Odd ""V"";" TO PUBLIC;
		REVOKE TRUNCATE ON "Odd ""V"";" FROM owner;

		-- By name, each of these comes before the one that it is built on.
		CREATE MATERIALIZED VIEW m WITH (fillfactor = 70, toast.autovacuum_enabled = off) TABLESPACE space AS
			SELECT "The %s" AS id, note, 0.1234567890123456::float8 AS f, date '2020-02-01' AS d FROM "Odd ""V"";";
		CREATE UNIQUE INDEX m_key ON m (id) WITH (fillfactor = 80) TABLESPACE space;
		CREATE INDEX m_lower ON m (lower(note));
		ALTER INDEX m_lower ALTER 1 SET STATISTICS 20;
		ALTER MATERIALIZED VIEW m CLUSTER ON m_key, ALTER note SET STATISTICS 30, ALTER note SET STORAGE EXTERNAL,
			ALTER note SET COMPRESSION pglz, ALTER id SET (n_distinct = -1);
		CREATE STATISTICS m_stats ON id, note FROM m;
		COMMENT ON MATERIALIZED VIEW m IS 'kept';
		COMMENT ON INDEX m_key IS 'for CONCURRENTLY';
		COMMENT ON STATISTICS m_stats IS 'both';
		CREATE VIEW c AS SELECT m AS whole FROM m;
		CREATE MATERIALIZED VIEW b AS SELECT (whole).id FROM c;
		CREATE MATERIALIZED VIEW a_empty AS SELECT id FROM b WITH NO DATA;

		-- Only its rules tie this one to the key, and they form a cycle.
		CREATE VIEW ruled AS SELECT id FROM log;
		CREATE VIEW on_ruled AS SELECT id FROM ruled;
		CREATE RULE put AS ON INSERT TO ruled DO INSTEAD DELETE FROM t WHERE id IN (TABLE on_ruled);
		CREATE TRIGGER change INSTEAD OF UPDATE ON ruled FOR EACH ROW EXECUTE FUNCTION noop();
		COMMENT ON RULE put ON ruled IS 'a rule';
		COMMENT ON TRIGGER change ON ruled IS 'a trigger';

		SET ROLE "Lead Reader";
		GRANT SELECT, UPDATE (note) ON "Odd ""V"";" TO reader;
		RESET ROLE;
		GRANT "Lead Reader" TO owner;

		-- None of the views has these, and none may gain them.
		ALTER DEFAULT PRIVILEGES FOR ROLE CURRENT_USER, owner GRANT SELECT ON TABLES TO stranger, PUBLIC;
		CREATE FUNCTION never(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT false';
		CREATE OPERATOR <> (LEFTARG = text, RIGHTARG = text, FUNCTION = never);
		SQL
	return;
}

create_schema('wide', 'bigint DEFAULT snowflake_serial(1)');
my $expected = $node->dump_text('wide', '--schema-only');

for my $role ('owner', 'NONE')
{
	my $db = lc "by_$role";

	create_schema($db, 'integer');
	is( $node->sql(<<~"SQL", db => $db), "t\nt", "role $role: it adopts, and is the same role afterwards");
		SET ROLE $role;
		SET search_path = public, pg_catalog;
		SET extra_float_digits = -5;
		SET datestyle = 'SQL, DMY';
		BEGIN;
		SELECT current_user AS before \\gset
		SELECT count(*) = 7 FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'view';
		SELECT current_user = :'before';
		COMMIT;
		SQL
	is($node->dump_text($db, '--schema-only'),
		$expected, "role $role: nothing is lost or gained");
	is( $node->sql(
			q{SELECT id FROM b ORDER BY 1; SELECT relispopulated FROM pg_class WHERE relname = 'a_empty'},
			db => $db),
		"1\n2\nf",
		"role $role: materialized views have rows if they had before");
}

done_testing();
