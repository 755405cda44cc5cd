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
	is(join(' ', $changed =~ /changed (\S+)/g), 'ordinary ordinary ordinary',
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

# Later releases refuse the rule.
$node->messages(<<'SQL', @keeper);
ALTER TABLE snowflake_internal.restored_state DROP CONSTRAINT take_in;
CREATE RULE "_RETURN" AS ON SELECT TO snowflake_internal.restored_state DO INSTEAD
    SELECT * FROM snowflake_internal.dump_state();
SQL
is($node->sqlstate('SELECT snowflake_reset()', @keeper),
	'success', 'a reset survives what the owner can do to restored_state');

$node->sql('CREATE DATABASE squatted OWNER keeper');
is( $node->sqlstate(
		'CREATE SCHEMA snowflake_internal CREATE TABLE t (); CREATE EXTENSION snowflake',
		db => 'squatted', user => 'keeper'),
	'42P06',
	"the extension does not move into somebody else's schema");

done_testing();
