# What other connections see of an adoption: those with an older snapshot, and
# those with cached plans.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', allows_streaming => 1, conf => ['client_min_messages = warning']);

$node->sql(<<~'SQL');
	CREATE TABLE orders (id serial PRIMARY KEY, total integer DEFAULT 0);
	CREATE TABLE items (order_id integer REFERENCES orders, part integer) PARTITION BY LIST (part);
	CREATE TABLE all_items PARTITION OF items DEFAULT;
	CREATE TABLE cart (order_id bigint);
	INSERT INTO orders SELECT FROM generate_series(1, 1000);
	INSERT INTO items SELECT id FROM orders;
	INSERT INTO cart SELECT generate_series(1, 1001);
	CREATE MATERIALIZED VIEW sold AS TABLE items;
	CREATE FUNCTION has_order(bigint) RETURNS boolean STABLE LANGUAGE plpgsql AS
		'BEGIN RETURN EXISTS (SELECT FROM orders WHERE id = $1); END';
	SQL
my $standby = $node->launch_copy('standby');
my $counts = 'SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM items), (SELECT count(*) FROM sold)';

# Older snapshots

$node->sql(q{BEGIN; INSERT INTO orders VALUES (0); SELECT snowflake_adopt('orders', 'id', 1); ROLLBACK});
is($node->sql($counts), '1000|1000|1000', 'a rollback leaves no row behind');

my ($reader, $remote, $adopter) = ($node->session, $standby->session, $node->session);
$_->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT') for $reader, $remote;
$adopter->query_safe(q{BEGIN; SELECT count(*) FROM snowflake_adopt('orders', 'id', 1)});
my $cleaner = $node->spawn('DELETE FROM cart WHERE NOT has_order(order_id)', \my $out, \my $errors);
$node->await_wait('Lock');
$adopter->query_safe('COMMIT');
$cleaner->finish;
is($node->sql('SELECT count(*) FROM cart'), 1000, 'a statement that waited finds the rows');
is($reader->query_safe($counts), '1000|1000|1000', 'so does an older transaction');
$node->wait_for_catchup($standby);
is($remote->query_safe($counts), '1000|1000|1000', 'and one on a standby');
$remote->quit;
$reader->query_safe('UPDATE orders SET total = 1 WHERE id = 7; COMMIT');
is($node->sql('SELECT sum(total) FROM orders'), 1, 'its update counts');

like(
	$node->messages(q{BEGIN; INSERT INTO cart VALUES (0); SELECT snowflake_adopt.adopt_freeze('cart'::regclass)}),
	qr/55000: table "cart" was not rewritten/,
	'no row is frozen that could outlive a rollback');

# lastval()

my $insert = 'INSERT INTO orders DEFAULT VALUES; SELECT max(id) = lastval() FROM orders';
is($node->sql("CREATE SEQUENCE other; SELECT nextval('other') \\gset\n$insert"), 't', 'lastval() gives the new key');
is($standby->sqlstate('SELECT snowflake_serial(1)'), '25006', 'a standby generates none');
$standby->promote;
is($standby->sql($insert), 't', 'until it is promoted');

# Cached plans

$node->sql(<<~'SQL');
	CREATE ROLE app LOGIN;
	CREATE SCHEMA app AUTHORIZATION app;
	SET check_function_bodies = off;
	CREATE FUNCTION foreign_copy() RETURNS void LANGUAGE plpgsql AS 'DECLARE n app.page.id%TYPE; BEGIN END';
	SQL
$reader->query_safe(<<~'SQL');
	SET ROLE app;
	SET search_path = app, public;
	CREATE TABLE page (id serial PRIMARY KEY);
	CREATE TABLE log (page bigint);
	CREATE FUNCTION by_row() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN INSERT INTO log VALUES (NEW.id); RETURN NULL; END';
	CREATE FUNCTION by_type() RETURNS bigint LANGUAGE plpgsql COST 12.5 AS
		'DECLARE n page."id" % TYPE := max(id) FROM page; BEGIN RETURN n; END';
	CREATE PROCEDURE by_call() LANGUAGE plpgsql AS 'DECLARE n page.ID%type := max(id) FROM page; BEGIN END';
	CREATE TRIGGER by_row AFTER INSERT ON page FOR EACH ROW EXECUTE FUNCTION by_row();
	INSERT INTO page DEFAULT VALUES;
	SELECT by_type();
	CALL by_call();
	SQL
my $define = q{SELECT pg_get_functiondef(oid) FROM pg_proc WHERE proname IN ('by_type', 'by_call') ORDER BY oid};
my $before = $node->sql($define);
is( $node->sql(q{SELECT kind, object FROM snowflake_adopt('app.page', 'id', 1) WHERE detail ~ '%TYPE'}, user => 'app'),
	"function|public.foreign_copy()\nrenew|app.by_call()\nrenew|app.by_type()",
	"it renews the caller's functions with a %TYPE, and names those of others");
is($node->sql($define), $before, 'which changes no definition');
$reader->query('INSERT INTO page DEFAULT VALUES');
is($reader->query('SELECT count(*) FROM log'), 2, 'a connection that had run a trigger still inserts');
is($reader->query("CALL by_call(); SELECT by_type() = lastval();\n\\echo :LAST_ERROR_SQLSTATE"),
	"t\n00000", 'and its %TYPE variables are wide');
$_->quit for $reader, $adopter;

done_testing();
