# snowflake_adopt() under traffic: it takes all its locks or none, and the
# application is never the victim.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use IPC::Run;
use PostgreSQL::Test::Utils;
use AdoptNode;
use Test::More;

# The adoption's margins grow with deadlock_timeout, and a busy machine needs wide ones.
my $node = AdoptNode->launch(
	'main',
	conf => [
		'client_min_messages = warning',
		'autovacuum_naptime = 1s',
		'deadlock_timeout = 10s',
		'fsync = off'
	]);
my $adopt = q{SELECT count(*) FROM snowflake_adopt('orders', 'id', 1) WHERE kind = 'widen'};
my $waiting = 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted';

# Makes the key narrow again, in the application's order of locks.
my $undo = <<~'SQL';
	BEGIN;
	LOCK items, orders;
	ALTER TABLE items ALTER order_id TYPE integer;
	ALTER TABLE orders ALTER id SET DEFAULT nextval('orders_id_seq'), ALTER id TYPE integer;
	COMMIT;
	SQL

$node->sql(<<~'SQL');
	CREATE TABLE orders (id serial PRIMARY KEY, total integer NOT NULL DEFAULT 0);
	CREATE TABLE items (order_id integer REFERENCES orders);
	CREATE TABLE other (id bigint PRIMARY KEY DEFAULT snowflake_id(1));
	INSERT INTO orders (total) SELECT 0 FROM generate_series(1, 100);
	INSERT INTO items SELECT id FROM orders;
	SQL

# Transactions that read "items" and then update "orders".  Some call the old
# sequence first, as Hibernate does, and some generate an ID.

my $script = $node->script(<<~'SQL');
	\set id random(1, 100)
	BEGIN;
	\if :client_id = 0
	SELECT nextval('orders_id_seq');
	\elif :client_id = 1
	INSERT INTO other DEFAULT VALUES;
	\endif
	SELECT count(*) FROM items WHERE order_id = :id;
	\sleep 10 ms
	UPDATE orders SET total = total + 1 WHERE id = :id;
	COMMIT;
	SQL
delete local $ENV{PGAPPNAME};
my $traffic = IPC::Run::start(
	[ qw(pgbench -n -c 4 -T 600 --random-seed=1 -f), $script, $node->connstr('postgres') ],
	'>', \my $stdout, '2>', \my $stderr);
$node->await('SELECT sum(total) > 0 FROM orders');

