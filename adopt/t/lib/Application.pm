package Application;

# A real web application on a server of its own, used over HTTP on loopback.
#
# A subclass gives:
#   install($source)  fills the folder and the database, and makes the user "admin"
#   command($port)    runs one process of the application
#   log_in()          begins a browser's session as that user
#   steps()           everyday use, as pairs of a name and a function

use strict;
use warnings FATAL => 'all';

use AdoptNode;
use Carp qw(croak);
use Exporter qw(import);
use HTTP::Tiny;
use IO::Socket::INET;
use JSON::PP;
use List::Util qw(max);
use MIME::Base64 qw(encode_base64);
use POSIX qw(WNOHANG);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;
use Time::HiRes qw(sleep time);

our @EXPORT_OK = qw($PASSWORD as_in_javascript find);

our $PASSWORD = 'only-for-tests';

# The process id for each port.
my %running;

# How long each request took.
my @seconds;

# The role "app" owns the database "app".
sub launch
{
	my ($class, $source) = @_;
	my $node = AdoptNode->launch('main', conf => [ 'fsync = off', 'snowflake.machine_id = 1' ]);
	my $self = bless { node => $node, folder => PostgreSQL::Test::Utils::tempdir }, $class;

	$node->sql('CREATE ROLE app LOGIN');
	$node->create_database('app', 'app');
	$self->{port} = PostgreSQL::Test::Cluster::get_free_port();
	$self->install($source);
	$self->start;
	$self->log_in;
	return $self;
}

sub node { return shift->{node} }
sub port { return shift->{port} }

# The same browser, for the process at another port.
sub at_port
{
	my ($self, $port) = @_;

	return bless { %$self, port => $port }, ref $self;
}

sub sql
{
	my ($self, $sql) = @_;

	return $self->node->sql($sql, db => 'app', user => 'app');
}

sub write_file
{
	my ($self, $name, $text) = @_;

	unlink "$self->{folder}/$name";
	append_to_file("$self->{folder}/$name", $text);
	return;
}

# Starts a command in the application's folder, and returns its process id.
sub _spawn
{
	my ($self, @command) = @_;
	my $log = "$PostgreSQL::Test::Utils::log_path/" . ($0 =~ s{.*/|\.pl$}{}gr) . '_application.log';
	my $pid = fork // croak "could not fork: $!";

	return $pid if $pid;

	local @ENV{qw(HOME PGHOST PGPORT PGUSER PGDATABASE)} =
	  ($self->{folder}, $self->node->host, $self->node->port, 'app', 'app');
	POSIX::dup2(POSIX::open($log, POSIX::O_WRONLY | POSIX::O_CREAT | POSIX::O_APPEND), $_) for 1, 2;
	chdir $self->{folder} and exec @command;
	return POSIX::_exit(127);
}

sub run
{
	my ($self, @command) = @_;

	waitpid $self->_spawn(@command), 0;
	croak "failed: @command" if $?;
	return;
}

sub start
{
	my ($self, $port) = @_;

	$port //= $self->port;
	$running{$port} = $self->_spawn($self->command($port));
	until (IO::Socket::INET->new("127.0.0.1:$port"))
	{
		if (waitpid $running{$port}, WNOHANG)
		{
			delete $running{$port};
			croak 'the application did not start';
		}
		sleep 0.1;
	}
	return;
}

sub _stop
{
	my ($port) = @_;
	my $pid = delete $running{$port};

	kill 'TERM', $pid;
	waitpid $pid, 0;
	return;
}

