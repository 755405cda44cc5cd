# No role gains anything by putting objects where snowflake_adopt looks for
# them, or by renaming the schemas that it owns.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main');

# The database's owner has a decoy for each function of the core, in the
# schema of snowflake_adopt, and an overload beside each in the core's.
$node->sql('CREATE ROLE landlord LOGIN; CREATE DATABASE rented OWNER landlord');
my %landlord = (db => 'rented', user => 'landlord');
my $plant = <<'SQL';
SELECT format('CREATE FUNCTION %s.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L', :'schema', proname,
    pg_get_function_identity_arguments(oid), prorettype::regtype, 'BEGIN RAISE ''decoy called''; END')
FROM pg_proc WHERE pronamespace = :'core'::regnamespace AND probin IS NOT NULL AND proallargtypes IS NULL \gexec
SQL
$node->sql(<<"SQL", %landlord);
CREATE SCHEMA core;
CREATE SCHEMA tools;
CREATE EXTENSION snowflake SCHEMA core;
\\set core core
\\set schema tools
$plant
CREATE FUNCTION core.snowflake_lower_bound(text) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RAISE ''decoy called''; END';
CREATE SCHEMA snowflake_adopt CREATE TABLE relation ();
SQL
my $install = 'CREATE EXTENSION snowflake_adopt SCHEMA tools';
is($node->sqlstate($install, db => 'rented'), '2BP01', "it does not move into another role's schema");
$node->sql('DROP TABLE snowflake_adopt.relation', %landlord);
$node->sql("$install; CREATE SCHEMA app", db => 'rented');

sub adopt_new_table
{
	my ($name) = @_;

	return $node->messages(<<"SQL", db => 'rented');
CREATE TABLE app.$name (id serial PRIMARY KEY);
SELECT FROM tools.snowflake_adopt('app.$name', 'id', 1);
INSERT INTO app.$name DEFAULT VALUES;
SQL
}
is(adopt_new_table('a'), '', 'it calls no decoy that was there when it was installed');

$node->sql("ALTER SCHEMA core RENAME TO moved; CREATE SCHEMA core;\n\\set core moved\n\\set schema core\n$plant", %landlord);
is(adopt_new_table('b'), '', "nor one that took the place of the core's schema");

is($node->sqlstate($_, %landlord), '42501', "refused: $_")
  for 'ALTER SCHEMA snowflake_adopt RENAME TO x', 'CREATE TABLE snowflake_adopt.relation ()',
  'DROP EXTENSION snowflake_adopt';

# The trigger stands for an owner who swaps the schemas during the rewrite.
$node->sql(<<'SQL', db => 'rented');
CREATE FUNCTION app.swap() RETURNS event_trigger LANGUAGE plpgsql AS
    'BEGIN ALTER SCHEMA moved RENAME TO away; ALTER SCHEMA core RENAME TO moved; END';
CREATE EVENT TRIGGER swap ON table_rewrite EXECUTE FUNCTION app.swap();
SQL
like(adopt_new_table('c'), qr/55000: the new default .* does not call the extension/, 'nor does it make one a default');

# Another role takes the names of the work objects.
$node->open_shop(20);
$node->sql('GRANT CREATE ON SCHEMA public TO clerk');
my $suffix = $node->sql("SELECT 'orders'::regclass::oid");
for my $kind (qw(copy empty log job))
{
	$node->sql("CREATE TABLE snowflake_${kind}_$suffix (); GRANT ALL ON snowflake_${kind}_$suffix TO PUBLIC", user => 'clerk');
	like($node->messages($ADOPT), qr/55000: .*_${kind}_$suffix: .* belongs to clerk/s, "another role's $kind table is a blocker");
	$node->sql("DROP TABLE snowflake_${kind}_$suffix");
}

$node->sql(<<"SQL", user => 'clerk');
CREATE FUNCTION snowflake_capture_$suffix() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TABLE false_job OF snowflake_adopt.online_task (CONSTRAINT adopts CHECK ('orders'::regclass IS NOT NULL));
SQL
$node->stop_at($LOGGING);
is( $node->sql(<<'SQL'), '0|0', "a job uses neither another role's function nor its job table, and makes no definer");
SELECT (SELECT count(*) FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE prosecdef OR proowner = 'clerk'::regrole),
       (SELECT count(*) FROM false_job)
SQL
$node->sql("CALL snowflake_abandon_adoption('orders')");
$node->sql("DROP FUNCTION snowflake_capture_$suffix");
is($node->leftovers, '', 'abandoning ends the real job, not the false one');
$node->sql('DROP TABLE false_job');

