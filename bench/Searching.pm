package Searching;

# Searching by the time in the key, beside a created_at column with an index.

use strict;
use warnings FATAL => 'all';

use List::Util qw(pairs);
use Server qw(sql duration);
use Work qw(new_target megabytes statement_ms);

my ($column, $key) = ('created_at column', 'time in the key');

# Each table has a row for every second from the start of 2024.
my ($since, $until) = ("'2024-01-01 00:05+00'", "'2024-01-01 00:45+00'");
my %tables = ($column => 'with_column', $key => 'with_view');
my %filters = (
	snowflake_between => "with_key WHERE snowflake_between(id, $since, $until)",
	map { $_ => "$tables{$_} WHERE created_at >= $since AND created_at < $until" } $column, $key);

my $has_foreign_tables;

sub insert
{
	my ($contender) = @_;

	new_target('snowflake');
	sql('ALTER TABLE target ADD created_at timestamptz DEFAULT clock_timestamp()',
		'CREATE INDEX ON target (created_at)')
	  if $contender eq $column;

	my $seconds = duration('insert.sql');
	my ($table, $indexes) = megabytes();
	return ('INSERT ... SELECT with a time, s' => $seconds, 'table and indexes, MB' => $table + $indexes);
}

sub filter
{
	my ($contender) = @_;

	return ('time filter for 2,400 rows, ms' => statement_ms("SELECT sum(age) FROM $filters{$contender}", 500));
}

# Queries as frameworks write them.  TABLE stands for the contender's, and MIDDLE for a time in its middle.
my @shapes = (
	'newest 20 rows' => 'SELECT * FROM TABLE ORDER BY created_at DESC LIMIT 20',
	'newest 20 of one tenant' => 'SELECT * FROM TABLE WHERE age = 7 ORDER BY created_at DESC LIMIT 20',
	'oldest row, SKIP LOCKED' => 'SELECT * FROM TABLE ORDER BY created_at LIMIT 1 FOR UPDATE SKIP LOCKED',
	'a deep page by keyset' =>
	  'SELECT * FROM TABLE WHERE (created_at, id) < (MIDDLE, 0) ORDER BY created_at DESC, id DESC LIMIT 20',
	'filter on a timestamp in UTC' => "SELECT sum(age) FROM TABLE_in_utc WHERE created_at >= $since AND created_at < $until",
	'newest 20 by a timestamp in UTC' => 'SELECT * FROM TABLE_in_utc ORDER BY created_at DESC LIMIT 20',
	'a second sort key' => 'SELECT * FROM TABLE ORDER BY created_at DESC, id LIMIT 20',
	'DISTINCT with a join' =>
	  'SELECT DISTINCT t.id, t.created_at FROM TABLE t JOIN with_key USING (id) ORDER BY t.created_at DESC LIMIT 20',
	'row_number() and lag()' =>
	  'SELECT row_number() OVER w, lag(id) OVER w FROM TABLE WINDOW w AS (ORDER BY created_at DESC) LIMIT 20',
	'WITH TIES' => 'SELECT * FROM TABLE ORDER BY created_at DESC FETCH FIRST 20 ROWS WITH TIES',
	'IN a list of times' => "SELECT * FROM TABLE WHERE created_at IN ($since, $until)",
	'IS NULL' => 'SELECT * FROM TABLE WHERE created_at IS NULL',
	'max(created_at), max(id)' => 'SELECT max(created_at), max(id) FROM TABLE',
	'one day of 730 partitions' =>
	  q{SELECT sum(age) FROM TABLE_by_day WHERE created_at >= '2024-01-01 00:00+00' AND created_at < '2024-01-02 00:00+00'},
	'filter on a foreign table' => "SELECT sum(age) FROM TABLE_remote WHERE created_at >= $since AND created_at < $until");

# The foreign tables need postgres_fdw, and the right to connect without a password.
sub add_foreign_tables
{
	return sql("SELECT rolsuper AND installed_version IS NULL FROM pg_roles, pg_available_extensions
				WHERE rolname = user AND name = 'postgres_fdw'") eq 't'
	  && defined sql('search_foreign.sql');
}

sub shapes
{
	my ($contender, $rows) = @_;
	my $middle = "'${\ scalar gmtime(1_704_067_200 + int $rows / 2)} UTC'";
	my @figures;

	for my $shape (pairs @shapes)
	{
		my ($label, $query) = @$shape;

		next if $query =~ /_remote/ && !$has_foreign_tables;
		$query = $query =~ s/TABLE/$tables{$contender}/r =~ s/MIDDLE/$middle/r;

		# A few shapes read the whole table.  Locking a row must not wait for the disk.
		push @figures, "$label, ms" => statement_ms($query, $label =~ /^(IN|DISTINCT)/ ? 5 : 500, 'SET synchronous_commit = off');
	}
	return @figures;
}

# The first statement loads the library, and with it our hook into the planner.
sub plan_unrelated
{
	my ($contender) = @_;

	return (
		'planning a join without the extension, ms' => statement_ms(
			'EXPLAIN SELECT FROM with_column a JOIN with_column b USING (id) WHERE a.age = 1',
			2000,
			$contender eq 'loaded' ? 'SELECT snowflake_timestamp(0)' : 'SELECT'));
}

sub cases
{
	my (%context) = @_;
	my $rows = $context{rows};

	return map { +{ name => 'search', repeat => 3, %$_ } } (
		{ run => \&insert, contenders => [ $column, $key ], repeat => 1 },
		{
			run => \&filter,
			contenders => [ 'snowflake_between', $key, $column ],
			before => sub { return sql("\\set rows $rows", 'search_setup.sql') }
		},
		{
			run => sub { return shapes(@_, $rows) },
			contenders => [ $column, $key ],
			before => sub { return $has_foreign_tables = add_foreign_tables() },
			repeat => 1
		},
		{ run => \&plan_unrelated, contenders => [ 'not loaded', 'loaded' ] });
}

1;
