# COPY batches its inserts, and no other command gets the STABLE twin.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main',
	conf => [ 'autovacuum = off', 'snowflake.machine_id = 7' ]);
my $rows = 3000;
my $file = $node->script(join '', map { "$_\n" } 1 .. $rows);

$node->sql(<<'SQL');
SELECT snowflake_pin('default');  -- which inserts catalog rows
CREATE TABLE plain (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), n int);
CREATE TABLE by_setting (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n int);
CREATE TABLE as_text (id text COLLATE "C" DEFAULT snowflake_to_text(snowflake_nextval(20)), n int);
CREATE DOMAIN key AS bigint DEFAULT snowflake_nextval(20);
CREATE TABLE by_domain (id key PRIMARY KEY, n int);
CREATE TABLE parted (LIKE plain INCLUDING ALL) PARTITION BY HASH (id);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE typed (id snowflake PRIMARY KEY DEFAULT snowflake_id(), n int);
CREATE TABLE dated (LIKE plain INCLUDING ALL, at timestamptz DEFAULT snowflake_timestamp(1));
CREATE TABLE also_volatile (LIKE plain INCLUDING ALL, r float DEFAULT random());
SQL

# Loads a table, checks its IDs, and returns how many rows were inserted singly.
sub single_inserts
{
	my ($table, $load) = @_;

	$node->sql("TRUNCATE $table");
	my $start = $node->lsn('flush');
	$load->();
	my $end = $node->lsn('flush');

	is($node->sql(<<"SQL"), "$rows|t", "$table has rising IDs in file order");
SELECT count(*), bool_and(id > before) FROM (SELECT id, lag(id) OVER (ORDER BY n) AS before FROM $table) s
SQL

	my ($wal) = run_command(
		[ 'pg_waldump', '-p', $node->data_dir, '-s', $start, '-e', $end ]);
	like($wal, qr/desc: COMMIT/, '... and its WAL can be read');
	return scalar(() = $wal =~ /rmgr: Heap .* desc: INSERT/g);
}

sub psql_copy
{
	my ($table, @options) = @_;

	return sub { $node->sql("\\copy $table (n) FROM '$file'", @options) };
}

is(single_inserts($_, psql_copy($_)), 0, "\\copy into $_ is batched")
  for qw(plain by_setting as_text by_domain parted typed dated);
is($node->sql('SELECT DISTINCT snowflake_machine(id) FROM by_setting'),
	7, 'the machine id comes from the setting');

for my $protocol (qw(extended prepared))
{
	my $load = sub {
		$node->pgbench_ok("-t 1 -M $protocol",
			["COPY plain (n) FROM '$file'"], "$protocol COPY");
	};
	is(single_inserts('plain', $load), 0, '... is batched');
}

$node->sql(<<"SQL");
CREATE FUNCTION load_in_sql() RETURNS void LANGUAGE sql AS \$\$ COPY plain (n) FROM '$file' \$\$;
CREATE PROCEDURE load_in_plpgsql() LANGUAGE plpgsql AS \$\$ BEGIN COPY plain (n) FROM '$file'; END \$\$;
SQL
for my $call ('SELECT load_in_sql()', 'CALL load_in_plpgsql()')
{
	is(single_inserts('plain', sub { $node->sql($call) }), 0, "$call is batched");
}

is(single_inserts('also_volatile', psql_copy('also_volatile')),
	$rows, 'another volatile default still turns batching off');

$node->sql('CREATE ROLE loader LOGIN; GRANT INSERT ON plain TO loader');
is(single_inserts('plain', psql_copy('plain', user => 'loader')),
	0, 'INSERT is the only right needed');
$node->sql('REVOKE EXECUTE ON FUNCTION snowflake_nextval(int) FROM PUBLIC');
like(
	$node->messages("\\copy plain (n) FROM '$file'", user => 'loader'),
	qr/42501: permission denied for function snowflake_nextval/,
	'REVOKE EXECUTE holds');

$node->sql(<<'SQL');
CREATE FUNCTION twice(id bigint) RETURNS bigint[] IMMUTABLE RETURN ARRAY[id, id];
CREATE TABLE wrapped (pair bigint[] DEFAULT twice(snowflake_nextval(20)), n int);
SQL
$node->sql("SET cpu_operator_cost = $_;\n\\copy wrapped (n) FROM '$file'")
  for 'DEFAULT', 0;
is($node->sql('SELECT count(*) FROM wrapped WHERE pair[1] = pair[2]'),
	2 * $rows, 'a function that uses its argument twice gets one ID');

my $for_copy = $node->sql(
	"SELECT 'snowflake_internal.nextval_in_copy(internal, integer)'::regprocedure::regproc");

# Newer minor releases give the first error, and older ones the second.
my $no_match = qr/42883: function \Q$for_copy(unknown, integer)\E does not exist/;
my $no_input = qr/0A000: cannot accept a value of type internal/;
like($node->messages("SELECT $for_copy(NULL, 1)"), qr/ERROR:  (?:$no_match|$no_input)/,
	'COPY\'s function exists, but SQL has no value for its first argument');

$node->sql(<<'SQL');
CREATE TABLE grown AS SELECT generate_series(1, 100) AS n;
CREATE FUNCTION grow() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE grown ADD COLUMN IF NOT EXISTS %I bigint DEFAULT snowflake_nextval(20)',
                   lower(TG_WHEN || '_' || TG_LEVEL));
    RETURN NEW;
END
$$;
CREATE TABLE firing (LIKE plain INCLUDING ALL);
CREATE TRIGGER a BEFORE INSERT ON firing EXECUTE FUNCTION grow();
CREATE TRIGGER b BEFORE INSERT ON firing FOR EACH ROW EXECUTE FUNCTION grow();
CREATE TRIGGER c AFTER INSERT ON firing FOR EACH ROW EXECUTE FUNCTION grow();
CREATE FUNCTION grow_in_sql() RETURNS int LANGUAGE sql
    AS 'ALTER TABLE grown ADD COLUMN in_query bigint DEFAULT snowflake_nextval(20); SELECT 1';
CREATE FUNCTION grow_in_default() RETURNS int LANGUAGE sql
    AS 'ALTER TABLE grown ADD COLUMN in_default bigint DEFAULT snowflake_nextval(20); SELECT 1';
CREATE TABLE growing (id int DEFAULT grow_in_default(), n int);
COPY growing (n) FROM stdin;
1
\.
COPY firing (n) FROM stdin;
1
\.
COPY (SELECT grow_in_sql()) TO stdout \; ALTER TABLE grown ADD COLUMN next bigint DEFAULT snowflake_nextval(20);
SQL
is($node->sql("SELECT count(DISTINCT $_) FROM grown"),
	100, "ADD COLUMN near a COPY gives distinct IDs: $_")
  for qw(before_statement before_row after_row in_default in_query next);

done_testing();