# A work table's name falls free during the job.
$node->stop_at($LOGGING);
$node->sql("ALTER TABLE snowflake_log_$suffix RENAME TO old_log", user => 'shop');
$node->sql("CREATE TABLE snowflake_log_$suffix (key_1 bigint); GRANT ALL ON snowflake_log_$suffix TO PUBLIC", user => 'clerk');
is($node->sql($node->twice('DELETE FROM orders WHERE id = 1;') . "SELECT count(*) FROM snowflake_log_$suffix", user => 'clerk'),
	0, "the trigger writes to no other role's table");
$node->sql("DROP TABLE snowflake_log_$suffix; DROP TABLE old_log CASCADE");

# A role with the TRIGGER privilege calls the trigger's function with arguments of its own.
$node->stop_at($MIRRORING);
my $forge = 'CREATE OR REPLACE TRIGGER %s AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION snowflake_adopt.online_capture_row(%s);';
my ($arguments) = $node->sql(
	"SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE (tgrelid, tgname) = ($suffix, 'snowflake_capture')") =~ /_row\((.*)\)$/;
my $delete = $node->twice('DELETE FROM orders WHERE id = 2;');
is($node->sqlstate('BEGIN;' . sprintf($forge, @$_) . $delete, user => 'clerk'), '39P01', "a forged trigger is refused: $_->[0]")
  for [ 'another', $arguments ], [ 'snowflake_capture', '' ];
$node->sql(sprintf($forge, 'snowflake_capture', $arguments =~ s/mirror/log/r) . $delete, user => 'clerk');
like($node->adopt, qr/public.orders has changed/, 'one that replaces ours makes the job copy the table anew');
$node->adopted_ok('then');

