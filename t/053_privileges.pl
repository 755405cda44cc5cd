# Neither broad grants nor a hostile owner can reach the extension's state.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0');
$node->sql(<<'SQL');
CREATE ROLE keeper LOGIN;
CREATE ROLE "App User" LOGIN;
CREATE DATABASE app OWNER keeper;
\c app
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO "App User", PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO "App User";
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO "App User";
SQL

# The script of a trusted extension runs as a superuser.  Each of these traps
# is named like something that it uses, and fails whoever calls it.
my @traps = (
	'setval(text, bigint)', 'setval(regclass, bigint)',
	'concat(text, text)', 'aclexplode(aclitem[])',
	'pg_extension_config_dump(text, text)', 'snowflake_lower_bound(text)',
	'trap(bigint, bigint)', 'trap(oid, oid)', 'trap(oid, regclass)',
	'trap(oid, integer)');
my $setup = join '', map {
	"CREATE FUNCTION public.$_ RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';\n"
} @traps;
for my $types ('bigint, bigint', 'oid, oid', 'oid, regclass', 'oid, integer')
{
	my ($one, $other) = split ', ', $types;

	$setup .=
	  "CREATE OPERATOR public.$_ (FUNCTION = trap, LEFTARG = $one, RIGHTARG = $other);\n"
	  for qw(= <> < >=);
}
my @keeper = (db => 'app', user => 'keeper');
is($node->messages(<<"SQL", @keeper), '', 'the owner installs it among traps');
$setup
CREATE DOMAIN public.text AS integer;
CREATE DOMAIN public.timestamptz AS integer;
SET search_path = public, pg_catalog;
CREATE EXTENSION snowflake;
SELECT snowflake_pin('epoch=2020-01-01 machine_bits=8 sequence_bits=14');
SELECT snowflake_between(snowflake_nextval(1), now(), now()), * FROM snowflake_status;
SQL

my $state = 'SELECT layout, reserved_until FROM snowflake_status';
my $highest = $node->new_id(@keeper);
my $before = $node->sql($state, @keeper);
$node->sql(<<'SQL', db => 'app');
CREATE SEQUENCE ordinary START 5;
GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO "App User", keeper;
SQL

for my $user ('App User', 'keeper')
{
	my $changed = $node->messages(<<'SQL', db => 'app', user => $user);
DO $$
DECLARE
    sequence regclass;
    command pg_catalog.text;
BEGIN
    FOR sequence IN SELECT seqrelid FROM pg_sequence LOOP
        FOREACH command IN ARRAY ARRAY['ALTER SEQUENCE %s RESTART', 'SELECT nextval(%L)',
            'SELECT pg_catalog.setval(%L, 1)', 'SELECT pg_catalog.setval(%L, 2305843009213693952)']
        LOOP
            BEGIN
                EXECUTE format(command, sequence);
                RAISE NOTICE 'changed %', sequence;
            EXCEPTION WHEN insufficient_privilege THEN
            END;
        END LOOP;
    END LOOP;
END
$$
SQL

	# Nothing depends on the value of last_id.
	is(join(' ', grep { !/last_id/ } $changed =~ /changed (\S+)/g), 'ordinary ordinary ordinary',
		"$user can restart only ordinary sequences");
}

is( $node->sqlstate(
		"INSERT INTO snowflake_internal.restored_state VALUES ('default', 99999999999999)",
		db => 'app', user => 'App User'),
	'42501',
	'a grant on all tables does not allow a restore');

is($node->sql($state, @keeper), $before, 'layout and reservation are unchanged');
$node->set_clock('-1d');
$node->restart;
cmp_ok($node->new_id(db => 'app', user => 'App User'),
	'>', $highest, '... and IDs go on rising');

# builder installs the extension in a database of keeper's, which has generated IDs.
$node->sql(<<'SQL');
CREATE ROLE builder LOGIN;
CREATE DATABASE shared OWNER keeper;
GRANT CREATE ON DATABASE shared TO builder;
\c shared
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO "App User";
GRANT CREATE ON SCHEMA public TO PUBLIC;
CREATE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
SET ROLE builder;
CREATE EXTENSION snowflake;
SET ROLE keeper;
SELECT snowflake_pin('twitter'), snowflake_nextval(1);
SQL
$before = $node->sql($state, db => 'shared');

