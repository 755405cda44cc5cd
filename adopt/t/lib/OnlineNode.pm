package OnlineNode;

# A server for tests of snowflake_adopt_online.  Role "shop" owns orders and
# items, and role "clerk" may only write them.  Each has a ledger: a bigint
# table that gets the same statements, and so must hold the same rows.
#
# To stop a job at a chosen step, an event trigger watches the comment in which
# the job reports its progress.  It also tells the caller of each report.

use strict;
use warnings FATAL => 'all';

use parent 'AdoptNode';

use Exporter qw(import);
use IPC::Run;
use Test::More;

our @EXPORT_OK = qw($ADOPT $MIRRORING $LOGGING);

our $ADOPT = "CALL snowflake_adopt_online('orders', 'id', 1);";

# Stopped before these reports, a job leaves its triggers in these two modes.
our $LOGGING = 'building index 2';
our $MIRRORING = 'locking the tables';

sub launch
{
	my ($class, @arguments) = @_;
	my $self = $class->SUPER::launch(@arguments);

	$self->sql(<<'SQL');
CREATE ROLE shop LOGIN;
CREATE ROLE clerk LOGIN;
GRANT CREATE ON SCHEMA public TO shop;
CREATE EXTENSION amcheck;
CREATE SCHEMA test CREATE VIEW unfinished AS SELECT object, detail FROM public.snowflake_check() WHERE kind = 'unfinished';

CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
    report text := (SELECT obj_description(objid, 'pg_class') FROM pg_event_trigger_ddl_commands());
BEGIN
    IF report IS NOT NULL THEN
        RAISE NOTICE 'report: %', report;
    END IF;
    IF report ~ nullif(current_setting('test.stop_at', true), '') THEN
        RAISE EXCEPTION 'stopped';
    ELSIF report ~ nullif(current_setting('test.hang_at', true), '') THEN
        PERFORM set_config('application_name', 'hanging', true), pg_sleep(600);
    END IF;
END $$;
CREATE EVENT TRIGGER watch ON ddl_command_end WHEN TAG IN ('COMMENT') EXECUTE FUNCTION watch();
SQL
	return $self;
}

# By default the time limit is for a session's whole life, which here can be that of the test file.
sub session
{
	my ($self, @arguments) = @_;
	my $session = $self->SUPER::session(@arguments);

	$session->set_query_timer_restart;
	return $session;
}

