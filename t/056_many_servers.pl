# Servers with the same DDL and their own machine ids fill one key space.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $table =
  'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), age int)';

my @writers = map {
	SnowflakeNode->launch(
		"writer$_",
		allows_streaming => 'logical',
		clock => '+0',
		conf => ["snowflake.machine_id = $_"])
} 1 .. 3;
my $hub = SnowflakeNode->launch(
	'hub',
	allows_streaming => 1,
	clock => '-1h',
	conf => [ 'snowflake.machine_id = 0', 'max_logical_replication_workers = 7' ]);
$_->sql($table) for @writers, $hub;

# What a restore leaves behind must not change a subscriber.
$writers[0]->sql(
	"INSERT INTO snowflake_internal.restored_state VALUES ('twitter', 0); SELECT snowflake_reset()"
);

# The same frozen clock everywhere, so that only the machine id tells IDs apart.
my $moment = $writers[0]->sql("SELECT date_trunc('second', localtimestamp) + '1 min'");
for my $writer (@writers)
{
	$writer->set_clock($moment);
	$writer->sql('INSERT INTO t (age) SELECT generate_series(1, 5000)');
	$writer->set_clock('+0');

	$writer->sql('CREATE PUBLICATION everything FOR ALL TABLES');
	$hub->sql(
		sprintf "CREATE SUBSCRIPTION %s CONNECTION '%s' PUBLICATION everything",
		$writer->name, $writer->connstr . ' dbname=postgres');
	$writer->sql('INSERT INTO t (age) SELECT generate_series(1, 1000)');
}
$hub->await("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
$hub->await('SELECT count(*) = 18000 FROM t');

is( $hub->sql(
		'SELECT snowflake_machine(id), count(*) FROM t GROUP BY 1 ORDER BY 1'),
	"1|6000\n2|6000\n3|6000",
	'logical replication merges three writers into one primary key');
is( $hub->sql(<<'SQL'), 't', '... though they used the same times and sequences');
-- Not all 6,000: each server starts at a sequence number of its own, and leaves its own gaps.
SELECT count(*) > 3000 FROM (SELECT FROM t GROUP BY id >> 22, id & 4095 HAVING count(*) = 3) s
SQL
is($hub->sql('SELECT pinned FROM snowflake_status'),
	'f', '... and pins no layout');

is($hub->sql(<<'SQL'), "\nt", 'snowflake_advance() raises the subscriber above them');
SELECT snowflake_advance(max(id)) FROM t;
SELECT snowflake_nextval() > max(id) FROM t;
SQL

# The hub generates the keys, and its partitions live on the writers.
$hub->sql('DROP SUBSCRIPTION ' . $_->name) for @writers;
$hub->sql(<<'SQL');
CREATE EXTENSION postgres_fdw;
CREATE TABLE sharded (id bigint NOT NULL DEFAULT snowflake_nextval(), age int) PARTITION BY HASH (id);
SQL
for my $i (0 .. $#writers)
{
	my ($host, $port) = ($writers[$i]->host, $writers[$i]->port);

	$writers[$i]->sql('CREATE TABLE shard (id bigint PRIMARY KEY, age int)');
	$hub->sql(<<"SQL");
CREATE SERVER s$i FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
CREATE USER MAPPING FOR CURRENT_USER SERVER s$i;
CREATE FOREIGN TABLE shard$i PARTITION OF sharded FOR VALUES WITH (MODULUS 3, REMAINDER $i)
    SERVER s$i OPTIONS (table_name 'shard');
SQL
}
$hub->sql("INSERT INTO sharded (age) SELECT generate_series(1, 1500);\n"
	  . "COPY sharded (age) FROM stdin;\n"
	  . "1\n" x 1500
	  . "\\.\n");
is($hub->sql('SELECT count(DISTINCT id) FROM sharded'),
	3000, 'INSERT and COPY fill postgres_fdw partitions');
cmp_ok($_->sql('SELECT count(*) FROM shard'), '>', 800, '... evenly') for @writers;
is( $hub->sql(
		"SELECT count(*) FROM sharded WHERE snowflake_between(id, now(), 'infinity')"),
	3000,
	'... and they can be searched by time');

done_testing();
