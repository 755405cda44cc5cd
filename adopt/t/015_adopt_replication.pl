# Logical replication in binary stops when a column's type differs between its
# ends.  An adoption finds that, and its advice keeps the rows flowing.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my ($source, $target) = map {
	AdoptNode->launch(
		$_,
		allows_streaming => 'logical',
		conf => [ 'client_min_messages = error', 'wal_retrieve_retry_interval = 50ms' ])
} qw(source target);
my ($source_dsn, $target_dsn) = map { $_->connstr . ' dbname=postgres' } $source, $target;

sub finding
{
	my ($node, $table, %options) = @_;

	return $node->sql(
		"SELECT kind, object, detail FROM snowflake_adopt('$table', 'id', 1, dry_run => true)
		 WHERE kind IN ('blocker', 'publication')", %options);
}

# Runs the statements that a finding spells out.
sub follow
{
	my ($node, $finding) = @_;
	my ($statements) = $finding =~ /((?:ALTER|GRANT|UPDATE) .*;)/ or die "no statement in: $finding\n";

	return $node->sql($statements);
}

# Adopts at one end and then at the other, with a row after each.
sub rows_arrive
{
	my ($table) = @_;
	my $count = 1;

	for my $node ($target, $source)
	{
		$node->sql("SELECT snowflake_adopt('$table', 'id', 1)");
		$source->sql("INSERT INTO $table DEFAULT VALUES");
		$count++;
		$target->await("SELECT count(*) = $count FROM $table");
	}
	return is($target->sql("TABLE $table"), $source->sql("TABLE $table"), "$table: old keys and new IDs arrive");
}

$_->sql('CREATE ROLE app LOGIN; CREATE TABLE t (id serial PRIMARY KEY); ALTER TABLE t OWNER TO app') for $source, $target;
$source->sql('INSERT INTO t DEFAULT VALUES; CREATE PUBLICATION everything FOR TABLE t');
$target->sql(qq{CREATE SUBSCRIPTION "In Binary" CONNECTION '$source_dsn' PUBLICATION everything
	WITH (binary = true, slot_name = slot)});
$target->await(q{SELECT srsubstate = 'r' FROM pg_subscription_rel});

like(finding($source, 't'), qr/^publication\|everything\|.*first set binary = false/, 'the publisher says what to set first');
my $finding = finding($target, 't', user => 'app');
like($finding, qr/^blocker\|"In Binary"\|/, 'on the subscriber, binary is a blocker');
follow($target, $finding);
rows_arrive('t');
$target->sql('DROP SUBSCRIPTION "In Binary"');

# Debian packages pglogical for one version of PostgreSQL.  On others, the three
# tables that an adoption reads stand in for it.

my $is_real = $source->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pglogical'});
$_->sql('CREATE TABLE u (id serial PRIMARY KEY); ALTER TABLE u OWNER TO app') for $source, $target;
$source->sql('INSERT INTO u DEFAULT VALUES');
if ($is_real)
{
	for my $node ($source, $target)
	{
		$node->append_conf('postgresql.conf', 'shared_preload_libraries = pglogical');
		$node->restart;
		$node->sql('CREATE EXTENSION pglogical');
	}
	$source->sql("SELECT pglogical.create_node('source', '$source_dsn'), pglogical.replication_set_add_table('default', 'u')");
	$target->sql("SELECT pglogical.create_node('target', '$target_dsn'); SELECT pglogical.create_subscription('feed', '$source_dsn')");
	$target->await(q{SELECT status = 'replicating' FROM pglogical.show_subscription_status()});
}
else
{
	$_->sql(<<~'SQL') for $source, $target;
		CREATE SCHEMA pglogical;
		INSERT INTO pg_extension VALUES (1, 'pglogical', 10, 'pglogical'::regnamespace, false, '2.4.2');
		CREATE TABLE pglogical.replication_set_table (set_reloid regclass);
		CREATE TABLE pglogical.subscription (sub_id oid, sub_name name, sub_force_text_transfer boolean);
		CREATE TABLE pglogical.local_sync_status (sync_subid oid, sync_nspname name, sync_relname name);
		CREATE FUNCTION pglogical.alter_subscription_disable(name, boolean) RETURNS boolean RETURN true;
		CREATE FUNCTION pglogical.alter_subscription_enable(name, boolean) RETURNS boolean RETURN true;
		SQL
	$source->sql(q{INSERT INTO pglogical.replication_set_table VALUES ('u')});
	$target->sql(q{INSERT INTO pglogical.subscription VALUES (1, 'feed', false);
		INSERT INTO pglogical.local_sync_status VALUES (1, 'public', 'u')});
}

$finding = finding($source, 'u');
like($finding, qr/^blocker\|app\|pglogical would refuse/, 'an owner needs its schema');
follow($_, $finding) for $source, $target;

like(finding($source, 'u'), qr/^publication\|pglogical\|.*first set sub_force_text_transfer/, 'so does a provider of pglogical');
like(finding($target, 'u', user => 'app'), qr/^publication\|pglogical\|/, 'a role that cannot read its tables is warned');
$finding = finding($target, 'u');
like($finding, qr/^blocker\|feed\|/, 'on its subscriber, binary is a blocker too');
follow($target, $finding);
is(finding($target, 'u'), '', 'which its advice clears');
rows_arrive('u') if $is_real;

done_testing();
