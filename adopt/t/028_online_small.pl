# Small tables that snowflake_adopt_online cannot copy are rewritten in the switch.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', allows_streaming => 1, conf => ['autovacuum = off']);

# Tables big and wide are too large for the switch.  The first is copied, and the second needs no change.
my $schema = <<'SQL';
CREATE TABLE region (id bigint PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE region_0 PARTITION OF region FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE region_1 PARTITION OF region FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE big (id serial PRIMARY KEY, code int UNIQUE, region int REFERENCES region, zone int);
CREATE TABLE "No key's" (big int REFERENCES big CHECK (big > 0));
CREATE TABLE nullable (id int UNIQUE REFERENCES big);
CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY REFERENCES big);
CREATE TABLE deferred (id int PRIMARY KEY REFERENCES big, place int UNIQUE DEFERRABLE);
CREATE TABLE whole (id int PRIMARY KEY REFERENCES big);
CREATE INDEX ON whole ((whole IS NULL));
CREATE TABLE parent (id int PRIMARY KEY REFERENCES big);
CREATE TABLE child () INHERITS (parent);
CREATE TABLE parted (
    big int CONSTRAINT "To big" REFERENCES big ON DELETE CASCADE DEFERRABLE, zone int, PRIMARY KEY (big, zone))
    PARTITION BY LIST (zone);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE parted_2 PARTITION OF parted DEFAULT PARTITION BY HASH (zone);
CREATE TABLE parted_2_0 PARTITION OF parted_2 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
COMMENT ON CONSTRAINT "To big" ON parted IS 'it''s kept';
CREATE TABLE by_code (code int REFERENCES big (code)) PARTITION BY HASH (code);
CREATE TABLE by_code_0 PARTITION OF by_code FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE wide (id bigint REFERENCES deferred, zone int, FOREIGN KEY (id, zone) REFERENCES parted);

INSERT INTO region VALUES (1), (2), (3);
INSERT INTO big (code, region) SELECT n, 1 + n % 3 FROM generate_series(1, 60000) n;
INSERT INTO deferred SELECT n, n FROM generate_series(1, 100) n;
SELECT format('INSERT INTO %I SELECT id FROM deferred', name)
FROM unnest('{No key''s, nullable, unlogged, whole, parent, child, by_code}'::text[]) name \gexec
INSERT INTO parted SELECT n, n % 2 FROM generate_series(1, 3000) n;
INSERT INTO wide SELECT 1 + n % 100, (1 + n) % 2 FROM generate_series(1, 60000) n;
ALTER TABLE big ADD FOREIGN KEY (id, zone) REFERENCES parted;
ANALYZE big, parted;
ALTER TABLE big ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE parted ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SQL
my @small = ('"No key\'s"', qw(nullable deferred whole parent parted by_code));
my $rows = join ' UNION ALL ', map { "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM $_ t" } @small;

$node->create_database('blocking', 'shop');
$node->sql($schema, db => $_, user => 'shop') for qw(blocking postgres);
$node->sql("SELECT FROM snowflake_adopt('big', 'id', 1)", db => 'blocking', user => 'shop');
my $before = $node->sql($rows);
my $call = "CALL snowflake_adopt_online('big', 'id', 1);";

# The job's report at the end of the switch shows how many rows that transaction has read.
$node->sql(<<'SQL');
CREATE FUNCTION test.count_reads() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT bool_or(obj_description(objid, 'pg_class') ~ '^switched') FROM pg_event_trigger_ddl_commands())
        AND current_setting('test.counted', true) IS NULL
    THEN
        RAISE NOTICE 'the switch read %', (
            SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ '^(big|wide)(_.*key)?$');
        SET test.counted = yes;
    END IF;
END $$;
CREATE EVENT TRIGGER count_reads ON ddl_command_end WHEN TAG IN ('COMMENT') EXECUTE FUNCTION test.count_reads();
SQL
like($node->messages("SET test.stop_at = '$MIRRORING'; $call", user => 'shop'), qr/P0001: stopped/, 'no small table is a blocker');
is($node->sql("SELECT tgrelid::regclass FROM pg_trigger WHERE tgname = 'snowflake_capture'"), 'big', 'and none is copied');

my $standby = $node->launch_copy('standby', conf => [ 'hot_standby_feedback = on', 'wal_receiver_status_interval = 1' ]);
my %readers = (primary => $node->session, standby => $standby->session);
my $err = $node->before_switch(
	sub {
		$node->wait_for_catchup($standby);
		$_->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1') for values %readers;
	},
	$call);
unlike($err, qr/ERROR|WARNING/, 'the job ends');
$node->sql('DROP FUNCTION test.count_reads CASCADE');

$node->wait_for_catchup($standby);
for my $server (sort keys %readers)
{
	is($readers{$server}->query_safe($rows), $before, "an older snapshot on the $server sees the rows");
	$readers{$server}->quit;
}
$standby->stop;

