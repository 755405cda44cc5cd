# Reset, DROP EXTENSION, prepared transactions and cancels, while others generate IDs.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch(
	'main',
	clock => '+0',
	conf => ['max_prepared_transactions = 2']);
$node->sql(
	'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), n serial)'
);

# One client in six moves between 10/12 and 8/14 as docs/operating.md says.
my $move = <<'SQL';
BEGIN;
SELECT snowflake_reset();
SELECT snowflake_pin('epoch=2023-01-01 machine_bits=%d sequence_bits=%d');
SELECT snowflake_advance(max(id)) FROM t;
COMMIT;
SQL
$node->sql('INSERT INTO t DEFAULT VALUES');
$node->set_clock('-1h');
$node->pgbench_ok(
	'-c 4 -j 2 -t 150',
	[
		('INSERT INTO t SELECT FROM generate_series(1, 100)') x 10,
		sprintf($move, 8, 14), sprintf($move, 10, 12)
	],
	'the layout changes while others insert, with the clock behind');
$node->sql(sprintf $move, 8, 14);
is( $node->sql(
		'SELECT snowflake_nextval(20) > max(id), snowflake_nextval(20) >> 14 & 255 FROM t'
	),
	't|20',
	'... and IDs go on above the old ones, in the new layout');

# Runs $first in an open transaction, sees $second block, runs $then and commits.
sub blocks
{
	my ($first, $second, $then) = @_;
	my $session = $node->session;

	$session->query_safe("BEGIN; $first");
	my $client = $node->spawn($second, \my $stdout, \my $stderr);
	$node->await_wait('Lock');
	ref $then ? $then->() : $session->query_safe($then) if $then;
	$session->query_safe('COMMIT');
	$session->quit;
	$client->finish;
	return $stdout . $stderr;
}

my $generate = 'SELECT snowflake_nextval(1)';
is(blocks($generate, "SELECT 'reset' FROM snowflake_reset()"),
	"reset\n", 'a reset waits for a transaction that generated IDs');
is( blocks(
		"SELECT snowflake_reset(), snowflake_pin('javascript')",
		"$generate < 2 ^ 53"),
	"t\n",
	'a new ID waits for a reset, and uses the new layout');

# The reset's snapshot is older than the row that it waits for.
$node->sql("SELECT snowflake_reset(), snowflake_pin('default'); TRUNCATE t");
for my $change (
	sprintf($move, 8, 14) =~ s/BEGIN/BEGIN ISOLATION LEVEL REPEATABLE READ/r,
	"SELECT snowflake_reset(), snowflake_pin('default'), snowflake_advance(max(id)) FROM t")
{
	blocks("SELECT snowflake_advance(snowflake_nextval(1) + snowflake_span('1 hour')); INSERT INTO t DEFAULT VALUES",
		$change);
	is($node->sql('SELECT snowflake_nextval(0) > max(id) FROM t'),
		't', 'a change of layout clears rows that its snapshot misses');
}

is( blocks(
		$generate, 'SELECT FROM snowflake_reset()',
		sub {
			is($node->sql("SET lock_timeout = '10s'; SELECT pinned FROM snowflake_status"),
				't', 'a waiting reset lets snowflake_status through');
		}),
	'',
	'... and then goes on');

# 14 has no unlogged sequences.
if ($node->pg_version >= 15)
{
	my $alter = join '', map { "ALTER SEQUENCE snowflake_internal.$_ SET %1\$s;" } qw(reserved_until pinned_layout);
	my $before = $node->sql("SELECT snowflake_pin('twitter'); SELECT snowflake_nextval(20)");

	$node->sql(sprintf $alter, 'UNLOGGED');
	is($node->sqlstate($_), '55000', "unlogged sequences refuse $_")
	  for $generate, "BEGIN; SELECT snowflake_reset(), snowflake_pin('javascript')";
	like($node->sql('SELECT problem FROM snowflake_status'), qr/unlogged/, '... and the status says why');
	$node->sql('CHECKPOINT');
	$node->crash;
	$node->start;
	$node->sql(sprintf $alter, 'LOGGED');
	cmp_ok($node->new_id, '>', $before + 0, '... and nothing is lost, even in a crash');
}

