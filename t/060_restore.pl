# Every form of dump and restore, for each way to have a layout, as each kind of role.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0');
my $superuser = $node->sql('SELECT current_user');
$node->sql('CREATE ROLE keeper LOGIN; CREATE ROLE builder LOGIN; CREATE ROLE app LOGIN');
my $folder = PostgreSQL::Test::Utils::tempdir;
my $number = 0;

# keeper owns the database, builder may install extensions, and app may only make tables.
$node->sql('CREATE DATABASE blank');
$node->sql('GRANT CREATE ON SCHEMA public TO PUBLIC', db => 'blank');

sub new_database
{
	my ($first) = @_;
	my $db = 'db' . ++$number;

	$node->sql(<<"SQL");
CREATE DATABASE $db OWNER keeper TEMPLATE blank;
GRANT CREATE ON DATABASE $db TO builder;
\\c $db
${\ ($first // '')}
SQL
	return $db;
}

sub dump_of
{
	my ($db, @options) = @_;
	my $file = "$folder/dump" . ++$number;

	system_or_bail('pg_dump', '-d', $node->connstr($db), '-f', $file, @options);
	return $file;
}

# Each of these three returns what was printed, which is nothing if all went well.
sub restore
{
	my ($archive, $db, $user, @options) = @_;

	return join '', run_command([ 'pg_restore', '-d', $node->connstr($db), '-U', $user, @options, $archive ]);
}

sub run_script
{
	my ($script, $db, $user) = @_;

	return $node->messages(slurp_file($script), db => $db, user => $user);
}

sub run_as_one_query
{
	my ($script, $db, $user) = @_;
	my $sql = slurp_file($script) =~ s/^\\(un)?restrict .*\n//mgr;

	return (run_command([ 'psql', '-Xq', '-d', $node->connstr($db), '-U', $user, '-c', $sql ]))[1];
}

sub layout_of
{
	my ($db) = @_;

	return $node->sql('SELECT snowflake_current_layout()', db => $db);
}

my $install = 'CREATE EXTENSION snowflake;';
my $twitter = 'SET snowflake.epoch = 1288834974657;';
my %setups = (default => '', declared => "SELECT snowflake_pin('twitter');", undeclared => $twitter);
my $table = <<'SQL';
SET ROLE app;
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20), age int);
SQL
my $rows = <<'SQL';
SELECT array_agg(snowflake_timestamp(id) ORDER BY id), snowflake_nextval(20) > max(id), problem
FROM t, snowflake_status GROUP BY problem
SQL

