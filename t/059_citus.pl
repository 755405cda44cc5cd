# A Citus cluster with nothing configured.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my ($library_folder) = run_command([ 'pg_config', '--pkglibdir' ]);
plan skip_all => 'Citus is not installed' unless -e "$library_folder/citus.so";

my ($coordinator, @workers) = my @nodes = map {
	SnowflakeNode->launch(
		$_,
		conf => [
			"shared_preload_libraries = 'citus'", "listen_addresses = '127.0.0.1'",
			'max_connections = 100', 'max_prepared_transactions = 100',
			'wal_level = logical', 'max_wal_senders = 10', 'max_wal_size = 1GB',
			'citus.shard_count = 6', "citus.node_conninfo = 'sslmode=prefer'",
			"citus.local_hostname = '127.0.0.1'"
		])
} qw(coordinator worker1 worker2 worker3);
my $latecomer = pop @workers;

sub add_node
{
	my ($node, $db) = @_;

	return $coordinator->sql("SELECT citus_add_node('127.0.0.1', ${\ $node->port})", db => $db);
}

# A new database on every node, with this SQL run on the coordinator before Citus.
sub new_cluster
{
	my ($db, $first) = @_;

	$_->sql("CREATE DATABASE $db") for @nodes;
	$coordinator->sql($first, db => $db) if $first;
	$_->sql('CREATE EXTENSION citus', db => $db) for @nodes;
	$coordinator->sql("SELECT citus_set_coordinator_host('127.0.0.1', ${\ $coordinator->port})", db => $db);
	add_node($_, $db) for @workers;
	return;
}

sub layouts_ok
{
	my ($db, $layout, $name) = @_;

	return is( $coordinator->sql(<<"SQL", db => $db), 'true', $name);
SELECT DISTINCT result FROM run_command_on_all_nodes(
    'SELECT (pinned AND layout = ''$layout'' AND problem IS NULL)::text FROM snowflake_status')
SQL
}

my $tables = <<'SQL';
CREATE TABLE source (tenant int, age int);
CREATE TABLE t (tenant int, id bigint DEFAULT snowflake_nextval(), age int, PRIMARY KEY (tenant, id));
SELECT create_distributed_table('source', 'tenant'), create_distributed_table('t', 'tenant');
SQL
my @app = (db => 'app');
my $distinct = 'SELECT count(*), count(DISTINCT id) FROM t';

new_cluster('app');
$coordinator->sql(<<"SQL", @app);
CREATE EXTENSION snowflake;
$tables
INSERT INTO source SELECT n % 1000, n FROM generate_series(1, 2000000) n;
INSERT INTO t (tenant, age) SELECT * FROM source;
SQL
is($coordinator->sql($distinct, @app), '2000000|2000000', 'two million rows get distinct IDs');
is($coordinator->sql('SELECT DISTINCT snowflake_machine(id) FROM t ORDER BY 1', @app),
	"1\n2", '... from both workers');
is($coordinator->sqlstate("SELECT snowflake_pin('twitter')", @app),
	'55000', 'a pin that the workers contradict is refused');
is($coordinator->sql('SELECT pinned FROM snowflake_status', @app), 'f', '... and leaves nothing');

$coordinator->sql('TRUNCATE t; DELETE FROM source WHERE age > 20000', @app);
is($_->messages(<<"SQL", @app), '', $_->name . ' takes COPY and inserts') for $coordinator, @workers;
COPY t (tenant) FROM stdin;
${\ join "\n", 1 .. 999}
\\.
INSERT INTO t (tenant) VALUES (1);
INSERT INTO t (tenant, age) SELECT * FROM source;
SQL
is($coordinator->sql($distinct, @app), '63000|63000', '... with distinct IDs');
is($coordinator->sql("SELECT count(*) FROM t WHERE $_", @app), 63_000, "time search: $_")
  for "snowflake_between(id, now() - interval '10 min', 'infinity')",
  "snowflake_timestamp(id) > now() - interval '10 min'";

like($coordinator->messages("BEGIN; $_", @app), qr/ERROR:  55000: .*explicit machine id/, "refused: $_")
  for 'ALTER TABLE source ADD id bigint DEFAULT snowflake_nextval(20)',
  'ALTER TABLE t ALTER id SET DEFAULT snowflake_nextval(20); INSERT INTO t (tenant, age) SELECT * FROM source';

my $wider = 'epoch=1288834974657 machine_bits=8 sequence_bits=14';
$coordinator->sql(<<"SQL", @app);
BEGIN;
SELECT snowflake_reset();
SELECT snowflake_pin('$wider');
SELECT snowflake_advance(max(id)) FROM t;
COMMIT;
SQL
layouts_ok('app', $wider, 'a new layout reaches every node');

add_node($latecomer, 'app');
layouts_ok('app', $wider, '... and one that is added later');
$coordinator->sql("SELECT rebalance_table_shards(shard_transfer_mode => 'block_writes')", @app);
$coordinator->sql('INSERT INTO t (tenant, age) SELECT * FROM source', @app);
is($coordinator->sql($distinct, @app), '83000|83000', 'after a rebalance, IDs are distinct');
is( $coordinator->sql(<<'SQL', @app), '{1,2,3}', '... and all three workers generate them');
SELECT array_agg(DISTINCT snowflake_machine(id)) FROM t WHERE snowflake_between(id, now() - interval '10 min', 'infinity')
SQL
$coordinator->sql('CALL citus_cleanup_orphaned_resources()', @app);
is($coordinator->messages('DROP TABLE t; DROP EXTENSION snowflake', @app),
	'', 'DROP EXTENSION needs no CASCADE');

