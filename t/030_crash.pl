# After kill -9 or a restart with the clock behind, IDs exceed all earlier ones.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

# Nothing but the extension itself may get an open transaction's WAL to disk.
my $node = SnowflakeNode->launch(
	'main',
	clock => '+0',
	conf => [ 'wal_writer_delay = 10s', 'autovacuum = off' ]);

my %stop = (
	'kill -9' => sub { $node->crash },
	'a clean restart' => sub { $node->stop('fast') });

my %work = (
	'a first ID' => 'SELECT snowflake_nextval(20)',
	'a burst far past the first reservation' =>
	  "SET snowflake.max_drift = '1h'; SELECT max(snowflake_nextval(20)) FROM generate_series(1, 100000)",
	'snowflake_advance()' =>
	  "SELECT id FROM snowflake_compose(now() + '2 hours', 255, 15) id WHERE snowflake_advance(id) IS NOT NULL"
);

my $number = 0;
for my $how (sort keys %stop)
{
	for my $what (sort keys %work)
	{
		my $db = 'db' . ++$number;

		$node->set_clock('+0');
		$node->create_database($db);

		my $session = $node->session($db);
		my $generated = $session->query_safe(
			"BEGIN; SET snowflake.sequence_bits = 4; $work{$what}");

		$stop{$how}->();
		$session->quit;
		$node->set_clock('-1d');
		$node->start;

		cmp_ok($node->new_id(db => $db), '>', $generated,
			"$how after $what that never committed");
		like($node->sql('SELECT snowflake_current_layout()', db => $db),
			qr/sequence_bits=4/, '... keeps the layout');
	}
}

# The second connection relies on a reservation that the first one made.
$node->set_clock('+0');
$node->new_id;
$node->sql('CHECKPOINT');
$node->set_clock('+1h');
my @sessions = ($node->session, $node->session);
my @generated = map { $_->query_safe('BEGIN; SELECT snowflake_nextval(20)') } @sessions;
$node->crash;
$_->quit for @sessions;
$node->set_clock('+0');
$node->start;
cmp_ok($node->new_id, '>', $generated[1], 'a reservation after a checkpoint survives');

# The next reservation is written early, but may not be relied on until flushed.
$node->sql('SELECT snowflake_reset()');
$node->set_clock('2040-01-01 00:00:00');
$node->restart;
my $steady = $node->session;
$steady->query_safe('BEGIN; SELECT snowflake_nextval(20)');
$node->set_clock('2040-01-01 00:00:00.750');
$steady->query_safe('SELECT snowflake_nextval(20)');
is($node->sql('SELECT reserved_until FROM snowflake_status'),
	'2040-01-01 00:00:01.75+00', 'a reservation is moved before it runs out');
$node->set_clock('2040-01-01 00:00:01.250');
my $late = $steady->query_safe('SELECT snowflake_nextval(20)');
is($node->sql('SELECT reserved_until FROM snowflake_status'),
	'2040-01-01 00:00:01.75+00', '... so that the next second needs no write');
$node->crash;
$steady->quit;
$node->set_clock('+0');
$node->start;
cmp_ok($node->new_id, '>', $late, '... and is on disk before it is used');

$node->sql('SELECT snowflake_reset()');
for (1 .. 5)
{
	$node->new_id;
	$node->restart;
}
cmp_ok($node->seconds_ahead, '<', 1.2, 'quick restarts do not pile up drift');

my $before = $node->new_id;
my $session = $node->session;
$session->query_safe(
	"BEGIN; SELECT snowflake_reset(), snowflake_pin('javascript'), snowflake_nextval(1)"
);
$node->crash;
$session->quit;
$node->set_clock('-1d');
$node->start;
cmp_ok($node->new_id, '>', $before, 'a reset that never committed is undone');

# setval() logs the whole tuple, so our copy of the value comes through recovery.
my $moved = SnowflakeNode->launch('moved', clock => '+0');
my $last_id = $moved->sql('SET snowflake.epoch = 1288834974657; SELECT snowflake_nextval(20)');
$moved->sql("SELECT setval('snowflake_internal.$_', last_value + 1000000000) FROM snowflake_internal.$_")
  for qw(reserved_until pinned_layout);
$moved->crash;
$moved->set_clock('-1h');
$moved->start;
cmp_ok($moved->new_id, '>', $last_id, 'after a setval() and a crash, IDs rise though the clock is behind');
cmp_ok(abs($moved->seconds_ahead - 3600), '<', 600, '... and their time has not moved');

done_testing();
