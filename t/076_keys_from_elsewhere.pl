# Keys that another server generated: the check finds them, and
# snowflake_advance() goes past them.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeDocs qw(recipe);
use SnowflakeNode;
use Test::More;

my $table = 'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), age int)';
my $check = "SELECT kind || ' ' || object FROM snowflake_check()";

my $old = SnowflakeNode->launch('old', allows_streaming => 'logical');
my $new = SnowflakeNode->launch('new', clock => '-1h', conf => ['max_locks_per_transaction = 10']);
$new->sql('CREATE ROLE keeper LOGIN; CREATE ROLE monitor LOGIN; ALTER DATABASE postgres OWNER TO keeper');
$_->sql($table) for $old, $new;

$old->sql('CREATE PUBLICATION everything FOR TABLE t; INSERT INTO t SELECT FROM generate_series(1, 1000)');
$new->sql("CREATE SUBSCRIPTION move CONNECTION '${\ $old->connstr} dbname=postgres' PUBLICATION everything");
$new->await('SELECT count(*) = 1000 FROM t');
is($new->sql($check, user => 'monitor'), "ahead public.t.id\nliteral public.t.id",
	'a subscriber has keys that it could generate, and a literal machine id');
like($new->sql("SELECT detail FROM snowflake_check() WHERE kind = 'literal'"), qr/publisher .* collide/,
	'... and the check says why that is wrong');

$new->sql((recipe('Cutting over', 'many-servers'))[0]);
is($new->sql($check), 'status snowflake_status', 'after the documented cut-over, only the clock is left to report');
cmp_ok($new->new_id, '>', $old->sql('SELECT max(id) FROM t'), '... and new IDs exceed the old');
$old->stop;

# Each of these tables gets a key that is ahead, and that is not its last row.
my %tables = (
	'no index' => 'CREATE TABLE k (id bigint DEFAULT snowflake_id(20))',
	'an index that begins elsewhere' => 'CREATE TABLE k (n int DEFAULT 1, id bigint DEFAULT snowflake_id(20), UNIQUE (n, id))',
	'a descending index' => 'CREATE TABLE k (id bigint DEFAULT snowflake_id(20)); CREATE INDEX ON k (id DESC)',
	'a partial index' => 'CREATE TABLE k (id bigint DEFAULT snowflake_id(20)); CREATE INDEX ON k (id) WHERE id < 100',
	'only the type' => 'CREATE TABLE k (id snowflake UNIQUE)',
	'a domain' => 'CREATE DOMAIN key AS bigint DEFAULT snowflake_id(); CREATE TABLE k (id key UNIQUE)',
	'row security' => 'CREATE TABLE k (id bigint UNIQUE DEFAULT snowflake_id()); ALTER TABLE k ENABLE ROW LEVEL SECURITY',
	'a partition with other columns' => <<'SQL');
CREATE TABLE k (id bigint UNIQUE DEFAULT snowflake_id(20), n int) PARTITION BY RANGE (id);
CREATE TABLE part (n int, id bigint);
ALTER TABLE k ATTACH PARTITION part DEFAULT
SQL
$new->sql('DROP TABLE t; ALTER DATABASE postgres SET snowflake.machine_id = 20');
for my $name (sort keys %tables)
{
	my $key = $new->sql(<<"SQL");
SELECT FROM snowflake_reset();
$tables{$name};
INSERT INTO k (id) VALUES (snowflake_compose(now() + '1 hour', 20, 7)) RETURNING id;
INSERT INTO k (id) VALUES (42), (-1), (NULL);
SQL

	like($new->sql($check, user => 'monitor'), qr/^ahead public\.(k|part)\.id$/, "$name: the check finds the key");
	$new->sql('SELECT snowflake_advance()', user => 'keeper');
	is($new->sql("$check WHERE kind = 'ahead'; SELECT snowflake_nextval(0) > $key"), 't', '... and the advance goes past it');
	$new->sql('DROP TABLE k');
}

$new->sql("SELECT snowflake_reset(); $table; SELECT snowflake_advance()");
is($new->sql('SELECT pinned FROM snowflake_status'), 'f', 'with no keys, the advance does nothing');
is($new->sqlstate('SELECT snowflake_advance()', user => 'monitor'), '42501', '... but still needs the right');
is($new->sqlstate('BEGIN READ ONLY; SELECT snowflake_advance()'), '25006', '... and a transaction that can write');

is($new->sql("INSERT INTO t SELECT FROM generate_series(1, 100000); $check"), '', "the server's own keys are never ahead");
is($new->sql("INSERT INTO t VALUES (snowflake_compose(now() + '2 hours', 21, 0)); $check"), '', "... nor are another machine's");
is($new->sql("INSERT INTO t VALUES (snowflake_compose(now() + '1 hour', 20, 0)); $check"),
	'ahead public.t.id', '... which hide none of ours');

like($new->messages('BEGIN; INSERT INTO t VALUES (9223372036854775807); SELECT snowflake_advance()'),
	qr/ERROR:  22023: column public\.t\.id .* more than a day[^\d]*\nHINT: /,
	'a key more than a day ahead is refused, and not shown');

my $session = $new->session;
$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
my $late = $new->sql("INSERT INTO t VALUES (snowflake_compose(now() + '3 hours', 20, 0)) RETURNING id");
$session->query_safe('SET client_min_messages = warning; SELECT snowflake_advance(); COMMIT');
cmp_ok($new->new_id, '>', $late, 'the advance sees rows that its snapshot misses');

$session->query_safe('BEGIN; LOCK t');
is($new->sqlstate("SET lock_timeout = '50ms'; SELECT snowflake_advance()"), '55P03', '... and skips no table that is locked');
is($new->sqlstate("SET lock_timeout = '10s'; $check"), 'success', 'the check does not wait for one');
$session->quit;

$new->sql("SELECT format('CREATE TABLE t%s (LIKE t INCLUDING ALL)', n) FROM generate_series(1, 1000) n \\gexec");
cmp_ok($new->sql(<<'SQL'), '<', 100, 'neither keeps a lock on each table');
BEGIN;
SELECT snowflake_advance(), count(*) FROM snowflake_check() \g /dev/null
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid();
SQL

# A scan that stops half way makes the next one of a large table begin there.
like($new->sql(<<"SQL"), qr/^ahead public\.large\.id$/m, 'the check reads the end of a large table without an index');
SELECT FROM snowflake_reset();
TRUNCATE t;
CREATE TABLE large (id bigint DEFAULT snowflake_id(20));
INSERT INTO large SELECT generate_series(1, 400000);
INSERT INTO large VALUES (snowflake_compose(now() + '1 hour', 20, 0));
SELECT FROM large OFFSET 200000 LIMIT 1;
$check
SQL
like($new->messages('SELECT snowflake_advance()'), qr/NOTICE: .*column public\.large\.id takes the time/,
	'the advance names a column that takes it far ahead');

done_testing();
