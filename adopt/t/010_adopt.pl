# snowflake_adopt() with other sessions, a standby, a stopped clock, and dumps.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use PostgreSQL::Test::Utils;
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch(
	'main',
	allows_streaming => 1,
	conf => ['client_min_messages = warning']);
my $version = $node->sql('SHOW server_version_num');
my $holder = $node->session;
my $adopter = $node->session;

sub create_tables
{
	$node->sql(<<~'SQL');
		DROP SCHEMA IF EXISTS app CASCADE;
		CREATE SCHEMA app;
		CREATE TABLE app.region (id integer PRIMARY KEY);
		CREATE TABLE app.account (id serial PRIMARY KEY, region integer REFERENCES app.region,
			UNIQUE (id, region));
		CREATE TABLE app.badge (account bigint REFERENCES app.account);
		CREATE TABLE app.sale (account integer REFERENCES app.account, year integer)
			PARTITION BY LIST (year);
		CREATE TABLE app.sale_1 PARTITION OF app.sale FOR VALUES IN (1);
		INSERT INTO app.account DEFAULT VALUES;
		SQL
	return;
}

my $adopt = q{snowflake_adopt('app.account', 'id', 1)};
my $dry_run = q{snowflake_adopt('app.account', 'id', 1, dry_run => true)};
my $strong_locks = <<~'SQL';
	SELECT DISTINCT relation::regclass::text COLLATE "C", mode
	FROM pg_locks JOIN pg_class c ON c.oid = relation
	WHERE pid = pg_backend_pid() AND mode <> 'AccessShareLock'
		AND relkind IN ('r', 'p') AND relnamespace = 'app'::regnamespace
	ORDER BY 1, 2
	SQL

sub blockers
{
	my ($call) = @_;

	return $node->sql("SELECT object FROM $call WHERE kind = 'blocker'");
}

