# Behind PgBouncer in transaction mode, clients take turns on a few backends.
# IDs must stay unique, and snowflake_currval() must not pass between clients.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use File::Spec;
use IPC::Run;
use List::Util qw(first);
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;
use Time::HiRes qw(sleep);

my $program = first { -x } map { "$_/pgbouncer" } File::Spec->path, '/usr/sbin';
die 'this test needs pgbouncer' unless $program;

my $node = SnowflakeNode->launch('main', conf => ['snowflake.machine_id = 20']);
my $folder = PostgreSQL::Test::Utils::tempdir_short();
my $port = $node->port;
my $server = sprintf 'host=%s port=%d dbname=postgres user=%s',
  $node->host, $port, $node->sql('SELECT current_user');

append_to_file("$folder/pgbouncer.ini", <<"END_INI");
[databases]
one_backend = $server pool_size=1
two_backends = $server pool_size=2

[pgbouncer]
listen_addr =
listen_port = $port
unix_socket_dir = $folder
auth_type = any
pool_mode = transaction
END_INI

# Every way out of this script must pass through END.
local @SIG{qw(HUP INT TERM)} = (sub { die "ended by SIG$_[0]\n" }) x 3;
my $pgbouncer = IPC::Run::start([ $program, "$folder/pgbouncer.ini" ]);

END
{
	local $? = 0;    # reaping it would overwrite our exit status
	$pgbouncer->kill_kill(grace => 5) if $pgbouncer;
}

sub pool
{
	my ($name) = @_;

	return "host=$folder port=$port dbname=$name";
}

# The output of one statement, or the SQLSTATE with which it fails.
sub ask
{
	my ($client, $sql) = @_;

	return scalar $client->query(
		"$sql;\n\\if :ERROR\n\\echo :SQLSTATE\n\\endif");
}

my $tries = 10 * $PostgreSQL::Test::Utils::timeout_default;
until (run_log([ 'pg_isready', '-d', pool('one_backend') ]))
{
	die 'pgbouncer did not start' unless --$tries;
	sleep 0.1;
}

# Two clients on one backend, step by step.
my ($one, $other) = map {
	$node->background_psql(
		'postgres',
		on_error_stop => 0,
		extra_params => [ '-d', pool('one_backend') ])
} 1 .. 2;

my $backend = ask($one, 'SELECT pg_backend_pid()');
like($backend, qr/^\d+$/, 'a client reaches a backend');
is(ask($other, 'SELECT pg_backend_pid()'), $backend, 'the other shares it');

$node->sql('CREATE SEQUENCE plain START 42');
ask($one, "SELECT nextval('plain')");
is(ask($other, 'SELECT lastval()'), 42, "lastval() shows another client's value");

ask($one, 'SELECT snowflake_nextval()');
is(ask($other, 'SELECT snowflake_currval()'),
	'55000', "snowflake_currval() hides another client's lone statement");

for my $ending ('COMMIT', 'ROLLBACK', 'SELECT 1 / 0; ROLLBACK')
{
	ask($one, 'BEGIN');
	my $id = ask($one, 'SELECT snowflake_nextval()');
	is(ask($one, 'SELECT snowflake_currval()'),
		$id, "a client sees its own ID before $ending");
	ask($one, $ending);

	is(ask($other, 'SELECT snowflake_currval()'),
		'55000', "the next client does not see it after $ending");
	cmp_ok(ask($other, 'SELECT snowflake_nextval()'),
		'>', $id, "the next client gets a higher one after $ending");
}

ask($one, 'SET snowflake.machine_id = 21');
is(ask($other, 'SELECT snowflake_machine(snowflake_nextval())'),
	21, 'SET reaches the next client, as the manual warns');

is(ask($other, 'SELECT pg_backend_pid()'),
	$backend, 'one backend served all of that');
$_->quit for $one, $other;

# Eight clients on two backends, at once.  With no key, duplicates would stay.
$node->sql(
	q{
	CREATE TABLE generated (
		id bigint DEFAULT snowflake_nextval(), client int,
		backend int DEFAULT pg_backend_pid(), xact xid8 DEFAULT pg_current_xact_id());
	CREATE TABLE seen (id bigint, xact xid8 DEFAULT pg_current_xact_id());
});
append_to_file("$folder/client.sql", <<'END_SQL');
BEGIN;
INSERT INTO generated (client) SELECT :client_id FROM generate_series(1, 50);
INSERT INTO seen VALUES (snowflake_currval());
COMMIT;
END_SQL
command_ok(
	[
		qw(pgbench --no-vacuum --client=8 --transactions=50),
		"--file=$folder/client.sql", pool('two_backends')
	],
	'eight clients insert through the pool');

is( $node->sql(
		'SELECT count(DISTINCT client) > 1 FROM generated GROUP BY backend'),
	"t\nt",
	'there were two backends, and clients shared each');
is($node->sql('SELECT count(*), count(DISTINCT id) FROM generated'),
	'20000|20000', 'all IDs differ');
is( $node->sql(
		q{
		SELECT count(*) FROM seen
		JOIN (SELECT xact, max(id) AS id FROM generated GROUP BY xact) own USING (xact, id)
	}),
	400,
	'snowflake_currval() gave every transaction its own last ID');

done_testing();
