# With a sane clock, IDs tell the time, spread evenly, and wait only in a burst.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main');

$node->sql(<<'SQL');
CREATE TABLE log (id bigint DEFAULT snowflake_nextval(20),
                  began timestamptz DEFAULT statement_timestamp(),
                  after timestamptz DEFAULT clock_timestamp());
CREATE VIEW untrue AS SELECT * FROM log
WHERE snowflake_timestamp(id) NOT BETWEEN date_trunc('milliseconds', began) AND after;
SQL

$node->pgbench_ok('-C -t 300', ['INSERT INTO log DEFAULT VALUES'],
	'a new connection for each ID');
is($node->sql('SELECT count(*) FROM untrue'), 0,
	'... does not push time ahead');

$node->pgbench_ok(
	'-t 500 -M prepared',
	['INSERT INTO log SELECT FROM generate_series(1, 5)'],
	'quick statements');
is($node->sql('SELECT count(*) FROM untrue'), 0,
	'... have no ID from before they began');

# The bursts leave a batch half used before each nap.
is($node->sql(<<'SQL'), 0, 'IDs in a slow statement follow the clock');
SELECT count(*) FILTER (WHERE snowflake_timestamp(id) < before - interval '90 ms')
FROM (SELECT pg_sleep(CASE WHEN n % 40 = 0 THEN 0.1 ELSE 0 END), clock_timestamp() AS before,
             snowflake_nextval(20) AS id
      FROM generate_series(1, 200) n OFFSET 0) s
WHERE pg_sleep IS NOT NULL
SQL

# Two tables generate IDs in turn, once in a millisecond.  The limits are so wide that
# an even spread misses them about once in a billion runs.
$node->sql(<<'SQL');
CREATE TABLE pairs AS
SELECT snowflake_nextval(20) AS a, snowflake_nextval(20) AS b, pg_sleep(0.001)::text
FROM generate_series(1, 1600)
SQL
for my $column (qw(a b))
{
	is($node->sql(<<"SQL"), '16|t', "id % 16 is even at low traffic ($column)");
SELECT count(*), bool_and(count BETWEEN 40 AND 175) FROM (SELECT count(*) FROM pairs GROUP BY $column % 16) s
SQL
	cmp_ok($node->sql("SELECT count(DISTINCT $column % 1024) FROM pairs"),
		'>', 700, '... and so is id % 1024');
}

# A layout of two IDs a millisecond is easy to outrun.
my $burst = <<'SQL';
SET snowflake.max_drift = '%s';
SELECT count(DISTINCT id), extract(epoch FROM max(snowflake_timestamp(id) - after))
FROM (SELECT snowflake_nextval(0) AS id, clock_timestamp() AS after FROM generate_series(1, %d)) s
SQL
$node->sql(
	"SELECT snowflake_reset(), snowflake_pin('epoch=2023-01-01 machine_bits=0 sequence_bits=1')"
);

for my $case ([ '0', 1000, 0 ], [ '200ms', 5000, 0.2 ])
{
	my ($max_drift, $rows, $limit) = @$case;
	my $waits = $node->sql('SELECT waits FROM snowflake_status');
	my ($count, $drift) =
	  split /\|/, $node->sql(sprintf $burst, $max_drift, $rows);

	is($count, $rows, "a burst with max_drift $max_drift is unique");
	cmp_ok($drift, '<=', $limit, '... stays within it');
	cmp_ok($node->sql('SELECT waits FROM snowflake_status'),
		'>', $waits, '... and waits');
}

my $waits = $node->sql('SELECT waits FROM snowflake_status');
$node->sql(sprintf $burst, '1min', 2000);
is($node->sql('SELECT waits FROM snowflake_status'),
	$waits, 'a burst within max_drift does not wait');

my $client =
  $node->spawn(sprintf($burst, '0', 1_000_000), \my $stdout, \my $stderr);
$node->await_wait($node->pg_version >= 17 ? 'SnowflakeClock' : 'Extension');
$node->sql(
	"SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query LIKE 'SELECT count(DISTINCT%'"
);
$client->finish;
like($stderr, qr/ERROR:  57014/,
	'the wait shows in pg_stat_activity and can be cancelled');

done_testing();
