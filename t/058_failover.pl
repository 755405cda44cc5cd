# Servers that share a machine id: a promoted standby, and a clone.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use POSIX qw(strftime);
use SnowflakeNode;
use Test::More;

my $primary = SnowflakeNode->launch(
	'primary',
	allows_streaming => 1,
	clock => '+0',
	conf => [ 'autovacuum = off', 'wal_sender_timeout = 0', 'wal_receiver_timeout = 0' ]);
$primary->create_database($_) for qw(idle unused);
$primary->sql('CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20))');
$primary->new_id(db => 'idle');

# The standby's clock is behind by skew.  Both clocks move on by 20 s while
# it is cut off, and the primary bursts ahead of its clock at the end.
# Otherwise they stand still, since a slow replay would lower the estimate.
my $start = time;
my $offset = 0;

sub moment
{
	my ($seconds) = @_;

	return strftime('%F %T', gmtime $start + $seconds);
}

for my $skew (0, 3, 3600)
{
	$primary->set_clock(moment($offset += 600));
	my $standby = $primary->launch_copy("behind$skew", clock => moment($offset - $skew));
	$primary->sql('INSERT INTO t DEFAULT VALUES');
	$primary->wait_for_catchup($standby);
	$standby->cut_off;

	$primary->set_clock(moment($offset += 20));
	$standby->set_clock(moment($offset - $skew));
	my %highest = map { $_ => $primary->new_id(db => $_) } 'idle', $skew == 3600 ? 'unused' : ();
	$highest{postgres} = $primary->sql(
		'SELECT max(snowflake_nextval(20)) FROM (SELECT generate_series(1, 3000000)) s');

	$standby->promote;

	# The usual script after a failover must not pass for a new reservation.
	$standby->sql("SELECT setval('snowflake_internal.reserved_until', last_value + 1000) FROM snowflake_internal.reserved_until");
	cmp_ok($standby->new_id(db => $_), '>', $highest{$_},
		"a standby $skew s behind starts above the old primary, in database $_")
	  for sort keys %highest;
	cmp_ok($standby->seconds_ahead, '<', $skew + ($skew ? 20 : 3), '... and not far above');
	$standby->stop;
}

# Replay lags by an hour, and the clocks agree.
$primary->set_clock("+$offset");
my $lagging = $primary->launch_copy('lagging', clock => "+$offset");
my $insert = 'INSERT INTO t DEFAULT VALUES';
$primary->sql($insert);
$primary->wait_for_catchup($lagging);
$lagging->sql('SELECT pg_wal_replay_pause()');
$primary->sql($insert);
$lagging->await("SELECT pg_get_wal_replay_pause_state() = 'paused'");
$offset += 3600;
$_->set_clock("+$offset") for $primary, $lagging;
for (1 .. 3)
{
	$primary->sql($insert);
	$primary->wait_for_catchup($lagging, 'flush');
}
$lagging->promote;
cmp_ok($lagging->seconds_ahead, '<', 60, 'a lag is not taken for a clock that is far behind');
$lagging->set_clock('+' . ($offset + 75));
is($lagging->sql('SELECT drift, problem FROM snowflake_status', db => 'idle'),
	'00:00:00|', '... and the clock passes the estimate of a database that stays idle');
cmp_ok($lagging->seconds_ahead(db => 'idle'), '<=', 0, '... whose first ID then has the right time');
$lagging->stop;

my $wrong = $primary->launch_copy('wrong', clock => "+$offset");
$primary->sql($insert);
$primary->wait_for_catchup($wrong);
$wrong->cut_off;
$wrong->set_clock('+' . ($offset + 86_400));
$wrong->promote;
$wrong->set_clock("+$offset");
cmp_ok($wrong->seconds_ahead, '<', 60, 'a clock that was wrong at the promotion leaves no trace');
$wrong->stop;

