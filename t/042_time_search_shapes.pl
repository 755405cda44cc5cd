# A search by time gives the right rows in every kind of statement, and as the
# extension changes around it.  The extension is in a schema of its own.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', conf => [ 'jit = off', "search_path = 'public, ext'" ]);
my $version = $node->sql('SHOW server_version_num');

# Column "stored" has the time of "id", and is NULL for the small key 42.
$node->sql(<<"SQL");
DROP EXTENSION snowflake;
CREATE SCHEMA ext;
CREATE EXTENSION snowflake SCHEMA ext;

SELECT snowflake_pin('default');

CREATE TABLE e (id bigint UNIQUE, n int, stored timestamptz);
INSERT INTO e SELECT snowflake_compose(t, 1, 2), n, t
FROM generate_series(1, 40) n, LATERAL (SELECT timestamptz '2024-01-01' + n * interval '6 hours') s (t);
INSERT INTO e VALUES (42, 41), (NULL, 42);
CREATE TABLE x AS SELECT n AS k, stored AS at FROM e WHERE n % 7 = 0;

CREATE DOMAIN key AS bigint CHECK (VALUE > 0);
CREATE TABLE by_domain (id key UNIQUE, n int, stored timestamptz);
CREATE TABLE typed (id snowflake UNIQUE, n int, stored timestamptz);
CREATE TABLE parent (id bigint UNIQUE, n int, stored timestamptz);
CREATE TABLE child (stored timestamptz, n int, id bigint UNIQUE);
ALTER TABLE child INHERIT parent;
INSERT INTO by_domain TABLE e;
INSERT INTO typed TABLE e;
INSERT INTO parent SELECT * FROM e WHERE n % 2 = 1;
INSERT INTO child SELECT stored, n, id FROM e WHERE n % 2 = 0;

CREATE EXTENSION postgres_fdw;
CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '${\ $node->host}', port '${\ $node->port}', dbname 'postgres', extensions 'snowflake');
CREATE USER MAPPING FOR PUBLIC SERVER self;
CREATE FOREIGN TABLE remote (id bigint, n int, stored timestamptz) SERVER self OPTIONS (table_name 'e');
CREATE ROLE reader LOGIN IN ROLE pg_read_all_data;
ANALYZE;
SQL

# Runs SQL in which T(a) is the time of a's row: once decoded, and once as stored.
sub same_rows
{
	my ($sql) = @_;
	my @forms = ($sql =~ s/T\((\w+)\)/snowflake_timestamp($1.id)/gr, $sql =~ s/T\((\w+)\)/$1.stored/gr);
	my ($got, $expected) =
	  split /^--\n/m, $node->sql(join "\\echo --\n", map { "BEGIN; SET enable_seqscan = off; $_; ROLLBACK;\n" } @forms);

	return is($got, "$expected\n", $sql);
}

my $day = "'2024-01-05'";

