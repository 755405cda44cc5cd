# A dry run that a person can read, and errors without our inner workings.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main',
	conf => [ 'snowflake.machine_id = 1', 'max_connections = 20', 'max_locks_per_transaction = 64' ]);

sub dry_run
{
	my ($schema, $columns, $condition) = @_;

	return $node->sql("SELECT $columns FROM snowflake_adopt_all('$schema', dry_run => true) WHERE $condition");
}

# The estimate must not fall short, or the real run would fill the lock table.
sub estimate_ok
{
	my ($schema) = @_;
	my ($estimate) = dry_run($schema, 'detail', q{object = 'locks'}) =~ /about (\d+) of/;
	my $taken = $node->sql(<<"SQL");
BEGIN;
SELECT count(*) AS rows FROM snowflake_adopt_all('$schema') \\gset
SELECT count(DISTINCT (relation, classid, objid)) FROM pg_locks WHERE pid = pg_backend_pid();
ROLLBACK;
SQL
	ok($taken <= $estimate && $estimate < 1.5 * $taken, "$schema: $estimate locks are estimated, and $taken are taken");
	return;
}

$node->sql(<<'SQL');
CREATE SCHEMA many;
CREATE TABLE many.t0 (id serial PRIMARY KEY, token uuid);
INSERT INTO many.t0 SELECT FROM generate_series(1, 10000);
CREATE TABLE many.keyless AS SELECT id AS t0_id FROM many.t0, generate_series(1, 10);
SELECT format('CREATE TABLE many.t%s (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text,
    previous integer REFERENCES many.t%s, author_id integer, quantity integer)', n, n - 1) FROM generate_series(1, 40) n \gexec
CREATE RULE keep AS ON DELETE TO many.t9 WHERE old.id = 1 DO INSTEAD NOTHING;
SQL
is( dry_run('many', q{string_agg(kind, ' ')}, 'true'),
	'blocker online javascript guess remains always clients summary summary summary old_keys first_id '
	  . 'identity widen default rewrite retire',
	'42 tables give a few rows, with the blocker first');
is( dry_run('many', q{object, (SELECT count(*) FROM regexp_matches(detail, 'many[.]t\d+[.]quantity', 'g'))}, q{kind = 'remains'}),
	'many.t1.quantity and 39 more|40', 'a folded warning names every object');
is(dry_run('many', 'object', q{kind = 'online'}), 'many.keyless', 'what stops only the online call is shown');

my ($bytes, $largest) = split /\|/, $node->sql(<<'SQL');
SELECT pg_size_pretty(sum(pg_total_relation_size(oid))), pg_size_pretty(pg_total_relation_size('many.keyless'))
FROM pg_class WHERE relnamespace = 'many'::regnamespace AND relkind = 'r'
SQL
like(dry_run('many', 'detail', q{object = 'disk'}), qr/42 tables, .* $bytes .* many[.]keyless, with $largest/,
	'the summary has the bytes to rewrite');

$node->sql(q{SELECT snowflake_pin('javascript')});
is(dry_run('many', 'count(*)', q{kind = 'javascript'}), 0, 'a pinned layout needs no advice');

# The context of an error
my $error = $node->messages(q{SELECT * FROM snowflake_adopt_all('many')});
like($error, qr/55000: cannot move 41 keys/, 'a real run is refused');
unlike($error, qr/CONTEXT/, '... with no context');
unlike($node->messages(q{SELECT * FROM snowflake_adopt('many.t1', 'nothing')}), qr/CONTEXT/, '... as is a wrong argument');
$node->sql(<<'SQL');
DROP RULE keep ON many.t9;
CREATE TABLE touchy (id serial PRIMARY KEY);
INSERT INTO touchy DEFAULT VALUES;
CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE $$no rewrites$$; END';
CREATE EVENT TRIGGER refuse ON table_rewrite EXECUTE FUNCTION refuse();
SQL
my ($context) = $node->messages(q{SELECT * FROM snowflake_adopt('touchy', 'id')}) =~ /CONTEXT:  (.*)\nLOCATION/s;
is($context, qq{PL/pgSQL function refuse() line 1 at RAISE\nSQL statement "ALTER TABLE public.touchy ALTER id TYPE bigint"},
	'a command that fails is named, with the user\'s function');
$node->sql('DROP EVENT TRIGGER refuse');

# The lock table
estimate_ok('many');
$node->sql(<<'SQL');
CREATE SCHEMA parts;
CREATE TABLE parts.owner (id serial PRIMARY KEY);
CREATE TABLE parts.t (id serial, day integer, owner integer REFERENCES parts.owner, note text, PRIMARY KEY (id, day))
    PARTITION BY LIST (day);
CREATE INDEX ON parts.t (note);
SELECT format('CREATE TABLE parts.t%s PARTITION OF parts.t FOR VALUES IN (%1$s)', n) FROM generate_series(1, 150) n \gexec
SQL
my ($setting) = dry_run('parts', 'object, detail', q{kind = 'blocker'}) =~ /^max_locks_per_transaction\|.* to (\d+) here/;
ok($setting, 'a lock table that is too small is a blocker');
$node->append_conf('postgresql.conf', "max_locks_per_transaction = $setting");
$node->restart;
estimate_ok('parts');

done_testing();
