# Seeded random queries on an ID's time give the same rows whether or not the
# planner can rewrite them.  Each runs in two schemas with the same views.  In
# "opaque", snowflake_timestamp() is a wrapper that the planner cannot see into.
# FUZZ_ROUNDS makes the run longer.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', conf => ['jit = off']);
my $rounds = $ENV{FUZZ_ROUNDS} // 400;

srand 13;

sub pick
{
	my @choices = @_;

	return $choices[ rand @choices ];
}

# The keys and times lie at and around the edges of a few time units.
sub create_tables
{
	my ($layout) = @_;

	return <<"SQL";
CREATE TABLE events (n serial, id bigint UNIQUE);
INSERT INTO events (id) VALUES (NULL), (NULL), (0), (42), (9223372036854775807);
INSERT INTO events (id)
SELECT snowflake_lower_bound(t + step * interval '1 ms', $layout) + side
FROM unnest('{2024-03-10 00:00+00, 2024-03-10 05:00+00, 2024-11-03 06:30+00}'::timestamptz[]) t,
     unnest('{0, 1, 10, 1000}'::int[]) step, generate_series(-1, 1) side
ORDER BY 1 ON CONFLICT DO NOTHING;

CREATE TABLE times AS
SELECT row_number() OVER (ORDER BY at)::int AS k, at FROM (
    SELECT snowflake_timestamp(id, $layout) + us * interval '1 us' FROM events, generate_series(-1, 1) us
    UNION SELECT unnest('{-infinity, 1900-01-01, 294276-12-30, infinity}'::timestamptz[])) s (at);

CREATE TABLE parted (n int, id snowflake PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (snowflake_lower_bound('2024-03-10 05:00+00', $layout));
CREATE TABLE late PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT * FROM events WHERE id IS NOT NULL;

CREATE TABLE secured AS TABLE events;
CREATE INDEX ON secured (id);
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON secured USING (n % 2 = 1);
ANALYZE;

CREATE SCHEMA rewritten;
CREATE SCHEMA opaque;
CREATE FUNCTION opaque.snowflake_timestamp(id bigint) RETURNS timestamptz STABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN public.snowflake_timestamp(id); END';
CREATE FUNCTION opaque.snowflake_timestamp(id bigint, l snowflake_layout) RETURNS timestamptz STABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN public.snowflake_timestamp(id, l); END';

CREATE FUNCTION result(schema text, query text) RETURNS text[] SET search_path = public LANGUAGE plpgsql AS \$\$
DECLARE
    rows text[];
BEGIN
    PERFORM set_config('search_path', schema || ', public', true);
    EXECUTE format('SELECT ARRAY(SELECT q::text FROM (%s) q)', query) INTO rows;
    RETURN rows;
END
\$\$;
CREATE FUNCTION is_rewritten(query text) RETURNS boolean SET search_path = rewritten, public LANGUAGE plpgsql AS \$\$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan::text ~ '(first|last)_id|id.{0,9} [<>]= |Index Name';
END
\$\$;
SQL
}

sub create_views
{
	my ($call) = @_;

	return join '', map { <<"SQL" } qw(rewritten opaque);
SET search_path = $_, public;
CREATE VIEW v_events AS SELECT n, id, $call AS t FROM events;
CREATE VIEW v_parted AS SELECT n, id, $call AS t FROM parted;
CREATE VIEW v_secured AS SELECT n, id, $call AS t FROM secured;
CREATE VIEW v_barrier WITH (security_barrier) AS SELECT * FROM v_events WHERE n % 3 > 0;
CREATE VIEW v_union AS SELECT n, id, $call AS t FROM events UNION ALL SELECT n + 100, id, $call FROM secured;
CREATE VIEW v_mixed AS TABLE v_events UNION ALL SELECT n + 100, id, now() FROM events WHERE n < 9;
ALTER VIEW v_secured OWNER TO reader;
SQL
}

my @times;

sub some_time
{
	my @columns = @_;
	my $time = "'${\ pick(@times)}'::timestamptz";

	return pick(
		(@columns) x 8, ($time) x 4, "${time}::timestamp", "${time}::date",
		"$time - interval '1 ms'", "(SELECT $time)", 'NULL::timestamptz',
		pick("date '5874897-12-31'", "timestamp '294276-12-31 23:59'"));
}

sub condition
{
	my @columns = @_;
	my $operator = pick(qw(< <= = >= > < <= = >= > <>));
	my $time = some_time(@columns);

	return pick(
		(sub { "e.t $operator $time" }) x 5,
		(sub { "$time $operator e.t" }) x 3,
		sub { "e.t BETWEEN $time AND " . some_time(@columns) },
		sub { pick('e.t IS NULL', 'e.t IS NOT NULL', 'e.n % 2 = 0') },
		(sub { '(' . condition(@columns) . pick(' AND ', ' OR ') . condition(@columns) . ')' }) x 4,
		sub { '((' . condition(@columns) . ') IS ' . pick('NULL', 'FALSE', 'NOT TRUE') . ')' },
		sub { 'NOT ' . condition(@columns) })->();
}

sub query
{
	my $e = pick(qw(v_events v_events v_parted v_parted v_secured v_barrier v_union v_mixed)) . ' e';
	my $few = '(SELECT * FROM times WHERE k % 9 = ' . int(rand 9) . ') x';
	my $where = pick('true', condition(), condition());
	my $on = condition('x.at');
	my $join = pick(qw(INNER LEFT RIGHT));
	my ($order, $id_order) =
	  map { pick('', 'DESC') . pick('', '', ' NULLS FIRST', ' NULLS LAST') } 1, 2;
	my $limit = 1 + int rand 12;

	return pick(
		("SELECT n FROM $e WHERE ${\ condition()} ORDER BY n") x 3,
		("SELECT n, k FROM $e $join JOIN $few ON $on WHERE $where ORDER BY n, k") x 2,
		"SELECT n, k FROM $e FULL JOIN $few ON e.t = x.at AND $on WHERE $where ORDER BY n, k",
		"SELECT k FROM $few WHERE ${\ pick('', 'NOT')} EXISTS (SELECT FROM $e WHERE $on) ORDER BY k",
		"SELECT k, (SELECT count(*) FROM $e WHERE $on) FROM $few ORDER BY k",
		"SELECT t FROM $e WHERE $where ORDER BY t $order LIMIT $limit",
		"SELECT t, id FROM $e WHERE $where ORDER BY t $order, id ${\ pick($order, $id_order)} LIMIT $limit",
		"SELECT t FROM $few LEFT JOIN $e ON n = k ORDER BY t $order LIMIT $limit",
		"SELECT t FROM $e $join JOIN $few ON $on ORDER BY t $order LIMIT $limit",
		"SELECT t FROM $e WHERE $where ORDER BY t $order FETCH FIRST $limit ROWS WITH TIES",
		"SELECT DISTINCT t FROM $e WHERE $where ORDER BY t $order",
		"SELECT ${\ pick('min(t)', 'max(t)', 'min(t), max(t)', 'max(t), count(*)')} FROM $e WHERE $where");
}

# Takes a name, SQL to run first, and the layout to name, if not the database's.
sub compare
{
	my ($db, $first, $layout) = @_;

	$node->create_database($db);
	$node->sql($first, db => $db);
	$node->sql(
		create_tables($layout ? "'$layout'" : 'snowflake_current_layout()')
		  . create_views($layout ? "snowflake_timestamp(id, '$layout')" : 'snowflake_timestamp(id)'),
		db => $db);
	@times = split /\n/, $node->sql('SELECT at FROM times WHERE at IS NOT NULL ORDER BY k', db => $db);

	my $queries = join "\n", map { query() } 1 .. $rounds;
	my ($nonempty, $rewritten, $differ) = split /\|/, $node->sql(<<"SQL", db => $db), 3;
CREATE TABLE queries (query text);
COPY queries FROM stdin;
$queries
\\.
SET TimeZone = 'America/New_York';
SET enable_seqscan = off;
SELECT avg((cardinality(expected) > 0)::int), avg(is_rewritten(query)::int),
       min(query) FILTER (WHERE result('rewritten', query) IS DISTINCT FROM expected)
FROM queries, result('opaque', query) expected;
SQL

	is($differ, '', "$db: no query differs");
	cmp_ok($nonempty, '>', 0.5, '... most find rows');
	cmp_ok($rewritten, '>', 0.5, '... and most are rewritten');
	return;
}

$node->sql('CREATE ROLE reader IN ROLE pg_read_all_data');

compare('unpinned', 'SELECT');
compare('pinned', "SELECT snowflake_pin('instagram')");

# The first key that has a time lies among the test's keys.
compare('young', <<'SQL');
SELECT snowflake_pin('epoch=2024-03-09 23:55:37.866 machine_bits=10 sequence_bits=12');
DO $$ BEGIN ASSERT snowflake_timestamp(snowflake_lower_bound('-infinity')) = '2024-03-10 00:00:00.01+00'; END $$;
SQL
compare('sonyflake', 'SELECT', 'sonyflake');
compare('seconds', 'SELECT', 'epoch=1474300800007 unit_ms=1000 machine_bits=21 sequence_bits=13');

done_testing();
