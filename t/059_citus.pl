# A Citus cluster with nothing configured.  Without Citus, the rules run against
# stand-ins for the two catalogs that the extension reads.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $status = 'SELECT machine_id, machine_id_source, problem FROM snowflake_status';

my $mock = SnowflakeNode->launch('mock', conf => ['allow_system_table_mods = on']);
my $session = $mock->session;
$session->query_safe('SELECT snowflake_nextval(20)');
$mock->sql(<<'SQL');
CREATE TABLE pg_catalog.pg_dist_local_group AS SELECT 3 AS groupid;
CREATE TABLE pg_catalog.pg_dist_object (classid oid, objid oid, objsubid int, PRIMARY KEY (classid, objid, objsubid));
SQL
is($session->query_safe("$status; SELECT snowflake_machine(snowflake_nextval())"),
	"3|citus|\n3", "a worker's machine id is its group id");
$session->quit;
like(
	$mock->messages("SELECT $_(20)"),
	qr/ERROR:  55000: .*\nDETAIL: .*\nHINT: .*ALTER TABLE .* SET DEFAULT snowflake_nextval\(\)/,
	"a worker refuses $_(20)")
  for qw(snowflake_nextval snowflake_id);
is($mock->sqlstate('SET snowflake.machine_id = 7; SELECT snowflake_nextval()'),
	'55000', '... and a number that may have come from the coordinator');
$mock->sql('UPDATE pg_dist_local_group SET groupid = 1024');
is($mock->sqlstate('SELECT snowflake_nextval()'), '22003', '... and a group id that is too large');
$mock->append_conf('postgresql.conf', 'snowflake.machine_id = 7');
$mock->restart;
is($mock->sql($status), '7|setting|', "... but not its own configuration's number");
$mock->sql('UPDATE pg_dist_local_group SET groupid = 0');
like($mock->sql($status), qr/workers have not been given the layout/,
	'a coordinator notices a layout that Citus does not copy');
is($mock->sql('SELECT snowflake_machine(snowflake_nextval(20))'),
	20, '... and takes an explicit machine id');

if (!$mock->sql("SELECT 1 FROM pg_available_extensions WHERE name = 'citus'"))
{
	diag 'skipped the real cluster: Citus is not installed';
	done_testing();
	exit;
}
$mock->stop;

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

new_cluster('by_setting');
is($coordinator->messages(<<"SQL", db => 'by_setting'), '', 'a first ID comes in a parallel COPY');
CREATE EXTENSION snowflake;
$tables
SET snowflake.epoch = 1288834974657;
COPY t (tenant) FROM stdin;
${\ join "\n", 1 .. 100}
\\.
SQL
layouts_ok('by_setting', 'twitter', "... and the workers get the coordinator's layout");

new_cluster('released');
$coordinator->sql(<<"SQL", db => 'released');
CREATE EXTENSION snowflake VERSION '1.0';
SELECT snowflake_pin('twitter');
$tables
ALTER EXTENSION snowflake UPDATE;
SQL
layouts_ok('released', 'twitter', 'a layout that 1.0 pinned reaches them by the update');

new_cluster('before_citus', "CREATE EXTENSION snowflake; SELECT snowflake_pin('twitter')");
layouts_ok('before_citus', 'twitter', 'so does one from before Citus was installed');

done_testing();
