package Generating;

# Making keys without storing them.

use strict;
use warnings FATAL => 'all';

use Server qw(sql);
use Work qw(key_of rest seconds_for count);

sub generate
{
	my ($contender) = @_;

	return ('count(key), s' => count(key_of($contender) // 'age', 'source', 1));
}

# abs() is the cheapest call there is, and its time varies less than nextval()'s.
sub beside_abs
{
	my ($contender) = @_;

	return ('count(key) beside the cheapest call, s' => count(key_of($contender) // $contender, 'source', 1));
}

sub from_two_connections
{
	my ($contender) = @_;

	sql("SELECT snowflake_reset(), snowflake_pin('epoch=2023-01-01 machine_bits=2 sequence_bits=20')");
	my $seconds = count(key_of($contender) =~ s/\(20\)/(0)/r, 'source', 2);
	sql("SELECT snowflake_reset(), snowflake_pin('default')");
	return ('count(key) from 2 connections, layout 2/20, s' => $seconds);
}

# The first pass uses up max_drift, and the second meets the layout's ceiling.
sub sustain
{
	my ($contender) = @_;
	my $query = "SELECT count(${\ key_of($contender)}) FROM (SELECT generate_series(1, %d)) s";

	rest();
	my $burst = seconds_for(sprintf $query, 2e6);
	my $sustained = seconds_for(sprintf($query, 5e6), sprintf $query, 8e6);
	return ('burst, million keys/s' => 2 / $burst,
		'sustained, million keys/s' => 8 / $sustained);
}

sub from_plpgsql
{
	my ($contender, $rows) = @_;
	my $key = key_of($contender);

	rest();
	return ('PL/pgSQL loop, s' => seconds_for(
			"DO \$\$ DECLARE id bigint; BEGIN FOR i IN 1..$rows LOOP id := $key; END LOOP; END \$\$"));
}

sub cases
{
	my (%context) = @_;
	my @rivals = @{ $context{rivals} };

	return (
		{
			name => 'generate',
			run => \&generate,
			contenders => [ @rivals, 'PL/pgSQL snowflake', 'gen_random_uuid()', @{ $context{uuidv7} }, 'floor' ]
		},
		{ name => 'generate', run => \&beside_abs, contenders => [ 'abs(age)', 'snowflake' ], repeat => 3 },
		$context{may_reset} ? { name => 'parallel', run => \&from_two_connections, contenders => \@rivals } : (),
		{ name => 'sustain', run => \&sustain, contenders => [qw(bigserial snowflake)], repeat => 0.2 },
		{ name => 'plpgsql', run => sub { return from_plpgsql($_[0], $context{rows}) }, contenders => \@rivals });
}

1;
