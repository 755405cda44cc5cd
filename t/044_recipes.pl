# The recipes for pg_partman and for a backfill, over more time and more rows
# than their page shows.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils qw(slurp_file);
use SnowflakeDocs qw(recipe);
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0');

my ($prepare, $backfill) = recipe('Backfill old rows');

for my $layout (qw(default javascript mastodon))
{
	$node->create_database("with_$layout");
	my $result = $node->sql(<<"SQL", db => "with_$layout");
SELECT snowflake_pin('$layout');
${\ ($prepare =~ s/nextval\(1\)/nextval(0)/r)}
INSERT INTO notes (created_at, id) SELECT '2024-06-01', NULL FROM generate_series(1, 4000);
INSERT INTO notes (created_at) VALUES (now());
$backfill
INSERT INTO notes (created_at, id) VALUES ('2024-06-01', NULL), ('2024-05-01 12:00:00.0003+00', NULL);
$backfill
SELECT count(id), bool_and(by_id = by_time),
       count(*) FILTER (WHERE snowflake_timestamp(id) = date_trunc('milliseconds', created_at) AND created_at < '2025-01-01')
FROM (SELECT *, rank() OVER (ORDER BY id) AS by_id, rank() OVER (ORDER BY created_at, old_id) AS by_time FROM notes) s;
SQL
	like($result, qr/^4005\|t\|4004\z/m,
		"$layout: a backfill keeps times and order, also when run again");
}

my ($partman) = recipe('Partitions with pg_partman');

# Debian packages pg_partman for one version of PostgreSQL.  It is plain SQL, so
# its script serves for all.
my $share = $node->sql("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'");
my ($script) = glob "{$share,/usr/share/postgresql/*}/extension/pg_partman--{4,5}.?.?.sql";
die "this test needs pg_partman\n" unless $script;

my $install = slurp_file($script) =~ s/\@extschema\@/partman/gr =~ s/^.*pg_extension_config_dump.*$//mgr;

$partman =~ s/^CREATE EXTENSION pg_partman .*/SET search_path = partman; $install; RESET search_path;/m;
$partman =~ s/p_type => 'native',// if $script =~ /--5/;
$node->sql($partman);

for my $day (0 .. 9)
{
	$node->set_clock("+${day}d");
	$node->sql("INSERT INTO visits (page) VALUES ('a'), ('b'); SELECT partman.run_maintenance()");
}
is($node->sql('SELECT count(*) FROM visits_default'), 0, 'pg_partman keeps ahead of the clock');
is( $node->sql(
		'SELECT count(DISTINCT tableoid) = count(DISTINCT snowflake_timestamp(id)::date) AND count(DISTINCT tableoid) >= 10 FROM visits'),
	't', '... with a partition for each day');
like(
	$node->sql('EXPLAIN SELECT * FROM visits WHERE snowflake_timestamp(id) >= current_date AND snowflake_timestamp(id) < current_date + 1'),
	qr/Subplans Removed: 1\d/, '... which a search by time prunes');

done_testing();
