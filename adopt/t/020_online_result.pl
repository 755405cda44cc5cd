# snowflake_adopt_online: its result is snowflake_adopt's, what it cannot do is
# refused at the start, and it gives no role new powers.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', conf => ['allow_in_place_tablespaces = on']);
my $version = $node->sql('SHOW server_version_num');

$node->sql("CREATE TABLESPACE $_ LOCATION ''") for qw(cold closed);
$node->sql('GRANT CREATE ON TABLESPACE cold TO shop');

my $schema = <<'SQL';
CREATE EXTENSION btree_gist;
CREATE EXTENSION citext;
CREATE SCHEMA "Odd %s";
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO clerk;

CREATE TABLE region (id int PRIMARY KEY);
CREATE TABLE customer (
    gone uuid, name varchar(20) COLLATE "C" NOT NULL, id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    gone_too text, boss int REFERENCES customer, region int REFERENCES region, state varchar DEFAULT 'new',
    photo text, shout text GENERATED ALWAYS AS (upper(name)) STORED, CHECK (id > 0), CHECK (name <> ''))
    WITH (fillfactor = 70, toast.autovacuum_enabled = off);
ALTER TABLE customer ALTER photo SET STORAGE EXTERNAL, ALTER name SET STATISTICS 7, CLUSTER ON customer_pkey;
CREATE UNIQUE INDEX ON customer (lower(name)) INCLUDE (boss) WITH (fillfactor = 50);
CREATE INDEX ON customer ((id % 10) DESC NULLS LAST) TABLESPACE cold;
CREATE INDEX ON customer (name varchar_pattern_ops) WHERE state IN ('new', 'old') AND region BETWEEN 1 AND 2;
CREATE INDEX ON customer USING brin (id);
CREATE INDEX ON customer USING hash (boss);
CREATE INDEX ON customer USING gin (to_tsvector('simple', name));
CREATE STATISTICS customer_statistics ON boss, region FROM customer;

CREATE TABLE "Odd %s"."Visit's $$" (
    "The key" citext NOT NULL UNIQUE, "t%I" smallint REFERENCES customer DEFERRABLE, during int4range,
    EXCLUDE USING gist ("t%I" WITH =, during WITH &&)) TABLESPACE cold;
CREATE TABLE wide (customer bigint REFERENCES customer);
CREATE TABLE by_region (id int PRIMARY KEY, visit citext REFERENCES "Odd %s"."Visit's $$" ("The key"));
CREATE TABLE history (at int PRIMARY KEY, customer_id int);

INSERT INTO region VALUES (1), (2);
INSERT INTO customer (gone, gone_too, name, region, photo)
    SELECT gen_random_uuid(), 'x', 'n' || n, 1 + n % 2, repeat(md5(n::text), n) FROM generate_series(1, 300) n;
UPDATE customer SET boss = id / 2 WHERE id > 1;
ALTER TABLE customer DROP gone, DROP gone_too, ADD late int NOT NULL DEFAULT 7;
INSERT INTO "Odd %s"."Visit's $$" SELECT 'V' || n, n, int4range(n, n + 2) FROM generate_series(1, 300) n;
INSERT INTO wide SELECT id FROM customer;
INSERT INTO by_region VALUES (1, 'v1');
INSERT INTO history VALUES (1, 1), (2, 9999);
ALTER TABLE history ADD CONSTRAINT never_checked CHECK (customer_id < 9999 OR at > 2) NOT VALID;

CREATE FUNCTION is_early(int) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN $1 <= (SELECT max(id) FROM region); END';
ALTER TABLE history ADD CHECK (is_early(at));
CREATE VIEW names WITH (security_barrier) AS SELECT id, name FROM customer;
CREATE VIEW regions AS SELECT DISTINCT region FROM customer;
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER keep BEFORE UPDATE ON customer FOR EACH ROW EXECUTE FUNCTION keep();
CREATE POLICY near ON customer USING (region = 1);
ALTER TABLE customer ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, REPLICA IDENTITY USING INDEX customer_pkey;
GRANT UPDATE (name, boss) ON customer TO clerk;
COMMENT ON TABLE customer IS 'people';
COMMENT ON COLUMN customer.id IS 'key';
COMMENT ON INDEX customer_pkey IS 'index';
COMMENT ON CONSTRAINT wide_customer_fkey ON wide IS 'link';
CREATE POLICY "Own" ON customer AS RESTRICTIVE FOR UPDATE TO clerk, shop USING (id > boss) WITH CHECK (id IN (SELECT id FROM names));
CREATE POLICY used ON region USING (EXISTS (SELECT FROM history WHERE customer_id > 0));
CREATE TRIGGER moved BEFORE UPDATE OF boss ON customer FOR EACH ROW WHEN (OLD.id <> NEW.id) EXECUTE FUNCTION keep();
CREATE CONSTRAINT TRIGGER late AFTER UPDATE OF customer_id ON history DEFERRABLE FOR EACH ROW EXECUTE FUNCTION keep();
ALTER TABLE customer ENABLE REPLICA TRIGGER moved;
COMMENT ON POLICY "Own" ON customer IS 'a policy''s comment';
COMMENT ON TRIGGER moved ON customer IS 'trigger';
CREATE POLICY named ON by_region USING (EXISTS (SELECT FROM names));
SQL
$schema .= 'ALTER TABLE history ADD next int NOT NULL GENERATED ALWAYS AS (at + 1) VIRTUAL;' if $version >= 180000;

