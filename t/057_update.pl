# The way from each release while the application runs: the files are replaced
# under load, and ALTER EXTENSION UPDATE comes later.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use ReleaseNode;
use Test::More;

my $layout = 'epoch=1672502400000 machine_bits=8 sequence_bits=14';
my @app = (db => 'app');
my ($node, $seconds);

is( slurp_file('snowflake--1.0.sql'),
	ReleaseNode->released_text('1.0', 'snowflake--1.0.sql'),
	'the script of 1.0 is as released');

my $tables = <<"SQL";
SELECT snowflake_pin('$layout');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), origin snowflake_layout DEFAULT 'discord',
                created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, '$layout')) STORED);
CREATE INDEX ON t (snowflake_sequence(id, '$layout'));
CREATE VIEW v AS SELECT *, snowflake_decode(id)::text, snowflake_timestamp(id, origin), snowflake_to_text(id) FROM t
    WHERE snowflake_between(id, '2020-01-01', 'infinity');
CREATE VIEW health AS SELECT layout, pinned FROM snowflake_status;
CREATE TABLE busy (LIKE t INCLUDING ALL, machine int DEFAULT snowflake_machine(snowflake_nextval()),
                   seen timestamptz DEFAULT snowflake_timestamp(snowflake_nextval()) CHECK (seen > '2020-01-01'),
                   writer text DEFAULT current_setting('application_name'));
INSERT INTO t SELECT FROM generate_series(1, 1000);
SQL

my $contents = <<'SQL';
SELECT md5(string_agg(v::text, '' ORDER BY id)), count(*) FROM v;
SELECT count(*), min(snowflake_timestamp(id)) FROM t WHERE snowflake_timestamp(id) > '2020-01-01';
SELECT snowflake_timestamp(id) FROM t ORDER BY 1 DESC LIMIT 1;
TABLE health;
SQL

sub has_replaced_library
{
	my ($session) = @_;
	my $pid = $session->query_safe('SELECT pg_backend_pid()');

	return slurp_file("/proc/$pid/maps") =~ m{/snowflake\.so \(deleted\)$}m ? 1 : 0;
}

# Inserts without a pause, until an error or until advisory lock 0 is free.
sub start_writer
{
	my ($name) = @_;
	my $writer = { name => $name, errors => '' };

	$writer->{run} = $node->spawn(<<"SQL", \my $ignored, \$writer->{errors});
\\c app
SET application_name = '$name';
DO \$\$
BEGIN
    WHILE NOT pg_try_advisory_xact_lock_shared(0) LOOP
        INSERT INTO busy SELECT FROM generate_series(1, 100);
        COMMIT;
        PERFORM pg_sleep(0.01);
    END LOOP;
END
\$\$;
SQL
	await_rows($writer);
	return $writer;
}

# Waits until each of these writers has inserted again, or has ended.
sub await_rows
{
	my (@writers) = @_;
	my $last = $node->sql('SELECT coalesce(max(id), 0) FROM busy', @app);
	my $names = join ',', map { $_->{name} } @writers;

	$node->poll_query_until('app', <<"SQL") or die "$names made no progress";
SELECT bool_and(EXISTS (SELECT FROM busy WHERE id > $last AND writer = name)
                OR EXISTS (SELECT FROM busy WHERE writer = name)
                   AND name NOT IN (SELECT application_name FROM pg_stat_activity))
FROM unnest('{$names}'::text[]) AS name
SQL
	return;
}

# Each leap of the clock makes both libraries take a new reservation.
sub let_time_pass
{
	my (@writers) = @_;

	for (1 .. 6)
	{
		$node->set_clock('+' . ($seconds += 0.7));
		await_rows(@writers);
	}
	return;
}

sub sqlstate_in
{
	my ($session, $sql) = @_;
	my ($output) = $session->query("$sql;\n\\echo :SQLSTATE");

	$session->{stderr} = '';
	return $output =~ s/.*\n//sr;
}

sub old_connection
{
	my ($db) = @_;
	my $session = $node->session($db);

	$session->query_safe('TABLE snowflake_status');
	return $session;
}

