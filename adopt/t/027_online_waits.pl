# An online job waits for locks without harming others, says for whom, and ends.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use IPC::Run;
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', conf => ['autovacuum = off']);
my $abandon = "CALL snowflake_abandon_adoption('orders');";
my $holder = $node->session;
my $pid = $holder->query_safe('SELECT pg_backend_pid()');
my ($job, $out, $err);

sub await_report
{
	my ($pattern) = @_;

	return $node->await("SELECT detail ~ '$pattern' FROM test.unfinished");
}

# CREATE INDEX CONCURRENTLY holds the table while it waits for every older snapshot.
for my $call ($ADOPT, $abandon)
{
	$node->open_shop(20);
	$node->stop_at($MIRRORING);
	$holder->query_safe('BEGIN; LOCK items IN SHARE UPDATE EXCLUSIVE MODE');
	$job = $node->spawn($call, \$out, \$err);
	await_report('waiting for public.items');
	my $index = $node->spawn('CREATE INDEX CONCURRENTLY ON items (quantity)', \$out, \my $index_err);
	$node->await("SELECT count(*) = 1 FROM pg_stat_activity WHERE query LIKE 'CREATE INDEX%' AND wait_event_type = 'Lock'");
	$holder->query_safe('COMMIT');
	$_->finish for $index, $job;
	unlike("$index_err$err", qr/ERROR/, "an index is built concurrently beside: $call");
	is($node->leftovers, '', 'and both end');
}

# A reader such as pg_dump holds a table.  Its workers would fail if the job queued for that.
$node->open_shop(20);
$node->stop_at('catching up');
my $work_tables = "SELECT string_agg(relname, ', ') FROM pg_class WHERE relname ~ '^snowflake_[a-z]+_\\d+\$'";
my $dumped = 'orders, items, ' . $node->sql($work_tables);
$holder->query_safe("BEGIN; LOCK $dumped IN ACCESS SHARE MODE");
$job = $node->spawn($ADOPT, \$out, \$err);
await_report("$MIRRORING.*waiting for .*: held by process $pid");
$node->pgbench_ok('-t 100', ["BEGIN; LOCK $dumped IN ACCESS SHARE MODE NOWAIT; COMMIT;\n\\sleep 5 ms"],
	'the job names a long reader, and does not queue behind it');

# Another session gets its turn between two tries.
my $other = $node->spawn($abandon, \$out, \my $other_err);
$job->finish;
like($err, qr/ERROR:  55006: another session/, 'a job that waits for a lock can be stopped');
await_report("discarding.*held by process $pid");
$node->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query LIKE 'CALL%'");
$other->finish;
like($node->messages("SET lock_timeout = 200; $_"), qr/ERROR:  55P03: .*\nDETAIL:  It is held by process $pid/, "lock_timeout ends: $_")
  for $ADOPT, $abandon;
$holder->query_safe('COMMIT');
$node->sql($abandon);
is($node->leftovers, '', 'abandoning ends once the reader has');

# A dump has listed the work tables, but not locked them, when a step is about to commit their end.
$node->sql(<<'SQL');
CREATE FUNCTION test.gate() RETURNS event_trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(2) FROM pg_event_trigger_dropped_objects()
    WHERE object_type = 'table' AND object_name ~ nullif(current_setting('test.gate_at', true), '');
END $$;
CREATE EVENT TRIGGER gate ON sql_drop EXECUTE FUNCTION test.gate();
SQL
for my $case ([ $ADOPT, 'log' ], [ $ADOPT, 'job' ], [ $abandon, 'copy' ])
{
	my ($call, $kind) = @$case;
	my @pg_dump = (qw(env -u PGAPPNAME pg_dump -j2 -Fd -f), $node->basedir . "/dump_$kind", $node->connstr('postgres'));

	$node->open_shop(20);
	$node->stop_at($MIRRORING);
	$holder->query_safe('SELECT pg_advisory_lock(2)');
	$job = $node->spawn("SET test.gate_at = 'snowflake_$kind'; $call", \$out, \$err);
	$node->await_wait('advisory');
	my $dump = IPC::Run::start(\@pg_dump, '2>', \my $dump_err);
	$node->await("SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = 'pg_dump' AND wait_event_type = 'Lock'");
	$holder->query_safe('SELECT pg_advisory_unlock(2)');
	$_->finish for $dump, $job;
	is($dump_err, '', "pg_dump -j2 begins while the $kind table is dropped");
	is($node->leftovers, '', 'and the call ends after it');
}
$node->sql('DROP FUNCTION test.gate CASCADE');

