# Searching by time, and snowflake_check(), in a Citus cluster.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils qw(slurp_file);
use SnowflakeDocs qw(recipe);
use SnowflakeNode;
use Test::More;

my $coordinator = SnowflakeNode->launch('coordinator');

plan skip_all => 'Citus is not installed for this PostgreSQL'
  unless $coordinator->sql("SELECT count(*) FROM pg_available_extensions WHERE name = 'citus'");

my @workers = map { SnowflakeNode->launch("worker$_") } 1, 2;

for my $node ($coordinator, @workers)
{
	$node->append_conf('postgresql.conf', <<"CONF");
shared_preload_libraries = 'citus'
citus.enable_statistics_collection = off
citus.local_hostname = '${\ $node->host}'
citus.node_conninfo = 'sslmode=disable'
CONF
	$node->restart;
	$node->sql('CREATE EXTENSION citus');
}
$coordinator->sql(sprintf "SELECT citus_set_coordinator_host('%s', %d)", $coordinator->host, $coordinator->port);
$coordinator->sql(sprintf "SELECT citus_add_node('%s', %d)", $_->host, $_->port) for @workers;

$coordinator->sql(<<'SQL');
CREATE ROLE monitor LOGIN;
CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowflake_id(), kind int);
SELECT create_distributed_table('events', 'id', shard_count => 4);
INSERT INTO events SELECT snowflake_compose(t, 1, 2), extract(minute FROM t)
FROM generate_series(timestamptz '2024-01-01', '2024-01-02 23:59', '1 minute') t;
SQL

for my $time ('snowflake_timestamp(id)', "snowflake_timestamp(id, 'default')")
{
	my $filter = "FROM events WHERE $time >= timestamp '2024-01-02 23:00' AND $time < now()";

	is($coordinator->sql("SELECT count(*) $filter"), 60, "a filter on $time");
	like($coordinator->sql("EXPLAIN SELECT kind $filter"), qr/Index Cond/, '... uses the index of a shard');
	is($coordinator->sql("SELECT kind FROM events ORDER BY $time DESC LIMIT 2"), "59\n58", '... ORDER BY');
	is($coordinator->sql("SELECT max($time) - min($time) FROM events"), '1 day 23:59:00', '... min and max');
}

# Citus takes no STABLE function of a column in DELETE, so the recipe has a form for it.
my (undef, $delete) = recipe('Delete old rows');
$coordinator->sql("INSERT INTO events (kind) VALUES (-1);\n" . $delete =~ s/orders/events/r =~ s/2 years/1 day/r);
is($coordinator->sql('SELECT kind FROM events'), -1, 'old rows can be deleted');
$coordinator->sql('SELECT snowflake_reset()');

sub findings
{
	return $coordinator->sql('SELECT * FROM snowflake_check()', user => 'monitor');
}

# Restarts a worker with one more setting.
sub configure
{
	my ($worker, $line) = @_;

	$worker->append_conf('postgresql.conf', $line);
	$worker->restart;
	return;
}

my ($one, $two) = map { quotemeta $_->host . ':' . $_->port } @workers;

is(findings(), '', 'a healthy cluster has no findings');

$coordinator->sql('ALTER TABLE events ADD other bigint; ALTER TABLE events ALTER other SET DEFAULT snowflake_id(0)');
like(findings(), qr/^literal\|public.events.other\|.*Citus workers refuse.*\z/, 'a literal on a distributed table');
$coordinator->sql('ALTER TABLE events DROP other');

$coordinator->sql(<<'SQL');
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), kind int);
SELECT create_distributed_table('orders', 'id', shard_count => 4);
INSERT INTO orders (kind) VALUES (1);
SQL
my @inserts = (
	[ $coordinator, 'INSERT INTO orders (kind) SELECT kind FROM events' ],
	[ $workers[0], 'INSERT INTO orders (kind) VALUES (1)' ]);
my ($mend) = slurp_file('docs/check.md') =~ /^```pgsql\n(.*?)^```/ms;

like(findings(), qr/^literal\|public.orders.id\|.*enable_ddl_propagation off.\z/, '... and on its distribution column');
is($_->[0]->sqlstate($_->[1]), '55000', "... which fails $_->[1]") for @inserts;
like($coordinator->sql($mend), qr/\A(?:\d\|t\|DO\n?){3}\z/, '... until every node changes it as documented');
is($_->[0]->sqlstate($_->[1]), 'success', "... for $_->[1]") for @inserts;
is(findings(), '', '... and nothing is left to report');
$coordinator->sql('DROP TABLE orders; SELECT snowflake_reset()');

configure($workers[1], 'snowflake.machine_id = 1');
like(findings(), qr/^citus\|$one\|.*shares machine id 1 with $two.*\ncitus\|$two\|.* with $one.*\z/,
	'workers that share a machine id');

configure($workers[1], 'snowflake.machine_id = 0');
like(findings(), qr/^citus\|$two\|.*shares machine id 0 with this node.*\z/, "a worker with the coordinator's");

configure($workers[1], 'snowflake.machine_id = 2');
$workers[1]->sql("INSERT INTO snowflake_internal.restored_state VALUES ('tsid', 0)");
like(findings(), qr/^citus\|$two\|The node has the layout "epoch=1577836800000 .*\z/, 'a different layout');

$workers[1]->stop;
like(findings(), qr/^citus\|$two\|The node could not be checked/, 'a node that is down');

done_testing();