same_rows($_) for split /;\n/, <<"SQL" =~ s/;\n\z//r;
SELECT a.n, b.n, k FROM (SELECT * FROM e WHERE T(e) < $day) a FULL JOIN (e b LEFT JOIN x ON T(b) = at) ON a.n = b.n + 9 ORDER BY 1, 2;
SELECT k, a.n, b.n FROM x LEFT JOIN (e a LEFT JOIN e b ON T(b) = T(a) + '6 hours' AND T(a) < $day) ON T(a) <= at ORDER BY 1, 2;
SELECT k, n FROM x LEFT JOIN e ON T(e) > at WHERE id IS NULL ORDER BY 1;
SELECT count(*), max(T(e)) FROM x LEFT JOIN e ON n = k + 10;
SELECT 1, max(T(e)) FROM x LEFT JOIN e ON id = k WHERE id IS NULL;
SELECT k, l.* FROM x LEFT JOIN LATERAL (SELECT n FROM e WHERE T(e) < at ORDER BY T(e) DESC LIMIT 2) l ON true ORDER BY 1, 2;
SELECT k, l.* FROM x LEFT JOIN LATERAL (SELECT n, coalesce(at, $day) FROM e WHERE T(e) = coalesce(at, $day)) l ON true ORDER BY 1;
SELECT k, (SELECT max(T(e)) FROM e WHERE T(e) < at) FROM x ORDER BY 1;
SELECT min(T(e)), (SELECT count(*) FROM x WHERE at < max(T(e))) FROM e;
SELECT n FROM e WHERE T(e) > (SELECT at FROM x WHERE k = n - 1) ORDER BY 1;
SELECT k FROM x WHERE at NOT IN (SELECT T(e) FROM e WHERE T(e) > $day ORDER BY T(e) LIMIT 9) ORDER BY 1;
SELECT a.n FROM e a JOIN e b USING (id) WHERE T(b) > $day ORDER BY T(b) LIMIT 3;
WITH c AS MATERIALIZED (SELECT n FROM e WHERE T(e) > $day ORDER BY T(e) LIMIT 3) TABLE c UNION SELECT 1 ORDER BY 1;
WITH RECURSIVE r AS (SELECT min(T(e)) AS at FROM e UNION SELECT T(e) FROM r, e WHERE T(e) = at + '1 day') TABLE r;
SELECT n FROM e WHERE CASE WHEN T(e) < $day THEN n > 9 ELSE NOT (T(e) > $day AND n < 39) END ORDER BY 1;
SELECT n % 2, min(T(e)) FROM e WHERE T(e) > $day GROUP BY ROLLUP (1) HAVING max(T(e)) > $day ORDER BY 1;
SELECT n, T(e) FROM e GROUP BY GROUPING SETS ((n), (T(e))) HAVING T(e) < $day ORDER BY T(e);
SELECT t FROM (SELECT id, T(e) AS t FROM e UNION ALL SELECT id, T(e) FROM e GROUP BY GROUPING SETS ((id), (T(e)))) u WHERE t < $day ORDER BY 1;
SELECT t FROM (SELECT NULL::record, id, T(e) AS t FROM e UNION ALL SELECT s, id, T(s) FROM (TABLE e OFFSET 0) s) u WHERE t < $day ORDER BY 1;
SELECT t FROM (SELECT id, T(e) AS t FROM e UNION ALL SELECT next, T(s) FROM (SELECT a.*, b.id AS next FROM x, x y, x z, e a, e b WHERE (x.k, y.k, z.k, b.n) = (7, 7, 7, a.n + 1) OFFSET 0) s) u WHERE t < $day ORDER BY 1;
UPDATE e SET n = -n FROM x WHERE T(e) = at; DELETE FROM e USING x WHERE T(e) > at AND k = 35; SELECT sum(n) FROM e;
INSERT INTO e SELECT * FROM e a WHERE T(a) > $day ORDER BY T(a) ON CONFLICT (id) DO UPDATE SET n = 0 WHERE T(e) < '2024-01-06' RETURNING id;
DECLARE c CURSOR FOR SELECT n FROM e WHERE T(e) > $day ORDER BY T(e) FOR UPDATE; FETCH 2 c; DELETE FROM e WHERE CURRENT OF c RETURNING n;
DECLARE c SCROLL CURSOR FOR SELECT n FROM e WHERE T(e) < $day ORDER BY T(e); FETCH LAST c; FETCH BACKWARD 2 c;
DECLARE c SCROLL CURSOR FOR SELECT id FROM e ORDER BY T(e), id; FETCH LAST c; FETCH BACKWARD 3 c; FETCH ALL c; FETCH FIRST c;
DECLARE c CURSOR FOR SELECT n FROM e ORDER BY T(e) FOR UPDATE; FETCH 2 c; DELETE FROM e WHERE CURRENT OF c RETURNING n;
SELECT a, T(a) FROM parent a ORDER BY T(a), id LIMIT 3 FOR UPDATE;
SELECT n, l.t FROM e, LATERAL (SELECT T(e) OFFSET 0) l (t) WHERE l.t < $day ORDER BY 2;
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_index_scan_size = 0; SET min_parallel_table_scan_size = 0; SELECT n FROM e WHERE T(e) < $day ORDER BY T(e); SELECT max(T(e)) FROM e, x;
SQL

