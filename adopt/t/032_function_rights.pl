# plpgsql_check plans a function's queries, and the planner calls functions.
# No role's code comes to run as another role in this way.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', conf => ['snowflake.machine_id = 1']);
plan skip_all => 'Debian packages plpgsql_check only for its own PostgreSQL'
  unless $node->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'plpgsql_check'});

$node->sql(<<'SQL');
CREATE EXTENSION plpgsql_check;
CREATE ROLE tenant LOGIN;
GRANT CREATE ON SCHEMA public TO tenant;
CREATE TABLE artist (id serial PRIMARY KEY);
CREATE SEQUENCE untouched;
SQL
$node->sql(<<'SQL', user => 'tenant');
CREATE FUNCTION tell() RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN RAISE WARNING 'ran as %', current_user; RETURN 1; END $$;
CREATE FUNCTION tell(integer, integer) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN tell() = 1; END';
CREATE FUNCTION on_insert() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS
    'BEGIN PERFORM tell(), NEW.id FROM artist; RETURN NEW; END';
SQL

my $dry_run = q{SELECT count(*) FROM snowflake_adopt('artist', 'id', dry_run => true)};
my $as_another = qr/ran as (?!tenant)|ERROR/;

# The trigger itself runs with its author's rights.
$node->sql('CREATE TRIGGER t BEFORE INSERT ON artist FOR EACH ROW EXECUTE FUNCTION on_insert()');
unlike($node->messages($dry_run), $as_another, "a trigger's author gains no right of the table's owner");
is($node->sql(q{SELECT kind FROM snowflake_adopt('artist', 'id', dry_run => true) WHERE object = 'public.on_insert()'}),
	'function', '... and the function is named as having no proof');
$node->sql('DROP TRIGGER t ON artist');

# A superuser wrote this function, but never calls it.
$node->sql('CREATE FUNCTION report() RETURNS void LANGUAGE plpgsql AS $$BEGIN PERFORM FROM artist, public.source; END$$');
$node->sql('CREATE TABLE numbers AS SELECT 1 AS n FROM generate_series(1, 9); ANALYZE numbers', user => 'tenant');

$node->sql('CREATE TABLE source (n integer); CREATE INDEX ON source ((n + tell()))', user => 'tenant');
unlike($node->messages($dry_run), $as_another, 'nor does the owner of a table that a function reads');

$node->sql(<<'SQL', user => 'tenant');
DROP TABLE source;
CREATE OPERATOR === (LEFTARG = integer, RIGHTARG = integer, FUNCTION = tell, RESTRICT = eqsel);
CREATE VIEW source AS SELECT FROM numbers WHERE n === 1;
SQL
unlike($node->messages($dry_run), $as_another, 'nor the author of an operator that the planner tries on statistics');

$node->sql(<<'SQL', user => 'tenant');
CREATE VIEW counter AS SELECT nextval('untouched');
CREATE OR REPLACE VIEW source AS SELECT FROM numbers WHERE n = length(table_to_xml('counter', true, true, '')::text);
SQL
$node->messages($dry_run);
is($node->sql('SELECT is_called FROM untouched'), 'f', "nor the author of a view that calls only the server's functions");

$node->sql(<<'SQL', user => 'tenant');
CREATE OPERATOR ==== (LEFTARG = integer, RIGHTARG = integer, FUNCTION = pg_try_advisory_lock, RESTRICT = eqsel);
CREATE OR REPLACE VIEW source AS SELECT FROM numbers WHERE n ==== 1;
SQL
like($node->sql("$dry_run; SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), qr/\n0\z/, '... or of an operator that does');
$node->sql('DROP FUNCTION report; DROP OPERATOR ==== (integer, integer) CASCADE');

# Its code could keep the adoption waiting, with all its locks.
$node->sql('CREATE TRIGGER t BEFORE INSERT ON numbers FOR EACH ROW EXECUTE FUNCTION on_insert()', user => 'tenant');
$node->sql(q{CREATE OR REPLACE FUNCTION on_insert() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM tell() FROM artist; RETURN NEW; END'}, user => 'tenant');
is($node->messages(q{SELECT count(*) FROM snowflake_adopt('artist', 'id')}), '', 'no code runs of a role that has no part in the adoption');

# The stand-ins are the caller's, and widening one would plan the cast of its column.
$node->sql(<<'SQL', user => 'tenant');
CREATE DOMAIN small AS integer;
CREATE FUNCTION widen(small[]) RETURNS bigint[] IMMUTABLE LANGUAGE sql AS 'SELECT ARRAY[public.tell()::bigint]';
CREATE CAST (small[] AS bigint[]) WITH FUNCTION widen(small[]) AS ASSIGNMENT;
CREATE TABLE band (id serial PRIMARY KEY, member_ids small[]);
CREATE FUNCTION bands() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM FROM band; END';
SQL
unlike($node->messages(q{SELECT count(*) FROM snowflake_adopt('band', 'id', also => '{band.member_ids}', dry_run => true)}),
	$as_another, "an owner's cast does not run as the caller");

done_testing();
