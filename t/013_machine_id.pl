# Each form of snowflake.machine_id, and what is refused before it is stored.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main');

# The status and the first ID under a setting, or the error and the problem.
sub outcome
{
	my ($value) = @_;
	my $set = "SET snowflake.machine_id = '$value';";
	my $state = $node->sqlstate("$set SELECT snowflake_nextval()");

	return $node->sql(
		"$set SELECT machine_id, machine_id_source, problem, snowflake_machine(snowflake_nextval()) FROM snowflake_status"
	) if $state eq 'success';
	return "$state " . $node->sql("$set SELECT concat(machine_id, machine_id_source, problem) FROM snowflake_status")
	  =~ s/^snowflake.machine_id is "\Q$value\E"\. //r;
}

is(outcome('127.0.0.0/22'), '1|network||1', "the server's real addresses count");

sub start_as
{
	my ($hostname, $addresses) = @_;

	$node->stop;
	local @ENV{qw(LD_PRELOAD FAKE_HOSTNAME FAKE_ADDRESSES)} =
	  ($node->mock_library('fake_host'), $hostname, $addresses);
	$node->start;
	return;
}

start_as('orders-db-007.zone9.example',
	'127.0.0.1 10.0.5.7 10.0.5.7 10.1.0.1 10.1.0.2 fd00::1:203 ::1');

my $too_large = 'but the layout holds machine ids from 0 to 1023.';
my $mistyped =
  '22023 That is neither a whole number, "hostname", "hostname + 16" nor a network such as "10.0.4.0/22".';
my @cases = (
	'' => '55000 ',
	' ' => '55000 ',
	'12' => '12|setting||12',
	'hostname' => '7|hostname||7',
	'hostname + 16' => '23|hostname||23',
	' HostName+016 ' => '23|hostname||23',
	'hostname + 1017' => "22003 That gives 1024, $too_large",
	'10.0.4.0/22' => '263|network||263',
	' 10.0.5.7/22 ' => '263|network||263',
	'10.0.5.7/32' => '0|network||0',
	'FD00::1:0/118' => '515|network||515',
	'10.0.0.0/21' => '22003 That network has 11 host bits, but the layout has only 10 machine bits.',
	'fd00::/64' => '22003 That network has 64 host bits, but the layout has only 10 machine bits.',
	'10.0.8.0/22' => '22023 This server has no address in that network.',
	'10.1.0.0/24' => '22023 This server has more than one address in that network.',
	map { $_ => $mistyped } 'hostname - 1', 'hostname + -1', 'hostname +', 'hostnames',
	'10.0.5.7', '10.0.4.0/33', '10.0.4.0/22x', 'host/22');
while (my ($value, $expected) = splice @cases, 0, 2)
{
	is(outcome($value), $expected, "snowflake.machine_id = '$value'");
}

# A stored slip would stop all inserts at the next reload.
for my $assignment (
	"machine_id = 'banana'", 'machine_id = 1024', "machine_id = '10.0.8.0/22'",
	'epoch = 1420070400', "machine_bits = 'ten'", 'sequence_bits = 0')
{
	like(
		$node->messages("LOAD 'snowflake';\nALTER SYSTEM SET snowflake.$assignment"),
		qr/ERROR:  22023: .*\nDETAIL:  snowflake\..*\nHINT:/,
		"ALTER SYSTEM refuses $assignment");
}
is($node->sqlstate("LOAD 'snowflake';\nALTER $_ SET snowflake.machine_id = 'banana'"),
	'22023', "ALTER $_ refuses a slip too")
  for 'DATABASE postgres', 'ROLE ALL';

$node->sql("LOAD 'snowflake';\nALTER SYSTEM SET snowflake.machine_id = 'hostname + 100'");
start_as('orders-db-8', '');
is($node->sql('SELECT snowflake_machine(snowflake_nextval())'),
	108, 'the same configuration gives another host another number');

start_as('db3-primary.zone9', '');
is(outcome('hostname'), q{22023 The host's name "db3-primary" does not end in a number.},
	'a name without a number is not guessed at');
start_as('db' . '9' x 30, '');
like(outcome('hostname + 1'), qr/^22003 /, 'nor is a long number cut');

# The library loads when the index is opened, after the workers are planned.
$node->sql(<<'SQL');
LOAD 'snowflake';
ALTER SYSTEM SET snowflake.machine_id = 5;
ALTER DATABASE postgres SET snowflake.machine_id = 6;
ALTER DATABASE postgres SET snowflake.max_drift = '5s';
CREATE TABLE t WITH (parallel_workers = 1) AS SELECT generate_series(1, 1000)::bigint AS id;
CREATE INDEX ON t (snowflake_machine(id, 'default'));
SQL
$node->restart;
my $load_in_parallel = 'SET max_parallel_maintenance_workers = 1; REINDEX TABLE t;';
is($node->messages($load_in_parallel), '', 'the library loads in a parallel operation');
is( $node->sql(
		"$load_in_parallel SELECT snowflake_machine(snowflake_nextval()), current_setting('snowflake.max_drift')"),
	'6|5s',
	'... and the connection keeps its settings');

done_testing();
