# Seeded random queries on an ID's time give the same rows whether or not the
# planner may rewrite them.  Each runs in a cursor, forward and backward.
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
	my ($layout, $small_keys) = @_;

	return <<"SQL";
CREATE TABLE events (n serial, id bigint UNIQUE);
INSERT INTO events (id) VALUES (NULL), (NULL), (9223372036854775807), $small_keys;
INSERT INTO events (id)
SELECT snowflake_lower_bound(t + step * interval '1 ms', $layout) + side
FROM unnest('{2024-03-10 00:00+00, 2024-03-10 05:00+00, 2024-11-03 06:30+00}'::timestamptz[]) t,
     unnest('{0, 1, 10, 1000}'::int[]) step, generate_series(-1, 1) side
ORDER BY 1 ON CONFLICT DO NOTHING;

CREATE TABLE times AS
SELECT row_number() OVER (ORDER BY at)::int AS k, at FROM (
    SELECT snowflake_timestamp(id, $layout) + us * interval '1 us' FROM events, generate_series(-1, 1) us WHERE id >= 0
    UNION SELECT unnest('{-infinity, 1900-01-01, 294276-12-30, infinity}'::timestamptz[])) s (at);

CREATE TABLE parted (n int, id snowflake PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (snowflake_lower_bound('2024-03-10 05:00+00', $layout));
CREATE TABLE late PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT * FROM events WHERE id IS NOT NULL;

CREATE TABLE secured AS TABLE events;
CREATE INDEX ON secured (id DESC NULLS LAST, n);
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON secured USING (n % 2 = 1);

CREATE TABLE tenants AS SELECT *, n % 3 AS tenant FROM events;
CREATE INDEX ON tenants (tenant, id NULLS FIRST);

CREATE TABLE parent AS SELECT * FROM events WHERE n % 2 = 0;
CREATE TABLE child AS SELECT id, n FROM events WHERE n % 2 = 1;
ALTER TABLE child INHERIT parent;
CREATE INDEX ON parent (id);
CREATE INDEX ON child (id DESC);
ANALYZE;

CREATE FUNCTION result(rewrites text, query text) RETURNS text[] SET snowflake.enable_rewrites = on LANGUAGE plpgsql AS \$\$
DECLARE
    c refcursor;
    line text;
    lines text[] = '{}';
BEGIN
    PERFORM set_config('snowflake.enable_rewrites', rewrites, true);
    OPEN c SCROLL FOR EXECUTE format('SELECT q::text FROM (%s) q', query);
    LOOP
        FETCH c INTO line;
        EXIT WHEN NOT FOUND;
        lines = lines || line;
    END LOOP;
    FOR i IN 1 .. cardinality(lines) LOOP
        FETCH RELATIVE (CASE i % 3 WHEN 0 THEN 1 ELSE -2 END) FROM c INTO line;
        lines = lines || line;
    END LOOP;
    CLOSE c;
    RETURN lines;
END
\$\$;
CREATE FUNCTION plan(rewrites text, query text) RETURNS text SET snowflake.enable_rewrites = on LANGUAGE plpgsql AS \$\$
DECLARE
    plan json;
BEGIN
    PERFORM set_config('snowflake.enable_rewrites', rewrites, true);
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan;
END
\$\$;
SQL
}

# Column t is the time, and u is the same as a timestamp in UTC.
sub create_views
{
	my ($call) = @_;
	my $times = "$call AS t, $call AT TIME ZONE 'UTC' AS u";

	return <<"SQL";
CREATE VIEW v_events AS SELECT n, id, $times FROM events;
CREATE VIEW v_parted AS SELECT n, id, $times FROM parted;
CREATE VIEW v_secured AS SELECT n, id, $times FROM secured;
CREATE VIEW v_parent AS SELECT n, id, $times FROM parent;
CREATE VIEW v_tenant AS SELECT n, id, $times FROM tenants WHERE tenant = 1;
CREATE VIEW v_tenants AS SELECT tenant AS n, id, $times FROM tenants WHERE tenant IN (0, 2);
CREATE VIEW v_barrier WITH (security_barrier) AS SELECT * FROM v_events WHERE n % 3 > 0;
CREATE VIEW v_union AS SELECT n, id, $times FROM events UNION ALL SELECT n + 100, id, $times FROM secured;
CREATE VIEW v_mixed AS TABLE v_events UNION ALL SELECT n + 100, id, now(), NULL FROM events WHERE n < 9;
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
		(sub { pick('e.t IS NULL', 'e.t IS NOT NULL', 'e.u IS NULL', 'e.n % 2 = 0') }) x 2,
		(sub { "e.u $operator " . pick($time, ("'${\ pick(@times)}'::timestamp") x 3) }) x 2,
		sub { "(e.t, e.n) $operator ($time, ${\ int rand 40})" },
		sub { "($time, ${\ int rand 40}) $operator (e.t, e.n)" },
		sub { "e.t IN ('${\ pick(@times)}', '${\ pick(@times)}')" },
		(sub { '(' . condition(@columns) . pick(' AND ', ' OR ') . condition(@columns) . ')' }) x 4,
		sub { '((' . condition(@columns) . ') IS ' . pick('NULL', 'FALSE', 'NOT TRUE') . ')' },
		sub { 'NOT ' . condition(@columns) })->();
}

