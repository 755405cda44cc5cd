# online_take_rows(), which any owner can call: it trusts nothing about its two
# tables, and what follows in its transaction is as safe as any other write.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT);
use Test::More;

my $node = OnlineNode->launch('main', conf => [ 'wal_level = minimal', 'max_wal_senders = 0', 'wal_skip_threshold = 0' ]);
my $take = "DO \$\$BEGIN PERFORM snowflake_adopt.online_take_rows('a', 'b'); END\$\$;";

sub make_tables
{
	my ($ours, $theirs, @more) = @_;

	$node->sql("DROP TABLE IF EXISTS a, b; CREATE TABLE a ($ours); CREATE TABLE b ($theirs); @more", user => 'shop');
	return;
}

for my $case (
	[ 'x int', 'x text' ], [ 'x int', 'x int, y int' ], [ 'x int NOT NULL', 'x int' ],
	[ 'x varchar(1)', 'x varchar(2)' ], [ 'x int UNIQUE', 'x int', 'CREATE INDEX ON b (x)' ],
	[ 'x int', 'x int', 'CREATE INDEX ON a (x); CREATE INDEX ON b (x DESC)' ],
	[ 'x int', 'x int', 'CREATE INDEX ON a (x); CREATE INDEX ON b (x) WHERE x > 0' ],
	[ 'x int', 'x int', 'CREATE INDEX ON a ((x + 1)); CREATE INDEX ON b ((x + 2))' ],
	[ 'x int, y int', 'x int, y text', 'ALTER TABLE a DROP y; ALTER TABLE b DROP y' ],
	[ 'x int', 'x int', 'ALTER TABLE a ADD y int DEFAULT 1; INSERT INTO b VALUES (1); ALTER TABLE b ADD y int' ],
	[ 'x int, y int NOT NULL', 'x int', 'ALTER TABLE b ADD y int NOT NULL DEFAULT 1' ])
{
	make_tables(@$case);
	is($node->sqlstate($take, user => 'shop'), '55000', 'not alike: ' . join ' / ', @$case);
}

$node->sql('CREATE TABLE parent (x int PRIMARY KEY)', user => 'shop');
make_tables('x int CHECK (x > 0) REFERENCES parent', 'x int', 'INSERT INTO b VALUES (-1)');
is($node->sql("$take SELECT convalidated FROM pg_constraint WHERE conrelid = 'a'::regclass", user => 'shop'),
	"f\nf", 'constraints that nobody checked become NOT VALID');

# PostgreSQL 18 counts frozen pages too.
make_tables('x int', 'x int', 'INSERT INTO b SELECT generate_series(1, 1000); VACUUM FREEZE b');
my $counts = "SELECT relpages, reltuples, relallvisible, to_jsonb(c) -> 'relallfrozen' FROM pg_class c WHERE relname =";
my $before_take = $node->sql("$counts 'b'");
is($node->sql("$take $counts 'a'", user => 'shop'), $before_take, 'the counts of pages and rows go with the files');

# Comparing the indexes runs the owner's function, which here drops an index that has been paired.
$node->sql(<<'SQL', user => 'shop');
CREATE FUNCTION drop_index() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('test.drop_index', true) = 'on' THEN
        SET test.drop_index = off;
        DROP INDEX public.b_x_idx;
    END IF;
    RETURN 1;
END $$;
CREATE FUNCTION constant() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.drop_index(); END';
SQL
make_tables('x int', 'x int', map { "CREATE INDEX ON $_ (x); CREATE INDEX ON $_ ((x + constant()));" } qw(a b));
like($node->messages("SET test.drop_index = on; $take", user => 'shop'),
	qr/55000: .*\nDETAIL:  Their indexes changed/, 'an index that changes meanwhile is noticed');

# The server writes no WAL for a file that it takes to be new, and empties it in place.
my @alike = ('x int PRIMARY KEY', 'x int PRIMARY KEY', 'INSERT INTO b VALUES (1)');
for my $renew ('TRUNCATE a', 'DROP TABLE a; CREATE TABLE a (x int PRIMARY KEY)')
{
	make_tables(@alike);
	$node->sql('CHECKPOINT');
	$node->sql("BEGIN; $renew; $take INSERT INTO a VALUES (2); COMMIT", user => 'shop');
	$node->crash;
	$node->start;
	is($node->sql("SELECT count(*), bt_index_check('a_pkey', true) FROM a"), '2|', "a later write survives a crash: $renew");

	make_tables(@alike);
	is($node->sql("BEGIN; $renew; $take TRUNCATE a; ROLLBACK; TABLE b", user => 'shop'),
		'1', "a later TRUNCATE can be rolled back: $renew");
}
for my $before ('TRUNCATE b', 'REINDEX TABLE b', 'TRUNCATE a; SAVEPOINT s')
{
	make_tables(@alike);
	is($node->sqlstate("BEGIN; $before; $take", user => 'shop'), '55000', "refused after $before");
}

# With this setting, every new index has indcheckxmin.
SKIP:
{
	skip 'old_snapshot_threshold ends with PostgreSQL 16', 4 if $node->sql('SHOW server_version_num') >= 170000;

	$node->append_conf('postgresql.conf', 'old_snapshot_threshold = 60');
	$node->restart;
	$node->open_shop(20);
	is($node->sqlstate($ADOPT, user => 'shop'), 'success', 'a job ends under old_snapshot_threshold');
	$node->adopted_ok('then');
}

make_tables('x int', 'x int', 'CREATE INDEX ON a (x); INSERT INTO b VALUES (1)');
$node->sql('BEGIN; UPDATE b SET x = 2; CREATE INDEX ON b (x); COMMIT', user => 'shop');
is($node->sql("$take SELECT indcheckxmin FROM pg_index WHERE indrelid = 'a'::regclass", user => 'shop'),
	't', 'an index that lacks old row versions stays closed to old snapshots');

done_testing();
