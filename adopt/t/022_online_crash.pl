# snowflake_adopt_online after a crash, a cancel, a failover or a restore: the
# application works, and the job can go on or be abandoned.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', allows_streaming => 1);
my $is_hanging = "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND application_name = 'hanging')";

# Starts a call that hangs at the end of the step that makes this report, with
# that step's work done and not committed.
sub hang_at
{
	my ($report) = @_;
	my $job = $node->spawn("SET test.hang_at = '$report'; $ADOPT", \my $out, \my $err);

	$node->await("SELECT $is_hanging");
	return $job;
}

$node->open_shop(1500);
for my $report (
	'making work tables for public.orders', 'locking public.orders', 'locking public.items',
	'copying public.orders', 'copying public.items',
	'index 1 of 2', 'index 2 of 2', 'index 1 of 1', 'catching up with public.orders',
	'catching up with public.items', 'waiting', $MIRRORING, 'analyzing public.orders',
	'validating orders', 'validating items')
{
	my $writers = $node->start_writers;
	my $job = hang_at($report);

	$node->crash;
	$_->finish for $job, $writers->{process};
	$node->start;
	$node->ledger_ok("kill -9 just before: $report");
}
my $writers = $node->start_writers;
unlike($node->adopt, qr/copying/, 'the last call does only what is left');
is($node->stop_writers($writers), '', 'no writer fails');
$node->adopted_ok('after all crashes');

# Abandoning
for my $report ('copying', $LOGGING, $MIRRORING, 'analyzing')
{
	$node->open_shop(100);
	my $before = $node->schema_dump;
	my $job = hang_at($report);

	$node->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'hanging'");
	$job->finish;
	$node->sql($node->twice('DELETE FROM orders WHERE id = 1;'), user => 'clerk');
	$node->sql("CALL snowflake_abandon_adoption('orders')", user => 'shop');
	is($node->schema_dump, $before, "cancelled before $report and abandoned: the schema is as it was");
	$node->ledger_ok('and the rows are right');
}

$node->stop_at('validating items');
like($node->messages("CALL snowflake_abandon_adoption('orders')", user => 'shop'),
	qr/WARNING: .* items_order_id_fkey on public.items stays NOT VALID\nDETAIL: .*\nLOCATION/, 'after the switch, abandoning names what is left');

# Another session takes a running job over, or abandons it.
for my $other ("SET test.stop_at = '$MIRRORING'; $ADOPT", "CALL snowflake_abandon_adoption('orders')")
{
	$node->open_shop(100);
	my $old = $node->session;
	$old->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	my $first = $node->spawn($ADOPT, \my $out, \my $err);
	$node->await("SELECT detail ~ 'waiting for older' FROM test.unfinished");
	my $second = $node->spawn($other, \my $other_out, \my $other_err);

	$first->finish;
	like($err, qr/ERROR:  55006: another session/, "a running call gives way to: $other");
	$old->quit;
	$second->finish;
}
is($node->leftovers, '', 'which leaves nothing');

# A dump holds the job, whose copies are made anew.
$node->stop_at($MIRRORING);
my $restored = OnlineNode->launch('restored');
my $dump = $node->basedir . '/dump';
$restored->sql('DROP FUNCTION watch CASCADE; DROP SCHEMA test CASCADE');
$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'dump during a job');
$restored->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'postgres', $dump ], 'restore');
$restored->sql($node->twice('DELETE FROM orders WHERE id = 1;'), user => 'clerk');
like($restored->adopt, qr/public.orders has changed/, 'the restored job starts again');
$restored->adopted_ok('after a restore');
$restored->stop;

# A standby is out of reach during the whole job.  Its slot keeps pruning from ending its snapshot.
$node->sql("CALL snowflake_abandon_adoption('orders')");
$node->sql("SELECT pg_create_physical_replication_slot('away', true)");
my $away = $node->launch_copy('away',
	conf => [ 'primary_slot_name = away', 'hot_standby_feedback = on', 'max_standby_streaming_delay = 0' ]);
$node->wait_for_catchup($away);
my $unknown = $away->spawn("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(600);", \my $rows, \my $conflict);
$away->await_wait('PgSleep');
$node->await('SELECT xmin IS NOT NULL FROM pg_replication_slots');
$away->cut_off;
$node->adopt;
$away->enable_streaming($node);
$away->reload;
$node->wait_for_catchup($away);
$away->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
$unknown->finish;
like($conflict, qr/40001: .*conflict with recovery\n.*row versions/, "a standby's snapshot that the job could not wait for is ended");
$away->stop;
$node->await('SELECT NOT active FROM pg_replication_slots');
$node->sql("SELECT pg_drop_replication_slot('away')");

$node->open_shop(100);
$node->stop_at($MIRRORING);

# A standby's snapshot is waited for, and a promoted standby goes on.
my $standby = $node->launch_copy('standby', conf => [ 'hot_standby_feedback = on', 'wal_receiver_status_interval = 1' ]);
$node->adopt;
$node->wait_for_catchup($standby);
is($standby->sql('SELECT count(*), pg_typeof(min(id)) FROM orders'), '100|bigint', 'a standby follows the switch');
$node->open_shop(100);
$node->wait_for_catchup($standby);
my $reader = $standby->session;
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$node->await('SELECT backend_xmin IS NOT NULL FROM pg_stat_replication');
my $job = $node->spawn($ADOPT, \my $out, \my $err);
$node->await("SELECT detail ~ 'waiting for older transactions: on a standby' FROM test.unfinished");
$writers = $node->start_writers;
$node->wait_for_catchup($standby);
is($node->key_types, 'integer|integer', "the switch waits for a standby's snapshot");
is($node->sql("SELECT snowflake_adopt.online_end_standby_snapshots('orders', pg_snapshot_xmax(pg_current_snapshot()))", user => 'shop'),
	'f', 'which no owner can end');
$node->crash;
$_->finish for $job, $writers->{process};
$reader->quit;
$standby->promote;
$writers = $standby->start_writers;
unlike($standby->adopt, qr/copying/, 'after a failover the job goes on');
is($standby->stop_writers($writers), '', 'no writer fails');
$standby->adopted_ok('after a failover');

done_testing();