sub open_shop
{
	my ($self, $rows) = @_;
	my $tables = sub {
		my ($prefix, $serial, $type) = @_;

		return <<"SQL";
CREATE TABLE ${prefix}orders (id $serial PRIMARY KEY, code text UNIQUE, amount int NOT NULL CHECK (amount >= 0), note text);
CREATE TABLE ${prefix}items (
    order_id $type REFERENCES ${prefix}orders ON UPDATE CASCADE ON DELETE CASCADE, line int, quantity int,
    PRIMARY KEY (order_id, line));
INSERT INTO ${prefix}orders (code, amount) SELECT 'c' || n, n FROM generate_series(1, $rows) n;
INSERT INTO ${prefix}items SELECT n, 1, n FROM generate_series(1, $rows) n;
CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON ${prefix}orders
    FOR EACH ROW EXECUTE FUNCTION audit('$prefix');
SQL
	};

	$self->sql('DROP OWNED BY shop CASCADE; GRANT CREATE ON SCHEMA public TO shop');
	$self->sql(<<"SQL", user => 'shop');
CREATE TABLE audit (is_ledger boolean, operation text);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO audit VALUES (TG_ARGV[0] > '''', TG_OP); RETURN NULL; END';
@{[ $tables->('', 'serial', 'integer'), $tables->('ledger_', 'bigserial', 'bigint') ]}
GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk;
SQL
	return;
}

# The same statements for the tables and for their ledgers.
sub twice
{
	my (undef, $sql) = @_;

	return "$sql\n" . $sql =~ s/\b(orders|items)\b/ledger_$1/gr;
}

# A setting for statements that would wait for ever if the test failed.
sub must_not_hang
{
	return "SET statement_timeout = '${PostgreSQL::Test::Utils::timeout_default}s';";
}

sub adopt
{
	my ($self, $settings) = @_;
	my $messages = $self->messages(($settings // '') . $ADOPT, user => 'shop');

	die $messages if $messages =~ /ERROR/;
	return $messages;
}

# Fails the step that would make this report.
sub stop_at
{
	my ($self, $report, $call) = @_;
	my $messages = $self->messages("SET test.stop_at = '$report';" . ($call // $ADOPT), user => 'shop');

	die "did not stop at $report: $messages" unless $messages =~ /ERROR:  P0001: stopped/;
	return;
}

# Calls a function after the switch is planned, and before it asks for its locks.  That moment
# is too short to catch, so a step of the job is wrapped to wait there.  Returns the job's messages.
sub before_switch
{
	my ($self, $action, $call) = @_;
	my $gate = $self->session;

	$gate->query_safe(<<'SQL');
ALTER FUNCTION snowflake_adopt.online_outlast_holders RENAME TO wrapped;
CREATE FUNCTION snowflake_adopt.online_outlast_holders(snowflake_adopt.adopt_lock[], interval) RETURNS oid LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock_shared(1) FROM unnest($1) WHERE mode = 'AccessExclusiveLock';
    SELECT snowflake_adopt.wrapped($1, $2) $$;
SELECT pg_advisory_lock(1);
SQL
	my $job = $self->spawn('SET ROLE shop;' . ($call // $ADOPT), \my $out, \my $messages);

	$self->await_wait('advisory');
	$self->sql("SELECT detail ~ '$MIRRORING' FROM test.unfinished") eq 't' or die 'stopped at another step than the switch';
	$action->();
	$gate->quit;
	$job->finish;
	$self->sql('DROP FUNCTION snowflake_adopt.online_outlast_holders;'
		  . 'ALTER FUNCTION snowflake_adopt.wrapped RENAME TO online_outlast_holders');
	return $messages;
}

# Four clients, at all three isolation levels.  Each has keys of its own, so not
# one transaction may fail; those at READ COMMITTED also share order 1.
sub start_writers
{
	my ($self, $protocol) = @_;
	my @changes = (
		'UPDATE orders SET amount = amount + 1, note = repeat(md5(amount::text), amount % 200) WHERE id = :key;',
		"UPDATE orders SET code = 'c' || id || '-' || amount WHERE id = :key;",
		'UPDATE orders SET id = :other, code = NULL WHERE id = :key AND NOT EXISTS (SELECT FROM orders WHERE id = :other);',
		'DELETE FROM orders WHERE id = :key;',
		'INSERT INTO orders AS o VALUES (:key, NULL, 0) ON CONFLICT (id) DO UPDATE SET amount = o.amount + 2;',
		'INSERT INTO items AS i SELECT id, amount % 3, 1 FROM orders WHERE id = :key'
		  . ' ON CONFLICT (order_id, line) DO UPDATE SET quantity = i.quantity + 1;');
	my $shared = $self->twice('UPDATE orders SET amount = amount + 1 WHERE id = 1;');
	my @files = map { ('-f', $self->script(<<"SQL")) } map { $self->twice($_) } @changes;
\\set key 4 * random(1, 300) + :client_id
\\set other 4 * random(1, 300) + :client_id
\\if :client_id = 0
BEGIN ISOLATION LEVEL REPEATABLE READ;
\\elif :client_id = 1
BEGIN ISOLATION LEVEL SERIALIZABLE;
\\else
BEGIN;
$shared
\\endif
SELECT 'take a snapshot, but no lock';
\\sleep 3 ms
$_
COMMIT;
SQL
	my $before = $self->sql('SELECT count(*) FROM audit');
	my $writers = { output => '' };

	$writers->{process} = IPC::Run::start(
		[
			qw(pgbench -n --random-seed=1 -c 4 -T 600 -U clerk -M),
			$protocol // 'simple', @files, $self->connstr('postgres')
		],
		'>&', \$writers->{output});
	$self->await("SELECT count(*) > $before FROM audit");
	return $writers;
}

# Returns their errors.  pgbench takes the alarm for the end of its time.
sub stop_writers
{
	my (undef, $writers) = @_;

	$writers->{process}->signal('ALRM');
	$writers->{process}->finish;
	return join "\n", grep { /error|abort|failed transactions: [1-9]/i } split /\n/, $writers->{output};
}

# One test: every row equals the ledger's, the trigger fired as often, and the
# tables and indexes are sound.
sub ledger_ok
{
	my ($self, $name) = @_;
	my @pairs = (
		[ 'TABLE orders', 'TABLE ledger_orders' ],
		[ 'TABLE items', 'TABLE ledger_items' ],
		[ map { "SELECT operation FROM audit WHERE $_ is_ledger" } '', 'NOT' ]);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		$self->sql(
			join '', (map { "($_->[0] EXCEPT ALL $_->[1]) UNION ALL ($_->[1] EXCEPT ALL $_->[0]) LIMIT 5;" } @pairs),
			"SELECT FROM pg_index, bt_index_check(indexrelid, true)
			 WHERE indrelid IN ('orders'::regclass, 'items'::regclass) AND indisvalid OFFSET 99;",
			map { "SELECT msg FROM verify_heapam('$_', check_toast => true);" } qw(orders items)),
		'', $name);
}

sub leftovers
{
	my ($self) = @_;

	return $self->sql(<<'SQL');
SELECT relname FROM pg_class WHERE relname ~ '^snowflake_.*_\d+'
UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '^snowflake_.*_\d+'
UNION ALL SELECT tgname FROM pg_trigger WHERE tgname ~ '^snowflake'
UNION ALL SELECT conname FROM pg_constraint WHERE NOT convalidated
SQL
}

sub key_types
{
	my ($self) = @_;

	return $self->sql('SELECT pg_typeof((NULL::orders).id), pg_typeof((NULL::items).order_id)');
}

# Three tests.
sub adopted_ok
{
	my ($self, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($self->key_types, 'bigint|bigint', "$name: the columns are wide");
	is($self->leftovers, '', "$name: nothing is left behind");
	return $self->ledger_ok("$name: every row is right");
}

# Without what differs from run to run: psql's key, and bounds made of the time.
sub schema_dump
{
	my ($self, $db) = @_;

	IPC::Run::run([ 'pg_dump', '--schema-only', $self->connstr($db // 'postgres') ], '>', \my $dump)
	  or die 'pg_dump failed';
	return $dump =~ s/^\\(un)?restrict .*//mgr =~ s/\d{17,}/BOUND/gr;
}

1;
