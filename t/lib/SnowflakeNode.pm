package SnowflakeNode;

# A PostgreSQL::Test::Cluster with the extension, a clock that tests can move,
# and short ways to say what most tests need.

use strict;
use warnings FATAL => 'all';

use parent 'PostgreSQL::Test::Cluster';

use Carp qw(croak);
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use Time::HiRes qw(sleep);

# Starts a server with the extension in database "postgres".
#   clock  run it under libfaketime, starting with this set_clock() value
#   conf   more lines for postgresql.conf
# Other options go to init(), except install_path, which goes to new().
sub launch
{
	my ($class, $name, %options) = @_;
	my $self = $class->new($name, install_path => $options{install_path});

	$self->init(%options);
	$self->append_conf(
		'postgresql.conf', join "\n",
		'dynamic_shared_memory_type = mmap',
		'log_statement = none',
		'max_connections = 30',
		'shared_buffers = 32MB',
		"timezone = 'UTC'",
		@{ $options{conf} // [] });
	$self->set_clock($options{clock}) if defined $options{clock};
	$self->start;
	$self->sql('CREATE EXTENSION snowflake');
	return $self;
}

# Starts a copy of this server: by default a streaming standby.  Takes clock
# and conf as launch() does, and backup, the name of one made earlier.
sub launch_copy
{
	my ($self, $name, %options) = @_;
	my $copy = (ref $self)->new($name);

	$self->backup($name) unless $options{backup};
	$copy->init_from_backup($self, $options{backup} // $name,
		has_streaming => 1, %options);
	$copy->append_conf('postgresql.conf', $_) for @{ $options{conf} // [] };
	$copy->set_clock($options{clock}) if defined $options{clock};
	$copy->start;
	return $copy;
}

# Takes libfaketime's formats: an offset such as '-0.005', '-1d' or '+20y', or
# a time in UTC at which the clock stands still.
sub set_clock
{
	my ($self, $clock) = @_;
	my $file = $self->{clock_file} = $self->basedir . '/clock';

	# The server must never see half a file.
	append_to_file("$file.new", "$clock\n");
	rename "$file.new", $file or croak "could not rename $file.new: $!";
	return;
}

sub start
{
	my ($self, @options) = @_;

	return $self->SUPER::start(@options) unless $self->{clock_file};

	my ($library) = glob '/usr/lib{,64,/*}/faketime/libfaketime.so.1*';
	croak 'these tests need libfaketime' unless $library;

	local @ENV{qw(LD_PRELOAD FAKETIME_TIMESTAMP_FILE TZ)} =
	  (join(' ', $library, $ENV{LD_PRELOAD} // ()), $self->{clock_file}, 'UTC');
	local @ENV{qw(FAKETIME_NO_CACHE FAKETIME_DONT_FAKE_MONOTONIC)} = (1, 1);
	return $self->SUPER::start(@options);
}

# pg_ctl restart would give the server the real clock.
sub restart
{
	my ($self) = @_;

	$self->stop;
	return $self->start;
}

# libfaketime leaves two files behind for each shell that a server runs.
END
{
	unlink grep { -O && /(\d+)$/ && !-e "/proc/$1" } glob '/dev/shm/*faketime_*';
}

# Makes a standby lose its primary.
sub cut_off
{
	my ($self) = @_;

	$self->append_conf('postgresql.conf', "primary_conninfo = 'host=${\ $self->basedir}'");
	$self->reload;
	return $self->await(
		"SELECT count(*) = 0 FROM pg_stat_wal_receiver WHERE status = 'streaming'");
}

# Ends every process of the server with kill -9.
sub crash
{
	my ($self) = @_;
	my $postmaster = $self->{_pid};

	# Stopped, it can neither start a child nor tell one to shut down.
	kill 'STOP', $postmaster;
	my @children =
	  split ' ', slurp_file("/proc/$postmaster/task/$postmaster/children");
	kill 'KILL', @children;
	$self->kill9;

	for my $pid ($postmaster, @children)
	{
		sleep 0.01
		  while (eval { slurp_file("/proc/$pid/stat") } // '') =~ /\) [^Z] /;
	}

	# Until it is reaped, a dead postmaster seems to hold its lock files.
	unlink $self->data_dir . '/postmaster.pid',
	  $self->host . '/.s.PGSQL.' . $self->port . '.lock';
	return;
}

sub _psql_options
{
	my (%options) = @_;

	return (extra_params =>
		  [ '-v', 'VERBOSITY=verbose', map { ('-U', $_) } $options{user} // () ]);
}

# The output of SQL that must succeed.  Options: db, user.
sub sql
{
	my ($self, $sql, %options) = @_;

	return $self->safe_psql($options{db} // 'postgres',
		$sql, _psql_options(%options));
}

# The errors and warnings of SQL, each with its SQLSTATE.  Options as above.
sub messages
{
	my ($self, $sql, %options) = @_;
	my ($status, undef, $stderr) =
	  $self->psql($options{db} // 'postgres', $sql, _psql_options(%options));

	# 3 is an error in the SQL.  A lost connection must not pass for an answer.
	croak "psql ended with $status: $stderr" unless $status == 0 || $status == 3;
	return $stderr;
}

# The SQLSTATE with which SQL fails, or 'success'.  Options as above.
sub sqlstate
{
	my ($self, @arguments) = @_;

	return $self->messages(@arguments) =~ /ERROR:  (\w{5}):/ ? $1 : 'success';
}

sub new_id
{
	my ($self, %options) = @_;

	return $self->sql('SELECT snowflake_nextval(20)', %options);
}

# How many seconds a new ID is ahead of the server's clock, or behind it if
# negative.  Any time within the statement counts as 0, however long that takes.
sub seconds_ahead
{
	my ($self, %options) = @_;

	return $self->sql(<<'SQL', %options);
SELECT extract(epoch FROM greatest(made - clock_timestamp(), '0') + least(made - statement_timestamp(), '0'))
FROM snowflake_timestamp(snowflake_nextval(20)) AS made
SQL
}

# Makes a database with the extension, as its owner if one is named.
sub create_database
{
	my ($self, $db, $owner) = @_;

	$self->sql("CREATE DATABASE $db" . ($owner ? " OWNER $owner" : ''));
	$self->sql('CREATE EXTENSION snowflake', db => $db, user => $owner);
	return;
}

# A connection that stays open, and goes on after errors.
sub session
{
	my ($self, $db) = @_;

	return $self->background_psql($db // 'postgres', on_error_stop => 0);
}

# Starts psql on SQL that will block or run long.  Its rows and messages go
# to the two scalars or files.  Returns the IPC::Run harness.
sub spawn
{
	my ($self, $sql, $stdout, $stderr) = @_;

	return IPC::Run::start(
		[
			'psql', '-XAtq', '-v', 'VERBOSITY=verbose', '-d',
			$self->connstr('postgres'), '-f', $self->script($sql)
		],
		'>', $stdout, '2>', $stderr);
}

# Writes a new file with this text, and returns its name.
sub script
{
	my ($self, $text) = @_;
	my $file = $self->basedir . '/script' . ++$self->{scripts};

	append_to_file($file, $text);
	return $file;
}

# Builds t/lib/NAME.c, and returns a library to preload into a server.
sub mock_library
{
	my ($self, $name) = @_;
	my $library = PostgreSQL::Test::Utils::tempdir_short . "/$name.so";

	system_or_bail('cc', '-shared', '-fPIC', '-o', $library, "t/lib/$name.c");
	return $library;
}

# What pg_dump writes for a database, less the lines that differ each time.
sub dump_text
{
	my ($self, $db, @options) = @_;

	IPC::Run::run([ 'pg_dump', '-d', $self->connstr($db), @options ], '>', \my $dump)
	  or croak 'pg_dump failed';
	return $dump =~ s/^\\(un)?restrict .*\n//mgr;
}

# Runs pgbench with these options on these scripts, as one test.
sub pgbench_ok
{
	my ($self, $options, $scripts, $name) = @_;
	my @files = map { ('-f', $self->script($_)) } @$scripts;

	return $self->command_ok(
		[ 'pgbench', '-n', '--random-seed=1', @files, split(' ', $options) ],
		$name);
}

# Waits until some backend waits for this event, or for one of this type.
sub await_wait
{
	my ($self, $event) = @_;

	return $self->await(
		"SELECT count(*) > 0 FROM pg_stat_activity WHERE '$event' IN (wait_event, wait_event_type) AND backend_type = 'client backend'"
	);
}

# Waits until a query gives true.
sub await
{
	my ($self, $query) = @_;

	$self->poll_query_until('postgres', $query)
	  or croak "timed out waiting for: $query";
	return;
}

1;