sub start_release
{
	my ($release) = @_;

	$seconds = 0;
	$node = ReleaseNode->launch("from_$release", clock => '+0', conf => ['snowflake.machine_id = 20']);
	$node->install($release);
	$node->restart;
	$node->database_with_extension($_) for qw(app unused);
	$node->sql($tables, @app);
	return;
}

# A connection that still has the old library, after the update.
sub check_old_library
{
	my ($release, $old, $unused) = @_;
	my $state = 'SELECT layout, pinned, reserved_until FROM snowflake_status';
	my $before = $node->sql($state, @app);

	is(sqlstate_in($old, 'SELECT snowflake_nextval()'), '55000', "$release: its library no longer generates");
	for my $sql (
		'SELECT snowflake_reset()',
		"SELECT snowflake_pin('twitter')",
		"SELECT snowflake_advance(snowflake_compose(now() + interval '1 hour', 0, 0, '$layout'))",
		"INSERT INTO snowflake_internal.restored_state VALUES ('twitter', 4000000000000)")
	{
		like(sqlstate_in($old, $sql), qr/^(55000|42883)$/, "... and refuses $sql");
	}
	is($node->sql($state, @app), $before, '... so the stored state is as it was');

	is(sqlstate_in($unused, 'SELECT snowflake_nextval()'), '55000', "... nor does it make a database's first ID");
	is($node->sql('SELECT pinned FROM snowflake_status', db => 'unused'), 'f', '... or pin its layout');
	return;
}

for my $release ('1.0', '1.1')
{
	start_release($release);

	my $as_released = $node->sql($contents, @app);
	my ($old, $unused) = map { old_connection($_) } qw(app unused);
	$old->query_safe('SELECT pg_advisory_lock(0), snowflake_nextval()');
	my @old_writers = map { start_writer("old$_") } 1 .. 2;
	my @in_turn = map { (old_connection('app'), $node->session('app')) } 1 .. 2;

	$node->install('current');
	my @new_writers = map { start_writer("new$_") } 1 .. 2;
	let_time_pass(@old_writers, @new_writers);
	is($node->sql("SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^(old|new)'"),
		4, "$release: inserts go on while the files are replaced");

	# Old and new connections take turns.  Each finds that the other has reserved.
	my @ids = map { $_->query_safe('SELECT snowflake_nextval()') } (@in_turn) x 30;
	my %distinct = map { $_ => 1 } @ids;
	is(join('', map { has_replaced_library($_) } @in_turn), '1010', '... with both libraries in use');
	is(scalar keys %distinct, 120, '... whose IDs differ');
	cmp_ok($node->seconds_ahead(@app), '<', 2, '... and which do not drive each other ahead of the clock');
	$_->quit for @in_turn;

	is($node->sql($contents, @app), $as_released, "$release: the new library decodes on its catalog");
	is($node->messages("COPY busy (machine) FROM stdin;\n7\n7\n\\.\n", @app), '', '... and takes a COPY');

	is($node->update($_), '', "$release: database $_ is updated") for qw(app unused);
	let_time_pass(@new_writers);
	$old->query_safe('SELECT pg_advisory_unlock(0)');
	$_->{run}->finish for @old_writers, @new_writers;
	is(join('', map { $_->{errors} } @new_writers), '', '... and no insert with the new library fails');
	like($_->{errors}, qr/ERROR:  55000:/, "... while $_->{name} is refused, and has met no duplicate")
	  for @old_writers;
	cmp_ok($node->seconds_ahead(@app), '<', 2, '... and IDs stay near the clock');
	is($node->sql($contents, @app), $as_released, '... and all that was there reads the same');

	check_old_library($release, $old, $unused);
	$_->quit for $old, $unused;

	$node->set_clock('-1d');
	$node->restart;
	is($node->sql('SELECT snowflake_nextval() > max(id) FROM busy', @app),
		't', "$release: IDs still rise after a restart with the clock set back");
	$node->stop;
}

done_testing();