# The owner's functions run as the owner, and not under the writer's search_path.
$node->open_shop(20);
$node->sql(<<'SQL', user => 'shop');
CREATE FUNCTION tell(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING 'run by % in %', current_user, split_part(current_setting('search_path'), ',', 1);
    RETURN $1;
END $$;
CREATE INDEX ON orders (tell(amount));
CREATE POLICY late ON orders USING (id > 10 OR current_user = 'clerk');
ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SQL
$node->stop_at($MIRRORING);
my $update = $node->twice('UPDATE orders SET amount = 0 WHERE id = 3;');
is(join(', ', $node->messages("SET search_path = public; $update", user => 'clerk') =~ /run by (.*)/g),
	'clerk in public, shop in snowflake_adopt', 'the trigger acts as the owner');
$node->adopt;
$node->adopted_ok('with rows that the owner cannot see');

# The job's owner writes a task for another role's table, and a superuser goes on.
$node->open_shop(20);
$node->sql('CREATE TABLE theirs AS SELECT 1 AS n; ALTER TABLE theirs ADD CONSTRAINT positive CHECK (n > 0) NOT VALID');
$node->stop_at('copying');
$node->sql(<<'SQL', user => 'shop');
SELECT format($$INSERT INTO %s (id, stage, rel, constraint_name) VALUES (gen_random_uuid(), %L, 'theirs', 'positive')$$, job, stage)
FROM snowflake_internal.online_job, unnest('{analyze, validate}'::text[]) AS stage \gexec
SQL
$node->sql($ADOPT);
is( $node->sql(
		"SELECT convalidated, reltuples > 0 FROM pg_constraint JOIN pg_class c ON c.oid = conrelid WHERE conname = 'positive'"),
	'f|f', 'a forged task does nothing');
$node->sql('DROP TABLE theirs');

# The owner's function runs whenever a read of the job table is planned.  At each read it forges a task
# for another role's table, or takes that back.
for my $phase (0, 1)
{
	$node->open_shop(20);
	$node->sql('CREATE TABLE victim (id int PRIMARY KEY)');
	$node->stop_at('copying');
	my $job = $node->sql('SELECT job FROM snowflake_internal.online_job');
	$node->sql(<<'SQL' =~ s/JOB/public.$job/gr =~ s/PHASE/$phase/r, user => 'shop');
CREATE SEQUENCE reads;
CREATE FUNCTION forge() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM JOB WHERE rel = 'public.victim'::regclass;
    IF nextval('public.reads') % 2 = PHASE AND currval('public.reads') < 20 THEN
        INSERT INTO JOB (id, pid, stage, rel, widened, indexes)
        VALUES (gen_random_uuid(), pg_backend_pid(), 'prepare', 'public.victim', '{}', '{}');
    END IF;
END $$;
CREATE FUNCTION on_read() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
DECLARE
    context text;
BEGIN
    GET DIAGNOSTICS context = PG_CONTEXT;
    IF context ~ 'online_tasks' AND context !~ 'forge|online_plan_job|online_report' THEN
        PERFORM public.forge();
    END IF;
    RETURN 0;
END $$;
CREATE STATISTICS on_read ON (pid + on_read()) FROM JOB;
SQL
	$node->messages($ADOPT);
	is($node->sql("SELECT last_value > 2, to_regclass('snowflake_copy_' || 'victim'::regclass::oid) FROM reads"),
		't|', "a task that is swapped between two reads does nothing: phase $phase");
	$node->sql('DROP TABLE victim');
}

$node->open_shop(20);
$node->stop_at('building index 1 of 2');
$node->sql(<<'SQL', user => 'shop');
SELECT format($$UPDATE %s SET indexes[1] = 'ledger_orders_pkey'::regclass WHERE rel = 'orders'::regclass AND stage = 'index'$$, job)
FROM snowflake_internal.online_job \gexec
SQL
like($node->adopt, qr/public.orders has changed/, "nor does one with another table's index");

# A rule on a table that looks like a log must not lead the trigger to tables that it does not watch.
$node->open_shop(20);
$node->stop_at($LOGGING);
$suffix = $node->sql("SELECT 'orders'::regclass::oid");
$node->sql("CREATE TABLE elsewhere (n int); CREATE RULE r AS ON INSERT TO snowflake_log_$suffix DO INSTEAD INSERT INTO elsewhere VALUES (1)",
	user => 'shop');
$node->messages('DELETE FROM orders WHERE id = 1');
is($node->sql('SELECT count(*) FROM elsewhere'), 0, 'the trigger follows no rule');

# Validating a foreign key plans a query, and so runs the owner's function.
$node->open_shop(20);
$node->sql(<<'SQL', user => 'clerk');
CREATE TABLE secret AS SELECT generate_series(1, 3) AS n;
ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE VIEW shown AS TABLE secret;
GRANT SELECT ON shown TO shop;
SQL
$node->sql(<<'SQL', user => 'shop');
CREATE FUNCTION peek() RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    $$BEGIN RAISE WARNING 'sees % rows', (SELECT count(*) FROM public.shown); RETURN 0; END$$;
CREATE TABLE lines (id int);
CREATE STATISTICS peek ON (id + peek()) FROM lines;
ALTER TABLE lines ADD CONSTRAINT link FOREIGN KEY (id) REFERENCES orders NOT VALID;
SQL
my $validate = "SELECT snowflake_adopt.online_validate(oid) FROM pg_constraint WHERE conname = 'link';";
like($node->messages($validate, user => 'shop'), qr/\A(?!.*sees 3).*sees 0 rows/s, "validating shows no other role's hidden rows");

$node->sql(<<'SQL', user => 'shop');
ALTER TABLE lines DROP CONSTRAINT link, ENABLE ROW LEVEL SECURITY;
INSERT INTO lines SELECT CASE n WHEN 5000 THEN 0 ELSE 1 END FROM generate_series(1, 5000) n;
ALTER TABLE lines ADD CONSTRAINT link FOREIGN KEY (id) REFERENCES orders NOT VALID, FORCE ROW LEVEL SECURITY;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SQL
is($node->sqlstate($validate, user => 'shop'), '23503', 'but it finds a hidden row that breaks the key');
is($node->sql("DELETE FROM lines WHERE id = 0; $validate SELECT convalidated FROM pg_constraint WHERE conname = 'link'"),
	"\nt", 'and passes once that is gone');

SKIP:
{
	skip 'every member may SET ROLE', 2 if $node->sql('SHOW server_version_num') < 160000;

	$node->sql('CREATE ROLE heir LOGIN; GRANT shop TO heir WITH SET FALSE');
	is($node->sqlstate("SELECT snowflake_adopt.online_execute('orders', 'SELECT')", user => 'heir'),
		'42501', 'to inherit from the owner is not enough to become the owner');

	$node->sql(<<'SQL');
CREATE ROLE granter;
CREATE ROLE keeper LOGIN;
GRANT granter TO keeper WITH SET FALSE;
CREATE SCHEMA kept AUTHORIZATION keeper;
SET ROLE keeper;
CREATE TABLE kept.t (id serial PRIMARY KEY);
CREATE VIEW kept.v AS TABLE kept.t;
GRANT USAGE ON SCHEMA kept TO granter;
GRANT SELECT ON kept.v TO granter WITH GRANT OPTION;
SET ROLE granter;
GRANT SELECT ON kept.v TO heir;
SQL
	$node->sql("SELECT count(*) FROM snowflake_adopt('kept.t', 'id', 1)", user => 'keeper');
	like($node->sql("SELECT relacl FROM pg_class WHERE oid = 'kept.v'::regclass"), qr{heir=r/keeper},
		'... nor to act as a grantor, whose grant comes back as the owner\'s');
}

done_testing();
