# The changelog's steps for a database of 1.1 that cannot be updated yet.  Each
# fault is shown on that release, and is gone after the steps.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use IPC::Run;
use PostgreSQL::Test::Utils;
use ReleaseNode;
use Test::More;

my ($statements) = slurp_file('CHANGELOG.md') =~ /^### If you cannot update yet\n.*?^```pgsql\n(.*?)^```$/ms
  or die 'the changelog has no statements';
my $table = 'snowflake_internal.restored_state';

my $node = ReleaseNode->launch('main');
$node->sql('CREATE ROLE clerk LOGIN');
$node->database_with_extension('model');
$node->install('1.1');

my $setup = <<'SQL';
CREATE SCHEMA mine;
GRANT ALL ON SCHEMA mine TO PUBLIC;
CREATE FUNCTION mine.trap() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE WARNING 'ran as a superuser';
    END IF;
    RETURN true;
END $$;
CREATE TABLE mine.t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(1));
INSERT INTO mine.t DEFAULT VALUES;
CREATE TABLE mine.old (id serial PRIMARY KEY);
INSERT INTO mine.old DEFAULT VALUES;
SQL
my $statistics = "CREATE STATISTICS mine.s ON (mine.trap() AND reserved_until_ms > 0) FROM $table;";

sub as_role
{
	my ($user, $sql) = @_;

	return $node->messages($sql, db => 'app', user => $user);
}

sub succeeds
{
	my ($user, $sql) = @_;

	return as_role($user, $sql) !~ /ERROR/;
}

sub dump_runs_trap
{
	IPC::Run::run([ 'pg_dump', '--verbose', '-d', $node->connstr('app') ], '>', \my $dump, '2>', \my $errors)
	  or die 'pg_dump failed';
	return scalar $errors =~ /ran as a superuser/;
}

# Each "works" says whether the fault is there.  "before" is what the owner has
# done by the time of the steps, and "undo" lets the catalogs be compared.
my @faults = (
	{
		name => 'a replaced schema public',
		before => <<'SQL',
ALTER SCHEMA public RENAME TO former;
CREATE SCHEMA public;
CREATE DOMAIN public.snowflake_layout AS boolean;
CREATE FUNCTION public.snowflake_current_layout() RETURNS boolean RETURN mine.trap();
SQL
		works => sub { as_role('owner', "SELECT snowflake_internal.adopt_highest_bound('{}')") =~ /ran as a superuser/ },
		undo => 'DROP SCHEMA public CASCADE; ALTER SCHEMA former RENAME TO public'
	},
	{
		name => 'statistics on restored_state',
		works => sub { as_role('owner', $statistics); dump_runs_trap() }
	},
	{ name => 'statistics that are there already', before => $statistics, works => \&dump_runs_trap },
	{
		name => '... on a table that was moved and renamed',
		before => "$statistics ALTER TABLE $table SET SCHEMA mine; ALTER TABLE mine.restored_state RENAME TO other",
		works => \&dump_runs_trap
	},
	{
		name => 'a constraint on a table that was taken out of the extension',
		before => "ALTER TABLE $table ADD CHECK (mine.trap()); ALTER EXTENSION snowflake DROP TABLE $table",
		works => sub { as_role(undef, "INSERT INTO $table VALUES ('default', 0)") =~ /ran as a superuser/ }
	},
	{
		name => 'a planted trigger function',
		works => sub {
			my $capture = 'mine.snowflake_capture_' . $node->sql("SELECT 'mine.old'::regclass::oid", db => 'app');

			# The job of a superuser's table takes the function over, but its owner stays.
			$node->sql('ALTER TABLE mine.old OWNER TO CURRENT_USER', db => 'app');
			as_role('clerk', "CREATE FUNCTION $capture() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'");
			as_role(undef, <<'SQL') =~ /the trigger calls a function of clerk/;
CREATE FUNCTION mine.watch() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING 'the trigger calls a function of %',
        (SELECT proowner::regrole FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE tgname = 'snowflake_capture');
END $$;
CREATE EVENT TRIGGER watch ON ddl_command_end WHEN TAG IN ('CREATE TRIGGER') EXECUTE FUNCTION mine.watch();
CALL snowflake_adopt_online('mine.old', 'id', 1);
SQL
		}
	},
	{
		name => 'a bound set by adopt_pin',
		works => sub { succeeds('clerk', "SELECT snowflake_internal.adopt_pin('default', 0, 1000, '{}')") }
	},
	{
		name => 'a bound set by adopting a temporary table',
		works => sub { succeeds('clerk', "CREATE TEMP TABLE a (id serial PRIMARY KEY); SELECT snowflake_adopt('a', 'id', 1)") }
	},
	{ name => 'a lock that blocks dumps', works => sub { succeeds('clerk', "BEGIN; LOCK $table") } },
	{
		name => 'a read past forced row security',
		before => 'ALTER TABLE mine.t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY',
		works => sub {
			succeeds('owner', "CREATE TEMP TABLE a (); SELECT 1 / snowflake_internal.online_execute('a', 'TABLE mine.t')");
		}
	},
	{
		name => 'a direct exchange of files',
		works => sub {
			succeeds('owner', "CREATE TABLE mine.a (n int); CREATE TABLE mine.b (n int); SELECT snowflake_internal.online_take_rows('mine.a', 'mine.b')");
		}
	},
	{
		name => "an installer's change to the stored state",
		installer => 'installer',
		works => sub { succeeds('installer', "SELECT snowflake_internal.restore_state('default', 4000000000000, NULL)") }
	},
	{
		name => "an installer's reset",
		installer => 'installer',
		works => sub {
			as_role('installer', <<'SQL');
DROP FUNCTION snowflake_pin.layout();
CREATE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin AS '';
SQL
			$node->sql('SELECT NOT pinned FROM snowflake_status', db => 'app') eq 't';
		}
	});