# Starts an adoption, lets it wait for a transaction that has run $first, and
# has that run $then and commit.  Returns the columns widened, or the error's
# message.  By default, the adoption is left with a stale snapshot.
sub adopt_behind
{
	my ($first, $then, $isolation) = @_;

	$isolation //= 'REPEATABLE READ';
	$holder->query_safe("BEGIN; $first");
	$adopter->query_until(qr/started/, <<~"SQL");
		\\set outcome ''
		BEGIN ISOLATION LEVEL $isolation;
		\\echo started
		SELECT string_agg(object, ' ') AS outcome FROM $adopt WHERE kind = 'widen' \\gset
		\\if :ERROR
		\\set outcome :LAST_ERROR_MESSAGE
		\\endif
		COMMIT;
		SQL
	$node->await('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
	$holder->query_safe("$then; COMMIT");

	return scalar $adopter->query(q{SELECT :'outcome'});
}

# Locks

create_tables();
$holder->query_safe('BEGIN; LOCK app.account, app.badge, app.sale IN EXCLUSIVE MODE');
is( $node->sql(
		"SET lock_timeout = '${PostgreSQL::Test::Utils::timeout_default}s';
		 SELECT count(*) FROM $dry_run WHERE kind = 'widen'"),
	3,
	'a dry run gets past all but ACCESS EXCLUSIVE locks');
$holder->query_safe('COMMIT');

is( $node->sql(
		"BEGIN; SELECT FROM $dry_run LIMIT 1; $strong_locks;
		 SELECT pg_current_xact_id_if_assigned() IS NULL"),
	't',
	'a dry run takes only the locks of a SELECT, and writes nothing');

my $announced = $node->sql(
	"SELECT object FROM $dry_run WHERE kind IN ('rewrite', 'lock') ORDER BY object COLLATE \"C\""
);
my $locks = $node->sql("BEGIN; SELECT FROM $adopt; $strong_locks; COMMIT");
is(join("\n", $locks =~ /^(.*)\|AccessExclusiveLock$/mg),
	$announced, 'a real run locks the tables that were announced');

unlike(
	$node->sql("BEGIN; SELECT FROM $adopt; $strong_locks"),
	qr/\|(?!ShareUpdateExclusiveLock)/,
	'a second run holds up no reader or writer');

# Changes that commit while it waits

create_tables();
is( adopt_behind(
		'LOCK app.sale_1 IN ACCESS SHARE MODE',
		'CREATE TABLE app.late (n integer)'),
	'app.account.id app.sale.account app.sale_1.account',
	'it waits for a reader of a partition');

my @add_foreign_key = (
	'INSERT INTO app.account DEFAULT VALUES',
	'CREATE TABLE app.late (account integer REFERENCES app.account)');

create_tables();
is( adopt_behind(@add_foreign_key, 'READ COMMITTED'),
	'app.account.id app.late.account app.sale.account app.sale_1.account',
	'it follows a new foreign key');

create_tables();
like(
	adopt_behind(@add_foreign_key),
	qr/^cannot move app.account.id/,
	'and refuses if its snapshot is too old for that');

create_tables();
$node->sql('ALTER TABLE app.account ALTER id TYPE bigint');
like(
	adopt_behind(
		'INSERT INTO app.account DEFAULT VALUES',
		q{INSERT INTO app.account VALUES (snowflake_lower_bound(now() + interval '1 hour'))}
	),
	qr/^cannot move app.account.id/,
	'it sees a new key that is too large');

create_tables();
is(adopt_behind('LOCK app.account', "SELECT FROM $adopt"),
	'', 'it finds nothing to do behind another adoption');

create_tables();
like(
	adopt_behind('LOCK app.account IN SHARE MODE', 'DROP TABLE app.account CASCADE'),
	qr/^relation with OID \d+ does not exist/,
	'it notices that the table is gone');

create_tables();
$node->sql(<<~'SQL');
	SELECT snowflake_reset();
	CREATE FUNCTION app.pause() RETURNS event_trigger LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_advisory_xact_lock(1); END';
	CREATE EVENT TRIGGER pause ON table_rewrite EXECUTE FUNCTION app.pause();
	SQL
like(
	adopt_behind('SELECT pg_advisory_xact_lock(1)', q{SELECT snowflake_pin('javascript')}),
	qr/was pinned concurrently/,
	'it does not vouch for a layout that it did not check');
$node->sql('SELECT snowflake_reset()');

# Tables that another session keeps out of reach

create_tables();
$holder->query_safe(<<~'SQL');
	CREATE TEMPORARY TABLE scratch () INHERITS (app.account);
	BEGIN;
	SELECT FROM app.sale;
	SQL
$node->messages(
	q{SET lock_timeout = '10ms'; ALTER TABLE app.sale DETACH PARTITION app.sale_1 CONCURRENTLY});
$holder->query_safe('COMMIT');
like(
	blockers($dry_run),
	qr/^app\.sale_1\npg_temp_\d+\.scratch$/,
	'a half-detached partition and a temporary child are blockers');
$holder->query_safe('DROP TABLE scratch');

$_->quit for $holder, $adopter;

# Publications name columns from PostgreSQL 15 on.

SKIP:
{
	skip 'no column lists or row filters', 1 if $version < 150000;

	create_tables();
	$node->sql(<<~'SQL');
		CREATE PUBLICATION listed FOR TABLE app.account (id);
		CREATE PUBLICATION filtered FOR TABLE app.sale_1 WHERE (account > 0);
		CREATE PUBLICATION harmless FOR TABLE app.account (region), app.sale_1;
		SQL
	is( blockers($dry_run),
		"app.account in publication listed\napp.sale_1 in publication filtered",
		'column lists and row filters are blockers');
}

# From 17 on, partitions share an identity, and it cannot always be dropped.

SKIP:
{
	skip 'partitions share no identity', 2 if $version < 170000;

	create_tables();
	$node->sql(<<~'SQL');
		CREATE TABLE app.t (id integer GENERATED ALWAYS AS IDENTITY, n integer) PARTITION BY LIST (n);
		CREATE TABLE app.t_1 (id integer NOT NULL DEFAULT nextval('app.t_id_seq'), n integer);
		CREATE TABLE app.t_2 (LIKE app.t) PARTITION BY LIST (n);
		CREATE TABLE app.t_2a PARTITION OF app.t_2 DEFAULT;
		ALTER TABLE app.t ATTACH PARTITION app.t_1 FOR VALUES IN (1);
		ALTER TABLE app.t ATTACH PARTITION app.t_2 FOR VALUES IN (2);
		SQL
	is( blockers(q{snowflake_adopt('app.t', 'id', 1, dry_run => true)}),
		"app.t_1.id\napp.t_2a",
		'partitions that hold on to the identity, or lack it, are blockers');

	is( $node->sqlstate(<<~'SQL'), 'success', 'and detaching is the way out');
		ALTER TABLE app.t DETACH PARTITION app.t_1;
		ALTER TABLE app.t_1 ALTER id DROP DEFAULT;
		ALTER TABLE app.t ATTACH PARTITION app.t_1 FOR VALUES IN (1);
		ALTER TABLE app.t_2 DETACH PARTITION app.t_2a;
		ALTER TABLE app.t_2 ATTACH PARTITION app.t_2a DEFAULT;
		SELECT snowflake_adopt('app.t', 'id', 1);
		SQL
}

# A standby

create_tables();
my $standby = $node->launch_copy('standby');
my $rows = "SELECT * FROM $dry_run WHERE kind <> 'first_id'";
is($standby->sql($rows), $node->sql($rows), 'a standby can do the dry run');
is($standby->sqlstate("SELECT $adopt"), '25006', 'but not the real one');

$node->sql("SELECT $adopt");
$node->wait_for_catchup($standby);
$standby->promote;
is( $standby->sql(
		'INSERT INTO app.account DEFAULT VALUES; SELECT count(*), count(snowflake_timestamp(id)) FROM app.account'),
	'2|1',
	'after a failover, only new keys have a time');
$standby->stop;

# Dump and restore, by a plain owner and with the extensions in two odd schemas

$node->sql('CREATE ROLE regress_owner LOGIN');
$node->sql("CREATE DATABASE $_ OWNER regress_owner") for qw(source target);
my %source = (db => 'source', user => 'regress_owner');
my %target = (db => 'target', user => 'regress_owner');

$node->sql(<<~'SQL', %source);
	CREATE SCHEMA "Odd Schema";
	CREATE SCHEMA "Other %s";
	CREATE EXTENSION snowflake SCHEMA "Odd Schema";
	CREATE TABLE account (id serial PRIMARY KEY);
	CREATE TABLE sale (id integer GENERATED ALWAYS AS IDENTITY,
		account integer REFERENCES account, year integer, PRIMARY KEY (id, year))
		PARTITION BY LIST (year);
	CREATE TABLE sale_1 PARTITION OF sale DEFAULT;
	CREATE TABLE refund (sale integer, year integer, FOREIGN KEY (sale, year) REFERENCES sale);
	SQL
my $insert = <<~'SQL';
	WITH a AS (INSERT INTO account DEFAULT VALUES RETURNING id),
		s AS (INSERT INTO sale (account, year) SELECT id, 1 FROM a RETURNING id, year)
	INSERT INTO refund TABLE s RETURNING sale
	SQL
my $adopt_both = <<~'SQL';
	SELECT count(*) FILTER (WHERE kind = 'unchanged')
	FROM unnest('{account, sale}'::regclass[]) t, "Other %s".snowflake_adopt(t, 'id', 1)
	SQL

my $install = 'CREATE EXTENSION snowflake_adopt SCHEMA "Other %s"';

is($node->sqlstate($install, %source), '42501', 'only a superuser installs the extension');
$node->sql($install, db => 'source');
$node->sql($insert, %source);
is($node->sql($adopt_both, %source), 0, 'a plain owner adopts both keys');
$node->sql('DROP EXTENSION snowflake_adopt', db => 'source');
my $id = $node->sql($insert, %source);

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
command_ok(
	[ qw(pg_dump -U regress_owner -Fc -f), $dump, $node->connstr('source') ],
	'the result dumps');
command_ok(
	[
		qw(pg_restore -U regress_owner --exit-on-error -d),
		$node->connstr('target'), $dump
	],
	'and restores');
is($node->sql('SELECT id FROM sale ORDER BY id', %target),
	"1\n$id", 'with old and new keys');
is($node->sql('SELECT id FROM sale WHERE "Odd Schema".snowflake_timestamp(id) IS NULL', %target),
	1, 'of which the old have no time');
cmp_ok($node->sql($insert, %target), '>', $id, 'takes inserts');
$node->sql($install, db => 'target');
is($node->sql($adopt_both, %target), 2, 'and needs no second adoption');
$node->stop;

# A clock that stands still, and then steps back

my $frozen = AdoptNode->launch('frozen', clock => '2030-01-01 00:00:00');
my $key = $frozen->sql(<<~'SQL');
	CREATE TABLE t (id bigint);
	INSERT INTO t VALUES (snowflake_compose(now(), 1023, 4095)) RETURNING id;
	SQL
my $first_id = $frozen->sql(
	q{SELECT object FROM snowflake_adopt('t', 'id', 1) WHERE kind = 'first_id'});
cmp_ok($first_id, '>', $key, 'a key in the present millisecond is skipped');

$frozen->set_clock('2029-12-31 00:00:00');
cmp_ok($frozen->sql('INSERT INTO t DEFAULT VALUES RETURNING id'),
	'>=', $first_id, 'and the first ID holds when the clock steps back');
is($frozen->sql(q{SELECT kind FROM snowflake_adopt('t', 'id', 1)}),
	'unchanged', 'its own newest ID does not block a second run');

done_testing();
