# Layout and reservation travel with dumps and templates, and never go back.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $layout = 'epoch=1672502400000 machine_bits=8 sequence_bits=14';
my $source = SnowflakeNode->launch('source', allows_streaming => 1, clock => '+0');
my $target = SnowflakeNode->launch('target', clock => '-1d');
$_->sql('CREATE ROLE keeper LOGIN; CREATE ROLE reader LOGIN')
  for $source, $target;

my $table =
  'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20))';
$source->create_database('app', 'keeper');
$source->sql(<<"SQL", db => 'app', user => 'keeper');
SELECT snowflake_pin('$layout');
$table;
ALTER TABLE t ADD created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, '$layout')) STORED;
CREATE INDEX by_sequence ON t (snowflake_sequence(id, '$layout'));
INSERT INTO t SELECT FROM generate_series(1, 1000);
GRANT SELECT ON t TO reader;
SQL
my $highest = $source->sql('SELECT max(id) FROM t', db => 'app');
my $digest = <<'SQL';
SET enable_seqscan = off;
SELECT md5(string_agg(t::text, '' ORDER BY id)), bool_and(created_at = snowflake_timestamp(id))
FROM t WHERE snowflake_sequence(id, 'epoch=1672502400000 machine_bits=8 sequence_bits=14') >= 0
SQL
my $rows = $source->sql($digest, db => 'app');

my $folder = PostgreSQL::Test::Utils::tempdir;
my $number = 0;

sub dump_of
{
	my ($node, $db, @options) = @_;
	my $file = "$folder/dump" . ++$number;

	system_or_bail('pg_dump', '-d', $node->connstr($db), '-f', $file, @options);
	return $file;
}

sub new_database
{
	my $db = 'db' . ++$number;

	$target->sql("CREATE DATABASE $db OWNER keeper");
	return $db;
}

sub restored_ok
{
	my ($node, $db, $name) = @_;

	is($node->sql($digest, db => $db), $rows, "$name: the rows decode as before");
	cmp_ok($node->new_id(db => $db), '>', $highest, '... and new IDs exceed them');
	return;
}

my $plain = dump_of($source, 'app', '-U', 'reader');
my $archive = dump_of($source, 'app', '-U', 'reader', '-Fd');
for my $user ($target->sql('SELECT current_user'), 'keeper')
{
	my $db = new_database();
	is($target->messages("\\i $plain", db => $db, user => $user),
		'', "a reader's dump restores as $user");
	restored_ok($target, $db, 'plain');

	$db = new_database();
	command_ok(
		[
			'pg_restore', '-j2', '-e', '-U', $user, '-d',
			$target->connstr($db), $archive
		],
		"... and in parallel as $user");
	restored_ok($target, $db, 'parallel');
}

my $standby = $source->launch_copy('standby');
my %dumps = (
	'with --inserts' => dump_of($source, 'app', '--column-inserts'),
	'from a standby' => dump_of($standby, 'app'));
$standby->stop;
for my $name (sort keys %dumps)
{
	my $db = new_database();
	$target->sql("\\i $dumps{$name}", db => $db);

	# A second generation, though the first never generated IDs.
	my $next = new_database();
	$target->sql('\i ' . dump_of($target, $db), db => $next);
	restored_ok($target, $next, "a dump of a dump $name");
}

my $db = new_database();
$target->sql('\i ' . dump_of($source, 'app', '--schema-only'), db => $db);
is($target->sql('SELECT pinned, layout FROM snowflake_status', db => $db),
	"t|$layout", '--schema-only carries the layout');

# From here on the database is in use, by a session that stays connected.
my $session = $target->session($db);
cmp_ok($session->query_safe('BEGIN; SELECT snowflake_nextval(20)'),
	'<', $highest, '... but no reservation');
$target->sql('\i ' . dump_of($source, 'app', '--data-only', '--disable-triggers'),
	db => $db);
cmp_ok($session->query_safe('SELECT snowflake_nextval(20)'),
	'>', $highest, '--data-only raises a database in use');
$session->quit;
restored_ok($target, $db, '--data-only');

# An older dump with another layout, and no ID between that and the next dump.
$target->new_id;
like(
	$target->messages('\i ' . dump_of($target, 'postgres', '--data-only'), db => $db),
	qr/WARNING: .*\nDETAIL: .*machine_bits=8 .*machine_bits=10 /,
	'a dump with another layout raises a warning that names both');
my $copy = new_database();
$target->sql('\i ' . dump_of($target, $db), db => $copy);
restored_ok($target, $copy, 'it changes neither layout nor reservation');

$source->set_clock('-1d');
$source->sql('CREATE DATABASE clone TEMPLATE app');
restored_ok($source, 'clone', 'TEMPLATE');

$source->sql('ALTER SEQUENCE snowflake_internal.reserved_until RESTART', db => 'clone');
$db = new_database();
$target->sql('\i ' . dump_of($source, 'clone'), db => $db);
restored_ok($target, $db, 'a dump after a RESTART of the sequence');

like(
	$target->messages('INSERT INTO snowflake_internal.restored_state VALUES (NULL, 0)', db => $db),
	qr/WARNING: .* had lost its snowflake layout/,
	'the row that version 1.1 dumped for altered sequences raises a warning');

$source->sql('CREATE EXTENSION snowflake', db => 'template1');
is( $target->messages(
		'\i ' . dump_of($source, 'template1') . "\nSELECT 1 / (NOT pinned)::int FROM public.snowflake_status",
		db => new_database()),
	'',
	'the dump of a database that never generated IDs pins nothing');

done_testing();
