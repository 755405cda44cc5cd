# The update of a real Citus cluster, from each release.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use ReleaseNode;
use Test::More;

my ($sharedir) = run_command([ 'pg_config', '--sharedir' ]);
plan skip_all => 'Citus is not installed' unless -e "$sharedir/extension/citus.control";

my ($coordinator, @workers) = my @nodes = map {
	ReleaseNode->launch(
		$_,
		conf => [
			"shared_preload_libraries = 'citus'", "listen_addresses = '127.0.0.1'",
			'max_connections = 100', 'max_prepared_transactions = 100',
			'max_worker_processes = 20', 'citus.shard_count = 4',
			"citus.node_conninfo = 'sslmode=prefer'", "citus.local_hostname = '127.0.0.1'"
		])
} qw(coordinator worker1 worker2);

my ($statements) = slurp_file('CHANGELOG.md') =~ /^### If you cannot update yet\n.*?^```pgsql\n(.*?)^```$/ms;
my $insert = 'INSERT INTO t (tenant) SELECT * FROM source';

sub new_cluster
{
	my ($db, $layout) = @_;

	$_->sql("CREATE DATABASE $db") for @nodes;
	$_->sql('CREATE EXTENSION citus', db => $db) for @nodes;
	$coordinator->sql("SELECT citus_set_coordinator_host('127.0.0.1', ${\ $coordinator->port})", db => $db);
	$coordinator->sql("SELECT citus_add_node('127.0.0.1', ${\ $_->port})", db => $db) for @workers;
	$coordinator->sql(<<"SQL", db => $db);
CREATE EXTENSION snowflake;
SELECT snowflake_pin('$layout');
CREATE TABLE source AS SELECT generate_series(1, 1000) AS tenant;
CREATE TABLE t (tenant int, id bigint DEFAULT snowflake_nextval(), PRIMARY KEY (tenant, id));
SELECT create_distributed_table('source', 'tenant'), create_distributed_table('t', 'tenant');
SQL
	return;
}

sub on_all_nodes
{
	my ($db, $sql) = @_;

	return join ' ', map { $_->sql($sql, db => $db) } @nodes;
}

# 1.0 knew nothing of Citus, so each node had its own machine id and its own pin.
sub set_up_by_hand
{
	my ($db, $layout) = @_;

	for my $number (0 .. $#nodes)
	{
		$nodes[$number]->append_conf('postgresql.conf', "snowflake.machine_id = $number");
		$nodes[$number]->restart;
		$nodes[$number]->sql("SELECT snowflake_pin('$layout')", db => $db);
	}
	return;
}

for my $case (
	{ db => 'usual', release => '1.1', layout => 'default' },
	{ db => 'other', release => '1.1', layout => 'twitter' },
	{ db => 'closed', release => '1.1', layout => 'twitter', statements => 1 },
	{ db => 'first', release => '1.0', layout => 'twitter' })
{
	my ($db, $release, $layout) = @$case{qw(db release layout)};

	ReleaseNode->install($release);
	new_cluster($db, $layout);
	set_up_by_hand($db, $layout) if $release eq '1.0';
	is(join('', map { $_->messages($statements, db => $db) } @nodes), '', "the changelog's statements run on each node")
	  if $case->{statements};
	$coordinator->sql($insert, db => $db);

	ReleaseNode->install('current');
	is($coordinator->messages($insert, db => $db), '', "$release, $layout: the new library inserts");
	is($coordinator->update($db), '', '... and the coordinator updates');
	is( on_all_nodes($db, "SELECT installed_version = default_version FROM pg_available_extensions WHERE name = 'snowflake'"),
		't t t', '... every node');

	if ($release eq '1.0')
	{
		is($coordinator->sqlstate($insert, db => $db), '55000', '... which refuses to generate under an undeclared layout');
		$coordinator->sql('SELECT snowflake_pin(snowflake_current_layout())', db => $db);
	}

	is(join(' ', map { $_->is_declared($db) ? 't' : 'f' } @nodes),
		$layout eq 'default' ? 'f f f' : 't t t', '... only another layout is declared');
	is($_->messages($insert, db => $db), '', '... ' . $_->name . ' inserts') for @nodes;
	is(on_all_nodes($db, "SELECT layout = '$layout', problem FROM snowflake_status"),
		't| t| t|', '... all have the layout, and no problem');
	is( $coordinator->sql(<<'SQL', db => $db), '5000|{1,2}', '... and the IDs are distinct, and from both workers');
SELECT count(DISTINCT id), array_agg(DISTINCT snowflake_machine(id)) FROM t
WHERE snowflake_timestamp(id) BETWEEN now() - interval '1 day' AND now() + interval '1 day'
SQL
	is($coordinator->messages('DROP TABLE t; DROP EXTENSION snowflake', db => $db), '', '... and the extension can be dropped');
}

# Under 1.0, every node has the layout in its settings, but only the coordinator has pinned it.
ReleaseNode->install('1.0');
for my $node (@nodes)
{
	$node->append_conf('postgresql.conf', 'snowflake.epoch = 1288834974657');
	$node->restart;
}
new_cluster('by_settings', 'twitter');
my @by_settings = (db => 'by_settings');
$coordinator->sql('INSERT INTO t (tenant) VALUES (1)', @by_settings);
ReleaseNode->install('current');
$coordinator->update('by_settings');
is(on_all_nodes('by_settings', "SELECT layout = 'twitter' FROM snowflake_status"),
	't t t', 'workers keep the layout that their settings gave them under 1.0');
$coordinator->sql("SELECT snowflake_pin('twitter'); $insert", @by_settings);
is($coordinator->sql("SELECT count(*) FROM t WHERE snowflake_timestamp(id) > now() - interval '1 day'", @by_settings),
	1001, '... and after a pin, old and new IDs have the right time');

done_testing();
