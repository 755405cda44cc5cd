# Callers get IDs even when each flush outlasts the reservation that it is for.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;
use Time::HiRes qw(sleep);

my $node = SnowflakeNode->launch('main');
my $library = $node->mock_library('slow_disk');

$node->stop;
$node->append_conf('postgresql.conf', "fsync = on\nwal_sync_method = fdatasync");
{
	local $ENV{LD_PRELOAD} = $library;
	$node->start;
}

# Each newcomer finds the reservation expired, and makes another.
my (@clients, @ids);
my $first = $node->script('');
while (!-s $first && @clients < 25)
{
	push @clients,
	  $node->spawn('SELECT snowflake_nextval(20)',
		@clients ? \$ids[@clients] : $first, \*STDERR);
	sleep 0.5;
}
ok(-s $first, 'the first caller is served while others keep arriving');

$_->finish for @clients;
$ids[0] = slurp_file($first);
my %distinct = map { $_ => 1 } grep { /^\d+$/ } @ids;
is(scalar keys %distinct, scalar @clients, 'each gets its own ID');

done_testing();
