# The library works loaded on demand or preloaded, with settings from any source.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

for my $preload ('', 'snowflake')
{
	my $how = $preload ? 'preloaded' : 'on_demand';
	my $node = SnowflakeNode->launch(
		$how,
		conf => [
			"shared_preload_libraries = '$preload'",
			"snowflake.epoch = '2020-13-45'",
			'snowflake.machine_id = 5'
		]);

	is($node->sqlstate('SELECT snowflake_nextval()'),
		'22023', "$how: a mistyped epoch in the file fails the first ID");
	is($node->sql('SELECT pinned FROM snowflake_status'),
		'f', '... and pins nothing');

	$node->sql(<<'SQL');
LOAD 'snowflake';
ALTER SYSTEM SET snowflake.epoch = 1672502400000;
ALTER DATABASE postgres SET snowflake.machine_bits = 8;
SQL
	$node->restart;
	is( $node->sqlstate(
			"SET snowflake.sequence_bits = 'x'; SELECT snowflake_nextval()"),
		'22023',
		'so does a SET before the first call');
	is( $node->sqlstate(
			"SET snowflake.machine_id = '6x'; SELECT snowflake_nextval()"),
		'22023',
		"a mistyped machine id does not fall back to the file's");

	is( $node->sql(
			'SET snowflake.sequence_bits = 14; SELECT snowflake_nextval() >> 14 & 255, snowflake_current_layout()'
		),
		'5|epoch=1672502400000 machine_bits=8 sequence_bits=14',
		'the file, ALTER SYSTEM, ALTER DATABASE and SET all count');
	is($node->messages('SELECT snowflake_nextval()'),
		'', 'a setting left at its default raises no warning');

	$node->sql('ALTER DATABASE postgres SET snowflake.machine_bits = 10');
	my @warnings =
	  $node->messages("SELECT snowflake_nextval();\n" x 3) =~ /^DETAIL:.*/mg;
	is(scalar @warnings, 1, 'another value raises one warning a connection');
	like($warnings[0], qr/machine_bits=8 .* machine_bits=10 /,
		'... with both layouts');

	# Generate IDs before, within and after a CREATE EXTENSION that rolls back.
	$node->sql('CREATE DATABASE fresh');
	is($node->sql(<<'SQL', db => 'fresh'), "5\nf\n12|t", 'a rolled back extension leaves nothing behind');
BEGIN;
CREATE EXTENSION snowflake;
SET LOCAL snowflake.sequence_bits = 3;
SELECT snowflake_machine(snowflake_nextval());
ROLLBACK;
CREATE SCHEMA "My Schema";
CREATE EXTENSION snowflake SCHEMA "My Schema";
SET search_path = '';
SELECT pinned FROM "My Schema".snowflake_status;
SELECT "My Schema".snowflake_nextval(12) >> 12 & 1023,
       "My Schema".snowflake_between("My Schema".snowflake_nextval(), now() - interval '1 s', 'infinity');
SQL
	$node->sql('CREATE ROLE guest LOGIN; SELECT snowflake_reset()');
	{
		local $ENV{PGOPTIONS} = '-c snowflake.epoch=0';
		$node->command_fails_like(
			[ 'psql', '-X', '-U', 'guest', '-d', 'postgres', '-c', 'SELECT snowflake_nextval(1)' ],
			qr/permission denied to set/,
			"an ordinary role's value does not count");
	}
	is($node->sql('SELECT pinned FROM snowflake_status'),
		'f', '... nor does it let the default in');
	is( $node->sql(
			'SET snowflake.sequence_bits = 3; RESET snowflake.sequence_bits; SELECT snowflake_nextval() >> 12 & 1023'
		),
		5,
		'a value that was reset before the first call is gone');

	# An overflow takes all of the server's spare shared memory for good.
	$node->restart;
	is( $node->sqlstate(
			'SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 1000000) n'),
		'53200',
		'the lock table overflows before the first ID');
	is($node->sql('SELECT snowflake_machine(snowflake_nextval())'),
		5, '... and IDs come all the same');
	$node->stop;
}

# A session that has only decoded must notice another's pin.
my $node = SnowflakeNode->launch('pin');
my $reader = $node->session;
is($reader->query_safe('BEGIN; SELECT snowflake_machine((1::bigint << 40) + 4096)'),
	1, 'until a pin, the settings decode');
$node->sql("SELECT snowflake_pin('javascript')");
is($reader->query_safe('SELECT snowflake_machine((1::bigint << 40) + 4096)'),
	0, 'the next statement uses the pinned layout');
$reader->query_safe('COMMIT');

# So must a loop, whose call site stays the same.
$node->sql('SELECT snowflake_reset()');
$reader->query_safe('SELECT pg_advisory_lock(1)');
my $loop = $node->spawn(<<'SQL', \my $stdout, \my $stderr);
DO $$
BEGIN
    FOR i IN 1..2 LOOP
        RAISE NOTICE 'machine %', snowflake_machine((1::bigint << 40) + 4096);
        PERFORM pg_advisory_lock(1);
    END LOOP;
END
$$
SQL
$node->await_wait('Lock');
$reader->query_safe("SELECT snowflake_pin('javascript'), pg_advisory_unlock(1)");
$loop->finish;
like($stderr, qr/machine 1\n.*machine 0\n/s, '... and so does a running loop');
$reader->quit;

done_testing();
