# The way from the released 1.0, whose library is built from the git history:
# its files are replaced under load, and ALTER EXTENSION UPDATE comes later.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $release = '0b89add4a2b13fae791e06bc004551405d20f813';
my $layout = 'epoch=1672502400000 machine_bits=8 sequence_bits=14';

my $tree = PostgreSQL::Test::Utils::tempdir;
system_or_bail('git', 'archive', '-o', "$tree/tree.tar", $release);
system_or_bail('tar', '-C', $tree, '-xf', "$tree/tree.tar");
system_or_bail('make', '-s', '-C', $tree, 'snowflake.so');
is(slurp_file('snowflake--1.0.sql'), slurp_file("$tree/snowflake--1.0.sql"),
	'the script of 1.0 is as released');

my $node = SnowflakeNode->launch(
	'main',
	clock => '+0',
	conf => [ 'snowflake.machine_id = 20', 'wal_level = logical' ]);

# The file from which a session has loaded the extension.
sub library_of
{
	my ($session) = @_;
	my $pid = $session->query_safe('SELECT pg_backend_pid()');
	my %files = map { $_ => 1 } slurp_file("/proc/$pid/maps") =~ m{ (/.*/snowflake\.so.*)$}mg;

	return join ', ', keys %files;
}

my $probe = $node->session;
$probe->query_safe("LOAD '\$libdir/snowflake'");
my $new_library = library_of($probe);
$probe->quit;

# A test cannot replace the installed library, so the catalog names one that it can.
my $redirect =
  "UPDATE pg_proc SET probin = '$tree/snowflake.so' WHERE probin = '\$libdir/snowflake';";

for my $db (qw(app was_reset unused))
{
	$node->sql("CREATE DATABASE $db");
	$node->sql("CREATE EXTENSION snowflake VERSION '1.0'; $redirect", db => $db);
}
$node->sql(<<'SQL', db => 'was_reset');
INSERT INTO snowflake_internal.restored_state VALUES ('twitter', 0);
SELECT snowflake_reset();
SET client_min_messages = error;
CREATE PUBLICATION everything FOR ALL TABLES;
SQL
$node->sql(<<"SQL", db => 'app');
SELECT snowflake_pin('$layout');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), origin snowflake_layout DEFAULT 'discord',
                created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, '$layout')) STORED);
CREATE INDEX ON t (snowflake_sequence(id, '$layout'));
CREATE VIEW v AS SELECT *, snowflake_decode(id)::text, snowflake_timestamp(id, origin), snowflake_to_text(id) FROM t
    WHERE snowflake_between(id, '2020-01-01', 'infinity');
CREATE VIEW health AS SELECT layout, pinned, problem FROM snowflake_status;
CREATE TABLE busy (LIKE t INCLUDING ALL, machine int DEFAULT snowflake_machine(snowflake_nextval()),
                   seen timestamptz DEFAULT snowflake_timestamp(snowflake_nextval()) CHECK (seen > '2020-01-01'));
INSERT INTO t SELECT FROM generate_series(1, 1000);
SQL

my $contents = "SELECT md5(string_agg(v::text, '' ORDER BY id)), count(*) FROM v; TABLE health";
my $as_released = $node->sql($contents, db => 'app');
my $dump = $node->dump_text('app');
my $highest = $node->new_id(db => 'app');

# Inserts without a pause, until told to stop.  A duplicate would end it early.
sub start_writer
{
	my ($key) = @_;
	my $writer = { errors => '' };

	$writer->{run} = $node->spawn(<<"SQL", \my $ignored, \$writer->{errors});
\\c app
SELECT snowflake_nextval();
SET application_name = 'writer$key';
DO \$\$
BEGIN
    WHILE NOT pg_try_advisory_xact_lock_shared(0) LOOP
        INSERT INTO busy SELECT FROM generate_series(1, 200);
        PERFORM pg_sleep(0.002);
        COMMIT;
    END LOOP;
END
\$\$;
SQL
	$node->await("SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = 'writer$key'");
	return $writer;
}

# Each leap of the clock makes both libraries take a new reservation.
my $seconds = 0;

