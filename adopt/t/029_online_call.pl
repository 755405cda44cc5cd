# The arguments of snowflake_adopt_online, and what it tells its caller.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', conf => ['autovacuum = off']);
my $widen = "CALL snowflake_adopt_online('orders', 'id', widen_only => true);";
my $abandon = "CALL snowflake_abandon_adoption('orders');";
my $next_key = 'BEGIN; INSERT INTO orders (amount) VALUES (0) RETURNING id; ROLLBACK;';
my $files = "SELECT pg_relation_filenode('orders'), pg_relation_filenode('items')";

# Widen first, and switch later.
$node->open_shop(1500);
my $writers = $node->start_writers;
$node->sql($widen, user => 'shop');
$node->adopted_ok('widen_only, with no machine id');
is($node->sql("SELECT FROM setval('orders_id_seq', 2147483647); $next_key"), 2147483648, 'the sequence passes 2^31');
is($node->sql('SELECT pinned FROM snowflake_status'), 'f', 'and no layout is pinned');

my $before = $node->sql($files);
is(join(', ', $node->adopt =~ /report: (?!.*waiting for public)(\w+)/g), 'locking, dropping', 'a later plain call has only its switch to do');
is($node->sql($files), $before, 'and rewrites nothing');
cmp_ok($node->sql($next_key), '>', 2**40, 'new keys are then IDs');
is($node->stop_writers($writers), '', 'no writer fails');
$node->adopted_ok('after both calls');

$node->sql(<<'SQL', user => 'shop');
CREATE TABLE tickets (id int GENERATED ALWAYS AS IDENTITY (START 2147483647) PRIMARY KEY);
INSERT INTO tickets DEFAULT VALUES;
SQL
my $ticket = 'INSERT INTO tickets DEFAULT VALUES RETURNING id';
is($node->sql("CALL snowflake_adopt_online('tickets', 'id', widen_only => true); $ticket", user => 'shop'),
	2147483648, 'an identity passes 2^31');
is($node->sqlstate('INSERT INTO tickets VALUES (1)'), '428C9', 'and is still GENERATED ALWAYS');
cmp_ok($node->sql("CALL snowflake_adopt_online('tickets', 'id', 1); $ticket", user => 'shop'), '>', 2**40, 'until the plain call');
is($node->sqlstate("CALL snowflake_adopt_online('tickets', 'id', 1, widen_only => NULL)"), '22004', 'widen_only may not be null');

for my $call ('SELECT FROM snowflake_adopt', 'CALL snowflake_adopt_online')
{
	$node->sql(<<"SQL", user => 'shop');
DROP TABLE tickets;
CREATE TABLE tickets (id int GENERATED ALWAYS AS IDENTITY (MAXVALUE 2000000000) PRIMARY KEY);
$ticket;
$call('tickets', 'id', widen_only => true);
$ticket;
SQL
	$node->crash;
	$node->start;
	unlike($node->messages($ticket), qr/ERROR/, "an identity with its own limit repeats no number after a crash: $call");
}

# A job that stops
$node->open_shop(20);
$before = $node->schema_dump;
$node->stop_at($MIRRORING, $widen);
$node->sql($abandon, user => 'shop');
is($node->schema_dump, $before, 'a job with widen_only can be abandoned');

$node->stop_at($LOGGING, $widen);
like($node->messages($ADOPT, user => 'shop'), qr/55000: .* only to widen it\nHINT:  Pass widen_only/, 'it does not go on without widen_only');
unlike($node->messages($widen, user => 'shop'), qr/ERROR|has changed|report: copying/, 'but with it');
is($node->key_types . '|' . $node->sql($next_key), 'bigint|bigint|21', 'and keeps the default');

$node->open_shop(20);
$node->stop_at($MIRRORING);
unlike($node->messages($widen, user => 'shop'), qr/ERROR|report: copying/, 'a plain job may go on with widen_only');
is($node->key_types . '|' . $node->sql($next_key), 'bigint|bigint|21', 'and then keeps the default too');

$node->open_shop(20);
$node->stop_at('validating items', $widen);
$node->adopt;
cmp_ok($node->sql($next_key), '>', 2**40, 'once the columns are wide, a plain call ends the job and switches');
$node->adopted_ok('then');