sub restart
{
	my ($self, $port) = @_;

	_stop($port // $self->port);
	return $self->start($port);
}

END
{
	local $? = $?;
	_stop($_) for keys %running;
}

# Sends a request, and returns the response.  Dies if it is an error.
sub request
{
	my ($self, $method, $path, $content, %headers) = @_;
	my $began = time;
	my $response = HTTP::Tiny->new(
		timeout => $PostgreSQL::Test::Utils::timeout_default,
		max_redirect => 0,
		map { $_ => undef } qw(proxy http_proxy https_proxy)
	)->request($method, "http://127.0.0.1:$self->{port}$path", { headers => \%headers, content => $content });

	push @seconds, time - $began;
	croak "$method $path: $response->{status} " . substr($response->{content} // '', 0, 200) =~ s/\s+/ /gr
	  if $response->{status} >= 400;
	return $response;
}

# The number of requests since the last call, and the seconds of the longest.
sub take_figures
{
	my @taken = splice @seconds;

	return (scalar @taken, max(0, @taken));
}

# As request(), with a password in place of a session.  Returns the body.
sub request_as
{
	my ($self, $user, $method, $path, $content, %headers) = @_;

	return $self->request($method, $path, $content, %headers,
		Authorization => 'Basic ' . encode_base64("$user:$PASSWORD", ''))->{content} // '';
}

# Sends and receives JSON, as "admin".
sub api
{
	my ($self, $method, $path, $data) = @_;
	my $body = $self->request_as('admin', $method, $path, $data && encode_json($data),
		'Content-Type' => 'application/json');

	return $body =~ /\S/ ? decode_json($body) : undef;
}

# As request(), in the browser's session.  Follows a redirect, and returns the page.
sub browse
{
	my ($self, $method, $path, $content, %headers) = @_;
	my $cookies = $self->{cookies} //= {};
	my $response = $self->request($method, $path, $content, %headers,
		Cookie => join('; ', map { "$_=$cookies->{$_}" } sort keys %$cookies),
		'X-CSRF-Token' => $self->{csrf_token} // '');
	my ($new_cookies, $location) = @{ $response->{headers} }{qw(set-cookie location)};
	my $page = $response->{content} // '';

	/^([^=]+)=([^;]*)/ and $cookies->{$1} = $2 for ref $new_cookies ? @$new_cookies : $new_cookies // ();
	$self->{csrf_token} = $1 if $page =~ /csrf[-_]?token(?:" content=|" value=|: )["']([^"']+)/i;
	$self->{last_path} = $path;
	return $location ? $self->browse(GET => $location =~ s{^http://[^/]+}{}r) : $page;
}

# Posts a form, and returns the page that follows.
sub submit
{
	my ($self, $path, @fields) = @_;

	return $self->browse(POST => $path, HTTP::Tiny->www_form_urlencode(\@fields),
		'Content-Type' => 'application/x-www-form-urlencoded');
}

# Dies unless the page has each of these texts.
sub expect
{
	my ($self, $path, @texts) = @_;
	my $page = $self->browse(GET => $path);

	index($page, $_) >= 0 or croak "$path lacks \"$_\"" for @texts;
	return $page;
}

# What the pattern captures.  Dies if it does not match.
sub find
{
	my ($text, $pattern) = @_;
	my ($found) = $text =~ $pattern or croak "nothing matches $pattern";

	return $found;
}

# What is left of a number that a script in the browser has read.
sub as_in_javascript
{
	my ($number) = @_;

	return 0 + sprintf '%.0f', unpack 'd', pack 'd', $number;
}

# One test for each step, and one for errors that the application hides.  The
# steps share a hash of what they have made, which is returned.  Its "name" makes
# their names unique, and its "old" is the hash of the round before.
sub everyday_use_ok
{
	my ($self, $name) = @_;
	my $made = $self->{made} = { name => $name, old => $self->{made} };
	my $log_size = -s $self->node->logfile;
	my @steps = $self->steps;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	while (my ($step, $function) = splice @steps, 0, 2)
	{
		is(eval { $self->$function($made); '' } // $@, '', "$name: $step");
	}
	is(join("\n", slurp_file($self->node->logfile, $log_size) =~ /ERROR: .*/g), '', "$name: no statement failed");
	note sprintf q{%d requests; the longest took %.2f s}, $self->take_figures;
	return $made;
}

# Four tests: a dry run, the adoption of the whole schema with these named arguments, and the check.
sub adopt_all_ok
{
	my ($self, @arguments) = @_;
	my $call = sub { 'snowflake_adopt_all(' . join(', ', "'public'", @arguments, @_) . ')' };
	my $schema = $self->node->dump_text('app', '--schema-only');
	my $dry_run = $self->sql('SELECT * FROM ' . $call->('dry_run => true'));
	my $narrow = q{SELECT count(*) FROM information_schema.columns
		WHERE table_schema = 'public' AND udt_name ~ '^_?int[24]$'};
	my $were_narrow = $self->sql($narrow);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	note $dry_run;
	is(join("\n", $dry_run =~ /^blocker\|.*/mg), '', 'the dry run has no blocker');
	ok($self->node->dump_text('app', '--schema-only') eq $schema, 'and changes nothing');

	$self->sql('SELECT FROM ' . $call->());
	isnt($self->node->dump_text('app', '--schema-only'), $schema, 'the real run changes the schema');
	note sprintf '%d tables, %d rows in the dry run, %d columns widened',
	  $self->sql(q{SELECT count(*) FROM pg_tables WHERE tableowner = 'app'}),
	  scalar(() = $dry_run =~ /^\w+\|/mg), $were_narrow - $self->sql($narrow);
	return $self->check_ok('after the adoption');
}

sub check_ok
{
	my ($self, $when) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($self->sql('SELECT * FROM snowflake_check()'), '', "the check finds nothing $when");
}

# One test: each of these columns, as "table.column", holds an ID.
sub hold_ids_ok
{
	my ($self, $columns, $name) = @_;
	my @queries = map {
		sprintf q{SELECT '%1$s.%2$s' FROM "%1$s" HAVING count(snowflake_timestamp(%2$s)) = 0;}, split /\./
	} @$columns;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($self->sql("@queries"), '', $name);
}

1;