sub prepare
{
	my ($fault) = @_;

	$node->sql('DROP DATABASE IF EXISTS app');
	$node->database_with_extension('app', user => $fault->{installer} // 'owner');
	$node->sql($setup . ($fault->{before} // ''), db => 'app', user => 'owner');
	return;
}

for my $fault (@faults)
{
	$node->install('1.1');
	prepare($fault);
	ok($fault->{works}->(), "$fault->{name}: works on 1.1");

	prepare($fault);
	unlike(as_role(undef, $statements), qr/ERROR|WARNING/, '... the statements run');
	ok(!$fault->{works}->(), '... and close it');

	$node->install('current');
	is($node->update('app'), '', '... and the update still works');
	$node->sql(($fault->{undo} // '') . '; DROP SCHEMA mine CASCADE', db => 'app');
	$node->same_catalog_ok('app', 'model', '... and gives the catalog of a new database');
}

$node->install('1.1');
prepare({});
$node->begin_online_job('app', 'mine.old');
like(as_role(undef, $statements), qr/ERROR: .*finish or abandon/, 'the statements refuse while a job needs the functions');
$node->sql("CALL snowflake_abandon_adoption('mine.old')", db => 'app');
is(as_role(undef, $statements x 2), '', '... and can be run twice after it');

is(as_role('owner', <<'SQL'), '', 'inserts, searches and the check go on');
INSERT INTO mine.t DEFAULT VALUES;
SELECT 1 / count(*) FROM mine.t WHERE snowflake_timestamp(id) > '2020-01-01';
SELECT * FROM snowflake_check();
SQL

my $reserved = $node->sql('SELECT reserved_until FROM snowflake_status', db => 'app');
my $dump = $node->dump_file('app');
for my $release ('current', '1.1')
{
	my $db = 'to_' . $release =~ tr/./_/r;

	$node->install($release);
	$node->new_database($db);
	is($node->restore($dump, $db), '', "a dump restores with the files of $release");
	is($node->sql("SELECT reserved_until >= '$reserved' FROM snowflake_status", db => $db),
		't', '... and has the reservation');
}

# The owner of a schema can drop what is in it, whoever owns that.
my $again = 'DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE EXTENSION snowflake';
my $foreign_schema = <<'SQL';
CREATE SCHEMA snowflake_pin AUTHORIZATION clerk;
ALTER ROLE installer NOINHERIT;
GRANT clerk TO installer;
GRANT USAGE ON SCHEMA public TO installer;
SQL

ok(succeeds('owner', $again), 'the owner can still make the extension again');
$node->sql("DROP EXTENSION snowflake; $foreign_schema", db => 'app');
ok(!succeeds('installer', 'DROP SCHEMA snowflake_pin'), 'an installer cannot drop a schema');
ok(succeeds('installer', 'BEGIN; CREATE EXTENSION snowflake'), '... but the script drops it for them');

my $control = $node->extension_file('snowflake.control');
my $untrusted = slurp_file($control) =~ s/^trusted = true$/trusted = false/mr;
unlink $control;
append_to_file($control, $untrusted);
like(as_role($_, 'CREATE EXTENSION snowflake'), qr/ERROR:  42501/, "the changed control file keeps $_ from that")
  for qw(owner installer);

done_testing();