sub query
{
	my $e = pick(qw(v_events v_events v_parted v_parted v_secured v_parent v_tenant v_tenants v_barrier v_union v_mixed)) . ' e';
	my $few = '(SELECT * FROM times WHERE k % 9 = ' . int(rand 9) . ') x';
	my $where = pick('true', condition(), condition());
	my $on = condition('x.at');
	my $join = pick(qw(INNER LEFT RIGHT));
	my ($order, $id_order) =
	  map { pick('', 'DESC') . pick('', '', ' NULLS FIRST', ' NULLS LAST') } 1, 2;
	my $limit = pick(1 + int rand 12, 99);
	my $t = pick(qw(t t u));

	return pick(
		("SELECT n FROM $e WHERE ${\ condition()} ORDER BY n") x 3,
		("SELECT n, k FROM $e $join JOIN $few ON $on WHERE $where ORDER BY n, k") x 2,
		"SELECT n, k FROM $e FULL JOIN $few ON e.t = x.at AND $on WHERE $where ORDER BY n, k",
		"SELECT k FROM $few WHERE ${\ pick('', 'NOT')} EXISTS (SELECT FROM $e WHERE $on) ORDER BY k",
		"SELECT k, (SELECT count(*) FROM $e WHERE $on) FROM $few ORDER BY k",
		"SELECT $t FROM $e WHERE $where ORDER BY $t $order LIMIT $limit",
		("SELECT $t, id FROM $e WHERE $where ORDER BY $t $order, id ${\ pick($order, $id_order)} LIMIT $limit") x 2,
		"SELECT n, t FROM $e WHERE $where ORDER BY n ${\ pick($order, $id_order)}, t $order LIMIT $limit",
		"SELECT t FROM $few LEFT JOIN $e ON n = k ORDER BY t $order LIMIT $limit",
		"SELECT t FROM $e $join JOIN $few ON $on ORDER BY t $order LIMIT $limit",
		"SELECT k, t FROM $few, LATERAL (SELECT t FROM $e WHERE $on OR n > k ORDER BY t $order LIMIT 3) l ORDER BY k, t",
		"SELECT t FROM $e WHERE $where ORDER BY t $order FETCH FIRST $limit ROWS WITH TIES",
		"SELECT DISTINCT t, id FROM $e JOIN $few ON k > n WHERE $where ORDER BY t $order, id LIMIT $limit",
		"SELECT $t, count(*) FROM $e WHERE $where GROUP BY ${\ pick($t, qq{ROLLUP ($t)})} ORDER BY $t $order, 2",
		"SELECT t, rank() OVER w, lag(t) OVER w FROM $e WHERE $where WINDOW w AS (ORDER BY t $order) ORDER BY 2, 3",
		"SELECT ${\ pick('min(t)', 'max(u)', 'min(t), max(t)', 'max(t), max(id)', 'max(t), count(*)')} FROM $e WHERE $where");
}

# Takes a name, SQL to run first, and the layout to name, if not the database's.
sub compare
{
	my ($db, $first, $layout) = @_;

	$node->create_database($db);
	$node->sql($first, db => $db);
	$node->sql(
		create_tables($layout ? ("'$layout'", '(0), (42)') : ('snowflake_current_layout()', '(42), (-7), (0)'))
		  . create_views($layout ? "snowflake_timestamp(id, '$layout')" : 'snowflake_timestamp(id)'),
		db => $db);
	@times = split /\n/, $node->sql('SELECT at FROM times WHERE at IS NOT NULL ORDER BY k', db => $db);

	my $queries = join "\n", map { query() } 1 .. $rounds;
	my ($nonempty, $rewritten, $in_parts, $differ) = split /\|/, $node->sql(<<"SQL", db => $db), 4;
CREATE TABLE queries (query text);
COPY queries FROM stdin;
$queries
\\.
SET TimeZone = 'America/New_York';
SET enable_seqscan = off;
SET enable_sort = off;
SELECT avg((cardinality(expected) > 0)::int), avg((plan <> plan('off', query))::int), avg((plan ~ 'TimeOrder')::int),
       min(query) FILTER (WHERE result('on', query) IS DISTINCT FROM expected)
FROM queries, result('off', query) expected, plan('on', query);
SQL

	is($differ, '', "$db: no query differs");
	cmp_ok($nonempty, '>', 0.5, '... most find rows');
	cmp_ok($rewritten, '>', 0.5, '... most are rewritten');
	cmp_ok($in_parts, '>', 0.1, '... and many read an index in parts');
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