my ($report) = PostgreSQL::Test::Utils::run_command(
	[ 'check_postgres', '--action=sequence', '--host', $node->host, '--port', $node->port,
		'--dbuser', $node->sql('SELECT current_user') ]);
like($report, qr/^POSTGRES_SEQUENCE OK.*reserved_until=0%/, 'check_postgres finds the sequences empty');

$node->sql('DROP TABLE t');
is(blocks('SELECT snowflake_machine(1)', 'SELECT FROM snowflake_reset()'),
	'', 'a reset waits for a transaction that decoded');
is( blocks(
		$generate,
		'DROP EXTENSION snowflake; CREATE EXTENSION snowflake',
		'SELECT snowflake_advance(1)'),
	'',
	'DROP EXTENSION waits for a transaction that generated IDs, and lets it go on');
like(
	blocks('DROP EXTENSION snowflake', $generate),
	qr/ERROR:  55000: .*\nHINT: .* dropped/,
	'a new ID that waits for DROP EXTENSION fails clearly');

$node->sql('CREATE EXTENSION snowflake');
my $session = $node->session;
$session->query_safe($generate);
$node->sql(
	"DROP EXTENSION snowflake; CREATE EXTENSION snowflake; SELECT snowflake_pin('javascript')"
);
is($session->query_safe("$generate < 2 ^ 53"),
	't', 'an old session follows a new extension');
$node->sql('SELECT snowflake_reset()');

my $prepared =
  $session->query_safe("BEGIN; $generate; PREPARE TRANSACTION 'first'");
$session->quit;
is( $node->sqlstate(
		"BEGIN; $generate; PREPARE TRANSACTION 'second'; SELECT snowflake_currval()"),
	'55000',
	'snowflake_currval() ends with PREPARE TRANSACTION');
$node->set_clock('+1h');
my $highest = $node->new_id;
cmp_ok($highest, '>', $prepared,
	'a prepared transaction does not block a new reservation');
$node->crash;
$node->set_clock('+0');
$node->start;
cmp_ok($node->new_id, '>', $highest, '... nor does it after a crash');
is($node->sqlstate("SET lock_timeout = '50ms'; SELECT snowflake_reset()"),
	'55P03', '... but it blocks a reset');
$node->sql("COMMIT PREPARED 'first'; ROLLBACK PREPARED 'second'");

# With two IDs a millisecond and no waiting, these clients spend most of their
# time in reservations, so that is where the signals find them.  None can end
# before that, as its script is more than an hour's worth of IDs.
$node->sql(<<'SQL');
SELECT snowflake_reset(), snowflake_pin('epoch=2023-01-01 machine_bits=10 sequence_bits=1');
ALTER SYSTEM SET fsync = on;
SELECT pg_reload_conf();
SQL
my $script = "SET snowflake.max_drift = '1h';\n"
  . "COPY (SELECT snowflake_nextval(20) FROM generate_series(1, 1000)) TO stdout;\n" x 10_000;
my (@generated, $errors);
for my $round (1 .. 4)
{
	my @clients = map { { out => '', err => '' } } 1 .. 3;

	$_->{run} = $node->spawn($script, $_->{out} = $node->script(''), \$_->{err})
	  for @clients;
	$node->await(
		"SELECT count(*) = 3 FROM pg_stat_activity WHERE query LIKE 'COPY%'");
	$node->sql(
		join "SELECT pg_sleep(0.002);\n",
		map { "SELECT pg_${_}_backend(pid) FROM pg_stat_activity WHERE query LIKE 'COPY%';\n" }
		  ('cancel') x 25, 'terminate');
	for my $client (@clients)
	{
		$client->{run}->finish;
		push @generated, split /\n/, PostgreSQL::Test::Utils::slurp_file($client->{out});
		$errors .= $client->{err};
	}
}
my %seen = map { $_ => 1 } @generated;
like($errors, qr/57014.*57P01/s, 'backends were cancelled and terminated');
is(scalar keys %seen, scalar @generated, '... and no ID came twice');
$node->crash;
$node->start;
my $next = $node->new_id;
is(scalar(grep { $_ >= $next } @generated), 0, '... nor after a crash');

done_testing();
