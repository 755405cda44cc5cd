# snowflake_adopt_online loses no write, and shows no transaction a wrong table.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', allows_streaming => 'logical', conf => ['max_prepared_transactions = 1']);

# More than one batch of pages.
$node->open_shop(2000);
$node->sql($node->twice('ALTER TABLE orders SET (fillfactor = 10); UPDATE orders SET note = repeat(code, 200); '
	  . 'INSERT INTO orders SELECT n, NULL, n, repeat(md5(n::text), 20) FROM generate_series(2001, 3500) n;'));
my $writers = $node->start_writers('prepared');
$node->adopt;
is($node->stop_writers($writers), '', 'no writer fails, at any isolation level');
$node->adopted_ok('under pgbench');

# Each kind of change, in both modes of the trigger.
my $changes = $node->twice(<<'SQL');
COPY orders FROM STDIN;
901	copied	1	\N
902	copied too	2	\N
\.
UPDATE orders SET id = id + 1000 WHERE id BETWEEN 10 AND 20;
UPDATE items SET line = line - 1;
DELETE FROM orders WHERE id BETWEEN 30 AND 40;
INSERT INTO orders VALUES (50, 'x', 0), (903, 'y', 0) ON CONFLICT (id) DO UPDATE SET code = 'upserted';
UPDATE orders SET note = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 999) n) WHERE id = 51;
UPDATE orders SET amount = 0 WHERE id = 51;
INSERT INTO orders SELECT n, n, n FROM generate_series(2000, 3000) n;
BEGIN; DELETE FROM orders WHERE id = 60; SAVEPOINT s; DELETE FROM orders; ROLLBACK TO s; COMMIT;
BEGIN; DELETE FROM orders WHERE id = 61; PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p';
UPDATE orders SET code = code || ' freed' WHERE id IN (70, 71);
RESET ROLE; SET session_replication_role = replica;
UPDATE orders SET amount = 0 WHERE id = 80;
RESET session_replication_role; SET ROLE clerk;
SQL

# This gives order 71's code to a new row before 71's own triggers have fired.
my $overtake = $node->twice(<<'SQL');
CREATE FUNCTION "orders overtake"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO orders VALUES (904, 'c71', 0);
    UPDATE orders SET amount = 1 WHERE id = 71;
    RETURN NULL;
END $$;
CREATE TRIGGER overtake AFTER UPDATE ON orders FOR EACH ROW WHEN (NEW.code = 'c70 freed') EXECUTE FUNCTION "orders overtake"();
SQL

for my $stop ($LOGGING, $MIRRORING)
{
	$node->open_shop(100);
	$node->sql($overtake, user => 'shop');
	$node->stop_at($stop);
	$node->sql("SET ROLE clerk; $changes");
	unlike($node->adopt, qr/has changed/, "after $stop, the job goes on");
	$node->adopted_ok("changes at $stop");

	$node->open_shop(100);
	$node->stop_at($stop);
	$node->sql($node->twice("TRUNCATE orders CASCADE; INSERT INTO orders VALUES (1, 'again', 1);"), user => 'clerk');
	$node->adopt;
	$node->adopted_ok("TRUNCATE at $stop");
}

