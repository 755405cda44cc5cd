# Redmine's issues get IDs while two of its processes serve clients, in three
# steps: widen, restart the processes in turn, switch.  No request may fail.
# Set REDMINE as for 040_redmine.pl.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use Fcntl qw(:flock);
use IO::File;
use List::Util qw(max sum);
use POSIX ();
use PostgreSQL::Test::Utils;
use Redmine;
use Test::More;
use Time::HiRes qw(sleep);

plan skip_all => 'REDMINE is not set' unless $ENV{REDMINE};

my $redmine = Redmine->launch($ENV{REDMINE});
my $node = $redmine->node;
my $made = $redmine->everyday_use_ok('before');
my $folder = PostgreSQL::Test::Utils::tempdir;

my @references = qw(issues.parent_id issues.root_id issue_relations.issue_from_id issue_relations.issue_to_id
  journals.journalized_id attachments.container_id watchers.watchable_id custom_values.customized_id
  time_entries.issue_id changesets_issues.issue_id import_items.obj_id);
my $arguments = "'issues', 'id', also => '{" . join(',', @references) . "}'";

my @ports = map { PostgreSQL::Test::Cluster::get_free_port() } 1, 2;

# The process that is running already gets none of the advice, and no load.  It
# shows what the other two are spared.  If it fails to make a subtask, this says why.
sub neglected_error
{
	my %fields = (project_id => $made->{project}, subject => 'neglected', parent_issue_id => $made->{issue});

	return eval { $redmine->create('/issues', 'issue', %fields); '' } // $@ . $redmine->exceptions;
}

# These stand in for a load balancer.  A client shares the lock during a visit.
# A restart closes the port to new visits, and then takes the lock alone.
sub lock_port
{
	my ($port, $mode) = @_;
	my $file = IO::File->new("$folder/$port", '>') or die "could not open $folder/$port: $!";

	return flock($file, $mode) && $file;
}

# A client goes from one process to the other, and adds a line to the journal for each visit.
sub start_client
{
	my $test = $$;
	my $pid = fork // die "could not fork: $!";

	return $pid if $pid;
	while (getppid == $test && !-e "$folder/stop")
	{
		for my $port (@ports)
		{
			next if -e "$folder/$port.closed";
			my $lock = lock_port($port, LOCK_SH | LOCK_NB) or next;

			$redmine->take_figures;
			my $error = (eval { $redmine->at_port($port)->work_on_issues({%$made}); '' } // $@) =~ s/\s+/ /gr;
			append_to_file("$folder/journal", join("\t", $port, $redmine->take_figures, $error) . "\n");
		}
	}

	# Perl's own exit would stop the servers.
	return POSIX::_exit(0);
}

# Each is a port, a number of requests, the seconds of the longest, and an error or ''.
sub visits
{
	return map { [ split /\t/, $_, -1 ] } slurp_file("$folder/journal") =~ /(.*)\n/g;
}

# Of three visits by two clients, one began after this call.
sub await_visits
{
	my $seen = () = visits();

	for my $port (@ports)
	{
		while (1)
		{
			my @visits = visits();

			last if 3 <= grep { $_->[0] == $port } @visits[ $seen .. $#visits ];
			sleep 0.1;
		}
	}
	return;
}

sub no_failure_ok
{
	my ($name) = @_;

	await_visits();
	return is(join("\n", grep { $_ } map { $_->[3] } visits()), '', "no request fails $name");
}

# Inside a transaction, Rails cannot prepare a statement again whose result has changed.
$redmine->prepare_statements('false');
$redmine->start($_) for @ports;
append_to_file("$folder/journal", '');
my @clients = map { start_client() } 1, 2;
no_failure_ok('at first');

# An old snapshot keeps the job from ending before the clients have written to its copies.
my $reader = $node->session('app');
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
my $job = $node->spawn("\\c app app\nCALL snowflake_adopt_online($arguments, widen_only => true);", \my $rows, \my $messages);
$job->pump while $job->pumpable && ($messages // '') !~ /older transactions/;
no_failure_ok('while the tables are copied');
is($redmine->sql('SELECT pg_typeof(max(id)) FROM issues'), 'integer', 'which is before the key is wide');
$reader->quit;
$job->finish;
unlike($messages, qr/ERROR/, 'the job ends');
is($redmine->sql('SELECT pg_typeof(max(id)), count(snowflake_timestamp(id)) FROM issues'),
	'bigint|0', 'the key is wide, and has no IDs yet');
no_failure_ok('after the widening');
like(neglected_error(), qr/cached plan must not change/, 'a process with prepared statements does fail');

$redmine->prepare_statements('true');
for my $port (@ports)
{
	append_to_file("$folder/$port.closed", '');
	my $lock = lock_port($port, LOCK_EX);

	$redmine->restart($port);
	unlink "$folder/$port.closed";
}
no_failure_ok('while the processes restart in turn');

my $files = q{SELECT array_agg(relfilenode ORDER BY oid) FROM pg_class WHERE relowner = 'app'::regrole AND relkind <> 'S'};
my $files_before = $redmine->sql($files);
$redmine->sql("CALL snowflake_adopt_online($arguments)");
is($redmine->sql($files), $files_before, 'the switch rewrites nothing');
no_failure_ok('after the switch');

append_to_file("$folder/stop", '');
waitpid $_, 0 for @clients;

my @visits = visits();
note sprintf '%d requests; the longest took %.2f s', sum(map { $_->[1] } @visits), max(map { $_->[2] } @visits);
is(scalar(grep { $_->[3] } @visits), 0, 'nor does any of the last ones');
$redmine->hold_ids_ok([ 'issues.id', grep { !/^(changesets|import)/ } @references ],
	'new issues have IDs, and other rows refer to them');
is( $redmine->sql(q{SELECT count(*) - 1 FROM issue_relations r JOIN issues i ON i.id = r.issue_from_id}),
	scalar @visits, 'the rows of each visit are there');
like(neglected_error(), qr/limit 4 bytes/, 'a process that was not restarted fails');

done_testing();