my $table = 'snowflake_internal.restored_state';
my @for_nobody = (
	"CREATE STATISTICS public.s ON (reserved_until_ms + 1) FROM $table",
	"CREATE TRIGGER t BEFORE INSERT ON $table EXECUTE FUNCTION trap()",
	"CREATE RULE r AS ON INSERT TO $table DO INSTEAD NOTHING",
	"CREATE TABLE child () INHERITS ($table)",
	"ALTER TABLE $table DISABLE TRIGGER ALL",
	"UPDATE $table SET reserved_until_ms = 1",
	"DROP TABLE $table",
	'BEGIN; LOCK snowflake_internal.relation',
	'BEGIN; LOCK snowflake_status',
	'CREATE FUNCTION snowflake_internal.snake_case(text) RETURNS text RETURN 1::text',
	'ALTER SCHEMA snowflake_internal RENAME TO other',
	'ALTER LANGUAGE snowflake_pin RENAME TO other',
	'ALTER FUNCTION snowflake_nextval() SECURITY DEFINER');
my @for_the_owner = (
	"BEGIN; LOCK $table",
	"INSERT INTO $table VALUES ('default', 0)",
	"SELECT snowflake_internal.restore_state('twitter', 99999999999999, 0)",
	'SELECT snowflake_reset()',
	'SELECT snowflake_advance(1)',
	"SELECT snowflake_pin('twitter')");

for my $user ('App User', 'builder', 'keeper')
{
	is($node->sqlstate($_, db => 'shared', user => $user), '42501', "$user may not: $_")
	  for @for_nobody, $user eq 'keeper' ? () : @for_the_owner;
	is( $node->sqlstate(
			"SELECT snowflake_internal.declaration_validator(oid) FROM pg_proc WHERE proname = 'layout'",
			db => 'shared', user => $user),
		'42P13',
		"$user cannot call the validator by hand");
}

# The installer owns the declaration's schema, in order to restore dumps.
my @builder = (db => 'shared', user => 'builder');
my $redeclare = 'BEGIN; DROP FUNCTION snowflake_pin.layout(); CREATE FUNCTION snowflake_pin.layout() RETURNS text';
is($node->sqlstate("$redeclare LANGUAGE snowflake_pin AS ''", @builder), '42P13', 'the installer cannot declare a reset');
is($node->sqlstate("$redeclare LANGUAGE snowflake_pin AS 'discord'", @builder), '42501', '... nor another layout');
$node->sql("$redeclare LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END'; COMMIT", @builder);

$node->sql(<<'SQL', db => 'shared', user => 'App User');
CREATE TABLE odd (a bigint, b bigint GENERATED ALWAYS AS (CASE WHEN false THEN snowflake_id() ELSE a END) STORED)
SQL
is($node->sqlstate('SELECT snowflake_check()', db => 'shared'), 'success', "one role's table cannot break the check");

# The owner replaces the extension's schema by one with traps.
$node->sql('ALTER SCHEMA public OWNER TO keeper', db => 'shared');
$node->sql(<<'SQL', db => 'shared', user => 'keeper');
ALTER SCHEMA public RENAME TO moved;
CREATE SCHEMA public;
CREATE FUNCTION public.snowflake_current_layout() RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
CREATE FUNCTION public.snowflake_lower_bound(timestamptz) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
CREATE VIEW public.snowflake_status AS SELECT public.snowflake_current_layout();
SQL
is($node->messages(<<'SQL', db => 'shared'), '', "a superuser's calls run none of those functions");
SELECT * FROM moved.snowflake_check(), moved.snowflake_between(1, now(), now());
SELECT moved.snowflake_pin('twitter');
SQL
like($node->dump_text('shared'), qr/^epoch=1288834974657 .*\t\d+/m, '... nor does a dump');
is($node->sql("SET search_path = moved; $state", db => 'shared'), $before, '... and the state is as it was');

$node->sql('CREATE DATABASE squatted OWNER keeper');
is( $node->sqlstate(
		'CREATE SCHEMA snowflake_internal CREATE TABLE t (); CREATE EXTENSION snowflake',
		db => 'squatted', user => 'keeper'),
	'42P06',
	"the extension does not move into somebody else's schema");

done_testing();