sub let_time_pass
{
	for (1 .. 8)
	{
		$node->set_clock('+' . ($seconds += 0.7));
		$node->sql('SELECT pg_sleep(0.05)');
	}
	return;
}

my %old = map { $_ => $node->session($_) } qw(app unused);
$old{app}->query_safe('SELECT pg_advisory_lock(0), snowflake_nextval()');
$old{unused}->query_safe('TABLE snowflake_status');
is(library_of($old{app}), "$tree/snowflake.so", 'connections use the library of 1.0');
my @writers = map { start_writer($_) } 1 .. 3;
my @in_turn = map { $node->session('app') } 1 .. 4;
$_->query_safe('SELECT snowflake_current_layout()') for @in_turn[ 0, 2 ];

symlink $new_library, "$tree/new.so" or die "symlink: $!";
rename "$tree/new.so", "$tree/snowflake.so" or die "rename: $!";
push @writers, map { start_writer($_) } 4 .. 6;
let_time_pass();

# Old and new connections take turns.  Each finds that the other has reserved.
$_->query_safe('SELECT snowflake_nextval()') for (@in_turn) x 30;
$_->quit for @in_turn;
cmp_ok($node->seconds_ahead(db => 'app'), '<', 2,
	'the two libraries do not drive each other ahead of the clock');

my $new = $node->session('app');
is($new->query_safe($contents), $as_released, 'the new library serves the catalog of 1.0');
is(library_of($new), $new_library, '... and is the one in use');
$new->quit;

is($node->messages("BEGIN; ALTER EXTENSION snowflake UPDATE; $redirect COMMIT", db => $_),
	'', "$_ is updated") for qw(app was_reset unused);
let_time_pass();

is( $old{app}->query_safe(
		"INSERT INTO busy DEFAULT VALUES RETURNING snowflake_timestamp(id) = created_at"),
	't',
	'an old connection still inserts and decodes');
is($old{app}->query_safe('SELECT machine_id_source FROM snowflake_status'),
	'setting', '... and reads the status');
my $file = $node->script("7\n" x 10);
$old{app}->query_safe("COPY busy (machine) FROM '$file'");
$old{app}->quit;
$_->{run}->finish for @writers;
is(join('', map { $_->{errors} } @writers), '', 'no insert failed, so no ID came twice');
cmp_ok($node->sql('SELECT count(*) FROM busy', db => 'app'), '>', 10_000, '... of many');
cmp_ok($node->seconds_ahead(db => 'app'), '<', 2, '... and IDs stayed near the clock');
is($node->sql($contents, db => 'app'), $as_released, 'all that 1.0 made reads the same');

my $first = $old{unused}->query_safe('SELECT snowflake_nextval()');
$old{unused}->quit;
cmp_ok($node->new_id(db => 'unused'), '>', $first,
	'an old connection can make the first ID after the update');

is($node->sql('SELECT pinned FROM snowflake_status', db => 'was_reset'),
	'f', 'the update does not bring back a layout that was reset');

# pg_dump shows an extension's members only in this mode.
sub catalog_of
{
	my ($db) = @_;

	return $node->dump_text($db, '--schema-only', '--binary-upgrade')
	  =~ s/\Q$tree\E\/snowflake\.so/\$libdir\/snowflake/gr
	  =~ s/^(SELECT pg_catalog\.(binary_upgrade_(set|create)|setval)|SET relfrozenxid).*\n//mgr;
}
$node->sql('DROP PUBLICATION everything', db => 'was_reset');
is(catalog_of('was_reset'), catalog_of('postgres'), 'an updated database equals a new one');

$node->set_clock('-1d');
$node->restart;
$node->sql('CREATE DATABASE restored');
is($node->messages($dump, db => 'restored'), '', 'a dump of 1.0 restores');
is($node->sql($contents =~ s/; TABLE health//r, db => 'restored'),
	$as_released =~ s/\n.*//r, '... and reads the same');
cmp_ok($node->new_id(db => 'restored'), '>', $highest, '... and new IDs exceed its old ones');

done_testing();
