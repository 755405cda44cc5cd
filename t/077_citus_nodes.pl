# Citus nodes that are not what their catalogs say, and a restored cluster.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeDocs qw(recipe);
use SnowflakeNode;
use Test::More;

my ($sharedir) = run_command([ 'pg_config', '--sharedir' ]);
plan skip_all => 'Citus is not installed' unless -e "$sharedir/extension/citus.control";

my ($coordinator, @workers) = my @nodes = map {
	SnowflakeNode->launch(
		$_,
		clock => '+0',
		allows_streaming => 'logical',
		conf => [
			"shared_preload_libraries = 'citus'", "listen_addresses = '127.0.0.1'",
			'max_connections = 100', 'max_prepared_transactions = 100',
			'citus.shard_count = 4', "citus.node_conninfo = 'sslmode=prefer'",
			"citus.local_hostname = '127.0.0.1'"
		])
} qw(coordinator worker1 worker2);

sub address
{
	my ($node) = @_;

	return "'127.0.0.1', " . $node->port;
}

sub new_cluster
{
	my ($db, $first) = @_;

	$_->sql("CREATE DATABASE $db") for @nodes;
	$_->sql('CREATE EXTENSION citus', db => $db) for @nodes;
	$coordinator->sql("SELECT citus_set_coordinator_host(${\ address($coordinator)})", db => $db);
	$coordinator->sql(($first // '') . "SELECT citus_add_node(${\ address($_)})", db => $db) for @workers;
	return (db => $db);
}

my $tables = <<'SQL';
CREATE EXTENSION IF NOT EXISTS snowflake;
CREATE TABLE source AS SELECT generate_series(1, 1000) AS tenant;
CREATE TABLE t (tenant int, id bigint DEFAULT snowflake_nextval(), PRIMARY KEY (tenant, id));
SELECT create_distributed_table('source', 'tenant'), create_distributed_table('t', 'tenant');
SQL
my $insert = 'INSERT INTO t (tenant) SELECT * FROM source';
my $no_metadata = qr/ERROR:  55000: .*\nDETAIL: .*no metadata.*\nHINT: /;

$coordinator->sql('CREATE DATABASE alone');
is($coordinator->sql('CREATE EXTENSION citus; CREATE EXTENSION snowflake; SELECT snowflake_machine(snowflake_id())', db => 'alone'),
	0, 'a server that has only begun with Citus is machine 0');

my @app = new_cluster('app');
$coordinator->sql("$tables $insert", @app);
my $stop = join '', map { "SELECT stop_metadata_sync_to_node(${\ address($_)});" } @workers;

# One session, so that it uses the same connections to the workers throughout.
like($coordinator->messages("$insert; SET client_min_messages = warning; $stop $insert", @app),
	$no_metadata, 'workers that have lost their metadata refuse');
like($workers[0]->messages('SELECT snowflake_id()', @app), $no_metadata, '... their own clients too');
is($coordinator->sqlstate('INSERT INTO t SELECT tenant, snowflake_id(20) FROM source', @app), '55000', '... and an explicit machine id');
is($coordinator->sql("SELECT count(*) FROM snowflake_check() WHERE detail ~ 'no machine id'", @app), 2, '... and the check names them');
$coordinator->sql("SELECT start_metadata_sync_to_all_nodes(); $insert", @app);
is($coordinator->sql('SELECT count(DISTINCT id), array_agg(DISTINCT snowflake_machine(id)) FROM t', @app),
	'3000|{1,2}', '... until they are synced again');

# Such workers get nothing from the coordinator, not even the extension.
my @unsynced = new_cluster('unsynced', 'SET citus.enable_metadata_sync = off;');
$_->sql('SET citus.enable_ddl_propagation = off; CREATE EXTENSION snowflake', @unsynced) for @workers;
$coordinator->sql($tables, @unsynced);
like($coordinator->messages($insert, @unsynced), $no_metadata, 'so do workers that never had any');

# The documented way to add keys to a reference table.
my @reference = recipe('Reference tables', 'many-servers');
my $copies = "SELECT count(DISTINCT result) FROM run_command_on_placements('countries', 'SELECT sum(id) FROM %s')";
$coordinator->sql("CREATE TABLE countries AS SELECT generate_series(1, 100)::text AS code; ALTER TABLE countries ADD PRIMARY KEY (code); SELECT create_reference_table('countries'); SELECT truncate_local_data_after_distributing_table('countries')", @app);
$coordinator->sql('ALTER TABLE countries ADD id bigint DEFAULT snowflake_id()', @app);
is($coordinator->sql($copies, @app), 3, 'ADD COLUMN gives each copy of a reference table other keys');
$coordinator->sql("ALTER TABLE countries DROP id; $reference[0]", @app);
is($coordinator->sql("$copies; SELECT count(DISTINCT id) FROM countries", @app), "1\n100", '... and the documented form does not');
$coordinator->sql('DROP TABLE countries', @app);

is($coordinator->sqlstate('BEGIN; SELECT snowflake_reset(); SELECT snowflake_advance()', @app),
	'25001', 'an advance does not wait for its own reset of the workers');

# The workers made the newest keys, and all clocks are behind after the restore.
$_->set_clock('+1h') for @workers;
$coordinator->sql($insert, @app);
my $highest = $coordinator->sql('SELECT max(id) FROM t', @app);
my $dump = $coordinator->basedir . '/dump';
system_or_bail('pg_dump', '-a', '-t', 't', '-e', 'snowflake', '-f', $dump, $coordinator->connstr('app'));
$_->set_clock('-1h') for @nodes;

my @restored = new_cluster('restored');
$coordinator->sql("$tables \\i $dump", @restored);
my $ahead = "SELECT count(*) FROM snowflake_check() WHERE kind = 'ahead'";
is($coordinator->sql($ahead, @restored), 2, 'the check finds the workers of a restored cluster below their keys');
$coordinator->sql((recipe('Restoring a Citus cluster', 'many-servers'))[0], @restored);
is($coordinator->sql($ahead, @restored), 0, '... but not after the documented steps');
cmp_ok($_->sql('SELECT snowflake_id()', @restored), '>', $highest, '... and ' . $_->name . ' is above all keys') for @nodes;

# Citus never gives a group id twice, so a removed node may keep its own.
$coordinator->sql("DROP TABLE t, source; SELECT citus_remove_node(${\ address($workers[0])})", @restored);
is($workers[0]->sql('SELECT snowflake_machine(snowflake_id())', @restored), 1, 'a removed node keeps its machine id');
$coordinator->sql("SELECT citus_add_node(${\ address($workers[0])})", @restored);
is($workers[0]->sql('SELECT snowflake_machine(snowflake_id())', @restored), 3, '... and gets a new one when it is added again');

# A clone has its source's group id until it is added, and gets no tasks until then.
my $clone = $workers[1]->launch_copy('clone', has_streaming => 0);
my $session = $clone->session('restored');
is($session->query_safe('SELECT snowflake_machine(snowflake_id())'), 2, "a clone has its source's machine id");
$coordinator->sql("SELECT citus_add_node(${\ address($clone)})", @restored);
is($session->query_safe('SELECT snowflake_machine(snowflake_id())'), 4, '... until it is added, even in an open connection');
$session->quit;

$workers[1]->stop;
is($coordinator->sqlstate('SELECT snowflake_advance()', @restored), '55000', 'an advance fails if a node is down');

done_testing();
