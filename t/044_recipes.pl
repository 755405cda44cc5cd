# The recipes, with the text of their page, over more time, more rows and
# stranger input than it shows.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils qw(slurp_file);
use SnowflakeDocs qw(recipe);
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0');

my ($orders, $stored_column) = recipe('Search by time');

# Keys from a sequence, the ends of the range, and IDs that are years apart.
$node->sql(<<"SQL");
$orders
INSERT INTO orders SELECT unnest(ARRAY[-9223372036854775808, -1, 0, 1, 2147483648, 1099511627775, 1099511627776, 9223372036854775807]), 'tea';
INSERT INTO orders SELECT 1::bigint << n, 'tea' FROM generate_series(1, 62) n ON CONFLICT DO NOTHING;
INSERT INTO orders (item) SELECT 'tea' FROM generate_series(1, 3000);
ANALYZE orders;
SQL
my $rows = $node->sql('SELECT count(*) FROM orders');

$node->sql($stored_column);
is($node->sql('SELECT count(*) FROM orders WHERE created_at IS DISTINCT FROM snowflake_timestamp(id)'),
	0, 'a stored column has the time of each ID, and none for a small key');
like($node->sql("SET enable_seqscan = off; EXPLAIN SELECT * FROM orders WHERE created_at = '2024-01-01'"),
	qr/orders_created_at_idx/, '... and an index');

my ($batches) = recipe('Work in batches');

$node->sql($batches =~ s/upper\(item\)/item || '!'/r);
is($node->sql("SELECT count(*) FROM orders WHERE item = 'tea!'"), $rows, 'batches change each row once');
is($node->sql('SELECT count(*) FROM orders GROUP BY xmin::text ORDER BY 1 DESC'),
	join("\n", 1000, 1000, 1000, $rows - 3000), '... in full transactions');
is($node->sqlstate("CREATE TEMP TABLE orders (LIKE orders); $batches"), 'success', '... and end on an empty table');

$node->sql(join '', recipe('A public form'), recipe('A UUID form'));

