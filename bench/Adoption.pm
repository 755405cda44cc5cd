package Adoption;

# The case "adopt": how long an adoption takes, and what it costs the writers
# of two tables of equal size.  pg_repack, if it is installed, rebuilds the
# same tables under the same traffic, but widens nothing.

use strict;
use warnings FATAL => 'all';

use File::Spec;
use Server qw(sql latencies);

my %commands = (
	snowflake_adopt => "SELECT FROM snowflake_adopt('orders', 'id', 20)",
	snowflake_adopt_online => "CALL snowflake_adopt_online('orders', 'id', 20)");

# Where a job stands, for its trigger to be in each of its modes.
my %stops = (logging => 'building index', mirroring => 'waiting for older');

my @contenders = sort keys %commands;

# Returns false if the role may not.  The extensions go with the benchmark's schema.
sub install
{
	return 0 unless sql('SHOW is_superuser') eq 'on';

	sql('CREATE EXTENSION snowflake_adopt');
	if (sql("SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_repack'")
		&& grep { -x "$_/pg_repack" } File::Spec->path)
	{
		sql('CREATE EXTENSION IF NOT EXISTS pg_repack');
		push @contenders, 'pg_repack';
	}
	return 1;
}

sub with_commas
{
	my ($number) = @_;

	return $number =~ s/(?<=\d)(?=(\d{3})+$)/,/gr;
}

# Each transaction adds one order.
sub rate_between
{
	my ($from, $to) = @_;

	return sql(<<"SQL");
SELECT count(id) / extract(epoch FROM b.at - a.at)
FROM moments a JOIN moments b ON (a.name, b.name) = ('$from', '$to') LEFT JOIN orders ON placed BETWEEN a.at AND b.at
GROUP BY a.at, b.at
SQL
}

# The writers run 200 transactions a second, or as many as they can.
sub adopt
{
	my ($contender, $rows, $flat_out) = @_;
	my $size = with_commas($rows) . ' rows' . ($flat_out ? ', full load' : '');
	my $schema = sql('SELECT current_schema');

	# pg_repack must reach the server that psql does.
	local @ENV{qw(PGHOST PGPORT PGUSER PGDATABASE)} = split /\n/, sql(map { "\\echo :$_" } qw(HOST PORT USER DBNAME));

	sql("\\set rows $rows", 'adopt_setup.sql');
	sql('CHECKPOINT');

	# A shell command stops its thread, so each client has its own, with a fifth of the rate.
	# The longest transaction is the adoption, with a second's sleep at each end.
	my ($wait, $total) = (
		latencies(
			'adopt.sql',
			arguments => '-c 5 -j 5 -T 86400' . ($flat_out ? '' : ' -R 250'),
			variables => {
				command => $commands{$contender} // 'SELECT',
				repack => $commands{$contender} ? 0 : 1,
				rows => $rows,
				map { $_ => "$schema.$_" } qw(orders items)
			})
	)[ -2, -1 ];
	my @kept = $flat_out ? ("throughput kept, $size, %" => 100 * rate_between(qw(before after)) / rate_between(qw(start before))) : ();

	sql('DROP TABLE items, orders, moments', 'DROP SEQUENCE IF EXISTS orders_id_seq');
	return ("adopt 2 tables of $size, s" => $total - 2, "longest write meanwhile, $size, ms" => $wait * 1e3, @kept);
}

sub write_during_job
{
	my ($mode, $rows) = @_;
	my $count_view = 'UPDATE pages SET views = views + 1 WHERE id';

	sql("\\set rows $rows", $stops{$mode} ? "\\set stop_at '$stops{$mode}'" : (), 'adopt_cost.sql');
	my ($start, $end, $before, $after) = split /\n/, sql(
		'SELECT extract(epoch FROM clock_timestamp())', "$count_view > 1",
		'SELECT extract(epoch FROM clock_timestamp())', "$count_view = 1",
		"SELECT pg_current_wal_insert_lsn() - '0/0'", "$count_view = 1",
		"SELECT pg_current_wal_insert_lsn() - '0/0'");

	sql($stops{$mode} ? "CALL snowflake_abandon_adoption('pages')" : (), 'DROP TABLE pages');
	return (
		'update ' . with_commas($rows) . ' rows during a job, s' => $end - $start,
		'WAL to update a row beside its value of 1 MB, bytes' => $after - $before);
}

# At half of the bulk cases' rows, and at ten times that.
sub cases
{
	my ($rows) = @_;
	my $half = int($rows / 2);
	my $case = sub {
		my @arguments = @_;

		return {
			name => 'adopt',
			repeat => 0.2,
			contenders => \@contenders,
			run => sub { return adopt($_[0], @arguments) }
		};
	};

	return (
		$case->($half, 0), $case->($half, 1), $case->(10 * $half, 0),
		{
			name => 'adopt',
			contenders => [ 'no job', sort keys %stops ],
			run => sub { return write_during_job($_[0], int($rows / 20)) }
		});
}

1;
