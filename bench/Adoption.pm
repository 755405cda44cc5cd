package Adoption;

# The case "adopt": how long an adoption takes, and how long writers wait for
# it, with two tables of equal size under 200 transactions a second.

use strict;
use warnings FATAL => 'all';

use Server qw(sql latencies);

my %commands = (
	snowflake_adopt => "SELECT FROM snowflake_adopt('orders', 'id', 20)",
	snowflake_adopt_online => "CALL snowflake_adopt_online('orders', 'id', 20)");

# Returns false if the role may not.  The extension goes with the benchmark's schema.
sub install
{
	return 0 unless sql('SHOW is_superuser') eq 'on';

	sql('CREATE EXTENSION snowflake_adopt');
	return 1;
}

sub adopt
{
	my ($contender, $rows) = @_;
	my $size = $rows =~ s/(?<=\d)(?=(\d{3})+$)/,/gr;

	sql("\\set rows $rows", 'adopt_setup.sql');
	sql('CHECKPOINT');

	# The longest transaction is the adoption, with a second's sleep at each end.
	my ($wait, $total) = (
		latencies(
			'adopt.sql',
			arguments => '-c 5 -R 200 -T 86400',
			variables => { command => $commands{$contender}, rows => $rows })
	)[ -2, -1 ];

	sql('DROP TABLE items, orders', 'DROP SEQUENCE orders_id_seq');
	return (
		"adopt 2 tables of $size rows, s" => $total - 2,
		"longest write meanwhile, $size rows, ms" => $wait * 1e3);
}

# At half of the bulk cases' rows, and at ten times that.
sub cases
{
	my ($rows) = @_;
	my $case = sub {
		my ($size) = @_;

		return {
			name => 'adopt',
			repeat => 0.2,
			contenders => [ sort keys %commands ],
			run => sub { return adopt($_[0], $size) }
		};
	};

	return map { $case->($_ * int($rows / 2)) } 1, 10;
}

1;
