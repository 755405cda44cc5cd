# Runs the cases with their contenders interleaved, and writes the report.

use strict;
use warnings FATAL => 'all';

use FindBin qw($RealBin);
use lib $RealBin;

use Cases;
use File::Path qw(make_path);
use Getopt::Long;
use List::Util qw(pairs);
use POSIX qw(ceil);
use Report;
use Server qw(connect_to sql);

my $usage = <<'END';
Usage: bench/run [OPTION]...
  --rows N               rows in the bulk cases, at least 1000 (2000000)
  --rounds N             runs of each contender; slow cases take fewer (5)
  --only CASE,...        generate, parallel, sustain, plpgsql, insert, copy,
                         create, concurrent, scale, single, connect, cold, decode,
                         call, search, type, schema, citus, adopt
  --server CONNINFO      use this server, in a scratch schema
  --contender NAME=SQL   also time this bigint expression
The report goes to bench/results/.
END

my %options = (rows => 2_000_000, rounds => 5, server => '', contender => {});
GetOptions(\%options, qw(rows=i rounds=i only=s server=s contender=s% help))
  or die $usage;
die $usage if @ARGV || $options{rows} < 1000 || $options{rounds} < 1;
if ($options{help})
{
	print $usage;
	exit;
}

my %only = map { lc() => 1 } split /[\s,]+/, $options{only} // '';
$usage =~ / \Q$_\E[,\n]/ or die "no such case: $_\n$usage" for keys %only;

# Leave by way of the END blocks, which clean up.
local @SIG{qw(INT TERM HUP)} = (sub { exit 130 }) x 3;

# Each round starts with the next contender, so that none always goes first.
sub measure
{
	my ($case) = @_;
	my @order = @{ $case->{contenders} };
	my $rounds = ceil($options{rounds} * ($case->{repeat} // 1));
	my (@results, %by_label);

	$case->{before}->() if $case->{before};
	for my $round (1 .. $rounds)
	{
		for my $contender (@order)
		{
			for my $figure (pairs $case->{run}->($contender))
			{
				my ($label, $value) = @$figure;

				push @results, $by_label{$label} = { label => $label, contenders => $case->{contenders} }
				  unless $by_label{$label};
				push @{ $by_label{$label}{values}{$contender} }, $value;
				printf STDERR "%s %d/%d  %s: %s: %s\n", $case->{name}, $round,
				  $rounds, $label, $contender, Report::figure($value);
			}
		}
		push @order, shift @order;
	}
	$case->{after}->() if $case->{after};
	return @results;
}

sub save
{
	my ($name, $text) = @_;
	my $path = "$RealBin/results/$name";

	make_path("$RealBin/results");
	open my $file, '>', $path or die "could not write $path: $!\n";
	print $file $text;
	close $file or die "could not write $path: $!\n";
	print STDERR "wrote $path\n";
	return;
}

my $may_reset = connect_to($options{server});
my @results = map { measure($_) } grep { !%only || $only{ $_->{name} } }
  Cases::all(rows => $options{rows}, extra => $options{contender}, may_reset => $may_reset);

my $title = sprintf '%s rows, PostgreSQL %s',
  $options{rows} =~ s/(?<=\d)(?=(\d{3})+$)/,/gr,
  sql('SHOW server_version') =~ s/ .*//r;
my $table = "$title\n\n" . Report::table(@results);
my @charted = grep { $_->{label} =~ /^(count\(key\)|INSERT \.\.\. SELECT|COPY), s$/ } @results;

print "\n$table\n";
save('results.md', $table);
save('chart.svg', Report::chart("$title (shorter is better)", @charted)) if @charted;