# Writers that fight over few keys, codes and ranges, in subtransactions, meet
# their conflicts in the table, and never in the copy.
$node->open_shop(10);
$node->sql(<<'SQL', user => 'shop');
CREATE TABLE seats (id serial PRIMARY KEY, code int UNIQUE, span int4range, note text, EXCLUDE USING gist (span WITH &&));
CREATE UNIQUE INDEX ON seats ((code / 2)) WHERE note IS NULL;
CREATE FUNCTION fight(a int, b int, kind int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    context text;
BEGIN
    CASE kind
    WHEN 0 THEN INSERT INTO seats VALUES (a, b, int4range(b, b + 2)) ON CONFLICT (id) DO UPDATE SET code = b;
    WHEN 1 THEN UPDATE seats SET id = b, note = NULL WHERE id = a;
    WHEN 2 THEN UPDATE seats SET code = code - 1, span = int4range(lower(span) - 1, upper(span) - 1) WHERE code > a;
    WHEN 3 THEN WITH gone AS (DELETE FROM seats WHERE id IN (a, b) RETURNING *)
                INSERT INTO seats SELECT a + b - id, code, span, note FROM gone ORDER BY id;
    WHEN 4 THEN UPDATE seats SET note = (SELECT string_agg(md5(n::text), '') FROM generate_series(b, 200) n) WHERE id = a;
    WHEN 5 THEN DELETE FROM seats WHERE id = a;
    END CASE;
    ASSERT b % 7 > 0;
EXCEPTION WHEN integrity_constraint_violation OR transaction_rollback OR assert_failure THEN
    GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
    IF SQLERRM ~ 'snowflake_' OR context ~ 'snowflake_' THEN
        RAISE;
    END IF;
END $$;
SQL
$node->stop_at($MIRRORING, "CALL snowflake_adopt_online('seats', 'id', 1)");
{
	local $ENV{PGOPTIONS} = '-c deadlock_timeout=10ms';
	my $fight = 'SELECT fight((random() * 30)::int, (random() * 30)::int, floor(random() * 6)::int);';

	$node->pgbench_ok(
		'-c 4 -t 200',
		[ map { "\\set seed random(1, 1000)\nBEGIN ISOLATION LEVEL $_; SELECT setseed(:seed / 1000.0);\n$fight\n$fight\nCOMMIT;" }
			  'READ COMMITTED', 'REPEATABLE READ' ],
		'no error comes from the copy');
}
my $seats = $node->sql('TABLE seats ORDER BY id');
$node->sql("CALL snowflake_adopt_online('seats', 'id', 1)");
is($node->sql('VACUUM FREEZE seats; TABLE seats ORDER BY id'), $seats, 'which ends with the same rows');

# A snapshot from before the copy holds up the switch, and nobody else.
$node->open_shop(100);
my $old = $node->session;
$old->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_backend_pid()');
my $job = $node->spawn($ADOPT, \my $out, \my $err);
$node->await("SELECT detail ~ 'waiting for older' FROM test.unfinished");
$node->await_wait('PgSleep');
$node->sql($node->must_not_hang . $node->twice('UPDATE orders SET amount = 0 WHERE id = 1;'));
is($old->query_safe('SELECT count(*), sum(amount) FROM orders'), '100|5050', 'an old snapshot keeps its rows');
$old->query_safe($node->twice('DELETE FROM orders WHERE id = 2; UPDATE orders SET amount = 0 WHERE id = 3;'));
is($node->key_types, 'integer|integer', 'the switch waits for it');
$old->query_safe('COMMIT');
$job->finish;
$node->adopted_ok('a writer with an old snapshot');

# So does one that another transaction takes over while the job waits.
$node->open_shop(100);
my $heir = $node->session;
my $heir_pid = $heir->query_safe('SELECT pg_backend_pid()');
my $snapshot = $old->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_export_snapshot()');
$job = $node->spawn($ADOPT, \$out, \$err);
$node->await("SELECT detail ~ 'waiting for older' FROM test.unfinished");
$node->await_wait('PgSleep');
$heir->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$snapshot'");
$old->query_safe('COMMIT');
$node->await("SELECT NOT EXISTS (SELECT FROM test.unfinished WHERE detail !~ 'process $heir_pid')");
is($heir->query_safe('SELECT count(*) FROM orders'), '100', 'an imported snapshot keeps its rows');
$heir->quit;
$job->finish;

# A later snapshot spans the switch.  It is taken while the job waits for a lock.
$node->open_shop(100);
$old->query_safe('BEGIN');
$node->stop_at($MIRRORING);
$old->query_safe('LOCK items IN ACCESS SHARE MODE');
$job = $node->spawn($ADOPT, \$out, \$err);
$node->await("SELECT detail ~ '$MIRRORING' FROM test.unfinished");
my $spanning = $node->session;
$spanning->query_safe('PREPARE amount AS SELECT amount FROM orders WHERE id = $1; PREPARE key AS SELECT id FROM orders');
$spanning->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
is( $node->sqlstate(
		$node->must_not_hang
		  . $node->twice('UPDATE orders SET amount = 0 WHERE id = 1; DELETE FROM orders WHERE id = 2;')),
	'success', 'writers pass while a long transaction keeps the switch out');
$old->query_safe('COMMIT');
$job->finish;
is($node->key_types, 'bigint|bigint', 'the switch tries again');
is($spanning->query_safe('SELECT count(*), sum(amount), (SELECT count(*) FROM items) FROM orders'),
	'100|5050|100', 'a snapshot that spans the switch keeps its rows');
is($spanning->query_safe('EXECUTE amount(2)'), '2', 'through an index too');
is($spanning->query_safe($node->twice('INSERT INTO items VALUES (1, 2, 0), (3, 2, 0);') . 'COMMIT; SELECT 1'),
	'1', 'and passes foreign key checks');
$node->adopted_ok('a snapshot across the switch');
$spanning->query('EXECUTE key');
like($spanning->{stderr}, qr/cached plan must not change result type/, 'a statement that returns the key must be prepared again');
$spanning->query('EXECUTE amount(snowflake_nextval(1))');
like($spanning->{stderr}, qr/integer out of range/, 'and so must one that takes it');

$_->quit for $old, $spanning;

# Logical replication: the subscriber adopts first, while changes arrive.
my $subscriber = OnlineNode->launch('subscriber');
my $tables = 'orders, items, ledger_orders, ledger_items, audit';
$_->open_shop(1500) for $node, $subscriber;
$node->sql("ALTER TABLE audit REPLICA IDENTITY FULL; CREATE PUBLICATION shop FOR TABLE $tables");
$subscriber->sql("CREATE SUBSCRIPTION shop CONNECTION '" . $node->connstr . " dbname=postgres' PUBLICATION shop WITH (copy_data = off)");
$writers = $node->start_writers;
$_->adopt for $subscriber, $node;
$node->sql($node->twice('UPDATE orders SET amount = amount + 1 WHERE id > 1300;'));
is($node->stop_writers($writers), '', 'no writer of a published table fails');
$node->wait_for_catchup('shop');
$subscriber->adopted_ok('a subscriber');
is($subscriber->sql('TABLE orders ORDER BY id'), $node->sql('TABLE orders ORDER BY id'), "it has the publisher's rows");

done_testing();