my $successes = 0;
for (1 .. 20)
{
	$successes++ if $node->sql($adopt) == 2;
	$node->sql($undo);
}
is($successes, 20, 'it gets past transactions that lock in the opposite order');
is($node->sql(q{SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'}),
	4, 'all clients live');
unlike(slurp_file($node->logfile), qr/ERROR:  (?!canceling autovacuum)|deadlock/, 'and none had an error');
$traffic->kill_kill;
$node->await(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'});

# A long transaction

my $holder = $node->session;
$holder->query_safe('BEGIN; SELECT FROM items');
like(
	$node->messages("SET lock_timeout = '300ms'; $adopt"),
	qr/55P03: could not lock public\.items within lock_timeout\nDETAIL: .*process \d+/,
	'it gives up at lock_timeout, and names the table and its holder');

my $adopter = $node->spawn($adopt, \my $widened, \my $errors);
$node->await($waiting);
is($node->sql('SELECT count(*) FROM items; SELECT count(*) FROM orders'),
	"100\n100", 'while it tries, others get their turn');
$node->await($waiting);
$holder->query_safe('LOCK items; UPDATE orders SET total = 0; COMMIT');
$adopter->finish;
is("$widened$errors", "2\n", 'the long one may lock more, and then it is the adoption\'s turn');
$node->sql($undo);

# A transaction that is about to look for a deadlock, for reasons of its own.
# The adoption must not be part of a cycle at that moment.

my $blocker = $node->session;

# Returns whether the three were seen waiting for each other in a cycle.
sub make_cycle
{
	my ($seconds) = @_;
	my $timeout = "SET deadlock_timeout = '${seconds}s'";
	my $waiters = q{SELECT count(*) FROM pg_locks WHERE NOT granted};

	$blocker->query_safe("BEGIN; $timeout; SELECT pg_advisory_xact_lock(1)");
	$holder->query_until(qr/started/, <<~"SQL");
		BEGIN;
		$timeout;
		SELECT FROM items;
		\\echo started
		SELECT pg_advisory_xact_lock(1);
		COMMIT;
		SQL
	$node->await('SELECT count(waitstart) > 0 FROM pg_locks');
	my $since = $node->sql('SELECT min(waitstart) FROM pg_locks');
	my $has_looked = "now() > timestamptz '$since' + '$seconds s'";

	# A try lasts up to half the timeout, so this one would still wait when the holder looks.
	my $try = $node->spawn(<<~"SQL", \my $busy, \*STDERR);
		$timeout;
		SELECT pg_sleep_until(timestamptz '$since' + 0.6 * interval '$seconds s');
		SELECT snowflake_adopt.adopt_try_locks(ARRAY[('orders'::regclass, 'AccessExclusiveLock'),
			('items'::regclass, 'AccessExclusiveLock')]::snowflake_adopt.adopt_lock[], '1 hour');
		SQL
	$node->await("SELECT ($waiters) = 2 OR $has_looked");
	$blocker->query_until(qr/started/, "\\echo started\nSELECT FROM orders; COMMIT;\n");
	$node->await("SELECT ($waiters) = 3 OR $has_looked");
	my $is_cycle = $node->sql($waiters) == 3;

	$try->finish;
	$_->query('SELECT') for $blocker, $holder;
	return $is_cycle;
}

# A busy machine may miss the moment, so try again with more time.
ok(make_cycle(8) || make_cycle(30) || make_cycle(100), 'it closes a cycle shortly before another looks');
unlike(slurp_file($node->logfile), qr/deadlock detected/, 'and is gone by then');
$_->quit for $holder, $blocker;

# CREATE INDEX CONCURRENTLY holds a lock while it waits for older snapshots,
# and a call cannot give up its own.

$holder = $node->session;
$holder->query_safe('BEGIN; UPDATE orders SET total = 0');
my $indexer = $node->spawn('CREATE INDEX CONCURRENTLY total ON orders (total)', \my $out, \my $index_errors);
$node->await($waiting);
$adopter = $node->spawn("SET statement_timeout = '${PostgreSQL::Test::Utils::timeout_default}s';
	SET client_min_messages = notice; SET deadlock_timeout = '200ms'; $adopt", \$widened, \$errors);
my $holder_pid = $holder->query_safe('SELECT pg_backend_pid()');
$adopter->pump until $errors =~ /DETAIL.*\n/;
like($errors, qr/NOTICE: .* waiting for a lock on public.orders\nDETAIL: .*process $holder_pid\b/,
	'it says who is in the way');
$holder->query_safe('COMMIT');
$holder->quit;
$_->finish for $adopter, $indexer;
like($errors, qr/40P01: .* waits for this transaction/, 'it gives way to an index that waits for it');
is($index_errors . $node->sql(q{SELECT indisvalid FROM pg_index WHERE indexrelid = 'total'::regclass}),
	't', 'which is then built');

# Transactions that overlap, and that each last longer than a usual try.

$traffic = IPC::Run::start(
	[
		qw(pgbench -n -c 4 -T 600 -f), $node->script(<<~'SQL'), $node->connstr('postgres')
			\set pause random(150, 250)
			BEGIN;
			SELECT count(*) FROM orders;
			\sleep :pause ms
			COMMIT;
			SQL
	],
	'>', \$stdout, '2>', \$stderr);
$node->await(q{SELECT count(*) = 4 FROM pg_locks WHERE relation = 'orders'::regclass});
is( $node->messages(
		"SET deadlock_timeout = '10ms'; SET lock_timeout = '${PostgreSQL::Test::Utils::timeout_default}s'; $adopt"),
	'', 'it waits longer step by step, until it gets past them');
$traffic->kill_kill;
$node->sql($undo);

# Autovacuum, slowed down so that it would not finish

$node->sql(<<~'SQL');
	ALTER TABLE items SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
	INSERT INTO items SELECT NULL FROM generate_series(1, 500000);
	SQL
$node->await(q{SELECT count(*) > 0 FROM pg_stat_progress_vacuum WHERE relid = 'items'::regclass});
is($node->sql("SET lock_timeout = '${PostgreSQL::Test::Utils::timeout_default}s'; $adopt"), 2, 'autovacuum gives way');

done_testing();
