# A publication FOR ALL SEQUENCES overwrites our sequences on the subscriber, with
# values that are valid in every way.  That must change nothing.  Before
# PostgreSQL 19, setval() does what the subscription would.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $publisher = SnowflakeNode->launch('publisher', allows_streaming => 'logical');
my $subscriber = SnowflakeNode->launch('subscriber', allows_streaming => 1, clock => '+1d');
my $state = 'SELECT layout, pinned, reserved_until FROM snowflake_status';
my $columns = join '',
  map { "SELECT '$_', last_value, is_called FROM snowflake_internal.$_;" } qw(reserved_until pinned_layout);

sub synchronize
{
	if ($subscriber->pg_version->major >= 19)
	{
		$subscriber->sql('ALTER SUBSCRIPTION feed REFRESH SEQUENCES');
		$subscriber->await("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
		return;
	}
	$subscriber->sql(sprintf "SELECT setval('snowflake_internal.%s', %s, '%s')", split /\|/)
	  for split /\n/, $publisher->sql($columns);
	return;
}

if ($subscriber->pg_version->major >= 19)
{
	$publisher->sql('CREATE PUBLICATION everything FOR ALL TABLES, ALL SEQUENCES');
	$subscriber->sql("CREATE SUBSCRIPTION feed CONNECTION '${\ $publisher->connstr} dbname=postgres' PUBLICATION everything");
	$subscriber->await("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
}

my $default = 'SELECT snowflake_nextval(1)';
my $declared = "SELECT snowflake_pin('twitter'), snowflake_nextval(1)";
my $by_setting = "SET snowflake.epoch = '2020-01-01'; $default";

for my $case (
	[ 'a lower reservation', $default, $default ],
	[ 'another layout over the default', $declared, $default ],
	[ 'the default over a declared layout', $default, $declared ],
	[ 'no layout over one from the settings', '', $by_setting ])
{
	my ($name, $on_publisher, $on_subscriber) = @$case;

	$publisher->sql("SELECT snowflake_reset(); $on_publisher");
	$subscriber->set_clock('+1d');
	$subscriber->sql("SELECT snowflake_reset(); $on_subscriber");

	# From here on, only its own reservation keeps the subscriber's IDs rising.
	my $highest = $subscriber->new_id;
	$subscriber->set_clock('+0');

	for my $stop ('crash', 'stop')
	{
		my $before = $subscriber->sql($state);

		$subscriber->sql('CHECKPOINT');
		synchronize();
		is($subscriber->sql($columns), $publisher->sql($columns), "$name arrives");
		is($subscriber->sql($state), $before, '... and changes nothing');

		$subscriber->$stop;
		$subscriber->start;
		is($subscriber->sql($columns), $publisher->sql($columns), "... is still there after a $stop");
		is($subscriber->sql($state), $before, '... and still changes nothing');

		my $next = $subscriber->new_id;
		cmp_ok($next, '>', $highest, '... and IDs rise');
		$highest = $next;
	}
}

# pg_upgrade carries only the columns, so there must be a way to put them right.
$_->sql("SELECT snowflake_reset(); $default") for $subscriber, $publisher;
my $own = $subscriber->sql($columns);
synchronize();
isnt($subscriber->sql($columns), $own, "the publisher's reservation arrives");
$subscriber->sql('SELECT snowflake_pin(snowflake_current_layout())');
is($subscriber->sql($columns), $own, "... and a pin writes the subscriber's own again");

$subscriber->sql('SELECT snowflake_reset()');
$publisher->sql("SELECT snowflake_reset(); $declared");
synchronize();
is($subscriber->sql('SELECT pinned FROM snowflake_status'), 'f', 'a subscriber without a layout gets none');

done_testing();
