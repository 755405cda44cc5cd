# Plain SQL on an ID's time reads only the rows that it needs.  Each query is
# the first of its connection, so the library is not loaded when it starts.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use JSON::PP;
use List::Util qw(sum0);
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main',
	conf => [ 'autovacuum = off', 'max_parallel_workers_per_gather = 0' ]);

# A row every minute for 20 days.
$node->sql(<<'SQL');
SELECT snowflake_pin('default');
CREATE TABLE events (id bigint PRIMARY KEY, kind int);
INSERT INTO events SELECT snowflake_compose(t, 1, 2), extract(minute FROM t)
FROM generate_series(timestamptz '2024-01-01', '2024-01-20 23:59', '1 minute') t;

CREATE DOMAIN key AS snowflake;
CREATE TABLE typed (id snowflake PRIMARY KEY, kind int);
CREATE TABLE by_domain (id key PRIMARY KEY, kind int);
CREATE TABLE secured (LIKE events INCLUDING ALL);
CREATE TABLE by_kind (LIKE events);
CREATE INDEX ON by_kind (kind, id);
CREATE TABLE by_expression (LIKE events);
CREATE INDEX ON by_expression (snowflake_timestamp(id, 'default'));
CREATE TABLE parted (LIKE events INCLUDING ALL) PARTITION BY RANGE (id);
SELECT format('CREATE TABLE day%s PARTITION OF parted FOR VALUES FROM (%s) TO (%s)',
              extract(day FROM t), snowflake_lower_bound(t), snowflake_lower_bound(t + '1 day'))
FROM generate_series(timestamptz '2024-01-01', '2024-01-20', '1 day') t \gexec
SELECT format('INSERT INTO %s TABLE events', name)
FROM unnest('{typed, by_domain, secured, by_kind, by_expression, parted}'::text[]) name \gexec

CREATE TABLE marks AS SELECT timestamptz '2024-01-05 12:00' AS at;
CREATE VIEW v AS SELECT *, snowflake_timestamp(id) AS created_at FROM events;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM v WHERE kind >= 0;
CREATE VIEW both_ids AS TABLE events UNION ALL TABLE parted;
CREATE VIEW both_times AS TABLE v UNION ALL SELECT *, snowflake_timestamp(id) FROM parted WHERE kind >= 0;

CREATE ROLE reader LOGIN IN ROLE pg_read_all_data;
CREATE ROLE recent LOGIN IN ROLE pg_read_all_data;
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY a ON secured TO reader USING (kind >= 0);
CREATE POLICY b ON secured TO recent USING (snowflake_timestamp(id) >= '2024-01-20 23:00');
VACUUM ANALYZE;
SQL