my ($read) = $err =~ /the switch read (\d+)/;
ok($read >= 3000 && $read < 20000, "the switch reads no large table, only the $read rows to which small ones refer");
is($node->leftovers, '', 'every constraint is valid');
my $definitions = sub { return [ grep { /big|bigint|FOREIGN|ROW LEVEL/ } split /\n/, $node->schema_dump(@_) ] };
is_deeply($definitions->('postgres'), $definitions->('blocking'), "the schema is snowflake_adopt's");
is($node->sql("SELECT count(*) FROM pg_stats WHERE attname = 'big' AND tablename IN ('No key''s', 'parted_1')"),
	2, 'rewritten tables are analyzed');
is($node->sqlstate($_), '23503', "the foreign keys hold: $_")
  for 'INSERT INTO parted VALUES (0, 2)', 'INSERT INTO by_code VALUES (0)', 'DELETE FROM parted WHERE big = 1', 'DELETE FROM region_1';

# The key's own table
for my $table (
	'CREATE TABLE t (id serial, zone int)',
	'CREATE TABLE t (id bigserial, zone int)',
	'CREATE TABLE t (id serial, zone int) PARTITION BY LIST (zone); CREATE TABLE t_all PARTITION OF t DEFAULT')
{
	$node->open_shop(1);
	$node->sql("$table; INSERT INTO t (zone) SELECT generate_series(1, 99999)", user => 'shop');
	my $adopt = "CALL snowflake_adopt_online('t', 'id', 1);";
	like($node->messages($adopt, user => 'shop'), qr/55000: .*public.t: .* may have 2048 kB/s, "too large: $table");
	is($node->sql("TRUNCATE t; INSERT INTO t (zone) VALUES (1); $adopt INSERT INTO t (zone) VALUES (2) RETURNING id > 2 ^ 40", user => 'shop'),
		't', 'and adopted when it is small');
}

# The limit is for all such tables together.
my $join_table = 'CREATE TABLE %1$s (o int REFERENCES orders); INSERT INTO %1$s SELECT 1 FROM generate_series(1, %2$d);';
$node->open_shop(10);
$node->sql(sprintf($join_table, 'lighter', 30000) . sprintf($join_table, 'heavier', 35000), user => 'shop');
my $refusal = $node->messages($ADOPT, user => 'shop');
like($refusal, qr/55000: .*heavier: The table has no key .* may have 2048 kB .* counts for 1\d\d\d kB, and smaller ones for 1\d\d\d kB/s,
	'two tables that would each fit are too much');
unlike($refusal, qr/lighter/, 'only one has to give way');

$node->sql(<<'SQL', user => 'shop');
DROP TABLE heavier;
CREATE TABLE many (o int REFERENCES orders, n int) PARTITION BY LIST (n);
SELECT format('CREATE TABLE many_%1$s PARTITION OF many FOR VALUES IN (%1$s)', n) FROM generate_series(1, 70) n \gexec
SQL
is(join(' ', $node->messages($ADOPT, user => 'shop') =~ /public\.(\w+): The table has partitions/g),
	'many', 'empty partitions count too, and are named by their table');

# A table grows after the switch is planned, while it waits for its locks.
$node->sql('DROP TABLE many');
$node->stop_at($MIRRORING);
like($node->before_switch(sub { $node->sql('INSERT INTO lighter SELECT 1 FROM generate_series(1, 40000)') }),
	qr/55000: .*lighter: The table has no key/s, 'the size is checked again under the locks');
$node->sql('ALTER TABLE lighter ADD id serial PRIMARY KEY', user => 'shop');
is(join(' ', $node->adopt =~ /report: copying public\.(\w+)/g), 'lighter', 'once it has a key it is copied, and the other copies are kept');
$node->adopted_ok('then');

# The rewrite checks constraints, whose functions may read a table that is copied.
$node->open_shop(10);
$node->sql(<<'SQL', user => 'shop');
CREATE FUNCTION is_order(bigint) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT EXISTS (SELECT FROM orders WHERE id = $1)';
CREATE TABLE a_tag (o int REFERENCES orders CHECK (is_order(o)));
INSERT INTO a_tag VALUES (1);
SQL
unlike($node->messages("CALL snowflake_adopt_online('orders', 'id', widen_only => true)", user => 'shop'),
	qr/ERROR/, 'a rewrite finds the copied tables with their rows');
$node->adopted_ok('then');

# Writers of a table that is rewritten
$node->open_shop(1500);
$node->sql('ALTER TABLE items ADD CONSTRAINT late UNIQUE (order_id, line, quantity) DEFERRABLE', user => 'shop');
my $writers = $node->start_writers;
unlike($node->adopt, qr/copying public.items/, 'a table is rewritten while it is written');
is($node->stop_writers($writers), '', 'no writer fails');
$node->adopted_ok('then');

done_testing();
