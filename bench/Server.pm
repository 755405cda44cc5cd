package Server;

# Runs SQL and pgbench scripts in a scratch schema, and removes it afterwards.

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Exporter qw(import);
use File::Basename qw(dirname);
use File::Temp qw(tempdir);

our @EXPORT_OK = qw(connect_to sql duration latencies scratch_file);

my $scripts = dirname(__FILE__);
my $folder = tempdir(CLEANUP => 1);
my $schema = "snowflake_bench_$$";
my ($server, $schema_exists);
my $search_path = $schema;

sub scratch_file
{
	my ($name) = @_;

	return "$folder/$name";
}

# Parallel plans and JIT would favour some contenders for reasons of their own.
sub output_of
{
	my ($settings, @command) = @_;
	local $ENV{PGAPPNAME} = $schema;
	local $ENV{PGOPTIONS} = join ' ', $ENV{PGOPTIONS} // (),
	  map { '-c ' . s/([\\\s])/\\$1/gr } "search_path=$search_path", 'jit=off',
	  'max_parallel_workers_per_gather=0', 'client_min_messages=warning',
	  @$settings;

	open my $pipe, '-|', @command or croak "could not run $command[0]: $!";
	my $output = do { local $/ = undef; <$pipe> };
	close $pipe or die "$command[0] failed\n";
	chomp $output;
	return $output;
}

# Runs each argument as a psql command, or as a script if it names one.
sub sql
{
	my @commands = @_;

	return output_of([], qw(psql -XAtq -v ON_ERROR_STOP=1 -d),
		$server, map { /^\w+\.sql$/ ? ('-f', "$scripts/$_") : ('-c', $_) } @commands);
}

# Options: arguments for pgbench, variables for the script, server settings.
sub pgbench
{
	my ($script, %options) = @_;
	my %variables = %{ $options{variables} // {} };

	return output_of(
		$options{settings} // [],
		qw(pgbench -n -f), "$scripts/$script",
		(map { ('-D', "$_=$variables{$_}") } keys %variables),
		split(' ', $options{arguments} // '-t 1'),
		$options{log} ? ('-l', "--log-prefix=$options{log}") : (),
		$server || ());
}

# The same, for one transaction a client; returns the seconds that all took.
sub duration
{
	my @arguments = @_;

	return (pgbench(@arguments) =~ /^latency average = ([\d.]+) ms/m)[0] / 1e3;
}

# The same, but returns each transaction's time in seconds, shortest first.
sub latencies
{
	my ($script, %options) = @_;
	my @latencies;

	pgbench($script, %options, log => "$folder/log");
	for my $file (glob "$folder/log.*")
	{
		open my $log, '<', $file or croak "could not read $file: $!";
		push @latencies, map { (split)[2] / 1e6 } <$log>;
		close $log;
		unlink $file;
	}
	@latencies = sort { $a <=> $b } @latencies;
	return @latencies;
}

# Returns true if the extension is ours, false if the database had it already.
sub connect_to
{
	($server) = @_;

	my $home = sql(
		"SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'snowflake'"
	);
	die "the benchmark's first ID would pin this database's layout; pin one first, or use another database\n"
	  if $home && sql("SELECT pinned FROM $home.snowflake_status") ne 't';

	sql("CREATE SCHEMA $schema");
	$schema_exists = 1;
	$search_path .= ",$home" if $home;
	sql("CREATE EXTENSION snowflake SCHEMA $schema") unless $home;
	return !$home;
}

END
{
	local $? = 0;
	local $SIG{INT} = 'IGNORE';

	# After Ctrl-C, a statement may still be running and holding locks.
	sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		 WHERE application_name = '$schema' AND pid <> pg_backend_pid()",

		# There may be more tables than one transaction can lock.
		"DO \$\$ DECLARE name text; BEGIN
		 FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = '$schema' LOOP
		 EXECUTE format('DROP TABLE IF EXISTS %I.%I CASCADE', '$schema', name); COMMIT; END LOOP; END \$\$",
		"DROP SCHEMA $schema CASCADE")
	  if $schema_exists;
}

1;
