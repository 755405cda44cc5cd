package SingleRows;

# One row in each statement: under steady load, and from a cold start.

use strict;
use warnings FATAL => 'all';

use Report qw(median);
use Server qw(duration latencies);
use Work qw(key_of new_target seconds_for);

# Without synchronous_commit, or the disk would hide every difference.
sub insert_singly
{
	my ($contender, $clients) = @_;
	my $threads = $clients > 1 ? 2 : 1;

	new_target($contender);
	my @times = latencies(
		'insert_one.sql',
		arguments => "-T 1 -c $clients -j $threads -M prepared",
		settings => ['synchronous_commit=off']);
	return ('single rows, 1 client, thousand/s' => @times / 1e3) if $clients == 1;
	return ("single rows, $clients clients, thousand/s" => @times / 1e3,
		"single rows, $clients clients, p99 ms" => 1e3 * $times[ 0.99 * @times ]);
}

sub start_cold
{
	my ($contender) = @_;
	my $insert = 'INSERT INTO target (age) VALUES (42)';

	new_target($contender);
	my @first = map { seconds_for('SELECT ' . key_of($contender)) } 1 .. 21;
	my @idle = map { seconds_for($insert, 'SELECT pg_sleep(1.1)', $insert) } 1 .. 3;
	return ('first key on a new connection, ms' => 1e3 * median(@first),
		'insert after an idle second, ms' => 1e3 * median(@idle));
}

# Each transaction connects, inserts one row and leaves.
sub connect_each_time
{
	my ($contender) = @_;

	new_target($contender);
	return ('connect and insert one row, ms' =>
		  1e3 * duration('insert_one.sql', arguments => '-C -t 300', settings => ['synchronous_commit=off']));
}

sub cases
{
	my (%context) = @_;
	my @defaults = qw(bigserial snowflake snowflake_serial());

	return (
		{ name => 'single', run => sub { return insert_singly($_[0], 1) }, contenders => \@defaults, repeat => 2 },
		{ name => 'single', run => sub { return insert_singly($_[0], 32) }, contenders => \@defaults, repeat => 2 },
		{ name => 'connect', run => \&connect_each_time, contenders => $context{rivals}, repeat => 3 },
		{ name => 'cold', run => \&start_cold, contenders => $context{rivals} });
}

1;