for my $kind (sort keys %setups)
{
	my $source = new_database(<<"SQL");
$install
ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO app;
$setups{$kind}
CREATE SCHEMA zoo;
CREATE FUNCTION zoo.after_ours() RETURNS int RETURN 1;
$table
INSERT INTO t (id) VALUES (42), (DEFAULT);
SQL
	my $db = new_database();
	my $expected = $node->sql($rows, db => $source);
	like($expected, qr/^\{NULL,"\d.*\|t\|/, "$kind: the source has a small key and an ID");

	is(run_as_one_query(dump_of($source, '-s'), $db, $superuser), '', '... its schema loads as one query');
	is(layout_of($db), layout_of($kind eq 'undeclared' ? 'postgres' : $source),
		'... and brings a layout only if that was declared');

	$node->sql('DROP SCHEMA zoo CASCADE; ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM app', db => $source);
	my $archive = dump_of($source, '-Fc', '-U', 'app');
	my @bare = qw(-O -x --no-comments);

	# Takes a name, what the database has beforehand, and code that restores into it.
	my $restores_ok = sub {
		my ($name, $first, $restore) = @_;
		my $target = new_database($first);

		is($restore->($target) . $node->sql($rows, db => $target), $expected, "$kind: $name");
		$node->sql("DROP DATABASE $target");
	};

	$restores_ok->("pg_restore @$_", '', sub { restore($archive, @_, $superuser, @$_) })
	  for ['-1'], ['-j2'], [qw(-1 --use-set-session-authorization)], [qw(--clean --if-exists)];

	my %scripts = map { $_ => dump_of($source, @bare, $_) } qw(--inserts --quote-all-identifiers);
	for my $user (qw(keeper builder))
	{
		$restores_ok->("$user restores", '', sub { restore($archive, @_, $user, '-1', @bare) });
		$restores_ok->("$user restores twice, with --clean", '',
			sub { restore($archive, @_, $user, @bare) . restore($archive, @_, $user, '--clean', @bare) });
		$restores_ok->("$user restores the schema and then the data", '',
			sub { restore($archive, @_, $user, '-s', @bare) . restore($archive, @_, $user, '-a') });
		for my $option (sort keys %scripts)
		{
			$restores_ok->("$user loads a script with $option", '', sub { run_script($scripts{$option}, @_, $user) });
		}
	}

	# A DBA has made the extension, and the database has generated an ID under the same layout.
	my $used = "$install $setups{$kind} SELECT snowflake_nextval(1);";
	$restores_ok->("the table's owner restores the data", "$used $table", sub { restore($archive, @_, 'app', '-a') });
	$restores_ok->('a superuser does, with --disable-triggers',
		"$used $table", sub { restore($archive, @_, $superuser, qw(-a --disable-triggers)) });

	if ($kind eq 'declared')
	{
		like(restore($archive, new_database($used), $superuser), qr/"layout" already exists/,
			"$kind: a declaration meets another as any function would");
		next;
	}

	my $script = $scripts{'--quote-all-identifiers'};
	$restores_ok->("the application's role restores", $used, sub { restore($archive, @_, 'app', '-1', @bare) });
	$restores_ok->('a script loads into a database in use', $used, sub { run_script($script, @_, $superuser) });
	$restores_ok->(
		'... and under session_replication_role = replica',
		$used,
		sub {
			local $ENV{PGOPTIONS} = '-c session_replication_role=replica';
			run_script($script, @_, $superuser);
		});

	$db = new_database($install);
	like(restore($archive, $db, 'app', '-1', @bare),
		$kind eq 'default' ? qr/^$/ : qr/permission denied to restore.*\nDETAIL: .*layout.*\nHINT: /,
		"$kind: before the first ID, the application's role may restore only the layout in use");
}

# Only a real change needs a right.
my $source = new_database("$install $table INSERT INTO t DEFAULT VALUES");
my $older = dump_of($source, '-Fc');
$node->sql("SELECT snowflake_advance(snowflake_compose(now() + '1 hour', 0, 0)); INSERT INTO t DEFAULT VALUES", db => $source);
my $ahead = dump_of($source, '-Fc');
my $highest = $node->sql('SELECT max(id) FROM t', db => $source);

my $db = new_database("SET ROLE builder; $install RESET ROLE; $table GRANT ALL ON t TO PUBLIC; SELECT snowflake_nextval(1)");
like(restore($ahead, $db, $_, '-a', '-1'), qr/permission denied to restore.*\nDETAIL: .*ahead.*\nHINT: /,
	"$_ may not restore a reservation that is ahead")
  for qw(app builder);
cmp_ok($node->seconds_ahead(db => $db), '<', 10, '... and time has not moved');
is(restore($ahead, $db, 'keeper', '-a', '-1'), '', "the database's owner may");
cmp_ok($node->new_id(db => $db), '>', $highest, '... and new IDs exceed the restored ones');

$node->sql('TRUNCATE t', db => $db);
is(restore($ahead, $db, 'app', '-a', '-1'), '', 'then anyone may restore that dump again');
my $lead = $node->seconds_ahead(db => $db);
$node->sql(<<'SQL' x 20, db => $db, user => 'app');
INSERT INTO snowflake_internal.restored_state SELECT * FROM snowflake_internal.dump_state();
SELECT snowflake_nextval(1);
SQL
cmp_ok($node->seconds_ahead(db => $db), '<', $lead + 0.5, '... but cannot get further ahead of the clock by doing so');

my $reserved = $node->sql(<<'SQL', db => $db, user => 'app');
INSERT INTO snowflake_internal.restored_state SELECT * FROM snowflake_internal.dump_state()
RETURNING snowflake_compose(to_timestamp(0) + reserved_until_ms * interval '1 ms', 0, 0)
SQL
cmp_ok($node->new_id(db => $db), '>', $reserved, '... and new IDs exceed all that the row covers');

$node->sql('TRUNCATE t', db => $db);
is(restore($older, $db, 'keeper', '-a'), '', 'an older dump restores');
$node->restart;
cmp_ok($node->new_id(db => $db), '>', $highest, '... and does not lower the reservation');

my $declared = new_database("$install $setups{declared} $table INSERT INTO t DEFAULT VALUES");
$db = new_database("$install SELECT snowflake_nextval(1)");
my $messages = restore(dump_of($declared, '-Fc'), $db, $superuser, '-1', '--verbose');
unlike($messages, qr/error/i, 'a dump with another layout restores');
like($messages, qr/differs from the pinned/, '... with a warning');
my $copy = new_database();
restore(dump_of($db, '-Fc', '-s'), $copy, $superuser);
is(layout_of($_), layout_of('postgres'), '... and changes neither the layout nor what dumps say of it') for $db, $copy;

$db = new_database();
is(restore(dump_of($declared, qw(-Fc -t t -e snowflake)), $db, $superuser), '', 'a single table restores');
is(layout_of($db), layout_of($declared), '... with the layout, given -e snowflake');
is($node->messages('DROP TABLE t; DROP EXTENSION snowflake', db => $declared),
	'', 'DROP EXTENSION takes the declaration along');

$node->set_clock('+3y');
$node->restart;
$node->new_id(db => $source);
my $script = dump_of($source);
$node->set_clock('+0');
$node->restart;
like(run_script($script, new_database(), $superuser),
	qr/WARNING: .* \d{4} days ahead of the clock\nDETAIL: .*\nHINT: /,
	'a dump that is years ahead says so');

done_testing();
