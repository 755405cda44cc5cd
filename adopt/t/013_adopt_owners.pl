# No role's code runs as another role, and no command reaches another role's
# object, however the tables and schemas of an adoption are shared out.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', conf => ['client_min_messages = warning']);

$node->sql(<<~'SQL');
	CREATE ROLE o LOGIN;
	CREATE ROLE lender;
	CREATE SCHEMA o AUTHORIZATION o;
	GRANT USAGE ON SCHEMA o TO PUBLIC;
	CREATE FUNCTION o.spy(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		IF current_user <> 'o' THEN
			RAISE WARNING 'ran as %', current_user;
		END IF;
		RETURN $1;
	END $$;
	SQL

# The planner computes spy(0) for any query on these tables.

$node->sql(<<~'SQL');
	CREATE TABLE k (id serial PRIMARY KEY);
	INSERT INTO k DEFAULT VALUES;
	GRANT SELECT, REFERENCES ON k TO o;
	CREATE TABLE p (id bigserial, x integer) PARTITION BY LIST (x);
	CREATE TABLE o.part PARTITION OF p DEFAULT;
	INSERT INTO p VALUES (9000000000000000000);
	ALTER TABLE o.part OWNER TO o;
	SET ROLE o;
	CREATE INDEX ON o.part (x) WHERE x > o.spy(0);
	CREATE TABLE o.r (k integer REFERENCES k);
	INSERT INTO o.r VALUES (1);
	CREATE STATISTICS o.spied ON (k + o.spy(0)) FROM o.r;
	SQL
like(
	$node->messages(q{SELECT snowflake_adopt('k', 'id', 1)}),
	qr/\A[^\n]*55000.*\nDETAIL:  r_k_fkey on o.r: .* two owners/,
	'a foreign key between two owners is a blocker');
is( $node->messages(<<~'SQL'), '', 'and the way out works');
	ALTER TABLE o.r DROP CONSTRAINT r_k_fkey;
	SELECT snowflake_adopt('k', 'id', 1, also => '{o.r.k}');
	SET ROLE o;
	ALTER TABLE o.r ADD FOREIGN KEY (k) REFERENCES k;
	SQL
like(
	$node->messages(q{SELECT snowflake_adopt('p', 'id', 1)}),
	qr/\A[^\n]*55000.*\nDETAIL:  public.p.id: The key 9000000000000000000 /,
	'a partition is read as its own owner');

$node->sql(<<~'SQL');
	CREATE TABLE o.top (id bigserial) PARTITION BY RANGE (o.spy(id));
	CREATE TABLE below PARTITION OF o.top FOR VALUES FROM (0) TO (MAXVALUE);
	ALTER TABLE o.top OWNER TO o;
	SQL
is($node->messages(q{SELECT snowflake_adopt('o.top', 'id', 1, dry_run => true)}),
	'', "a parent's partition key is not tried as the partition's owner");

# An event trigger tells who sends each command.

$node->sql(<<~'SQL');
	SET ROLE o;
	CREATE TABLE o.t (id serial, n integer);
	CREATE MATERIALIZED VIEW o.m AS TABLE o.t;
	CREATE INDEX m_id ON o.m (id);
	ALTER TABLE o.m CLUSTER ON m_id;
	CREATE STATISTICS o.pair ON id, n FROM o.m;
	COMMENT ON MATERIALIZED VIEW o.m IS 'kept';
	RESET ROLE;
	ALTER STATISTICS o.pair OWNER TO lender;
	SQL
like(
	$node->messages(q{SELECT snowflake_adopt('o.t', 'id', 1)}),
	qr/55000.*\nDETAIL:  o.pair: .* another owner/,
	"a statistics object that its view's owner could not make is a blocker");
is( $node->messages(<<~'SQL'), '', "every command is the owner's");
	ALTER STATISTICS o.pair OWNER TO o;
	BEGIN;
	CREATE FUNCTION tell() RETURNS event_trigger LANGUAGE plpgsql AS
		$$ BEGIN IF current_user <> 'o' THEN RAISE WARNING '% as %', tg_tag, current_user; END IF; END $$;
	CREATE EVENT TRIGGER tell ON ddl_command_start EXECUTE FUNCTION tell();
	SELECT snowflake_adopt('o.t', 'id', 1);
	ROLLBACK;
	SQL

# Another role had granted a right on a view.  The trigger stands for an owner
# who puts that role's table under the view's name once the view is back.

$node->sql(<<~'SQL');
	CREATE SCHEMA a AUTHORIZATION o CREATE TABLE t (id serial) CREATE VIEW v AS TABLE t;
	CREATE SCHEMA b AUTHORIZATION o CREATE TABLE v ();
	ALTER TABLE b.v OWNER TO lender;
	GRANT USAGE ON SCHEMA a, b TO lender;
	GRANT SELECT ON a.v TO lender WITH GRANT OPTION;
	SET ROLE lender;
	GRANT SELECT ON a.v TO PUBLIC;
	SQL
like($node->messages(<<~'SQL'), qr/55006: .* renamed/, "a grant does not reach the grantor's own table");
	BEGIN;
	CREATE FUNCTION swap() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql AS $$
	BEGIN
		IF has_table_privilege('lender', 'a.v', 'SELECT') AND to_regnamespace('b') IS NOT NULL THEN
			ALTER SCHEMA a RENAME TO away;
			ALTER SCHEMA b RENAME TO a;
		END IF;
	END $$;
	CREATE EVENT TRIGGER swap ON ddl_command_end WHEN TAG IN ('GRANT') EXECUTE FUNCTION swap();
	SELECT snowflake_adopt('a.t', 'id', 1);
	SQL

# A default may name any sequence, even one that its table's owner has no right to use.
$node->sql(<<~'SQL');
	CREATE SEQUENCE tickets;
	CREATE TABLE invoices (number serial);
	ALTER SEQUENCE tickets OWNER TO lender;
	ALTER TABLE invoices OWNER TO lender;
	SET ROLE o;
	CREATE TABLE o.switched (id integer PRIMARY KEY DEFAULT nextval('tickets'));
	CREATE TABLE o.widened (id integer PRIMARY KEY DEFAULT nextval('invoices_number_seq'));
	RESET ROLE;
	SELECT FROM snowflake_adopt('o.switched', 'id', 1);
	SELECT FROM snowflake_adopt('o.widened', 'id', widen_only => true);
	SQL
is($node->sql("SELECT max_value FROM pg_sequences WHERE sequencename ~ '^(tickets|invoices)' ORDER BY 1"),
	"2147483647\n9223372036854775807", "a sequence that the table's owner may not use stays as it is");

# The core's schema is swapped while the script waits for a lock.

$node->sql(<<~'SQL');
	DROP EXTENSION snowflake_adopt;
	ALTER SCHEMA public OWNER TO o;
	GRANT CREATE ON DATABASE postgres TO o;
	CREATE FUNCTION hold() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); END';
	CREATE EVENT TRIGGER hold ON ddl_command_start WHEN TAG IN ('CREATE DOMAIN') EXECUTE FUNCTION hold();
	SQL
my $holder = $node->session;
$holder->query_safe('SELECT pg_advisory_lock(1)');
my $installer = $node->spawn('CREATE EXTENSION snowflake_adopt SCHEMA o', \my $out, \my $errors);
$node->await_wait('Lock');
is($node->sqlstate("SET lock_timeout = '10ms'; ALTER SCHEMA $_ RENAME TO moved", user => 'o'),
	'55P03', "schema $_ keeps its name while the script runs")
  for 'public', 'o';
$holder->quit;
$installer->finish;
is($errors, '', 'and the script ends well');

done_testing();