$node->open_shop(20);
$holder->query_safe('SET application_name = pg_dump');
like($node->messages("SET lock_timeout = 200; $ADOPT"), qr/55P03: .*\nDETAIL:  It is held by process $pid/,
	'a dump that has no lock yet is waited for, and named');
$holder->query_safe('RESET application_name');

# The table is never free: transactions overlap, and each takes longer than deadlock_timeout.
$node->open_shop(20);
my $slow = IPC::Run::start(
	[
		qw(pgbench -n -c 4 -T 600 -f),
		$node->script("\\set time random(200, 300)\nBEGIN;\nLOCK orders, items IN ROW EXCLUSIVE MODE;\n\\sleep :time ms\nCOMMIT;"),
		$node->connstr('postgres')
	],
	'>&', \$out);
$node->await("SELECT count(*) = 4 FROM pg_locks WHERE relation = 'orders'::regclass");
$node->sql("SET deadlock_timeout = 100; $ADOPT");
$slow->signal('ALRM');
ok($slow->finish, 'under slow transactions, none of them fails');
$node->adopted_ok('and the job ends');

# A grant on the schema
$node->open_shop(20);
$node->stop_at($MIRRORING);
$node->sql('GRANT USAGE ON SCHEMA public TO PUBLIC;' . $node->twice('DELETE FROM orders WHERE id = 1;'));
unlike($node->adopt, qr/has changed/, 'a grant on the schema costs no copy');
$node->adopted_ok('then');

# Catching up reads each entry of the log once, though a transaction that is older than all stays open.
$node->open_shop(2000);
$node->stop_at($LOGGING);
$holder->query_safe('BEGIN; SELECT pg_current_xact_id()');
$node->sql($node->twice('UPDATE orders SET amount = 0;'));
$node->stop_at('waiting for older');
$node->await("SELECT count(*) = 0 FROM pg_stat_activity WHERE usename = 'shop'");
my $reads = "SELECT idx_tup_read FROM pg_stat_user_indexes WHERE relname = 'snowflake_log_' || 'orders'::regclass::oid";
$node->await("SELECT ($reads) >= 2000");
is($node->sql($reads), 2000, 'the log is not read again under the lock');
$holder->query_safe('COMMIT');
$node->adopt;

# The switch looks only at the newest keys, also of a key that is wide already.
for my $case ([ "snowflake_lower_bound(now() + '1 hour')", qr/ERROR:  55000: .*not below the next ID/s ], [ 'snowflake_id(2)', qr/\A(?!.*ERROR)/s ])
{
	my ($key, $expected) = @$case;

	$node->open_shop(20);
	$node->sql('ALTER TABLE orders ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_id(1)');
	$node->stop_at($MIRRORING);
	$err = $node->before_switch(sub { $node->sql("INSERT INTO orders VALUES ($key, NULL, 0)") });
	like($err, $expected, "a key that comes just before the switch: $key");
}

# ... and in a partition
$node->open_shop(20);
$node->sql(<<'SQL', user => 'shop');
CREATE TABLE events (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE events_1 PARTITION OF events DEFAULT;
SQL
$err = $node->before_switch(sub { $node->sql("INSERT INTO events VALUES (snowflake_lower_bound(now() + '1 hour'))") },
	"CALL snowflake_adopt_online('events', 'id', 1);");
like($err, qr/ERROR:  55000: .*not below the next ID/s, 'a key that comes just before the switch, in a partition');

$holder->quit;
done_testing();
