# Writers, clock steps, kill -9 and failovers, with every ID that a client
# received checked.  All servers have one machine id.  It runs until it has seen SOAK_IDS IDs and SOAK_FAULTS
# faults; SOAK_SEED chooses the faults.  A second server has SOAK_DATABASES databases.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use List::Util qw(sum0);
use SnowflakeNode;
use Test::More;
use Time::HiRes qw(sleep);

my $wanted_ids = $ENV{SOAK_IDS} // 500_000;
my $wanted_faults = $ENV{SOAK_FAULTS} // 15;
srand($ENV{SOAK_SEED} // 1);

my %faults;
my $ids = 0;
my $machine_id = 20;
my $floor = 0;     # every ID from now on must exceed this
my $latest = 0;    # the furthest offset that the clock has had
my $offset = 0;    # the one that it has now

my $node = SnowflakeNode->launch(
	'server0',
	allows_streaming => 1,
	clock => '+0',
	conf => [ "snowflake.machine_id = $machine_id", 'wal_keep_size = 128MB' ]);
$node->sql('CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())');
$node->new_id;

sub pick
{
	my @choices = @_;

	return $choices[ rand @choices ];
}

sub statement
{
	my $insert = 'INSERT INTO t SELECT FROM generate_series(1, %d) RETURNING id;';

	return pick(
		'INSERT INTO t DEFAULT VALUES RETURNING id;',
		sprintf($insert, 1 + rand 50),
		sprintf("BEGIN; $insert ROLLBACK;", 1 + rand 50),
		sprintf(
			'COPY (SELECT snowflake_nextval() FROM generate_series(1, %d)) TO stdout;',
			1 + rand 50_000));
}

sub random_clock
{
	$offset = $latest + pick(3, 3, 3600, -0.005, -2, -86_400, -631_152_000);

	$latest = $offset if $offset > $latest;
	return sprintf '%+.3f', $offset;
}

# If any client's IDs are out of order, or any two are the same, the merged list
# fails to rise.  It carries on from where the list before the crash ended.
sub check_received
{
	my @files = @_;
	my $wrong = 0;

	open my $merged, '-|', 'sort', '-m', '-n', @files or die "sort: $!";
	while (my $id = <$merged>)
	{
		$wrong++ if $id <= $floor || ($id >> 12 & 1023) != $machine_id;
		$floor = $id + 0;
		$ids++;
	}
	close $merged or die 'sort failed';
	unlink @files;
	return $wrong;
}

# Writers run through a few clock steps, until the server is killed under them.
sub write_until_crash
{
	my ($clock_steps) = @_;
	my @files = map { $node->script('') } 1 .. 3;
	my @errors;
	my @writers = map {
		$node->spawn(join("\n", map { statement() } 1 .. 2000),
			$files[$_], \$errors[$_])
	} 0 .. $#files;

	# Until all are under way; if they cannot be, the checks below say why.
	for (1 .. 1000)
	{
		last unless grep { !-s } @files;
		sleep 0.01;
	}
	for (1 .. $clock_steps)
	{
		sleep rand 0.2;
		$node->set_clock(random_clock());
		$faults{'clock steps'}++;
	}
	sleep rand 0.2;
	$node->crash;
	$faults{crashes}++;
	$_->finish for @writers;

	unlike(join('', @errors), qr/ERROR:/, 'no statement failed before the crash');
	is(check_received(@files), 0, '... and all IDs are unique and in order');
	die "no point in going on\n" unless Test::More->builder->is_passing;
	return;
}

# The standby's clock is behind, and it may be cut off before the writers start.
# Its IDs must still exceed all that the old primary gave out, lost or not.
sub fail_over
{
	my $skew = pick(0, 2, 3600, 86_400);
	my $standby = $node->launch_copy('server' . ++$faults{promotions},
		clock => sprintf '%+.3f', $offset - $skew);

	$node->sql('TRUNCATE t; INSERT INTO t DEFAULT VALUES');
	$node->wait_for_catchup($standby);
	$standby->cut_off if pick(0, 1);
	write_until_crash(0);
	$standby->promote;
	$node->clean_node;

	($node, $offset) = ($standby, $offset - $skew);
	my $first = $node->new_id;
	cmp_ok($first, '>', $floor, "... and so is the first after a promotion $skew s behind");
	$floor = $first;
	return;
}

# Many databases take turns.  The clock is right for them, so they share no ID either.
my $many = SnowflakeNode->launch('many', clock => '+0');
my @databases = map { "db$_" } 1 .. $ENV{SOAK_DATABASES} // 20;
my $strategy = $many->pg_version >= 15 ? 'STRATEGY file_copy' : '';
$many->sql('CREATE EXTENSION snowflake', db => 'template1');
$many->sql(join '', map { "CREATE DATABASE $_ $strategy;\n" } @databases);
$many->stop;

my $many_floor = 0;
my $many_offset = 0;

sub in_random_database
{
	return sprintf "\\c %s\nSELECT snowflake_nextval($machine_id) FROM generate_series(1, %d);",
	  pick(@databases), 1 + rand 50;
}

sub write_to_many_until_crash
{
	my @files = map { $many->script('') } 1 .. 3;

	$many->set_clock('+' . ($many_offset += 10));
	$many->start;
	my @writers = map { $many->spawn(join("\n", map { in_random_database() } 1 .. 100 * @databases), $_, \my $errors) } @files;
	sleep 0.01 while grep { !-s } @files;
	sleep @databases / 100 + rand 0.2;
	my $drift = $many->seconds_ahead;
	$many->crash;
	$faults{'crashes with many databases'}++;
	$_->finish for @writers;

	($floor, $many_floor) = ($many_floor, $floor);
	is(check_received(@files), 0, 'many databases give unique IDs, in order');
	cmp_ok($drift, '<', 1, '... and keep to the clock');
	($floor, $many_floor) = ($many_floor, $floor);
	return;
}

my $round = 0;
while ($ids < $wanted_ids || sum0(values %faults) < $wanted_faults)
{
	write_to_many_until_crash() if $round % 20 == 0;
	if (++$round == 2 || rand() < 0.15)
	{
		fail_over();
		next;
	}
	write_until_crash(1 + rand 2);
	$node->set_clock(random_clock());
	$node->start;
}

diag "checked $ids IDs through ", join ', ',
  map { "$faults{$_} $_" } sort keys %faults;

done_testing();