for my $form (qw(public uuid))
{
	is($node->sql("SELECT count(*) FROM orders WHERE id_from_$form(id_to_$form(id)) = id"),
		$rows, "$form form: each key comes back");
	is($node->sql("SELECT id_to_$form(NULL) IS NULL, id_from_$form(NULL) IS NULL"), 't|t', '... NULL stays NULL');
	like($node->sql("EXPLAIN SELECT * FROM orders WHERE id = id_from_$form(id_to_$form(1))"),
		qr/Index Cond: \(id = /, '... and a lookup uses the index');
}

# Of all values that differ from this one in one hex digit, how many give an ID.
sub mistypings_that_decode
{
	my ($value, $call) = @_;

	return $node->sql(<<"SQL");
SELECT count($call) FROM generate_series(1, 32) place, generate_series(0, 15) digit,
    overlay('$value' PLACING to_hex(digit) FROM place) typed
WHERE typed <> '$value'
SQL
}

my $id = $node->new_id;
my $token = $node->sql("SELECT id_to_public($id)");

like($token, qr/^[0-9a-f]{32}\z/, 'a public form is 32 hex digits');
is(mistypings_that_decode($token, 'id_from_public(typed)'), 0, '... a wrong digit gives NULL');
is( $node->sql(<<"SQL"), 0, '... as do other lengths, other characters and made-up values');
SELECT count(id_from_public(typed))
FROM (SELECT unnest(ARRAY['', 'é', '$id', left('$token', 30), left('$token', 31), '${token}0', '$token$token',
                          ' $token', E'$token\\n', repeat('0', 32), repeat('g', 32)])
      UNION ALL SELECT md5(n::text) FROM generate_series(1, 2000) n) AS input (typed)
SQL
is($node->sql("SELECT count(DISTINCT left(id_to_public($id + n), 16)), count(DISTINCT right(id_to_public($id + n), 16)) FROM generate_series(1, 100) n"),
	'100|100', '... neighbours share neither half');
is($node->sql("BEGIN; UPDATE id_secret SET key = gen_random_bytes(32); SELECT id_from_public('$token') IS NULL; ROLLBACK"),
	't', '... another key does not read it');

$node->sql('CREATE ROLE visitor LOGIN');
is($node->sqlstate("SELECT id_from_public('$token')", user => 'visitor'), '42501', '... nor does a role without the key');

$node->create_database('restored');
$node->command_ok([ 'pg_dump', '-f', $node->basedir . '/dump', 'postgres' ], '... a dump');
$node->sql('\i ' . $node->basedir . '/dump', db => 'restored');
is($node->sql("SELECT id_from_public('$token')", db => 'restored'), $id, '... brings the key along');

is($node->sql('SELECT array_agg(id ORDER BY id_to_uuid(id)) = array_agg(id ORDER BY id < 0, id) FROM orders'),
	't', 'UUIDs sort like IDs, with negative keys last');
is($node->sql(q{SELECT count(*) FROM orders WHERE id_to_uuid(id)::text ~ '^.{14}8...-[89ab]'}),
	$rows, '... have version 8 and the standard variant');
is(mistypings_that_decode($node->sql("SELECT id_to_uuid($id)") =~ s/-//gr, 'id_from_uuid(typed::uuid)'),
	16 * 15, '... and only the 16 digits of the ID may vary');

my ($prepare, $backfill) = recipe('Backfill old rows');

for my $layout (qw(default javascript mastodon))
{
	$node->create_database("with_$layout");
	my $result = $node->sql(<<"SQL", db => "with_$layout");
SELECT snowflake_pin('$layout');
${\ ($prepare =~ s/nextval\(1\)/nextval(0)/r)}
INSERT INTO notes (created_at, id) SELECT '2024-06-01', NULL FROM generate_series(1, 4000);
INSERT INTO notes (created_at) VALUES (now());
$backfill
INSERT INTO notes (created_at, id) VALUES ('2024-06-01', NULL), ('2024-05-01 12:00:00.0003+00', NULL);
$backfill
SELECT count(id), bool_and(by_id = by_time),
       count(*) FILTER (WHERE snowflake_timestamp(id) = date_trunc('milliseconds', created_at) AND created_at < '2025-01-01')
FROM (SELECT *, rank() OVER (ORDER BY id) AS by_id, rank() OVER (ORDER BY created_at, old_id) AS by_time FROM notes) s;
SQL
	like($result, qr/^4005\|t\|4004\z/m,
		"$layout: a backfill keeps times and order, also when run again");
}

my ($partman) = recipe('Partitions with pg_partman');

# Debian packages pg_partman for one version of PostgreSQL.  It is plain SQL, so
# its script serves for all.
my $share = $node->sql("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'");
my ($script) = glob "{$share,/usr/share/postgresql/*}/extension/pg_partman--{4,5}.?.?.sql";
die "this test needs pg_partman\n" unless $script;

my $install = slurp_file($script) =~ s/\@extschema\@/partman/gr =~ s/^.*pg_extension_config_dump.*$//mgr;

$partman =~ s/^CREATE EXTENSION pg_partman .*/SET search_path = partman; $install; RESET search_path;/m;
$partman =~ s/p_type => 'native',// if $script =~ /--5/;
$node->sql($partman);

for my $day (0 .. 9)
{
	$node->set_clock("+${day}d");
	$node->sql("INSERT INTO visits (page) VALUES ('a'), ('b'); SELECT partman.run_maintenance()");
}
is($node->sql('SELECT count(*) FROM visits_default'), 0, 'pg_partman keeps ahead of the clock');
is( $node->sql(
		'SELECT count(DISTINCT tableoid) = count(DISTINCT snowflake_timestamp(id)::date) AND count(DISTINCT tableoid) >= 10 FROM visits'),
	't', '... with a partition for each day');
like(
	$node->sql('EXPLAIN SELECT * FROM visits WHERE snowflake_timestamp(id) >= current_date AND snowflake_timestamp(id) < current_date + 1'),
	qr/Subplans Removed: 1\d/, '... which a search by time prunes');

done_testing();