# Runs a query, and returns the nodes of its plan that scan a table of IDs.
sub scans
{
	my ($query, %options) = @_;
	my @nodes = decode_json(
		$node->sql(
			"BEGIN; ${\ ($options{first} // '')}; EXPLAIN (ANALYZE, FORMAT json) $query; ROLLBACK",
			%options))->[0]{Plan};
	my @scans;

	while (my $plan = shift @nodes)
	{
		push @nodes, @{ $plan->{Plans} // [] };
		push @scans, $plan
		  if $plan->{'Node Type'} =~ /(?<!Custom )Scan/ && ($plan->{'Relation Name'} // 'marks') ne 'marks';
	}
	return @scans;
}

sub reads
{
	my ($rows, $query, @options) = @_;
	my @counts = map { $_->{'Actual Loops'} * ($_->{'Actual Rows'} + ($_->{'Rows Removed by Filter'} // 0)) }
	  scans($query, @options);

	return is(sum0(@counts), $rows, "$rows rows read: $query");
}

my $hour = "BETWEEN '2024-01-05 12:00' AND '2024-01-05 12:59'";

for my $time ('snowflake_timestamp(id)', "snowflake_timestamp(id, 'default')")
{
	reads(60, "SELECT * FROM $_ WHERE $time $hour") for qw(events typed by_domain parted);
	reads(120, "SELECT * FROM both_ids WHERE $time $hour");
	reads(5, "SELECT * FROM $_ ORDER BY $time DESC LIMIT 5") for qw(events typed by_domain);
	reads(2, "SELECT min($time), max($time) FROM $_") for qw(events typed);

	# Partitions are merged, which takes one row of each.
	reads(5 + 19, "SELECT * FROM parted ORDER BY $time DESC LIMIT 5");
	reads(2 * 20, "SELECT min($time), max($time) FROM parted");
}

my %conditions = (
	"created_at < '2024-01-01 00:10'" => 10,
	"created_at <= '2024-01-01 00:10'" => 11,
	"created_at = '2024-01-05 12:00'" => 1,
	"created_at >= '2024-01-20 23:50'" => 10,
	"created_at > '2024-01-20 23:50'" => 9,
	"'2024-01-20 23:50' < created_at" => 9,
	"NOT created_at < '2024-01-20 23:50'" => 10,
	"created_at >= timestamp '2024-01-20 23:50'" => 10,
	"date '2024-01-02' > created_at" => 1440,
	"created_at > now() - (now() - '2024-01-20 23:50')" => 9,
	"created_at IN ('2024-01-05 12:00', NULL, '2024-01-06')" => 2,
	"created_at IN (now() - (now() - '2024-01-05 12:00'), '2024-01-06')" => 2,
	"created_at = ANY ('{2024-01-05 12:00}')" => 1,
	"created_at $hour OR created_at = '2024-01-06'" => 61,
	"created_at AT TIME ZONE 'UTC' $hour" => 60);

for my $condition (sort keys %conditions)
{
	my $rows = $conditions{$condition};
	my ($scan) = scans("SELECT * FROM v WHERE $condition");

	reads($rows, "SELECT * FROM v WHERE $condition");
	cmp_ok(abs log($scan->{'Plan Rows'} / $rows), '<=', log 2, '... as estimated');
}

reads(1, 'SELECT * FROM v WHERE created_at = (SELECT at FROM marks)');
reads(1, 'SELECT * FROM marks JOIN v ON created_at = at');
reads(60, "SELECT * FROM marks LEFT JOIN v ON created_at >= at AND created_at < at + '1 hour'");
reads(1, 'SELECT (SELECT kind FROM v WHERE created_at = at) FROM marks');
reads(60, "SELECT * FROM barrier WHERE created_at $hour");
reads(120, "SELECT * FROM both_times WHERE created_at $hour");
reads(60, "SELECT * FROM secured WHERE snowflake_timestamp(id) $hour", user => 'reader');
reads(60, 'SELECT * FROM secured', user => 'recent');
reads(60, "UPDATE v SET kind = 0 WHERE created_at $hour");
reads(60, "DELETE FROM parted WHERE snowflake_timestamp(id) $hour");
reads(60, "SELECT * FROM by_expression WHERE snowflake_timestamp(id, 'default') $hour");

reads(5, "SELECT kind FROM v ORDER BY $_ LIMIT 5")
  for 'created_at', 'created_at DESC', 'created_at NULLS FIRST', 'created_at DESC NULLS LAST',
  'created_at DESC, id DESC', "created_at AT TIME ZONE 'utc' DESC";
reads(5, 'SELECT kind FROM v ORDER BY created_at LIMIT 5 FOR UPDATE SKIP LOCKED');
reads(5, 'SELECT * FROM by_kind WHERE kind = 7 ORDER BY snowflake_timestamp(id) DESC LIMIT 5');
reads(5, 'SELECT * FROM by_kind WHERE snowflake_timestamp(id) IS NOT NULL ORDER BY kind, snowflake_timestamp(id) LIMIT 5');
reads(1 + 5, "SELECT * FROM v WHERE (created_at, id) < ('2024-01-05', 0) ORDER BY created_at DESC, id DESC LIMIT 5");
reads(2, 'SELECT max(created_at), max(id) FROM v');
reads(1, "SELECT max(created_at AT TIME ZONE 'UTC') FROM v");
reads(0, 'SELECT * FROM v WHERE created_at IS NULL');

# These read one row more, to see that it has another time.
reads(5 + 1, $_)
  for 'SELECT * FROM v ORDER BY created_at DESC, id LIMIT 5',
  'SELECT * FROM v ORDER BY created_at DESC FETCH FIRST 5 ROWS WITH TIES',
  'SELECT created_at, count(*) FROM v GROUP BY 1 ORDER BY 1 DESC LIMIT 5',
  'SELECT rank() OVER (ORDER BY created_at DESC), count(*) OVER (ORDER BY created_at DESC) FROM v LIMIT 5';
reads(5 + 1, 'SELECT * FROM (TABLE v UNION ALL SELECT id::bigint, kind, snowflake_timestamp(id) FROM typed) u ORDER BY created_at LIMIT 5');

is( $node->sql(<<"SQL"), "60\n1", 'a search locks only the partitions that it reads');
BEGIN;
SELECT count(*) FROM parted WHERE snowflake_timestamp(id) $hour;
SELECT count(*) FROM pg_locks WHERE relation::regclass::text ~ '^day\\d+\$';
SQL

is(sum0(map { $_->{'Rows Removed by Filter'} } scans("SELECT * FROM v WHERE created_at $hour", first => 'SET snowflake.enable_rewrites = off')),
	28_800 - 60, 'a setting turns the rewrites off');

# The planner of some releases starts again after it removes a join.
my $join = 'SELECT v.kind FROM marks JOIN v ON created_at = at';
my ($direct, $restarted) = map { $node->sql("EXPLAIN $_") } $join,
  "$join LEFT JOIN typed a ON a.id = v.id LEFT JOIN secured b ON b.id = v.id";

is($restarted, $direct, 'joins that are removed change neither conditions nor estimates');

my $day = "snowflake_timestamp(id) >= \$1 AND snowflake_timestamp(id) < \$1 + 1";
my $prepare = "SET plan_cache_mode = force_generic_plan; PREPARE day (date) AS SELECT * FROM parted WHERE $day";

is_deeply([ map { $_->{'Relation Name'} } scans("EXECUTE day('2024-01-05')", first => $prepare) ],
	['day5'], 'a generic plan scans one partition for one day');

my ($custom) = scans("EXECUTE day('2024-01-05')", first => "PREPARE day (date) AS SELECT * FROM events WHERE $day");

cmp_ok(abs log($custom->{'Plan Rows'} / 1440), '<=', log 2, 'a plan for known parameters is estimated well');

for my $operator (qw(< >))
{
	my ($scan) = scans("SELECT * FROM v WHERE created_at $operator (SELECT at FROM marks)");

	cmp_ok(abs($scan->{'Plan Rows'} - 9600), '<', 100, "$operator an unknown time is guessed as for any column: a third");
}
reads(5, "SELECT * FROM $_ WHERE snowflake_timestamp(id) < (SELECT at FROM marks) ORDER BY snowflake_timestamp(id) DESC LIMIT 5")
  for qw(events typed);

is( $node->sql(<<"SQL"), "1440\n\n\n0\n\n\n1440", 'a cached plan follows the layout');
$prepare;
PREPARE count (date) AS SELECT count(*) FROM events WHERE $day;
EXECUTE count('2024-01-05');
SELECT snowflake_reset();
SELECT snowflake_pin('twitter');
EXECUTE count('2024-01-05');
SELECT snowflake_reset();
SELECT snowflake_pin('default');
EXECUTE count('2024-01-05');
SQL

my $unpinned = 'SELECT snowflake_reset()';

reads(60, "SELECT * FROM parted WHERE snowflake_timestamp(id) $hour", first => $unpinned);
reads(5, 'SELECT kind FROM v ORDER BY created_at DESC LIMIT 5', first => $unpinned);

# The keys with no time are the smallest, but NULL sorts last.
$node->sql('INSERT INTO events VALUES (42)');
is($node->sql('SELECT extract(year FROM created_at) FROM v ORDER BY created_at LIMIT 1'),
	2024, 'a small key does not come first in the order of time');
is($node->sql('SELECT id FROM v ORDER BY created_at DESC LIMIT 1'), 42, '... but last');

reads(10, "SELECT * FROM v WHERE created_at < '2024-01-01 00:10'");
reads(1, 'SELECT min(created_at) FROM v WHERE created_at < (SELECT at FROM marks)');
reads(2, 'SELECT min(created_at), max(created_at) FROM v');
reads(5, "SELECT * FROM v $_ LIMIT 5")
  for 'ORDER BY created_at', 'ORDER BY created_at DESC', 'WHERE created_at IS NOT NULL ORDER BY created_at';
reads(1, 'SELECT * FROM v WHERE created_at IS NULL');

$node->sql('REVOKE EXECUTE ON FUNCTION snowflake_timestamp(bigint) FROM PUBLIC');
is($node->sqlstate("SELECT id FROM events WHERE snowflake_timestamp(id) $hour", user => 'reader'),
	'42501', 'REVOKE EXECUTE holds');

done_testing();