my $arguments = "'customer', 'id', 1, '{history.customer_id}'";
my $rows = <<'SQL';
SET enable_seqscan = off;
SELECT md5(c::text) FROM customer c ORDER BY id;
SELECT * FROM "Odd %s"."Visit's $$" ORDER BY "The key";
SELECT * FROM history ORDER BY at;
SELECT count(*) FROM customer WHERE boss = 7;
SELECT count(*) FROM customer WHERE to_tsvector('simple', name) @@ 'n7';
SELECT attname FROM pg_stats WHERE tablename = 'customer' ORDER BY 1;
SELECT relname = 'pg_toast_' || 'customer'::regclass::oid, reloptions FROM pg_class
WHERE oid = (SELECT reltoastrelid FROM pg_class WHERE relname = 'customer');
SQL

for my $db (qw(blocking online))
{
	$node->create_database($db, 'shop');
	$node->sql($schema, db => $db, user => 'shop');
}
my $dependants = sub { return [ $node->schema_dump('blocking') =~ /^.*(?:POLICY|TRIGGER).*$/mg ] };
my $before = $dependants->();
$node->sql("SELECT FROM snowflake_adopt($arguments)", db => 'blocking', user => 'shop');
is_deeply($dependants->(), $before, 'snowflake_adopt keeps policies and triggers');

my $messages = $node->messages(
	"SET default_transaction_isolation = serializable; CALL snowflake_adopt_online($arguments)",
	db => 'online', user => 'shop');
unlike($messages, qr/ERROR|WARNING/, 'an owner adopts a schema with a bit of everything');
like($messages, qr/(?=.*customer_id: Changes the type from integer to bigint)(?=.*never_checked on)/s, 'it says what it changes, and what to look at');

my $dump = $node->schema_dump('online');
like($dump, qr/"t%I" bigint/, 'the columns are wide');
is_deeply([ split /\n/, $dump ], [ split /\n/, $node->schema_dump('blocking') ], "the schema is snowflake_adopt's");
is($node->sql($rows, db => 'online'), $node->sql($rows, db => 'blocking'), 'and so are the rows');
is( $node->sql(
		"INSERT INTO customer (name, region) VALUES ('new', 1) RETURNING id > 2 ^ 40;
		 SELECT snowflake_timestamp(min(id)) IS NULL FROM customer",
		db => 'online', user => 'shop'),
	"t\nt", 'new keys are IDs, and old keys have no time');
$node->sql("CALL snowflake_adopt_online($arguments)", db => 'online', user => 'shop');
is($node->schema_dump('online'), $dump, 'a second call changes nothing');

# Blockers
$node->open_shop(10);
my $child = 'CREATE TABLE x (id serial PRIMARY KEY, o int REFERENCES orders)';
my $partition = 'CREATE TABLE y PARTITION OF x FOR VALUES WITH (MODULUS 1, REMAINDER 0)';
my $fill = 'INSERT INTO x (o) SELECT NULL FROM generate_series(1, 80000)';

for my $case (
	[ "CREATE TABLE x (o int REFERENCES orders); $fill", 'no key by which' ],
	[ "CREATE TABLE x (id int UNIQUE, o int REFERENCES orders); $fill", 'no key by which' ],
	[ "CREATE TYPE e AS ENUM ('a'); CREATE DOMAIN d AS e; $child; ALTER TABLE x ADD d d DEFAULT 'a', DROP id, ADD n serial, ADD PRIMARY KEY (n, d); $fill", 'no key by which' ],
	[ "$child PARTITION BY HASH (id); $partition; $fill", 'has partitions' ],
	[ "$child; CREATE TABLE y () INHERITS (x); $fill", 'has partitions, a parent or children' ],
	[ "CREATE TABLE x (o bigint REFERENCES orders) PARTITION BY HASH (o); $partition; $fill", 'x_o_fkey must be checked again' ],
	[ $child =~ s/TABLE/UNLOGGED TABLE/r . "; $fill", 'unlogged' ],
	[ "$child; ALTER TABLE x ADD UNIQUE (id, o) DEFERRABLE; $fill", 'DEFERRABLE' ],
	[ "$child; CREATE INDEX ON x ((x IS NULL)); $fill", 'whole row' ],
	[ "$child; $fill; RESET ROLE; ALTER INDEX x_pkey SET TABLESPACE closed", 'in the tablespace' ],
	[ "$child WITH (user_catalog_table)", 'user catalog table' ],
	[ "$child; RESET ROLE; ALTER TABLE x OWNER TO clerk", 'another owner' ],
	[ 'CREATE MATERIALIZED VIEW x AS SELECT id FROM orders', 'materialized view' ],
	[ 'RESET ROLE; CREATE PUBLICATION x FOR ALL TABLES', 'publication' ],
	[ 'RESET ROLE; REVOKE CREATE ON SCHEMA public FROM shop, PUBLIC', 'Grant CREATE' ],
	[ 'ALTER TABLE orders ADD CHECK (id < 1000)', 'orders_id_check' ])
{
	my ($setup, $expected) = @$case;

	$node->open_shop(10);
	$node->sql("SET ROLE shop; $setup");
	like($node->messages($ADOPT, user => 'shop'), qr/\A[^\n]*ERROR:  55000: .*\Q$expected/s, "refused: $setup");
	is($node->leftovers, '', 'before any work');
	$node->sql('DROP PUBLICATION IF EXISTS x; DROP OWNED BY clerk');
}

