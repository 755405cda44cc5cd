# A standby decodes, and after promotion or recovery generates IDs above what arrived.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $layout = 'epoch=1672502400000 machine_bits=8 sequence_bits=14';
my $primary = SnowflakeNode->launch(
	'primary',
	allows_streaming => 1,
	has_archiving => 1,
	clock => '+0',
	conf => ['wal_consistency_checking = generic']);
$primary->sql(
	'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20))');

my $standby = $primary->launch_copy('standby', clock => '-1d');
my $reader = $standby->session;
my $status = 'SELECT pinned, layout FROM snowflake_status';
like($reader->query_safe($status), qr/^f\|/,
	'the status works on a standby before any ID');

# The reset must reach a session that has already seen the first layout.
$primary->new_id;
$primary->sql('CREATE TABLE flush ()');
$primary->wait_for_catchup($standby);
is($reader->query_safe('SELECT snowflake_machine((1::bigint << 40) + 16384)'),
	4, 'the standby decodes with the first layout');
$primary->sql(<<"SQL");
SELECT snowflake_reset(), snowflake_pin('$layout');
INSERT INTO t SELECT FROM generate_series(1, 1000);
SQL
$primary->wait_for_catchup($standby);

my $decode =
  "SELECT md5(string_agg(snowflake_decode(id)::text, '' ORDER BY id)) FROM t";
is($reader->query_safe($decode), $primary->sql($decode),
	'... and then as the primary does with the second');
is($reader->query_safe($status), "t|$layout", '... which its status shows');

like(
	$standby->messages("SELECT $_"),
	qr/ERROR:  25006: .*\nHINT:  Connect to the primary/,
	"a standby refuses $_")
  for 'snowflake_nextval(20)', 'snowflake_reset()', 'snowflake_advance(1)';

# Later releases refuse the RESET itself.
like(
	$standby->sqlstate(
		'BEGIN; RESET transaction_read_only; SELECT snowflake_nextval(20)'),
	qr/^(25006|0A000)$/,
	'... also to a session that clears its read-only flag');

my $at_target = $primary->sql('SELECT max(id) FROM t');
$primary->sql("SELECT pg_create_restore_point('target')");
$primary->set_clock('+1h');
my $highest = $primary->sql('INSERT INTO t DEFAULT VALUES RETURNING id');
$primary->wait_for_catchup($standby);

my $segment = $primary->sql('SELECT pg_walfile_name(pg_switch_wal())');
$primary->await("SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver");
$primary->crash;

$standby->promote;
cmp_ok($reader->query_safe('SELECT snowflake_nextval(20)'),
	'>', $highest, 'after promotion, IDs exceed the replicated ones');
$reader->quit;
$standby->stop;

my $recovered = $primary->launch_copy(
	'recovered',
	backup => 'standby',
	has_streaming => 0,
	has_restoring => 1,
	clock => '-1d',
	conf => [
		"recovery_target_name = 'target'",
		'recovery_target_action = promote',
		'recovery_target_timeline = current',
		'archive_mode = off'
	]);
$recovered->await('SELECT NOT pg_is_in_recovery()');
is($recovered->sql('SELECT max(id) FROM t'),
	$at_target, 'point-in-time recovery stops at its target');
cmp_ok($recovered->new_id, '>', $at_target, '... and IDs exceed the rows there');

done_testing();
