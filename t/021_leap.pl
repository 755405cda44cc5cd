# A running server does not believe a clock that leaps more than a year ahead.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0');
$node->sql('CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20))');

# How far a new ID is from the true time, in seconds.  Any time from $since to
# its arrival is true.
sub error_of_new_id
{
	my ($since) = @_;
	my $made = $node->sql('SELECT extract(epoch FROM snowflake_timestamp(snowflake_nextval(20)))');

	return max(0, $since - $made, $made - time);
}

sub problem
{
	return $node->sql('SELECT problem FROM snowflake_status');
}

# All that the server can go by is the time of its start.
my $started = time;
$node->restart;
$node->set_clock('+30y');
cmp_ok(error_of_new_id($started), '<', 5, 'a leap before the first ID is ignored');
$node->set_clock('+0');
cmp_ok(error_of_new_id(time), '<', 5, '... and leaves no trace');

my $log_start = -s $node->logfile;
$node->set_clock('+10y');
$node->sql('BEGIN; INSERT INTO t SELECT FROM generate_series(1, 10000); ROLLBACK');
my $before = $node->new_id;
$node->sql('SELECT pg_sleep(0.2)');
cmp_ok(($node->new_id >> 22) - ($before >> 22), '>=', 200,
	'during a leap, IDs go on by the steady clock');
like(problem(), qr/clock has leapt/, '... the status says so');
is(scalar(() = slurp_file($node->logfile, $log_start) =~ /IDs ignore the clock/g),
	1, '... and so does the log, once');
is($node->sqlstate('SELECT snowflake_advance(snowflake_compose(now(), 0, 0))'),
	'22023', '... and snowflake_advance() does not believe it either');

$node->set_clock('+0');
cmp_ok(error_of_new_id(time), '<', 5, 'when the clock returns, IDs tell the time');
is(problem(), '', '... and the status is healthy');

$node->set_clock('-3y');
$node->new_id;
$node->set_clock('+0');
$node->create_database('new');
cmp_ok(abs $node->seconds_ahead(db => 'new'), '<', 3,
	'a return from a leap back is believed');

$node->set_clock('+10y');
$node->restart;
cmp_ok(abs $node->seconds_ahead, '<', 3, 'a restart believes the clock');

$node->set_clock('-30y');
$node->restart;
$node->new_id;
$node->set_clock('+0');
$node->create_database('after_boot');
cmp_ok(abs $node->seconds_ahead(db => 'after_boot'), '<', 3,
	'so does a server that started with its clock unset');

done_testing();
