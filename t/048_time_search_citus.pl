# A search by time gives the right rows through Citus, which turns our conditions
# back into SQL, and which caches plans of its own.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main');

plan skip_all => 'Citus is not installed for this PostgreSQL'
  unless $node->sql("SELECT count(*) FROM pg_available_extensions WHERE name = 'citus'");

$node->append_conf('postgresql.conf', <<"CONF");
shared_preload_libraries = 'citus'
citus.enable_statistics_collection = off
citus.local_hostname = '${\ $node->host}'
citus.node_conninfo = 'sslmode=disable'
plan_cache_mode = force_generic_plan
CONF
$node->restart;

# The one key is from 2024 under the default layout, and from 2011 under Twitter's.
$node->sql(<<'SQL');
CREATE EXTENSION citus;
CREATE TABLE events (tenant int, id bigint, PRIMARY KEY (tenant, id));
SELECT create_distributed_table('events', 'tenant', shard_count => 2);
INSERT INTO events VALUES (1, snowflake_compose('2024-01-01', 1, 2));
SQL

for my $shards ('tenant = 1', 'tenant > 0')
{
	my $session = $node->session;
	my $search = "SELECT count(*) FROM events WHERE $shards AND snowflake_timestamp(id) > '2020-01-01'";

	$node->sql("SELECT snowflake_reset(); SELECT snowflake_pin('default')");
	is($session->query_safe("PREPARE search AS $search; BEGIN; EXECUTE search; EXECUTE search; EXECUTE search; COMMIT"),
		"1\n1\n1", "a plan for $shards is cached");

	$session->query_safe('BEGIN; SELECT FROM events WHERE tenant = 1');
	$node->sql("SELECT snowflake_reset(); SELECT snowflake_pin('twitter')");
	is($session->query_safe('EXECUTE search; COMMIT'), 0, '... and follows a reset');
	$session->quit;
}

$node->sql('INSERT INTO events VALUES (2, 42), (3, snowflake_compose(\'2025-01-01\', 1, 2))');

my $view = 'SELECT tenant, id, snowflake_timestamp(id) AS t FROM events';
my %tenants = (
	'ORDER BY t' => '1 3 2',
	'ORDER BY t DESC LIMIT 2' => '2 3',
	'WHERE t IS NULL' => '2',
	'WHERE (t, id) < (now(), 0) ORDER BY t DESC, id DESC LIMIT 5' => '3 1',
	"WHERE t AT TIME ZONE 'UTC' < '2020-01-01'" => '1');

is($node->sql("SELECT tenant FROM ($view) v $_") =~ s/\n/ /gr, $tenants{$_}, $_) for sort keys %tenants;

done_testing();
