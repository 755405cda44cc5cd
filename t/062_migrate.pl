# The moves from other generators, run with the very SQL of docs/other-generators.md.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my @blocks = slurp_file('docs/other-generators.md') =~ /^```sql\n(.*?)^```$/msg;

# The one block of the page that holds this text.
sub block_with
{
	my ($text) = @_;
	my @found = grep { index($_, $text) >= 0 } @blocks;

	die "expected one block with \"$text\"" unless @found == 1;
	return $found[0];
}

my $old_generator = block_with('CREATE FUNCTION next_event_id');
my $move_from_plpgsql = block_with('DROP FUNCTION next_event_id');
my $move_from_pgedge = block_with("snowflake_pin('pgedge')");

# The clock stands still, so that decoded times can be compared exactly.
my $now = '2030-06-01 12:00:00';
my $node = SnowflakeNode->launch(
	'main',
	clock => $now,
	conf => [ 'snowflake.machine_id = 1', 'autovacuum = off' ]);

sub insert
{
	my ($db, $table) = @_;

	return $node->sql("INSERT INTO $table DEFAULT VALUES RETURNING id",
		db => $db);
}

sub decode
{
	my ($db, $id) = @_;

	return $node->sql("SELECT * FROM snowflake_decode($id)", db => $db);
}

# Makes a database in which the PL/pgSQL generator ran at this time.
sub start_with_plpgsql
{
	my ($db, $clock) = @_;

	$node->create_database($db);
	$node->set_clock($clock);
	$node->sql($old_generator, db => $db);
	$node->set_clock($now);
	return $node->sql('SELECT id FROM events', db => $db);
}

for my $case (
	[ behind => '2030-05-01 12:00:00', $now ],
	[ level => $now, $now ],
	[ ahead => '2030-06-01 13:00:00', '2030-06-01 13:00:00' ])
{
	my ($db, $old_time, $new_time) = @{$case};
	my $old = start_with_plpgsql($db, $old_time);

	$node->sql($move_from_plpgsql, db => $db);
	my $new = insert($db, 'events');

	cmp_ok($new, '>', $old, "old clock $db: a new ID is above the old");
	is(decode($db, $old), "$old_time+00|5|1", "old clock $db: the old decodes");
	like(
		decode($db, $new),
		qr/^\Q$new_time\E[.\d]*\+00\|5\|/,
		"old clock $db: the new is no further ahead than it must be");
}

{
	my $db = 'pinned';
	my $old = start_with_plpgsql($db, $now);
	my $generated = $node->new_id(db => $db);
	my $decoded = decode($db, $generated);

	is($node->sqlstate("SELECT snowflake_advance($old)", db => $db),
		'22023', 'the default layout cannot go on above a 1970 epoch');
	$node->sql($move_from_plpgsql, db => $db);
	cmp_ok(insert($db, 'events'), '>', $old, 'the move replaces that layout');
	is(decode($db, "$generated, 'default'"),
		$decoded, 'its IDs decode when it is named');
}

{
	my $db = 'far_ahead';

	start_with_plpgsql($db, '2030-06-03 12:00:00');
	$node->new_id(db => $db);
	is($node->sqlstate($move_from_plpgsql, db => $db),
		'22023', 'an old ID two days ahead stops the move');
	is( $node->sql(
			"SELECT pinned, layout = 'default' FROM snowflake_status",
			db => $db),
		't|t',
		'the layout is as it was');
	is(insert($db, 'events') % 4096, 2, 'and the old generator still works');
}

# A writer with a later ID commits only once the move is waiting for it.
{
	my $db = 'busy';

	start_with_plpgsql($db, $now);
	my ($writer, $mover) = map { $node->session($db) } 1 .. 2;
	my $late = $writer->query_safe(
		'BEGIN; INSERT INTO events VALUES (next_event_id(5) + (60000::bigint << 22)) RETURNING id'
	);

	$mover->query_until(qr/begun/, "\\echo begun\n$move_from_plpgsql");
	$node->await('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
	$writer->query_safe('COMMIT');
	$mover->query_safe('SELECT');
	$_->quit for $writer, $mover;
	cmp_ok(insert($db, 'events'),
		'>', $late, 'a new ID is above that of a writer who was still open');
}

# From the documentation of pgEdge's extension.
my $published = 170505378935607296;

# An ID as that extension packs it, this many seconds after $now.
sub pgedge_id
{
	my ($seconds, $pgedge_node, $count) = @_;
	my $since_2023 = $node->sql(
		"SELECT extract(epoch FROM timestamp '$now' - '2023-01-01')::bigint");

	return (($since_2023 + $seconds) * 1000 << 22) | ($pgedge_node << 12) |
	  $count;
}

# The highest ID came from another node, or went to a row that is now deleted.
for my $case (
	[ pgedge_row => pgedge_id(30, 1023, 4095), pgedge_id(0, 1, 0) ],
	[ pgedge_sequence => pgedge_id(0, 1, 0), pgedge_id(60, 1, 4095) ])
{
	my ($db, $in_row, $in_sequence) = @{$case};

	# As the page's first two steps leave it: no extension and no default.
	$node->sql("CREATE DATABASE $db");
	$node->sql(
		block_with('CREATE TABLE orders') . qq{
		ALTER TABLE orders ALTER id DROP DEFAULT;
		INSERT INTO orders VALUES ($published), ($in_row);
		SELECT setval('orders_id_seq', $in_sequence);
	},
		db => $db);

	$node->sql($move_from_pgedge, db => $db);
	my $new = insert($db, 'orders');

	cmp_ok($new, '>', $in_row, "$db: a new ID is above the rows");
	cmp_ok($new, '>', $in_sequence, "$db: and above the old sequence");
	like(decode($db, $new), qr/\|1\|/, "$db: it has the server's machine id");
}

is( $node->sql(
		'SELECT d.* FROM orders, snowflake_decode(id) d ORDER BY id LIMIT 2',
		db => 'pgedge_row'),
	"2024-04-15 12:07:30.175+00|1|0\n2030-06-01 12:00:30+00|1023|4095",
	"pgEdge's IDs decode");

# The end of the 1970 layout.
is($node->sql(block_with('exhausted_at'), db => 'level'),
	'2039-09-07 15:47:35.552+00', 'the 1970 layout lasts as the page says');
$node->set_clock('2039-09-07 15:47:36');
$node->restart;    # a running server would not believe it
is($node->sqlstate('INSERT INTO events DEFAULT VALUES', db => 'level'),
	'22008', 'after that, an insert fails');
cmp_ok($node->sql('SELECT next_event_id(5)', db => 'far_ahead'),
	'<', 0, 'where the old generator turns negative');

done_testing();
