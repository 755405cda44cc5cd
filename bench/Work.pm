package Work;

# The contenders' keys, and the steps that many cases share.

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use Report qw(median);
use Server qw(sql duration latencies);

our @EXPORT_OK = qw(key_of rest new_target megabytes seconds_for count statement_ms);

my %keys = (
	bigserial => "nextval('serial_sequence')",
	snowflake => 'snowflake_nextval(20)',
	'snowflake_serial()' => 'snowflake_serial(20)',
	'gen_random_uuid()' => 'gen_random_uuid()',
	'uuidv7()' => 'uuidv7()',
	'PL/pgSQL snowflake' => 'plpgsql_snowflake(20)');

sub add_keys
{
	my (%more) = @_;

	%keys = (%keys, %more);
	return;
}

# The expression with which a contender makes a key, if it makes any.
sub key_of
{
	my ($contender) = @_;

	return $keys{$contender};
}

# Lets the clock catch up, so that no run pays for the one before.
sub rest
{
	sql('SELECT pg_sleep_for(drift) FROM snowflake_status WHERE problem IS NULL');
	return;
}

# A key's default is all that bigserial adds to bigint.
sub new_target
{
	my ($contender) = @_;
	my $type = $contender =~ /uuid/ ? 'uuid' : 'bigint';
	my $default = $keys{$contender} // 'NULL';

	sql('DROP TABLE target',
		"CREATE TABLE target (id $type PRIMARY KEY DEFAULT $default, age int)");
	sql('CHECKPOINT') if sql('SHOW is_superuser') eq 'on';
	rest();
	return;
}

# The size of the table "target", and that of its indexes.
sub megabytes
{
	return map { sql("SELECT $_('target')") / 1e6 } qw(pg_relation_size pg_indexes_size);
}

# The time of the last of these psql commands.
sub seconds_for
{
	my @commands = @_;
	my $timed = pop @commands;

	return (sql(@commands, '\timing', $timed) =~ /^Time: ([\d.]+) ms/m)[0] / 1e3;
}

# The time for some clients to each compute an expression for all rows of a table.
sub count
{
	my ($expression, $table, $clients) = @_;

	rest();
	return duration(
		'count.sql',
		arguments => "-t 1 -c $clients -j $clients",
		variables => { expression => $expression, table => $table });
}

# The usual time of a short statement, on a connection that first runs another.
sub statement_ms
{
	my ($statement, $times, $first) = @_;

	return 1e3 * median(
		latencies(
			'repeat.sql',
			arguments => "-t $times",
			variables => { statement => $statement, first => $first // 'SELECT', is_new => 1 }));
}

1;
