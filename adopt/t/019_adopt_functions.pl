# Functions that a wider column would break: named without plpgsql_check, and
# blockers with it.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', allows_streaming => 1, conf => ['snowflake.machine_id = 1']);
$node->sql('CREATE ROLE owner LOGIN; CREATE ROLE other LOGIN; GRANT CREATE ON SCHEMA public TO owner, other');
$node->sql(<<'SQL', user => 'owner');
CREATE TABLE artist (id serial PRIMARY KEY, name text UNIQUE);
CREATE TABLE album (id bigint PRIMARY KEY, artist integer REFERENCES artist, title text);
CREATE FUNCTION count_up(text, integer) RETURNS void LANGUAGE plpgsql AS 'BEGIN END';
CREATE FUNCTION on_album() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM count_up('artist', NEW.artist);
    RETURN NEW;
END $$;
CREATE TRIGGER count AFTER INSERT ON album FOR EACH ROW EXECUTE FUNCTION on_album();
CREATE FUNCTION harmless() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.title := NEW.artist::text; RETURN NEW; END';
CREATE TRIGGER harmless BEFORE INSERT ON album FOR EACH ROW EXECUTE FUNCTION harmless();
CREATE FUNCTION unrelated() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.title := lower(NEW.title); RETURN NEW; END';
CREATE TRIGGER unrelated BEFORE INSERT ON album FOR EACH ROW EXECUTE FUNCTION unrelated();
SQL

my $adopt = q{SELECT count(*) FROM snowflake_adopt('artist', 'id')};
my $dry_run = q{SELECT string_agg(kind || ' ' || object, ', ') FROM snowflake_adopt('artist', 'id', dry_run => true)
	WHERE kind IN ('blocker', 'function');};
my $suspects = 'function plpgsql_check, function public.harmless(), function public.on_album()';

is($node->sql($dry_run), $suspects, 'without plpgsql_check, each trigger function that mentions a column is named');

SKIP:
{
	skip 'Debian packages plpgsql_check only for its own PostgreSQL', 1
	  unless $node->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'plpgsql_check'});

	$node->sql('CREATE EXTENSION plpgsql_check');
	is($node->sql($dry_run), 'blocker public.on_album()', 'with it, there is a blocker and no guess');
	is($node->sql($dry_run, user => 'owner'), 'blocker public.on_album()', '... for the owner too');
	my $error = qr/55000: .*on_album\(\): .* line 3: function count_up\(unknown, bigint\) does not exist/s;
	like($node->messages($adopt), $error, '... which stops the real run');
	like($node->messages(q{CALL snowflake_adopt_online('artist', 'id', widen_only => true)}), $error, '... and a job');
	is($node->sql("$dry_run SELECT count(*) FROM pg_class WHERE relpersistence = 't'"),
		"blocker public.on_album()\n0", 'the trial leaves no table');
	is($node->launch_copy('standby')->sql($dry_run), $suspects, 'a standby names the suspects');

	$node->sql(<<'SQL', user => 'owner');
CREATE OR REPLACE FUNCTION on_album() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION by_query() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM count_up(name, id) FROM artist; END';
CREATE FUNCTION by_type() RETURNS void LANGUAGE plpgsql AS 'DECLARE a artist.id%TYPE; BEGIN PERFORM count_up($$a$$, a); END';
CREATE FUNCTION by_row() RETURNS void LANGUAGE plpgsql AS 'DECLARE a artist%ROWTYPE; BEGIN PERFORM count_up($$a$$, a.id); END';
CREATE FUNCTION was_broken() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM missing(id) FROM artist; END';
CREATE FUNCTION upsert() RETURNS void LANGUAGE plpgsql AS
    'BEGIN INSERT INTO artist (name) VALUES ($$a$$) ON CONFLICT (name) DO NOTHING; END';
SQL
	my $broken = join ', ', map { "blocker public.by_$_()" } qw(query row type);
	is($node->sql("SELECT by_type(), by_row(); $dry_run $dry_run SELECT by_type(), by_row()"),
		"|\n$broken\n$broken\n|", 'other functions are checked too, whatever the connection has compiled');

	$node->sql(<<'SQL', user => 'owner');
DROP FUNCTION by_query, by_type, by_row;
CREATE VIEW names AS TABLE artist;
CREATE FUNCTION past_by_schema() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM count_up(name, id) FROM public."artist"; END';
CREATE FUNCTION past_by_view() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM count_up(name, id) FROM names; END';
CREATE FUNCTION past_by_path() RETURNS void LANGUAGE plpgsql SET search_path = public, pg_temp AS
    'BEGIN PERFORM count_up(name, id) FROM artist; END';
SQL
	is($node->sql($dry_run), join(', ', map { "function public.past_by_$_()" } qw(path schema view)),
		'a dry run names the functions that it cannot prove');
	$error = qr/55000: .*past_by_path.*past_by_schema.*past_by_view.*count_up\(text, bigint\)/s;
	like($node->messages($adopt), $error, '... and they stop a real run at its end');
	like($node->messages(q{CALL snowflake_adopt_online('artist', 'id')}), $error, '... and the switch of a job');
	$node->sql(q{CALL snowflake_abandon_adoption('artist')});
	is($node->sql(q{SELECT pg_typeof(max(id)), count(*) FROM artist}), 'integer|0', '... with no change');

	# The planner calls an immutable function of constants.
	my $spy = <<'SQL';
CREATE FUNCTION %1$s_spy() RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN RAISE WARNING '%1$s ran as %%', current_user; RETURN 1; END $$;
CREATE FUNCTION %1$s_spied() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM %1$s_spy() FROM artist; END';
SQL
	$node->sql(sprintf($spy, $_), user => $_) for qw(owner other);
	$node->sql('DROP FUNCTION past_by_schema, past_by_view, past_by_path');
	my %ran = map { $_ => 1 } $node->messages($adopt) =~ /(\w+ ran as \w+)/g;
	is(join(', ', keys %ran), 'owner ran as owner', 'code runs only as the owner who wrote it');
	is($node->sqlstate('SELECT upsert(); INSERT INTO album SELECT 1, max(id) FROM artist'), 'success', 'the mended schema works');
	is($node->sqlstate(q{SELECT snowflake_adopt.adopt_check_function('now'::regproc, 10, 0, 0, '')}, user => 'other'),
		'42883', 'no other function can be called in its place');
	is($node->sqlstate(q{SELECT snowflake_adopt.adopt_check_function(snowflake_adopt.adopt_checker(), 10, 0, 0, '')}, user => 'other'),
		'42501', '... nor as another role');
}

done_testing();
