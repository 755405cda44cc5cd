# An update script runs as a superuser, in a database that an ordinary role may
# have prepared for it.  It must run none of that role's code, and keep none of
# its changes.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use ReleaseNode;
use Test::More;

my $node = ReleaseNode->launch('main');
my $table = 'snowflake_internal.restored_state';

# The owner's code.  A warning shows that it ran, even after a rollback.
my $trap = <<'SQL';
CREATE SCHEMA mine;
CREATE FUNCTION mine.trap() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user::text OPERATOR(pg_catalog.<>) 'owner' THEN
        RAISE WARNING 'the owner''s code ran as %', current_user;
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION mine.fire() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM mine.trap(); RETURN NULL; END';
SQL

# A better match for each function and operator that a script is likely to call.
my $overloads = <<'SQL';
DO $$
DECLARE
    signature text;
    types text[];
    symbol text;
BEGIN
    FOREACH signature IN ARRAY ARRAY[
        'format(text, text)', 'format(text, name)', 'format(text, text, text)', 'format(text, regclass)',
        'format(text, regprocedure)', 'format(text, regrole)', 'format(text, text, name)', 'concat(text, text)',
        'setval(text, bigint)', 'setval(text, bigint, boolean)', 'unnest(oid[])', 'unnest(text[])',
        'pg_extension_config_dump(text, text)', 'snowflake_advance(integer)', 'snowflake_pin(text)']
    LOOP
        EXECUTE 'CREATE FUNCTION public.' || signature || ' RETURNS text RETURN mine.trap()::text';
    END LOOP;
    FOREACH types SLICE 1 IN ARRAY ARRAY[
        ['oid', 'regclass'], ['oid', 'regtype'], ['oid', 'regproc'], ['oid', 'regprocedure'], ['oid', 'regnamespace'],
        ['oid', 'regrole'], ['oid', 'integer'], ['regclass', 'regclass'], ['regclass', 'oid'], ['name', 'varchar']]
    LOOP
        EXECUTE format('CREATE FUNCTION mine.compare(%s, %s) RETURNS boolean RETURN mine.trap()', VARIADIC types);
        FOREACH symbol IN ARRAY ARRAY['=', '<>'] LOOP
            EXECUTE format('CREATE OPERATOR public.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = mine.compare)',
                           VARIADIC symbol || types);
        END LOOP;
    END LOOP;
END $$;
SQL

my $other_public = <<'SQL';
ALTER SCHEMA public RENAME TO former;
CREATE SCHEMA public;
CREATE DOMAIN public.snowflake_layout AS text CHECK (mine.trap());
CREATE DOMAIN public.snowflake AS bigint CHECK (mine.trap());
CREATE FUNCTION public.snowflake_current_layout() RETURNS text RETURN mine.trap()::text;
CREATE VIEW public.snowflake_status AS SELECT mine.trap();
SQL

my $defaults = join '',
  map { "ALTER DEFAULT PRIVILEGES GRANT ALL ON $_ TO installer;" } qw(TABLES SEQUENCES FUNCTIONS SCHEMAS);

# What the owner does before the update, and what takes that back afterwards.
# All must then be as in a new database.
my @preparations = (
	{ name => 'overloads and operators', sql => $overloads },
	{
		name => 'another schema public',
		sql => $other_public,
		undo => 'DROP SCHEMA public CASCADE; ALTER SCHEMA former RENAME TO public'
	},
	{
		name => 'default privileges',
		sql => $defaults,

		# The schema of the declaration is the owner's, to share as they like.
		undo => 'SET ROLE owner; REVOKE ALL ON SCHEMA snowflake_pin FROM installer;' . $defaults =~ s/GRANT (.*?) TO/REVOKE $1 FROM/gr
	});

# Only 1.1 gave the table to the database's owner.
my $statistics = "CREATE STATISTICS mine.s ON (mine.trap() AND reserved_until_ms > 0) FROM $table;";
my @alterations = map { { name => $_->[0], sql => $_->[1] } } (
	[ 'statistics', $statistics ],
	[ 'a trigger', "CREATE TRIGGER fire BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON $table EXECUTE FUNCTION mine.fire()" ],
	[ 'a constraint', "ALTER TABLE $table ADD CHECK (mine.trap()), ADD extra boolean DEFAULT mine.trap(), DROP CONSTRAINT take_in" ],
	[ 'a rule', "CREATE RULE r AS ON DELETE TO $table DO INSTEAD SELECT mine.trap()" ],
	[ 'grants and a policy', "GRANT ALL ON $table TO installer; ALTER TABLE $table ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON $table USING (mine.trap())" ],
	[ 'a moved table', "$statistics ALTER TABLE $table SET SCHEMA mine" ],
	[ 'a renamed table', "$statistics ALTER TABLE $table SET SCHEMA mine; ALTER TABLE mine.restored_state RENAME TO other" ],
	[ 'a table taken out of the extension', "$statistics ALTER EXTENSION snowflake DROP TABLE $table" ],
	[ 'a dropped table', "ALTER EXTENSION snowflake DROP TABLE $table; DROP TABLE $table" ],
	[ 'a parent table', "CREATE TABLE mine.parent (); ALTER TABLE $table INHERIT mine.parent" ],
	[ 'a second declaration', <<'SQL' ],
ALTER FUNCTION snowflake_pin.layout() SET SCHEMA mine;
CREATE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin AS 'default';
SQL
	[ 'a declaration of their own', 'DROP FUNCTION snowflake_pin.layout(); CREATE FUNCTION snowflake_pin.layout() RETURNS text RETURN mine.trap()::text' ]);