# Nothing uses the extension until long after the promotion, on real clocks.
my $origin = SnowflakeNode->launch('origin', allows_streaming => 1);
$origin->sql('SELECT snowflake_nextval(20); CREATE TABLE flush ()');
for my $work ('SELECT', 'CREATE TABLE more (); SELECT pg_switch_wal()')
{
	my $late = $origin->launch_copy('late' . length $work, conf => ['snowflake.max_drift = 0']);

	# However slow its start was, the standby is up to date for the last commit.
	$origin->wait_for_catchup($late);
	$origin->sql('TRUNCATE flush');
	$origin->wait_for_catchup($late);
	$late->promote;
	is($late->sql("SELECT pg_sleep(4); $work; SELECT drift FROM snowflake_status") =~ s/.*\n//sr,
		'00:00:00', "the estimate counts from the promotion, after: $work");
	$late->stop;
}
$origin->stop;

# A synchronous standby that is down.
my $standby = $primary->launch_copy('sync', clock => '-1d');
$primary->sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()");
$primary->await("SELECT sync_state = 'sync' FROM pg_stat_replication");
$primary->sql('SELECT snowflake_reset()', db => 'unused');
$standby->stop;
$primary->set_clock('+' . ($offset += 600));

my @outputs;
my @statements = (
	'SELECT snowflake_nextval(20)',
	'SELECT snowflake_nextval(20)',    # relies on the reservation of the first
	'BEGIN; SAVEPOINT s; SELECT snowflake_nextval(20); ROLLBACK TO s; COMMIT',
	"\\c idle\nSELECT snowflake_advance(snowflake_compose(now() + '1 hour', 0, 0))",
	"\\c unused\nSELECT snowflake_pin('javascript')");
my @clients = map {
	my $client = $primary->spawn($statements[$_], \$outputs[$_], \*STDERR);

	$primary->await(
		"SELECT count(*) = $_ + 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
	$client;
} 0 .. $#statements;
is(scalar(grep { $_->pumpable } @clients), scalar @statements,
	'a bare SELECT, a pin and an advance wait for a synchronous standby');
like($primary->sql('SET synchronous_commit = local; SELECT snowflake_nextval(20)'),
	qr/^\d+$/, '... unless synchronous_commit says otherwise');
is($primary->sql('SELECT snowflake_machine((1::bigint << 40) + 4096), pinned FROM snowflake_status'),
	'1|t', '... and reading does not');

$standby->start;
$_->finish for @clients;
$primary->stop('immediate');
$standby->restart;    # so that only the reservation is left to go by
$standby->promote;
$standby->sql("ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()");
cmp_ok($standby->new_id, '>', $outputs[2] + 0, 'after the failover, IDs exceed those selected');
is($standby->sql("SELECT snowflake_current_layout() = 'javascript'", db => 'unused'),
	't', '... and the pin has arrived');

# Two servers see the same 1,000 milliseconds, with one ID in each.
$primary->start;
$primary->sql('ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()');
my $minute = $primary->sql("SELECT date_trunc('minute', localtimestamp) + '1 day'") =~ s/:00$//r;
my @sessions = map { $_->session } $primary, $standby;
my ($same_time, $same_id) = (0, 0);
my %sequences;
for my $ms ('000' .. '999')
{
	$_->set_clock("$minute:00.${ms}5") for $primary, $standby;
	my @ids = map { $_->query_safe('SELECT snowflake_nextval(20)') } @sessions;

	$same_time += $ids[0] >> 22 == $ids[1] >> 22;
	$same_id += $ids[0] == $ids[1];
	$sequences{ $ids[0] & 4095 } = 1;
}
$_->quit for @sessions;
is($same_time, 1000, 'a clone generates IDs in the same milliseconds');

# Picks from 1,024 numbers give about 638 different ones; from half as many, at most 512.
cmp_ok(scalar keys %sequences, '>', 560, '... each of which starts at one of about a thousand numbers');

# One meeting is to be expected.  Chance gives ten once in ten million runs.
cmp_ok($same_id, '<', 10, '... so the two seldom meet');

done_testing();