$node->open_shop(10);
like($node->messages("BEGIN; $ADOPT"), qr/25001: .* transaction block\nHINT:  Send the CALL alone/, 'refused in a transaction');
is($node->sqlstate("SET default_transaction_read_only = on; $ADOPT"), '25006', 'and where it cannot write');
is($node->sqlstate("CALL snowflake_adopt_online('orders', 'nope', 1)"), '42703', 'a wrong column');
is($node->sqlstate("CALL snowflake_adopt_online(NULL, 'id', 1)"), '22004', 'no table');
is($node->sqlstate($ADOPT, user => 'clerk'), '42501', 'only the owner may adopt');
is($node->sqlstate("CALL snowflake_abandon_adoption('orders')"), '42704', 'nothing to abandon');

# Rights
$node->sql(<<'SQL', user => 'shop');
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO clerk;
CREATE FUNCTION as_owner(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    $$BEGIN ASSERT current_user = 'shop' OR session_user = 'clerk'; RETURN $1; END$$;
CREATE INDEX ON orders (as_owner(amount), as_owner(1));
SQL
like($node->messages("SET test.stop_at = '$MIRRORING'; $ADOPT"), qr/ERROR:  P0001: stopped/,
	"a superuser's job runs the owner's functions as the owner");
is( $node->sql(<<'SQL'), '7|0|0', "the work tables are the owner's, and closed to others");
SELECT count(*), count(*) FILTER (WHERE relowner <> 'shop'::regrole),
       count(*) FILTER (WHERE has_table_privilege('clerk', oid, 'SELECT, INSERT, UPDATE, DELETE'))
FROM pg_class WHERE relname ~ '^snowflake_[a-z]+_\d+$'
SQL
like($node->sql("SELECT object, detail FROM snowflake_check() WHERE kind = 'unfinished'", user => 'clerk'),
	qr/^public.orders\|.*waiting for older transactions.*snowflake_abandon_adoption\('public.orders'\)/,
	'any role sees the unfinished job');
is($node->sqlstate($_, user => 'clerk'), '42501', "not for other roles: $_")
  for "CALL snowflake_abandon_adoption('orders')",
  "SELECT snowflake_adopt.online_execute('orders', 'SELECT 1')",
  "SELECT snowflake_adopt.online_take_rows('orders', 'ledger_orders')";
$node->sql($ADOPT);
$node->sql("DROP FUNCTION as_owner CASCADE");
$node->adopted_ok('as a superuser');

# Planning a query on the job table runs the functions in its indexes.
$node->open_shop(10);
$node->stop_at('copying');
$node->sql(<<'SQL', user => 'shop');
CREATE FUNCTION tell() RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    $$BEGIN RAISE WARNING 'run by %', current_user; RETURN 1; END$$;
SELECT format('CREATE INDEX ON %s ((pid + public.tell()))', job) FROM snowflake_internal.online_job \gexec
SQL
my %runners = map { $_ => 1 } $node->messages($ADOPT) =~ /run by (\w+)/g;
is(join(' ', keys %runners), 'shop', 'a superuser reads the job table as its owner');

$node->open_shop(10);
$node->sql(<<'SQL', user => 'shop');
CREATE TABLE secret AS SELECT generate_series(1, 3) AS n;
CREATE POLICY one ON secret USING (n = 1);
ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE FUNCTION seen() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM secret); END';
ALTER TABLE items ADD CONSTRAINT seen CHECK (seen() > 0);
SQL
is($node->sql("$ADOPT SELECT seen()", user => 'shop'), '1', 'no plan that ignores FORCE ROW LEVEL SECURITY is kept');

is($node->sqlstate("SELECT snowflake_adopt.adopt_evaluate('orders'::regclass, 'id', 20, 1, '*', '')", user => 'shop'),
	'42601', 'the probe takes nothing but an expression');

my $admin = $node->session;
$admin->query_safe('BEGIN; ALTER TABLE secret OWNER TO clerk');
my $probe = $node->spawn(
	"SET ROLE shop; SELECT snowflake_adopt.adopt_evaluate('secret'::regclass, 'n', 20, 1, 'n > 0', '')",
	\my $out, \my $err);
$node->await_wait('Lock');
$admin->query_safe('COMMIT');
$admin->quit;
$probe->finish;
like($err, qr/ERROR:  42501/, 'and does not become the new owner of a table that it waited for');

done_testing();