# Arrays, changed in both modes of the trigger
my $with_arrays = "CALL snowflake_adopt_online('orders', 'id', 1, '{lists.ids, lists.few}');";
my $lists = 'SELECT md5(l::text) FROM lists l ORDER BY ids';
for my $stop ('copying public.lists', 'catching up with public.lists', $MIRRORING)
{
	$node->open_shop(20);
	$node->sql(<<'SQL', user => 'shop');
CREATE TABLE lists (ids int[] PRIMARY KEY, few smallint[], touched int);
CREATE INDEX ON lists USING gin (few);
INSERT INTO lists SELECT ARRAY[n, -n], ARRAY[n] FROM generate_series(1, 9) n;
UPDATE lists SET few = ARRAY(SELECT hashint4(n) % 32768 FROM generate_series(1, 9999) n) WHERE ids[1] = 1;
SQL
	$node->stop_at($stop, $with_arrays);
	$node->sql(<<'SQL');
INSERT INTO lists VALUES ('{}', '{}'), ('[0:1][5:6]={{1,NULL},{-2147483648,4}}', '{-32768,NULL}'), ('{0}', NULL);
UPDATE lists SET touched = 1 WHERE ids[1] < 3;
UPDATE lists SET ids = ids || 7, few = few || 7::smallint WHERE ids[1] = 3;
DELETE FROM lists WHERE ids[1] = 4;
SQL
	$before = $node->sql($lists);
	$node->sql($with_arrays, user => 'shop');
	is($node->sql("SELECT pg_typeof(ids), pg_typeof(few) FROM lists WHERE few @> '{-32768}'; $lists"),
		"bigint[]|bigint[]\n$before", "arrays are widened, with changes before: $stop");
}

$node->open_shop(20);
like($node->adopt, qr/report: building index 2 of 2 for public.orders: 40 of about 40 rows copied, about [\d:]+ left/,
	'a report has the rows and the time left');

# Messages.  The test's own reports are turned off.
$node->sql('ALTER EVENT TRIGGER watch DISABLE');
$node->open_shop(20);
$node->sql("CREATE TABLE t$_ (id int PRIMARY KEY REFERENCES orders)", user => 'shop') for 1 .. 8;
my $started = time;
my $messages = $node->adopt;
cmp_ok(scalar(() = $messages =~ /NOTICE/g), '<=', 1 + (time - $started + 1) / 5, 'a small job sends one notice, and one every five seconds');
is(scalar(() = $messages =~ /Changes the type/g), 1, 'which says each thing once');
like($messages, qr/public.t1.id, public.t2.id/, 'for all that it concerns');
unlike($messages, qr/CONTEXT/, 'and has no context');

$node->open_shop(20);
my $old = $node->session;
my $pid = $old->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_backend_pid()');
$node->sql("UPDATE pg_class SET relpages = 99999 WHERE relname = 'items'");
my $job = $node->spawn($node->must_not_hang . $ADOPT, \my $out, \my $err);
$job->pump until ($err // '') =~ /NOTICE: .* waiting for older transactions: process $pid|ERROR/;
$old->quit;
$job->finish;
unlike($err, qr/ERROR|CONTEXT/, 'a job that waits says for whom');
like($err, qr/NOTICE: .* building index 1 of 1 for public.items/, 'and a long step is announced');

$node->open_shop(20);
$node->sql('CREATE MATERIALIZED VIEW keys AS SELECT id FROM orders', user => 'shop');
like($node->messages($_, user => 'shop'), qr/\A(?!.*CONTEXT).*ERROR/s, "an error has no context: $_")
  for $ADOPT, "BEGIN; $ADOPT", "CALL snowflake_adopt_online('orders', 'nope', 1)", $abandon, "BEGIN; $abandon";

# The work tables need locks too.
$node->open_shop(20);
$node->sql("CREATE TABLE t$_ (id int PRIMARY KEY REFERENCES orders)", user => 'shop') for 1 .. 16;
$node->append_conf('postgresql.conf', 'max_locks_per_transaction = 12');
$node->restart;
is($node->sql("SELECT kind FROM snowflake_adopt('orders', 'id', 1, dry_run => true) WHERE kind IN ('blocker', 'online')"),
	'online', 'a dry run shows a lock table that is too small for the switch alone');
my ($setting) = $node->messages($ADOPT) =~ /55000: .*Raise the setting to (\d+)/s;
$node->append_conf('postgresql.conf', "max_locks_per_transaction = $setting");
$node->restart;
is($node->sqlstate($ADOPT), 'success', 'and the error names a setting that is enough');

done_testing();
