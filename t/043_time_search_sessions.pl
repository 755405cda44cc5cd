# A search by time stays right while other sessions change the layout or the rows.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', allows_streaming => 1, conf => ['plan_cache_mode = force_generic_plan']);

# The one key is from 2024 under the default layout, and from 2011 under Twitter's.
$node->sql(<<'SQL');
CREATE TABLE events (id bigint PRIMARY KEY);
INSERT INTO events VALUES (snowflake_compose('2024-01-01', 1, 2));
SQL

my $standby = $node->launch_copy('standby');
my %searches = (
	filter => "SELECT count(*) = 1 FROM events WHERE snowflake_timestamp(id) > '2020-01-01'",
	maximum => "SELECT max(snowflake_timestamp(id)) > '2020-01-01' FROM events",
	nested => "SELECT (SELECT t > '2020-01-01' FROM (SELECT snowflake_timestamp(id) FROM events ORDER BY 1 LIMIT 1) s (t))");
my $reset = 'SELECT snowflake_reset()';

sub pin
{
	my ($layout) = @_;

	return "SELECT snowflake_pin('$layout')";
}

sub change
{
	my ($sql) = @_;

	$node->sql("$sql; CREATE TABLE flush (); DROP TABLE flush");
	$node->wait_for_catchup($standby);
	return;
}

# The transaction holds its table already, so only a lock on the store can bring it news.
for my $server ($node, $standby)
{
	for my $name (sort keys %searches)
	{
		my $session = $server->session;
		my $where = "$name on ${\ $server->name}";

		change("$reset; ${\ pin('default')}");
		is($session->query_safe("PREPARE search AS $searches{$name}; EXECUTE search"), 't', "$where: a plan is cached");

		$session->query_safe('BEGIN; SELECT FROM events');
		change("$reset; ${\ pin('twitter')}");
		is($session->query_safe('EXECUTE search; COMMIT'), 'f', '... and follows a reset');

		change($reset);
		is($session->query_safe('EXECUTE search'), 't', '... also to no layout');

		change('SET snowflake.epoch = 1288834974657; SELECT snowflake_nextval(1)');
		is($session->query_safe('EXECUTE search'), 'f', '... and to that of a first ID');
		$session->quit;
	}
}

is( $node->sql(<<"SQL") =~ s/\s//gr, 'ftf', 'a plan follows a reset that is rolled back');
PREPARE search AS $searches{filter};
BEGIN;
EXECUTE search;
SAVEPOINT s;
$reset; ${\ pin('default')};
EXECUTE search;
ROLLBACK TO s;
EXECUTE search;
SQL

is( $node->sql(<<"SQL"), '{f,t}', 'so does the plan of a SQL function that is in use');
CREATE FUNCTION search() RETURNS boolean LANGUAGE sql AS \$\$ $searches{filter} \$\$;
BEGIN;
SELECT array_agg(found) FROM (SELECT search() AS found, snowflake_reset() FROM generate_series(1, 2)) s;
SQL

# A row that is updated while we wait for it is checked again, whichever part of the index has it.
$node->sql(<<'SQL');
CREATE TABLE jobs (id bigint UNIQUE, name text, tries int DEFAULT 0);
INSERT INTO jobs VALUES (snowflake_nextval(1), 'dated'), (42, 'small'), (NULL, 'null'), (43, 'done');
SQL

my $order = 'ORDER BY snowflake_timestamp(a.id)';
my %queries = (
	"SELECT name FROM jobs a WHERE tries < 9 $order, id FOR UPDATE" => 'dated small null',
	"SELECT name FROM jobs a WHERE tries < 9 $order DESC, id DESC FOR UPDATE" => 'null small dated',
	"SELECT name FROM jobs a JOIN jobs b USING (name) WHERE b.tries < 9 $order, a.id FOR UPDATE OF b" => 'dated small null');

for my $query (sort keys %queries)
{
	my $writer = $node->session;

	$node->sql('UPDATE jobs SET tries = 0');
	$writer->query_safe("BEGIN; UPDATE jobs SET tries = CASE name WHEN 'done' THEN 9 ELSE 1 END");
	my $reader = $node->spawn("SET enable_sort = off; $query; EXPLAIN $query", \my $stdout, \my $stderr);
	$node->await_wait('Lock');
	$writer->query_safe('COMMIT');
	$writer->quit;
	$reader->finish;

	like($stdout =~ s/\n/ /gr, qr/\A$queries{$query} LockRows.*TimeOrder/, "rows updated meanwhile are kept: $query");
}

done_testing();
