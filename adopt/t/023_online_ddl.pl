# DDL during snowflake_adopt_online is kept or refused, and never breaks writers.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main');
my $write = $node->twice('UPDATE orders SET amount = amount + 1 WHERE id < 5; DELETE FROM orders WHERE id = 9;');

# Each case is DDL with writes that would fail in the copy, or miss it.
for my $case (
	[ 'ALTER TABLE orders ADD more int DEFAULT 5; UPDATE orders SET more = 6 WHERE id = 1;', 'orders' ],
	[ 'ALTER TABLE orders DROP note; ALTER TABLE orders RENAME code TO label;', 'orders' ],
	[ 'ALTER TABLE orders ALTER amount TYPE int USING amount * 2;', 'orders' ],
	[ 'ALTER TABLE orders ALTER amount DROP NOT NULL; UPDATE orders SET amount = NULL WHERE id = 1;', 'orders' ],
	[ 'CREATE INDEX ON items (quantity);', 'items' ],
	[ 'GRANT SELECT (line) ON items TO clerk; DELETE FROM items WHERE order_id = 1;', 'items' ],
	[ 'ALTER TABLE items DISABLE TRIGGER USER; DELETE FROM items WHERE order_id = 1; ALTER TABLE items ENABLE TRIGGER USER;', 'items' ],
	[ 'ALTER TABLE items RENAME TO x; DELETE FROM x WHERE order_id = 1; ALTER TABLE x RENAME TO items;', 'items' ],
	[ 'VACUUM FULL items;', 'items' ],
	[ 'CREATE INDEX x ON items (quantity); DELETE FROM items WHERE order_id = 1; DROP INDEX x;' ],
	[ 'ALTER TABLE items ADD CHECK (quantity > 0); CREATE VIEW "items view" AS TABLE items; REVOKE TRUNCATE ON items FROM clerk;' ])
{
	my ($ddl, $copied_again) = @$case;

	$node->open_shop(20);
	$node->stop_at($MIRRORING);
	$node->sql($node->twice($ddl), user => 'shop');
	$node->sql($write, user => 'clerk');
	is(join(' ', $node->adopt =~ /table public\.(\w+) has changed/g), $copied_again // '', $ddl);
	$node->adopted_ok('then');
}
is( $node->sql(<<'SQL'), 'bigint|f|1', 'what needs no new copy is kept too');
SELECT pg_typeof((NULL::"items view").order_id), has_table_privilege('clerk', 'items', 'TRUNCATE'), count(*)
FROM pg_constraint WHERE conname = 'items_quantity_check'
SQL

# The copy misses a delete, and so has no room for a new row with the same code.
$node->open_shop(20);
$node->stop_at($MIRRORING);
$node->sql($node->twice(<<'SQL'), user => 'shop');
ALTER TABLE orders DISABLE TRIGGER USER; DELETE FROM orders WHERE id = 1; ALTER TABLE orders ENABLE TRIGGER USER;
INSERT INTO orders VALUES (100, 'c1', 0);
SQL
my $writer = $node->session;
$writer->query_safe('BEGIN;' . $node->twice('UPDATE orders SET amount = 0 WHERE id = 2;'));
is($node->sqlstate($node->must_not_hang . $node->twice('UPDATE orders SET amount = 0 WHERE id = 3;')),
	'success', 'writers do not wait for each other over a row that the copy cannot take');
$writer->query_safe('COMMIT');
$writer->quit;
$node->adopt;
$node->adopted_ok('then');

# DDL after the switch is planned, while it waits for its locks.
for my $case (
	[ $node->twice('ALTER TABLE items ADD more int DEFAULT 5;'), 'SELECT min(more) = 5 FROM items' ],
	[ 'CREATE TABLE late (id int PRIMARY KEY REFERENCES orders)', "SELECT pg_typeof((NULL::late).id)::text = 'bigint'" ],
	[ 'CREATE VIEW late AS TABLE keys', "SELECT pg_typeof((NULL::late).id)::text = 'bigint'" ],
	[ 'CREATE OR REPLACE VIEW keys AS SELECT id FROM orders LIMIT 1', 'SELECT count(*) = 1 FROM keys' ],
	[ 'GRANT SELECT (id) ON keys TO clerk', "SELECT has_column_privilege('clerk', 'keys', 'id', 'SELECT')" ],
	[ "COMMENT ON VIEW keys IS 'late'", "SELECT obj_description('keys'::regclass) = 'late'" ])
{
	my ($ddl, $is_kept) = @$case;

	$node->open_shop(20);
	$node->sql('CREATE VIEW keys AS SELECT id FROM orders', user => 'shop');
	$node->stop_at($MIRRORING);
	$node->before_switch(sub { $node->sql($ddl, user => 'shop') });
	is($node->sql($is_kept), 't', "just before the switch: $ddl");
	$node->adopted_ok('then');
}

# The schema's name, the owner and the work tables
$node->open_shop(20);
$node->stop_at($LOGGING);
my $log = $node->sql("SELECT 'snowflake_log_' || 'orders'::regclass::oid");
is($node->sqlstate("DROP TABLE $_"), '2BP01', 'DROP TABLE is refused') for $log, 'orders, items';
$node->sql("DROP TABLE $log CASCADE; $write");
$node->stop_at($MIRRORING);
$node->sql('ALTER SCHEMA public RENAME TO x;'
	  . $node->twice('DELETE FROM x.items WHERE order_id = 1;') . 'ALTER SCHEMA x RENAME TO public');
$node->stop_at($MIRRORING);
$node->sql('ALTER TABLE items OWNER TO clerk;'
	  . $node->twice('DELETE FROM items WHERE order_id = 2;') . 'ALTER TABLE items OWNER TO shop');
$node->adopt;
$node->adopted_ok('a dropped log, a renamed schema and another owner');

$node->open_shop(20);
$node->stop_at($MIRRORING);
$node->sql("SELECT FROM snowflake_adopt('orders', 'id', 1); $write", user => 'shop');
$node->adopt;
$node->adopted_ok('snowflake_adopt meanwhile');

$node->open_shop(20);
$node->stop_at($MIRRORING);
$node->sql('DROP TABLE orders, items CASCADE', user => 'shop');
my $orphan = $node->sql('SELECT object FROM test.unfinished');
$node->sql("CALL snowflake_abandon_adoption('$orphan')", user => 'shop');
is($node->leftovers, '', 'a job whose tables are gone can be abandoned');

$node->open_shop(20);
$node->stop_at($MIRRORING);
is($node->sqlstate('DROP EXTENSION snowflake_adopt'), '2BP01', 'DROP EXTENSION is refused during a job');
$node->sql("DROP EXTENSION snowflake_adopt CASCADE; $write");
$node->ledger_ok('with CASCADE, it takes the triggers with it');

done_testing();
