# The recipe for TimescaleDB.  It hooks the same step of the planner as we do,
# and a hypertable looks empty unless its hook runs too.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeDocs qw(recipe);
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main');

plan skip_all => 'TimescaleDB is not installed for this PostgreSQL'
  unless $node->sql("SELECT count(*) FROM pg_available_extensions WHERE name = 'timescaledb'");

$node->append_conf('postgresql.conf', <<'CONF');
shared_preload_libraries = 'timescaledb'
timescaledb.telemetry_level = off
timescaledb.max_background_workers = 0
CONF
$node->restart;

my ($create, $drop) = recipe('Chunks with TimescaleDB');
my $today = 'SELECT count(*) FROM readings WHERE snowflake_timestamp(id) >= current_date';

$node->sql($create);
$node->sql(<<'SQL');
INSERT INTO readings (id) SELECT snowflake_compose(current_date - n, 1, 0) FROM generate_series(1, 40) n;
INSERT INTO readings DEFAULT VALUES;
SQL
is($node->sql("SELECT count(*) FROM show_chunks('readings')"), 41, 'a chunk for each day');

my $yesterday = $node->sql(
	q{SELECT format('SELECT count(*) FROM readings WHERE snowflake_timestamp(id) = %L', (current_date - 1)::timestamptz)});

# The hooks run in the reverse of the order in which the libraries load.
for my $preload ('', 'snowflake,')
{
	$node->append_conf('postgresql.conf', "shared_preload_libraries = '${preload}timescaledb'");
	$node->restart;

	is($node->sql($today), 1, "with '$preload' first, a search by time finds its row");
	like($node->sql("EXPLAIN $today"), qr/Chunks excluded during startup: 40/, '... in one chunk');
	is($node->sql("BEGIN; $yesterday; SELECT count(*) FROM pg_locks WHERE relation IN (SELECT show_chunks('readings'))"),
		"1\n1", '... and with constant times it locks no other');
	is($node->sql("SET enable_sort = off; SELECT current_date - snowflake_timestamp(id)::date FROM readings $_ ORDER BY snowflake_timestamp(id) DESC LIMIT 3"),
		"0\n1\n2", "... the newest rows come first $_")
	  for '', 'WHERE id < snowflake_lower_bound(now() + interval \'1 day\')';
	is($node->sql('SELECT max(snowflake_timestamp(id))::date - min(snowflake_timestamp(id))::date FROM readings'),
		40, '... and min and max are right');
}

$node->sql($drop);
is($node->sql('SELECT count(*) FROM readings'), 31, 'the chunks of 30 days and today stay');

done_testing();