same_rows(<<"SQL" =~ s/\n/ /gr) for qw(by_domain typed parent remote);
SELECT n FROM $_ a WHERE T(a) < $day ORDER BY T(a) DESC; SELECT T(a) FROM $_ a ORDER BY T(a) NULLS FIRST;
SELECT min(T(a)), max(T(a)) FROM $_ a
SQL

# Older minor releases lose the default partition for such conditions on the ID.
$node->sql(<<'SQL');
CREATE TABLE parted (id snowflake UNIQUE, n int, stored timestamptz) PARTITION BY RANGE (id);
CREATE TABLE parted_one PARTITION OF parted FOR VALUES FROM (snowflake_lower_bound('2024-01-02')) TO (snowflake_lower_bound('2024-01-03'));
CREATE TABLE parted_rest PARTITION OF parted DEFAULT;
INSERT INTO parted TABLE e;
SQL
same_rows("SELECT count(*) FROM parted a WHERE id IS NOT NULL AND ($_)")
  for 'T(a) IS NULL', "T(a) < '2024-01-02' OR T(a) > $day", 'T(a) < (SELECT now())';

same_rows(<<'SQL' =~ s/\n/ /gr);
CREATE TABLE wide (LIKE e, m int) PARTITION BY HASH (m);
CREATE TABLE wide0 PARTITION OF wide FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE wide1 PARTITION OF wide FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX ON wide (id, n); INSERT INTO wide SELECT *, n FROM e; SET enable_sort = off;
SELECT id FROM wide a WHERE n = m ORDER BY T(a), id LIMIT 5
SQL

same_rows("MERGE INTO e USING x ON T(e) = at WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (n) VALUES (k); SELECT sum(n) FROM e")
  if $version >= 150_000;
same_rows('ALTER TABLE e ADD NOT NULL id NOT VALID; SELECT T(e) FROM e ORDER BY T(e) NULLS FIRST')
  if $version >= 180_000;

is($node->sql("SELECT count(*) FROM e WHERE snowflake_timestamp(n, 'default') < $day AND snowflake_timestamp(n) IS NULL"),
	42, 'an integer column is decoded row by row');

is($node->sql("SET enable_sort = off; SELECT array_agg(t) = array_agg(t ORDER BY t) FROM (SELECT snowflake_timestamp(id, unnest('{default,twitter}'::snowflake_layout[])) AS t FROM e WHERE id > 42 ORDER BY 1) s"),
	't', 'a set of layouts is sorted');

like($node->sql("EXPLAIN (VERBOSE) SELECT n FROM remote WHERE snowflake_timestamp(id) > timestamptz $day"),
	qr/Remote SQL: .*id >= \d+/, 'a foreign server gets a filter as a number');

like($node->sql("ALTER SERVER self OPTIONS (DROP extensions); EXPLAIN (VERBOSE) SELECT n FROM remote WHERE snowflake_timestamp(id) < $day"),
	qr/Remote SQL: .*id <= \d+/, '... also one that lacks the extension');

$node->sql(<<'SQL');
CREATE TABLE secrets AS SELECT -4711::bigint AS id, 'hidden' AS owner;
CREATE VIEW shown WITH (security_barrier) AS
SELECT snowflake_timestamp(id) AS own, snowflake_timestamp(id, 'default') AS named FROM secrets WHERE lower(upper(owner)) = user;
SQL
unlike($node->messages("SELECT FROM shown WHERE $_ IS NULL", user => 'reader'), qr/4711/, "the $_ layout tells no hidden key")
  for qw(own named);