# A first ID does nothing that involves another node.
my $local = 'CREATE EXTENSION snowflake; CREATE TABLE local (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20));';
new_cluster('prepared');
is($coordinator->messages(<<"SQL", db => 'prepared'), '', 'a first ID comes under PREPARE TRANSACTION');
$local
BEGIN;
INSERT INTO local DEFAULT VALUES;
PREPARE TRANSACTION 'first';
COMMIT PREPARED 'first';
SQL
$coordinator->sql('SELECT snowflake_reset()', db => 'prepared');
$workers[0]->stop;
is($coordinator->messages('INSERT INTO local DEFAULT VALUES', db => 'prepared'), '', '... and while a worker is down');
$workers[0]->start;

my $fill = 'INSERT INTO t (tenant) SELECT tenant FROM source;';
my $misdated = "SELECT count(*), count(*) FILTER (WHERE snowflake_timestamp(id) NOT BETWEEN now() - '10 min'::interval AND now() + '1 min') FROM t";
$tables .= 'INSERT INTO source SELECT generate_series(1, 100);';

new_cluster('by_setting');
my @by_setting = (db => 'by_setting');
my $twitter = 'SET snowflake.epoch = 1288834974657;';
$coordinator->sql("CREATE EXTENSION snowflake; $tables", @by_setting);
is($coordinator->sqlstate("$twitter $_", @by_setting), '55000', "a layout from the coordinator's settings is refused: $_")
  for $fill, 'INSERT INTO t (tenant) VALUES (1)';
$workers[0]->sql("LOAD 'snowflake'; ALTER SYSTEM SET snowflake.epoch = '2020-01-01'; SELECT pg_reload_conf()");
like($coordinator->messages($fill, @by_setting), qr/WARNING: .*ignoring snowflake settings/, "a worker's settings are ignored");
is($coordinator->sql($misdated, @by_setting), '100|0', '... so all IDs have the right time');
$workers[0]->sql("LOAD 'snowflake'; ALTER SYSTEM RESET snowflake.epoch; SELECT pg_reload_conf()");

new_cluster('contradicted');
my @contradicted = (db => 'contradicted');
$coordinator->sql('CREATE EXTENSION snowflake', @contradicted);
$workers[1]->sql('SELECT snowflake_nextval()', @contradicted);
is($coordinator->sqlstate("SELECT snowflake_pin('twitter')", @contradicted), '55000', 'one worker can refuse a pin');
is($_->sql('SELECT pinned FROM snowflake_status', @contradicted), 'f', '... and ' . $_->name . ' does not keep it')
  for $coordinator, $workers[0];

$coordinator->sql('CREATE ROLE keeper LOGIN', @contradicted);
$coordinator->sql('ALTER DATABASE contradicted OWNER TO keeper');
$coordinator->sql("SELECT snowflake_reset(), snowflake_pin('twitter')", @contradicted, user => 'keeper');
layouts_ok('contradicted', 'twitter', "the database's owner changes the layout of every node");
$workers[0]->sql('SELECT snowflake_reset()', @contradicted);
layouts_ok('contradicted', 'twitter', "... and a worker's own reset keeps it");

$coordinator->sql("$tables $fill", @contradicted);
my $archive = $coordinator->basedir . '/archive';
system_or_bail('pg_dump', '-Fc', '-s', '-T', 't', '-T', 'source', '-e', 'snowflake', '-f', $archive, $coordinator->connstr('contradicted'));
new_cluster('restored');
system_or_bail('pg_restore', '-1', '-x', '-d', $coordinator->connstr('restored'), $archive);
layouts_ok('restored', 'twitter', 'a restored declaration reaches every node');

$coordinator->sql("TRUNCATE t; SELECT snowflake_reset(), snowflake_pin('default')", @contradicted);
$workers[0]->sql('SELECT snowflake_nextval()', @contradicted);
is($workers[0]->sql("SELECT layout = 'default' FROM snowflake_status", @contradicted), 't', 'so does a return to the default');

# Citus copies no function from before it was installed.
my %earlier = (declared => "SELECT snowflake_pin('twitter')", undeclared => "$twitter SELECT snowflake_nextval(1)");
for my $db (sort keys %earlier)
{
	new_cluster($db, "CREATE EXTENSION snowflake; $earlier{$db}");
	$coordinator->sql($tables, db => $db);
	is($coordinator->sqlstate($fill, db => $db), '55000', "a layout that was $db before Citus came stops the inserts");
	is($coordinator->sqlstate($misdated, db => $db), '55000', '... and the searches by time');
	$coordinator->sql("SELECT snowflake_pin(snowflake_current_layout()); $fill", db => $db);
	layouts_ok($db, 'twitter', '... until a pin hands it to every node');
	is($coordinator->sql($misdated, db => $db), '100|0', '... and all IDs have the right time');
}

done_testing();
