# IDs are unique and in order across connections, procedures and databases.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main');

# Each writer takes a ticket before and after its statement, so that the tickets
# tell which statements had ended before another began.
$node->sql(<<'SQL');
CREATE SEQUENCE ticket;
CREATE TABLE ids (id bigint DEFAULT snowflake_nextval(20), n serial, client int, began bigint);
CREATE TABLE statements (began bigint, ended bigint);
SQL

my @writers = map { <<"SQL" } (1, 1, 1, 300);
SELECT nextval('ticket') AS began \\gset
INSERT INTO ids (client, began) SELECT :client_id, :began FROM generate_series(1, $_);
INSERT INTO statements VALUES (:began, nextval('ticket'));
SQL
$node->pgbench_ok("-c 8 -j 2 -t 150 -M $_", \@writers, "8 writers, $_ protocol")
  for qw(simple prepared);

is( $node->sql(
		'SELECT count(*) > 100000, count(*) - count(DISTINCT id) FROM ids'),
	't|0', 'no duplicates');

is($node->sql(<<'SQL'), 0, 'IDs rise within each connection');
SELECT count(*) FROM (SELECT id, lag(id) OVER (PARTITION BY client ORDER BY n) AS before FROM ids) s
WHERE id <= before
SQL

is($node->sql(<<'SQL'), '2400|0', 'IDs exceed those of statements that had ended');
WITH spans AS (SELECT began, ended, min(id), max(id) FROM ids JOIN statements USING (began) GROUP BY 1, 2),
events AS (SELECT began AS ticket, min, NULL AS max FROM spans UNION ALL SELECT ended, NULL, max FROM spans)
SELECT count(min), count(*) FILTER (WHERE min <= ended_max)
FROM (SELECT min, max(max) OVER (ORDER BY ticket) AS ended_max FROM events) s
SQL

# Within a CALL, the statement time stands still.  PL/pgSQL also keeps the call
# site of a simple expression until the transaction ends.
my %turns = (
	'committing procedures' =>
	  'INSERT INTO ids SELECT FROM generate_series(1, 5); COMMIT;',
	'procedures that assign IDs to a variable' =>
	  'FOR j IN 1..5 LOOP generated := snowflake_nextval(20); INSERT INTO ids VALUES (generated); END LOOP;'
);
for my $name (sort keys %turns)
{
	$node->sql(<<"SQL");
TRUNCATE ids;
CREATE OR REPLACE PROCEDURE take_turns(me int) LANGUAGE plpgsql AS \$\$
DECLARE
    generated bigint;
BEGIN
    PERFORM set_config('test.me', me::text, false);
    FOR i IN 1..3000 LOOP
        PERFORM pg_advisory_lock(1);
        $turns{$name}
        PERFORM pg_sleep(0.003) WHERE i % 50 = 0;  -- so that the other queues up
        PERFORM pg_advisory_unlock(1);
    END LOOP;
END
\$\$;
ALTER TABLE ids ALTER client SET DEFAULT current_setting('test.me')::int;
SQL
	$node->pgbench_ok('-c 2 -j 2 -t 1', ['CALL take_turns(:client_id)'],
		"two $name");
	is($node->sql(<<'SQL'), 't|0', '... take turns in order');
SELECT count(*) FILTER (WHERE client <> other) > 20, count(*) FILTER (WHERE id <= before)
FROM (SELECT *, lag(id) OVER w AS before, lag(client) OVER w AS other FROM ids WINDOW w AS (ORDER BY n)) s
SQL
}

# One message holds all steps of a cursor, and another session generates IDs between them.
my $other = $node->connstr('postgres') =~ s/'//gr;
my $note = "set_config('test.ids', concat(current_setting('test.ids', true), ' ', id), false)";
my $turn = "MOVE 2 c \\; SELECT $note FROM dblink('SELECT snowflake_nextval(20)') t (id bigint) \\;";
my @ids = split ' ', $node->sql(<<"SQL");
CREATE EXTENSION dblink;
\\o /dev/null
SELECT dblink_connect('$other');
BEGIN;
DECLARE c CURSOR FOR SELECT $note FROM (SELECT snowflake_nextval(20) AS id FROM generate_series(1, 100)) s;
${\ ($turn x 50)};
\\o
SHOW test.ids;
SQL
is(scalar(grep { $ids[$_] > $ids[ $_ - 1 ] } 1 .. $#ids),
	149, 'each step of a cursor counts as a statement');

# With 16 IDs a millisecond, both databases want the same ones all the time.
# The third may drift so far that the others no longer follow it.
my @databases = qw(one two far);
for my $db (@databases)
{
	$node->create_database($db);
	$node->sql(
		"SELECT snowflake_pin('epoch=2023-01-01 machine_bits=10 sequence_bits=4')",
		db => $db);
}

sub duplicates_between_databases
{
	my ($meanwhile) = @_;
	my (%seen, @output);
	my $statements =
	  "SELECT snowflake_nextval(20) FROM generate_series(1, 40);\n" x 200;
	my @clients = (
		$node->spawn("\\c one\n$statements", \$output[0], \*STDERR),
		$node->spawn("\\c two\n$statements", \$output[1], \*STDERR),
		$node->spawn($meanwhile, \my $ignored, \*STDERR));

	$_->finish for @clients;
	$seen{$_}++ for map { split /\n/ } @output;
	return 16_000 - keys %seen;
}

is(duplicates_between_databases(''), 0, 'two databases never get the same ID');

my $far = "\\c far\nSET snowflake.max_drift = '1h';\n";
$node->sql(
	$far . 'SELECT count(snowflake_nextval(1)) FROM generate_series(1, 5000000)');
is( duplicates_between_databases($far . "SELECT snowflake_nextval(1);\n" x 3000),
	0, '... even while a third is minutes ahead');
cmp_ok($node->seconds_ahead(db => 'far'), '>', 30, '... as it is');
cmp_ok($node->seconds_ahead(db => 'one'), '<', 3.1,
	'... and they are pushed ahead by seconds at most');

done_testing();
