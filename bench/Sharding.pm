package Sharding;

# Loading a distributed table, if the server is a Citus coordinator.

use strict;
use warnings FATAL => 'all';

use Server qw(sql);
use Work qw(seconds_for);

my %columns = (bigserial => 'bigserial', snowflake => 'bigint DEFAULT snowflake_nextval()');

sub load
{
	my ($contender) = @_;

	sql('DROP TABLE IF EXISTS sharded_target',
		"CREATE TABLE sharded_target (tenant int, id $columns{$contender}, age int, PRIMARY KEY (tenant, id))",
		"SELECT create_distributed_table('sharded_target', 'tenant')",
		"SELECT run_command_on_all_nodes('CHECKPOINT')");
	return ('INSERT ... SELECT between distributed tables, s' =>
		  seconds_for('INSERT INTO sharded_target (tenant, age) SELECT * FROM sharded_source'));
}

sub make_source
{
	return sql('CREATE TABLE sharded_source (tenant int, age int)',
		"SELECT create_distributed_table('sharded_source', 'tenant')",
		'INSERT INTO sharded_source SELECT row_number() OVER () % 1000, age FROM source');
}

sub cases
{
	return if sql("SELECT count(*) FROM pg_extension WHERE extname = 'citus'") == 0;
	return { name => 'citus', before => \&make_source, run => \&load, contenders => [qw(bigserial snowflake)] };
}

1;