# A table that is laid out by the call itself needs queries that keep the call.
my $call = "snowflake_timestamp(id, 'default')";
$node->sql(<<"SQL");
CREATE TABLE indexed (id bigint);
CREATE INDEX by_time ON indexed ($call);
CREATE TABLE partial (id bigint);
CREATE INDEX by_time_in_part ON partial (id) WHERE $call >= $day;
CREATE TABLE hashed (id bigint) PARTITION BY HASH (id);
CREATE TABLE hashed0 PARTITION OF hashed FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE INDEX by_time_in_partition ON hashed0 ($call);
CREATE TABLE ranged (id bigint) PARTITION BY LIST (id);
CREATE TABLE ranged0 PARTITION OF ranged DEFAULT PARTITION BY RANGE (($call));
CREATE TABLE checked (id bigint);
CREATE TABLE checked_early (CHECK ($call < $day)) INHERITS (checked);
CREATE TABLE ranged_early PARTITION OF ranged0 FOR VALUES FROM (MINVALUE) TO ($day);
SQL

sub plan_for
{
	my ($from) = @_;

	return $node->sql("SET enable_seqscan = off; EXPLAIN SELECT id FROM $from WHERE $call >= $day");
}

like(plan_for($_), qr/by_time/, "an index on the call serves $_")
  for qw(indexed partial hashed), '(TABLE indexed UNION ALL SELECT id FROM e) u';
unlike(plan_for($_), qr/early/, "a child of $_ is skipped by its time") for qw(ranged checked);
like(plan_for($_), qr/Index Cond: \(id >=/, "... and $_ still uses the key") for qw(e parent);

is($node->sql(<<"SQL"), 16, "a child's partial index on the call can answer by itself");
CREATE TABLE covered (id bigint UNIQUE, n int) PARTITION BY HASH (id);
CREATE TABLE covered0 PARTITION OF covered FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE INDEX ON covered (n) WHERE $call >= $day;
INSERT INTO covered SELECT id, n FROM e;
SET enable_sort = off;
SELECT n FROM covered WHERE $call >= $day ORDER BY n LIMIT 1;
SQL

my $count = "SELECT count(*) FROM e WHERE snowflake_timestamp(id) < date $day";

for my $name ('first_id(timestamptz, boolean)', 'last_id(timestamptz, boolean)',
	'last_id(timestamptz, boolean, snowflake_layout)', 'instant(date)', 'time_of')
{
	is($node->sql("BEGIN; REVOKE EXECUTE ON FUNCTION snowflake_internal.$name FROM PUBLIC; SET ROLE reader; $count"),
		15, "a search needs no right to $name");
}

is($node->sqlstate(<<"SQL"), '42501', "a cached plan does not lend its maker's rights");
BEGIN;
REVOKE EXECUTE ON FUNCTION snowflake_timestamp(bigint) FROM PUBLIC;
PREPARE search AS $count;
EXECUTE search;
SET ROLE reader;
EXECUTE search;
SQL

# Planning runs an IMMUTABLE function, which plans a search of its own, or fails.
is($node->sql(<<"SQL"), "13\n15", 'planning can nest, and fail');
CREATE FUNCTION nth(i int) RETURNS timestamptz IMMUTABLE LANGUAGE plpgsql AS \$\$
BEGIN
    RETURN (SELECT max(snowflake_timestamp(id)) FROM e WHERE snowflake_timestamp(id) < $day AND n < 30 / i);
END \$\$;
DO \$\$ BEGIN PERFORM FROM e WHERE snowflake_timestamp(id) < nth(0); EXCEPTION WHEN division_by_zero THEN END \$\$;
SELECT count(*) FROM e WHERE snowflake_timestamp(id) < nth(2);
$count;
SQL

is($node->sql(<<"SQL"), "15\n15\n15", 'a prepared search outlives the extension, and its update');
PREPARE search AS $count;
EXECUTE search;
DROP EXTENSION snowflake CASCADE;
CREATE EXTENSION snowflake SCHEMA ext VERSION '1.0';
EXECUTE search;
ALTER EXTENSION snowflake UPDATE;
EXECUTE search;
SQL

done_testing();