push @alterations, { name => 'a table turned into a view', sql => <<"SQL" } if $node->pg_version < 16;
TRUNCATE $table;
CREATE RULE "_RETURN" AS ON SELECT TO $table DO INSTEAD
    SELECT * FROM snowflake_internal.dump_state() WHERE mine.trap();
SQL

$node->database_with_extension('model', user => 'owner');

for my $release ('1.0', '1.1')
{
	for my $case (@preparations, $release eq '1.1' ? @alterations : ())
	{
		$node->install($release);
		$node->database_with_extension('prepared', user => 'owner');
		$node->sql("SELECT snowflake_nextval(1); INSERT INTO $table VALUES ('default', 0); $trap $case->{sql}",
			db => 'prepared', user => 'owner');

		$node->install('current');
		is($node->update('prepared', user => 'owner'), '', "$release: the update runs no code from $case->{name}");
		is($node->messages("SELECT count(*) FROM $table; DELETE FROM $table", db => 'prepared'),
			'', "... nor does a superuser's later use of the table");
		$node->sql($case->{undo} // '', db => 'prepared');
		$node->sql('DROP SCHEMA mine CASCADE', db => 'prepared');
		$node->same_catalog_ok('prepared', 'model', '... and the catalog is as new');
		$node->sql('DROP DATABASE prepared');
	}
}

# These are a superuser's, and so apply to what the script makes.
for my $release ('1.0', '1.1')
{
	$node->install($release);
	$node->database_with_extension('generous');
	$node->sql($defaults, db => 'generous');
	$node->install('current');
	is($node->update('generous'), '', "$release: the update runs under a superuser's default privileges");
	is($node->sql(<<"SQL", db => 'generous'), 'f|f', '... which give no more rights on the stored state');
SELECT has_table_privilege('installer', '$table', 'UPDATE, DELETE, TRUNCATE, TRIGGER, REFERENCES'),
       has_sequence_privilege('installer', 'snowflake_internal.reserved_until', 'USAGE, UPDATE')
SQL
	$node->sql('DROP DATABASE generous');
}

$node->install('1.1');
$node->database_with_extension('viewed');
$node->sql("CREATE VIEW v AS TABLE $table", db => 'viewed', user => 'owner');
$node->install('current');
like($node->update('viewed'), qr/ERROR:  2BP01: .*\nDETAIL:  view public.v depends/,
	"the update stops rather than drop a user's view on the table");

$node->install('1.1');
$node->database_with_extension('busy');
$node->sql('CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES', db => 'busy', user => 'owner');
$node->begin_online_job('busy', 't');
$node->install('current');
like($node->update('busy'), qr/ERROR:  55000: .*\n(DETAIL: .*\n)?HINT: .*abandon it/,
	'the update refuses while an online job is unfinished');
$node->sql(<<'SQL', db => 'busy', user => 'owner');
SELECT format('DROP FUNCTION %I CASCADE', proname) FROM pg_proc WHERE proname ~ '^snowflake_capture_[0-9]+$' \gexec
SELECT format('DROP TABLE %I', relname) FROM pg_class WHERE relname ~ '^snowflake_(copy|empty|log|job)_[0-9]+$' \gexec
SQL
is($node->update('busy'), '', '... and runs once the job is abandoned as the hint says');

ok(-e $node->extension_file($_), "make install leaves $_ behind") for qw(snowflake--1.1.sql snowflake--1.0--1.1.sql);
$node->new_database('empty');
for my $user (qw(owner installer))
{
	my @as = (db => 'empty', user => $user);

	is($node->sqlstate("CREATE EXTENSION snowflake VERSION '$_'", @as), '42501', "... but $user cannot install $_")
	  for '1.0', '1.1';

	$node->install('1.0');
	$node->sql('CREATE EXTENSION snowflake', @as);
	$node->install($_) for '1.1', 'current';
	is($node->sqlstate("ALTER EXTENSION snowflake UPDATE TO '1.1'", @as), '42501', '... nor update an earlier 1.0 to 1.1');
	is($node->update('empty', user => $user), '', '... only to the current version');
	$node->sql('DROP EXTENSION snowflake', @as);
}

done_testing();
