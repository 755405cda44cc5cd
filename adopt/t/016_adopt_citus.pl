# snowflake_adopt() on a Citus cluster.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $plain = AdoptNode->launch('plain');
plan skip_all => 'Citus is not installed'
  unless $plain->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'citus'});
$plain->stop;

my ($node, @workers) = map {
	AdoptNode->launch(
		$_,
		conf => [
			"shared_preload_libraries = 'citus'",
			"listen_addresses = '127.0.0.1'",
			"citus.local_hostname = '127.0.0.1'",
			"citus.node_conninfo = 'sslmode=prefer'",
			'citus.shard_count = 4',
			'client_min_messages = warning',
			'max_connections = 100',
			'max_prepared_transactions = 100',
		])
} qw(coordinator worker1 worker2);

$_->sql('DROP EXTENSION snowflake_adopt, snowflake; CREATE EXTENSION citus') for $node, @workers;
$node->sql("SELECT citus_set_coordinator_host('127.0.0.1', ${\ $node->port})");
$node->sql("SELECT citus_add_node('127.0.0.1', ${\ $_->port})") for @workers;
$node->sql(<<~'SQL');
	CREATE EXTENSION snowflake;
	CREATE EXTENSION snowflake_adopt;
	CREATE SEQUENCE loose;
	CREATE TABLE plan (id integer DEFAULT nextval('loose') PRIMARY KEY);
	CREATE TABLE sale (tenant integer, id bigserial, plan integer, PRIMARY KEY (tenant, id));
	CREATE TABLE line (tenant integer, sale integer);
	SELECT create_reference_table('plan'),
		create_distributed_table('sale', 'tenant'), create_distributed_table('line', 'tenant');
	ALTER TABLE sale ADD FOREIGN KEY (plan) REFERENCES plan;
	ALTER TABLE line ADD FOREIGN KEY (tenant, sale) REFERENCES sale;
	CREATE VIEW sold AS SELECT tenant, sale FROM line;
	INSERT INTO plan DEFAULT VALUES;
	INSERT INTO sale (tenant, plan) SELECT generate_series(1, 100), 1;
	INSERT INTO line SELECT tenant, id FROM sale;

	CREATE SCHEMA other CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_id());
	SELECT create_distributed_table('other.t', 'id', colocate_with => 'none');
	INSERT INTO other.t DEFAULT VALUES;

	CREATE SCHEMA stuck;
	CREATE TABLE stuck.by_key (id bigserial PRIMARY KEY);
	CREATE TABLE stuck.identity (tenant integer, id bigint GENERATED ALWAYS AS IDENTITY);
	CREATE TABLE stuck.serial (tenant integer, id serial);
	SELECT create_distributed_table('stuck.by_key', 'id', colocate_with => 'none'),
		create_distributed_table('stuck.identity', 'tenant'), create_distributed_table('stuck.serial', 'tenant');
	SQL

sub blockers
{
	my ($arguments) = @_;

	return $node->sql(
		"SELECT object, split_part(detail, '.', 1) FROM snowflake_adopt_all($arguments, dry_run => true)
		 WHERE kind = 'blocker'");
}

is(blockers(q{'stuck'}) . "\n", <<~'END', 'what Citus cannot change is a blocker');
	stuck.by_key.id|Citus cannot change a distribution column
	stuck.identity.id|Citus cannot change an identity
	stuck.serial.id|Citus cannot widen a serial column
	END
is(blockers(q{'public', 7}) . "\n", <<~'END', 'so is a machine id for all nodes');
	public.plan.id|All Citus nodes would share the machine id
	public.sale.id|All Citus nodes would share the machine id
	END

is( $node->sql(q{SELECT string_agg(object, ' ') FROM snowflake_adopt_all('public') WHERE kind = 'widen'}),
	'public.line.sale public.plan.id public.sale.plan',
	'the rest is adopted in place');
$node->sql(<<~'SQL');
	INSERT INTO plan DEFAULT VALUES;
	INSERT INTO sale (tenant, plan) SELECT tenant, (SELECT max(id) FROM plan) FROM line;
	INSERT INTO line SELECT tenant, id FROM sale WHERE plan > 1;
	SQL
is( $_->sql('SELECT count(DISTINCT sale), count(snowflake_timestamp(sale)) FROM sold'),
	'200|100', $_->name . ': only the new keys have a time')
  for $node, @workers;

is($_->sql('INSERT INTO sale (tenant) VALUES (1); SELECT max(id) = lastval() FROM sale'),
	't', $_->name . ': lastval() gives the new key')
  for $node, @workers;
is($node->sql("COPY sale (tenant) FROM stdin;\n1\n2\n\\.\nSELECT max(id) = lastval() FROM sale"), 't', 'after COPY too');

$node->sql(q{CREATE TABLE high (tenant integer, id bigserial); SELECT create_distributed_table('high', 'tenant')});
$workers[0]->sql('INSERT INTO high VALUES (1)');
like(
	$node->messages(q{SELECT snowflake_adopt('high', 'id')}),
	qr/55000: .* would read as times.*HINT: .* ALTER TABLE public.high /s,
	"the large keys of a worker's sequence are a blocker");

is( $node->sql(<<~'SQL'), 't', 'the way out works');
	SELECT undistribute_table('stuck.by_key') \gset
	SELECT count(*) FROM snowflake_adopt('stuck.by_key', 'id') \gset
	SELECT create_distributed_table('stuck.by_key', 'id') \gset
	INSERT INTO stuck.by_key DEFAULT VALUES;
	SELECT snowflake_timestamp(id) IS NOT NULL FROM stuck.by_key;
	SQL

# The coordinator is ahead of the workers, and so is the newest old key.
$node->sql(<<~'SQL');
	CREATE TABLE recent (tenant integer, id bigint);
	SELECT create_distributed_table('recent', 'tenant');
	INSERT INTO recent VALUES (1, snowflake_lower_bound(now() + interval '1 hour'));
	SELECT snowflake_advance(snowflake_lower_bound(now() + interval '1 hour'));
	SQL
like($node->messages(q{SELECT snowflake_adopt('recent', 'id')}),
	qr/55000: .* every Citus worker/, 'a worker that is behind the old keys stops an adoption');
my $largest = $node->sql('SELECT max(id) FROM recent');
$_->sql("SELECT snowflake_advance($largest)") for @workers;
is($node->sqlstate(q{SELECT snowflake_adopt('recent', 'id')}), 'success', 'until it has passed them');

$node->sql(<<~'SQL');
	CREATE ROLE tenant_owner LOGIN;
	CREATE SCHEMA owned AUTHORIZATION tenant_owner;
	SET ROLE tenant_owner;
	CREATE TABLE owned.t (tenant integer, id integer);
	SELECT create_distributed_table('owned.t', 'tenant');
	INSERT INTO owned.t VALUES (1, 1);
	CREATE VIEW owned.v AS TABLE owned.t;
	GRANT SELECT ON owned.v TO PUBLIC;
	COMMENT ON VIEW owned.v IS 'kept';
	SQL
is($node->messages(q{SELECT snowflake_adopt('owned.t', 'id')}), '', "a superuser adopts another role's table");

done_testing();
