# What goes wrong in an online job costs the job, and not the application.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', allows_streaming => 'logical', conf => ['autovacuum = off']);
my $write = $node->twice(<<'SQL');
UPDATE orders SET amount = 1000 WHERE id = 1; DELETE FROM orders WHERE id = 2; INSERT INTO orders VALUES (2, 'new', 0);
SQL

for my $stop ($LOGGING, $MIRRORING)
{
	$node->open_shop(20);
	$node->stop_at($stop);
	$node->sql('REVOKE ALL ON ALL TABLES IN SCHEMA public FROM shop');
	is($node->sqlstate($node->twice('UPDATE orders SET amount = 0 WHERE id = 3;'), user => 'clerk'),
		'success', "at $stop, writes need no privilege of the owner");
	$node->sql('GRANT ALL ON ALL TABLES IN SCHEMA public TO shop');
	$node->adopt;
	$node->adopted_ok('then');
}

# This function finds its helper by the search_path, and no old row makes it look.
my $function = <<'SQL';
CREATE OR REPLACE FUNCTION rank(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    'BEGIN IF $1 < 1000 THEN RETURN 0; END IF; RETURN %shalf($1); END';
SQL
for my $stop ($LOGGING, $MIRRORING)
{
	$node->open_shop(20);
	$node->sql('CREATE FUNCTION half(int) RETURNS int IMMUTABLE RETURN $1 / 2;' . sprintf($function, '')
		  . 'CREATE INDEX ON orders (rank(amount))', user => 'shop');
	$node->stop_at($stop eq $LOGGING ? 'catching up' : $stop);
	is($node->sqlstate($write, user => 'clerk'), 'success', "at $stop, an index's function that fails for the copy fails no write");
	like($node->messages($ADOPT, user => 'shop'), qr/ERROR:  42883: function half.*\nDETAIL: .* function public.rank/, 'it fails the job');
	$node->sql(sprintf($function, 'public.'), user => 'shop');
	$node->adopt;
	$node->adopted_ok('once it is mended');
}

# A write misses the copy after the switch is planned.
$node->open_shop(20);
$node->sql('CREATE FUNCTION half(int) RETURNS int IMMUTABLE RETURN $1 / 2;' . sprintf($function, '')
	  . 'CREATE INDEX ON orders (rank(amount))', user => 'shop');
$node->stop_at($MIRRORING);
my $err = $node->before_switch(sub { $node->sql($write) });
like($err, qr/ERROR:  55000: a write to table public.orders did not reach its copy/, 'a copy that missed a write is not used');
$node->sql(sprintf($function, 'public.'), user => 'shop');
like($node->adopt, qr/public.orders has missed a write/, 'the next call makes it anew');
$node->adopted_ok('then');

# The trigger takes no transaction ID for a row, which would slow down every snapshot.
$node->open_shop(200);
$node->sql('CREATE INDEX ON orders ((amount + 1), lower(code)) WHERE amount > 5', user => 'shop');
$node->stop_at($MIRRORING);
$node->sql($node->twice('UPDATE orders SET amount = amount + 1;'));
is($node->sql("SELECT count(DISTINCT xmin::text) FROM snowflake_copy_" . $node->sql("SELECT 'orders'::regclass::oid")),
	1, 'all rows of a statement are mirrored under one transaction ID');

# A large value that does not change is not written again.
my $large = "(SELECT string_agg(md5(n::text || '%s'), '') FROM generate_series(1, 9999) n)";
$node->sql($node->twice(sprintf "UPDATE orders SET note = $large WHERE id = 1;", 'a'));
my $toast = $node->sql("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'snowflake_copy_' || 'orders'::regclass::oid");
my $stored = $node->sql("SELECT DISTINCT chunk_id FROM $toast");
my $touch = $node->twice('UPDATE orders SET amount = amount + 1 WHERE id = 1;');
is($node->sql("BEGIN; $touch $touch COMMIT; SELECT DISTINCT chunk_id FROM $toast"), $stored, 'a large value stays where it is');
my $lsn = $node->sql('SELECT pg_current_wal_insert_lsn()');
cmp_ok($node->sql("$touch SELECT pg_current_wal_insert_lsn() - '$lsn'"), '<', 200_000, 'and its 320 kB stay out of the WAL');
$node->sql($node->twice(sprintf "UPDATE orders SET note = $large WHERE id = 1;", 'b'));
$node->sql('BEGIN;' . $touch . $node->twice(sprintf "UPDATE orders SET note = $large WHERE id = 1;", 'c') . 'COMMIT');
$node->sql($node->twice(sprintf "UPDATE orders SET note = $large WHERE id = 1;", 'd'));
$node->adopt;
$node->adopted_ok('but a new one of the same size is copied');

# The disk fills up while the copy gets its indexes.
$node->open_shop(20);
$node->stop_at('building index');
$node->sql(<<'SQL');
CREATE FUNCTION test.fill() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
CREATE EVENT TRIGGER fill ON ddl_command_end WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION test.fill();
SQL
like($node->messages($ADOPT, user => 'shop'), qr/ERROR:  53100: .*\nDETAIL:  The job has been abandoned.*\nHINT: .*\nLOCATION/, 'a full disk ends the job');
is($node->leftovers, '', 'which gives its space back');
$node->sql('DROP EVENT TRIGGER fill');

# An event trigger has each new table replicated.  As with pglogical's sets, a view keeps a table from being dropped.
$node->sql('SET client_min_messages = error; CREATE PUBLICATION new_tables');
for my $claim ('ALTER PUBLICATION new_tables ADD TABLE %s', 'CREATE VIEW test.member AS TABLE %s')
{
	$node->sql(<<"SQL");
CREATE FUNCTION test.claim() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS \$\$
BEGIN
    EXECUTE format('$claim', (SELECT min(object_identity) FROM pg_event_trigger_ddl_commands() WHERE object_type = 'table'));
END \$\$;
CREATE EVENT TRIGGER claim ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION test.claim();
SQL
	like($node->messages($ADOPT, user => 'shop'), qr/ERROR:  55000: an event trigger .*\nDETAIL: .*(new_tables|member).*\nHINT: .*\nLOCATION/, "refused: $claim");
	is($node->leftovers, '', 'before any work');
	$node->sql('DROP FUNCTION test.claim CASCADE');
}
$node->stop_at($LOGGING);
$node->sql("SELECT 'CREATE VIEW test.member AS TABLE ' || job FROM snowflake_internal.online_job \\gexec");
$node->sql("CALL snowflake_abandon_adoption('orders')", user => 'shop');
is($node->leftovers, '', 'a job can be abandoned whatever has come to depend on its table');

# Any owner can call the function that applies a key.
$node->stop_at($MIRRORING);
is($node->sqlstate("SELECT snowflake_adopt.online_apply('orders'::regclass, $_)", user => 'shop'), '55000', "refused: $_")
  for "'orders_pkey'::regclass, 'x'::text", "'orders_pkey'::regclass, 1, 2", "'items_pkey'::regclass, 1, 1",
  "'orders_pkey'::regclass, VARIADIC ARRAY[1]";
my $apply = "SELECT snowflake_adopt.online_apply('orders'::regclass, 'orders_pkey'::regclass, 1)";
is($node->sqlstate($apply, user => 'clerk'), '42501', 'but no other role');
my $suffix = $node->sql("SELECT 'orders'::regclass::oid");
for my $change ('ALTER amount TYPE text', 'DROP note', 'ADD more int')
{
	is($node->sqlstate("BEGIN; ALTER TABLE snowflake_copy_$suffix $change; $write $apply", user => 'shop'),
		'55000', "it writes no copy of another form: $change");
}

# The owner gives a copy's name to a table to which another role's rows refer.
$node->sql(<<'SQL');
SET ROLE shop;
CREATE TABLE vacant (id int PRIMARY KEY);
CREATE TABLE parent (id int PRIMARY KEY);
INSERT INTO parent VALUES (1);
RESET ROLE;
CREATE TABLE child AS TABLE parent;
ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES parent;
SQL
$suffix = $node->sql("SELECT 'vacant'::regclass::oid");
is( $node->sqlstate(
		"ALTER TABLE parent RENAME TO snowflake_copy_$suffix; SELECT snowflake_adopt.online_apply($suffix, 'vacant_pkey'::regclass, 1)",
		user => 'shop'),
	'55000', 'nor one that has a foreign key at either end');
is($node->sql("SELECT count(*) FROM child JOIN snowflake_copy_$suffix USING (id)"), 1, 'so no row loses its parent');

done_testing();
