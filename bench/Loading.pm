package Loading;

# Storing many rows in one statement.

use strict;
use warnings FATAL => 'all';

use Server qw(sql duration scratch_file);
use Work qw(key_of rest new_target megabytes seconds_for);

sub insert
{
	my ($contender) = @_;

	new_target($contender);
	my $seconds = duration($contender eq 'floor' ? 'insert_floor.sql' : 'insert.sql');
	my ($table, $index) = megabytes();
	return ('INSERT ... SELECT, s' => $seconds, 'table, MB' => $table, 'index, MB' => $index);
}

sub copy
{
	my ($contender) = @_;
	my ($columns, $file) =
	  $contender eq 'floor' ? ('id, age', 'keyed') : ('age', 'ages');

	new_target($contender);
	return ('COPY, s' =>
		  seconds_for("\\copy target ($columns) FROM '" . scratch_file($file) . "'"));
}

# A function cannot read from the client, so the server makes the rows itself.
sub copy_in_function
{
	my ($contender, $rows) = @_;

	new_target($contender);
	return ('COPY run by a function, s' =>
		  seconds_for("DO \$\$ BEGIN COPY target (age) FROM PROGRAM 'seq $rows'; END \$\$"));
}

# The filter is most of the work, and workers can share it.  It keeps few rows, so the planner uses them.
sub create_table_as
{
	my ($contender) = @_;

	rest();
	my $seconds = seconds_for('SET max_parallel_workers_per_gather = 2',
		"CREATE TABLE made AS SELECT ${\ key_of($contender)} AS id, age FROM source WHERE md5(age::text) LIKE '1%'"
	);
	sql('DROP TABLE made');
	return ('CREATE TABLE AS over a parallel scan, s' => $seconds);
}

sub insert_concurrently
{
	my ($contender) = @_;

	new_target($contender);
	duration('insert.sql', arguments => '-t 1 -c 2 -j 2');
	return ('index after 2 concurrent inserts, MB' => (megabytes())[1]);
}

# The last row stores the size of the backend's memory at that moment.
sub scale
{
	my ($contender, $rows) = @_;
	my @figures;

	for my $count (int($rows / 2), 5 * $rows)
	{
		new_target($contender);
		my $seconds = seconds_for(
			"INSERT INTO target (age) SELECT CASE n WHEN $count
			 THEN (SELECT sum(total_bytes)::int FROM pg_backend_memory_contexts) ELSE 0 END
			 FROM (SELECT generate_series(1, $count) AS n) s");
		push @figures,
		  "$count generated rows, s" => $seconds,
		  "$count generated rows, backend memory, MB" => sql('SELECT max(age) FROM target') / 1e6;
	}
	return @figures;
}

sub cases
{
	my (%context) = @_;
	my $rows = $context{rows};
	my @uuidv7 = @{ $context{uuidv7} };
	my @bulk = (@{ $context{rivals} }, 'snowflake_serial()', @uuidv7, 'floor');
	my @pair = qw(bigserial snowflake);

	return (
		{ name => 'insert', run => \&insert, contenders => \@bulk },
		{ name => 'copy', run => \&copy, contenders => \@bulk },
		sql("SELECT pg_has_role('pg_execute_server_program', 'USAGE')") eq 't'
		? { name => 'copy', run => sub { return copy_in_function($_[0], $rows) }, contenders => \@pair }
		: (),
		{ name => 'create', run => \&create_table_as, contenders => [ @uuidv7, @pair ] },
		{ name => 'concurrent', run => \&insert_concurrently, contenders => \@pair, repeat => 0.2 },
		sql("SELECT has_table_privilege('pg_backend_memory_contexts', 'SELECT')") eq 't'
		? { name => 'scale', run => sub { return scale($_[0], $rows) }, contenders => ['snowflake'], repeat => 0.2 }
		: ());
}

1;
