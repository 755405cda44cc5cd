package Searching;

# Searching by the time in the key, beside a created_at column with an index.

use strict;
use warnings FATAL => 'all';

use Server qw(sql duration);
use Work qw(new_target megabytes statement_ms);

my ($column, $key) = ('created_at column', 'time in the key');

# Each table has a row for every second from the start of 2024.
my ($since, $until) = ("'2024-01-01 00:05+00'", "'2024-01-01 00:45+00'");
my %tables = ($column => 'with_column', $key => 'with_view');
my %filters = (
	snowflake_between => "with_key WHERE snowflake_between(id, $since, $until)",
	map { $_ => "$tables{$_} WHERE created_at >= $since AND created_at < $until" } $column, $key);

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

sub newest
{
	my ($contender) = @_;
	my $table = $tables{$contender};

	return (
		'newest 10 rows, ms' => statement_ms("SELECT * FROM $table ORDER BY created_at DESC LIMIT 10", 1000),
		'max(created_at), ms' => statement_ms("SELECT max(created_at) FROM $table", 1000));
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
		{ run => \&newest, contenders => [ $column, $key ] },
		{ run => \&plan_unrelated, contenders => [ 'not loaded', 'loaded' ] });
}

1;
