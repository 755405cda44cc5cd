package ReleaseNode;

# A server with a private copy of the installation, in which a test can put the
# files of an earlier release, built from the git history, and then replace them.

use strict;
use warnings FATAL => 'all';

use parent 'SnowflakeNode';

use Carp qw(croak);
use Cwd qw(abs_path);
use Fcntl qw(LOCK_EX);
use File::Basename qw(basename dirname);
use File::Copy qw(cp);
use File::Path qw(make_path);
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use Test::More;

my %commit_of = (
	'1.0' => '0b89add4a2b13fae791e06bc004551405d20f813',
	'1.1' => '0f74e7de01f1c0cce1643aa1b86f9f748ff7bfce');

sub _output_of
{
	my (@command) = @_;

	IPC::Run::run(\@command, '>', \my $output) or croak "failed: @command";
	return $output;
}

my ($bindir, $sharedir, $pkglibdir) =
  split /\n/, _output_of(qw(pg_config --bindir --sharedir --pkglibdir));
my @our_folders = ("$sharedir/extension", $pkglibdir);

# All servers of one test share the installation, as the nodes of a cluster would.
my $home;

# A server finds its files from where its program lies.  But conda writes fixed
# paths into programs, with room to spare, so those are rewritten as conda would.
sub _copy_program
{
	my ($name) = @_;
	my $prefix = dirname $bindir;
	my $room = length $home;
	my $program = slurp_file("$bindir/$name");

	$program =~ s{(?<=\0)(\Q$prefix\E/[^\0]*)\0{$room}(?=\0)}{$home$1}g if -d "$prefix/conda-meta";
	unlink "$home$bindir/$name";
	append_to_file("$home$bindir/$name", $program);
	chmod 0755, "$home$bindir/$name" or croak "could not make $name a program: $!";
	return;
}

sub _copy_installation
{
	$home = PostgreSQL::Test::Utils::tempdir_short;
	make_path(map { "$home$_" } $bindir, @our_folders);

	for my $file (map { glob "$_/*" } $bindir, $sharedir, @our_folders)
	{
		next if basename($file) =~ /^snowflake/ || -e "$home$file";
		symlink $file, "$home$file" or croak "could not link $file: $!";
	}
	_copy_program($_) for qw(pg_ctl postgres);
	return;
}

# Returns the compiler's options with which the release in this folder builds.
sub _port_to_this_server
{
	my ($folder) = @_;
	my ($version) = _output_of(qw(pg_config --version)) =~ /(\d+)/;

	return if $version < 19;
	system_or_bail('sed', '-i', '/^#error/d', "$folder/src/compat.h");
	return ('-include', abs_path('t/lib/before_19.h'));
}

sub _build
{
	my ($release, $folder) = @_;
	my @make = ('make', '-s', 'install', "DESTDIR=$folder/files", 'with_llvm=no');

	if ($release ne 'current')
	{
		system_or_bail('git', 'archive', '-o', "$folder/tree.tar", $commit_of{$release});
		system_or_bail('tar', '-C', $folder, '-xf', "$folder/tree.tar");
		push @make, '-C', $folder, 'COPT=' . join ' ', '-O0', _port_to_this_server($folder);
	}
	system_or_bail(@make);
	append_to_file("$folder/complete", '');
	return;
}

# The folder into which "make install" has put a release.  Tests share the builds.
sub _files_of
{
	my ($release) = @_;
	my $folder = "$PostgreSQL::Test::Utils::tmp_check/release_$release";

	make_path($folder);
	open my $lock, '>', "$folder/lock" or croak "could not open $folder/lock: $!";
	flock $lock, LOCK_EX or croak "could not lock $folder/lock: $!";
	_build($release, $folder) unless -e "$folder/complete";
	close $lock;
	return "$folder/files";
}

# Installs '1.0', '1.1' or 'current'.  The current files go over those that are
# there, as with "make install".  Open connections keep the library that they have.
sub install
{
	my (undef, $release) = @_;
	my $files = _files_of($release);

	unlink map { glob "$home$_/snowflake*" } @our_folders if $release ne 'current';
	for my $folder (@our_folders)
	{
		for my $file (glob "$files$folder/snowflake*")
		{
			cp($file, "$home/new") or croak "could not copy $file: $!";
			rename "$home/new", "$home$folder/" . basename($file)
			  or croak "could not install $file: $!";
		}
	}
	return;
}

# The path of an installed control file or script.
sub extension_file
{
	my (undef, $name) = @_;

	return "$home$sharedir/extension/$name";
}

sub released_text
{
	my (undef, $release, $file) = @_;

	return _output_of('git', 'show', "$commit_of{$release}:$file");
}

