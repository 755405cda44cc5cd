# Whatever the clock does, IDs rise.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0');
$node->create_database('idle');
$node->new_id(db => 'idle');

my $highest = $node->new_id;

# A first ID and a bulk of them, all above every earlier one.
sub rising_ok
{
	my ($name) = @_;
	my ($distinct, $min, $max) = split /\|/, $node->sql(<<'SQL');
SELECT count(DISTINCT id), min(id), max(id)
FROM (SELECT snowflake_nextval(20) AS id FROM generate_series(1, 20000)) s
SQL

	ok($distinct == 20_000 && $min > $highest, $name);
	$highest = $max;
	return;
}

sub status
{
	my ($columns, @options) = @_;

	return $node->sql("SELECT $columns FROM snowflake_status", @options);
}

# A step of 5 ms would be over before the next connection, so hold the clock.
my $today = $node->sql("SELECT date_trunc('second', localtimestamp) + '5 s'");
$node->set_clock("$today.505");
rising_ok('the clock stands still');
$node->set_clock("$today.500");
rising_ok('it steps back 5 ms');
is(status('clock_regressions, waits, problem'),
	'1|0|', '... which is counted, and needs no wait');

# 1.2 s worth of IDs: the last must be paced by the steady clock.
is( $node->sql(
		'SELECT count(snowflake_nextval(20)) FROM (SELECT generate_series(1, 5000000)) s'
	),
	5_000_000,
	'a burst past max_drift ends though the clock stands still');

my $log_start = -s $node->logfile;
for my $step ('-1d', '-20y')
{
	$node->set_clock($step);
	rising_ok("it steps back by $step");
}
like(status('problem'), qr/clock is far behind/, 'the status says so');
is(status("drift > '19 years'"), 't', '... and by how much');
my @reports = slurp_file($node->logfile, $log_start) =~ /the clock is \d+ seconds behind/g;
is(scalar @reports, 1, '... and so does the log, once');

$node->create_database('unused');
is($node->sqlstate('SELECT snowflake_nextval(20)', db => 'unused'),
	'22008', 'before the epoch, a first ID is refused');
is(status('pinned', db => 'unused'), 'f', '... and pins nothing');

$node->set_clock('+20');
rising_ok('the clock catches up');
my $reserved = status('reserved_until');
$node->set_clock('+80y');
$node->restart;    # a running server would not believe it
is($node->sqlstate('SELECT snowflake_nextval(20)'),
	'22008', "past the layout's last year, IDs are refused");
like(status('problem'), qr/ran out/, '... the status says why');
is(status('reserved_until'), $reserved, '... and nothing is reserved');
$node->set_clock('+30');
cmp_ok(abs $node->seconds_ahead, '<', 1.2, 'back again, IDs tell the time');
rising_ok('... and rise');

$node->set_clock('2092-09-06 15:47:35.551');
$node->restart;
$node->create_database('last');
is( $node->sqlstate(
		'SELECT snowflake_nextval(1023) FROM generate_series(1, 4097)',
		db => 'last'),
	'22008',
	'borrowing does not run over the last millisecond');

$node->set_clock('2023-01-01 00:00:00');
is($node->sqlstate('SELECT snowflake_nextval(0)', db => 'unused'),
	'22023', 'a first ID is refused if it would be too small to have a time');
$node->sql("INSERT INTO snowflake_internal.restored_state VALUES ('default', 0)", db => 'unused');
is($node->sql('SELECT snowflake_nextval(0) > 0', db => 'unused'),
	't', "under a restored layout, an ID in the epoch's first millisecond is positive");

# The clock is ten months ahead for a while.  Recovery is as in docs/operating.md.
$node->sql(<<'SQL');
ALTER DATABASE postgres SET snowflake.machine_id = 20;
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
SQL
$node->set_clock('+300d');
$node->sql('INSERT INTO t SELECT FROM generate_series(1, 5000)');
rising_ok('the clock is ten months ahead');
$node->set_clock('+60');
rising_ok('it is corrected');
like(status('problem'), qr/clock is far behind/, '... the status shows it');
cmp_ok(abs $node->seconds_ahead(db => 'idle'),
	'<', 1, 'a database that did not generate IDs meanwhile is unharmed');
is(status('problem', db => 'idle'), '', '... and healthy');

$node->sql('ALTER DATABASE postgres SET snowflake.machine_id = 21');
$node->sql('SELECT snowflake_reset(), snowflake_pin(layout) FROM snowflake_status');
cmp_ok(abs $node->seconds_ahead, '<', 1, 'after a reset, IDs tell the time');
is(status('problem'), '', '... and the status is healthy');

$node->set_clock(
	$node->sql('SELECT snowflake_timestamp(min(id))::timestamp FROM t'));
is($node->sqlstate('INSERT INTO t SELECT FROM generate_series(1, 5000)'),
	'success', 'ten months on, the new machine id avoids the old rows');

done_testing();