# Starts with the current files, and two ordinary roles: "owner", who owns each
# database that new_database() makes, and "installer", who may create in it.
sub launch
{
	my ($class, $name, %options) = @_;

	if (!$home)
	{
		_copy_installation();
		$class->install('current');
	}

	# That file would point the server at other files of the extension.
	delete local $ENV{TEMP_CONFIG};
	my $self = $class->SUPER::launch($name, %options, install_path => dirname("$home$bindir"));

	$self->sql('CREATE ROLE owner LOGIN; CREATE ROLE installer LOGIN');

	# As it is from PostgreSQL 15 on.
	$self->sql('ALTER SCHEMA public OWNER TO pg_database_owner', db => 'template1');
	return $self;
}

sub new_database
{
	my ($self, $db) = @_;

	$self->sql("CREATE DATABASE $db OWNER owner; GRANT CREATE ON DATABASE $db TO installer");
	return;
}

# Makes a database with the release that is installed.  Option: user.
sub database_with_extension
{
	my ($self, $db, %options) = @_;

	$self->new_database($db);
	$self->sql('CREATE EXTENSION snowflake', db => $db, %options);
	return;
}

# The errors and warnings of the update.  Option: user.
sub update
{
	my ($self, $db, %options) = @_;

	return $self->messages('ALTER EXTENSION snowflake UPDATE', db => $db, %options);
}

sub is_declared
{
	my ($self, $db) = @_;

	return $self->sql("SELECT to_regprocedure('snowflake_pin.layout()') IS NOT NULL", db => $db) eq 't';
}

# Every object of a database as text, with owners, grants and comments.  pg_dump
# shows an extension's members only in this mode.  The query adds what it leaves out.
sub catalog
{
	my ($self, $db) = @_;
	my $dump = $self->dump_text($db, '--schema-only', '--binary-upgrade');

	$dump =~ s/^(SELECT pg_catalog\.(binary_upgrade_(set_next|create)|setval)|SET relfrozenxid|WHERE oid = '\d+';).*\n//mg;

	# A REVOKE that took nothing away still spells out the owner's rights.
	$dump =~ s/^--\n-- Name: .*; Type: ACL; .*\n--\n\n(SELECT .*_init_privs.*\n){2}\n\n//mg;
	return $dump . $self->sql(<<'SQL', db => $db);
SET search_path = pg_catalog;
SELECT extname, extversion, extowner::regrole, extconfig::regclass[], extcondition FROM pg_extension ORDER BY 1;
SELECT pg_describe_object(classoid, objoid, objsubid) COLLATE "C", initprivs
FROM pg_init_privs WHERE privtype = 'e' AND objoid >= 16384 AND cardinality(initprivs) > 1 ORDER BY 1;
SELECT concat_ws(' ', pg_describe_object(classid, objid, objsubid), deptype,
                 pg_describe_object(refclassid, refobjid, refobjsubid)) COLLATE "C"
FROM pg_depend WHERE objid >= 16384 AND pg_describe_object(classid, objid, 0) !~ 'pg_toast|RI_Constraint' ORDER BY 1;
SQL
}

# One test, which shows the difference if it fails.
sub same_catalog_ok
{
	my ($self, $db, $model, $name) = @_;
	my @files = map { $self->script($self->catalog($_) . "\n") } $model, $db;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $is_same = IPC::Run::run([ 'diff', '-U1', @files ], '>', \my $difference);

	return ok($is_same, $name) || diag($difference);
}

# Restores a file of "pg_dump -Fc" in one transaction.  Returns the errors.
sub restore
{
	my ($self, $file, $db, @options) = @_;
	my $succeeded =
	  IPC::Run::run([ 'pg_restore', '-1', '-d', $self->connstr($db), @options, $file ], '2>', \my $errors);

	return $succeeded ? $errors : "failed: $errors";
}

sub dump_file
{
	my ($self, $db) = @_;
	my $file = $self->script('');

	$self->dump_text($db, '-Fc', '-f', $file);
	return $file;
}

# Leaves an online adoption of 1.1 unfinished, by ending it while it waits for a writer.
sub begin_online_job
{
	my ($self, $db, $table) = @_;
	my $writer = $self->session($db);

	$writer->query_safe("BEGIN; LOCK $table IN ROW EXCLUSIVE MODE");
	my $job = $self->spawn("\\c $db owner\nCALL snowflake_adopt_online('$table', 'id', 1);", \my $rows, \my $errors);

	$self->poll_query_until($db, "SELECT count(*) > 0 FROM pg_class WHERE relname ~ '^snowflake_copy_'")
	  or croak 'the job did not begin';
	$self->sql("SELECT pg_terminate_backend(pid, 180000) FROM pg_stat_activity WHERE datname = '$db' AND usename = 'owner'");
	$job->finish;
	$writer->quit;
	return;
}

1;
