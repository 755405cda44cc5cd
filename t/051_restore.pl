# The layout travels with the schema, and whoever can dump can restore.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0', conf => ['max_prepared_transactions = 1']);
$node->sql('CREATE ROLE keeper LOGIN; CREATE ROLE builder LOGIN');
my $folder = PostgreSQL::Test::Utils::tempdir;
my $number = 0;

# keeper owns it, and builder has nothing but CREATE.
sub new_database
{
	my $db = 'db' . ++$number;

	$node->sql("CREATE DATABASE $db OWNER keeper; GRANT CREATE ON DATABASE $db TO builder");
	return $db;
}

sub archive_of
{
	my ($db, @options) = @_;
	my $file = "$folder/archive" . ++$number;

	system_or_bail('pg_dump', '-Fc', '-d', $node->connstr($db), '-f', $file, @options);
	return $file;
}

# Returns what pg_restore printed, which is nothing if all went well.
sub restore
{
	my ($archive, $db, @options) = @_;

	return join '', run_command([ 'pg_restore', '-d', $node->connstr($db), @options, $archive ]);
}

sub has_layout
{
	my ($db, $layout) = @_;

	return $node->sql("SELECT pinned AND layout = '$layout' FROM snowflake_status", db => $db);
}

# Each way to come by a layout.
my $settings = 'SET snowflake.machine_bits = 4; SET snowflake.sequence_bits = 8;';
my %pins = (
	'a pin' => "SELECT snowflake_pin('javascript')",
	'a first ID' => "$settings SELECT snowflake_nextval(1)",
	"an ordinary role's first ID" => "$settings SET ROLE builder; SELECT snowflake_nextval(1)",
	'a pin that was rolled back, and an ID' =>
	  "BEGIN; SELECT snowflake_pin('javascript'); ROLLBACK; SELECT snowflake_nextval(1)",
	'a first ID in a prepared transaction' =>
	  "$settings BEGIN; SELECT snowflake_nextval(1); PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'",
	'a first ID in a parallel query' => <<"SQL",
$settings SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
CREATE TABLE source WITH (parallel_workers = 1) AS SELECT generate_series(1, 10000);
CREATE TABLE keyed AS SELECT snowflake_nextval(1) FROM source;
SQL
	'an update from 1.0' => <<'SQL');
DROP EXTENSION snowflake;
CREATE EXTENSION snowflake VERSION '1.0';
SELECT snowflake_pin('javascript');
ALTER EXTENSION snowflake UPDATE;
SQL
for my $name (sort keys %pins)
{
	my ($source, $target) = (new_database(), new_database());

	$node->sql("CREATE EXTENSION snowflake; $pins{$name}", db => $source);
	restore(archive_of($source, '--schema-only'), $target, qw(--no-owner --no-acl --no-comments));
	is(has_layout($target, 'javascript'), 't', "after $name, the layout arrives with the schema");
	is($node->messages('DROP EXTENSION snowflake', db => $_), '', '... and DROP EXTENSION needs no CASCADE')
	  for $source, $target;
}

# The trigger generates IDs while the data loads.
my $app = new_database();
$node->sql(<<'SQL', db => $app, user => 'builder');
CREATE EXTENSION snowflake;
CREATE SCHEMA app;
CREATE TABLE app.t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(1));
CREATE TABLE app.audit (id bigint DEFAULT snowflake_nextval(1));
CREATE FUNCTION app.audit() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO app.audit DEFAULT VALUES; RETURN NULL; END';
CREATE TRIGGER audit AFTER INSERT ON app.t EXECUTE FUNCTION app.audit();
SQL
$node->sql("SELECT snowflake_internal.restore_state('twitter', 0, 1000)", db => $app);
$node->sql('INSERT INTO app.t VALUES (42), (DEFAULT)', db => $app);
my $dates = 'SELECT array_agg(snowflake_timestamp(id) ORDER BY id) FROM app.t';
my $source_dates = $node->sql($dates, db => $app);
like($source_dates, qr/^\{NULL,"\d/, 'the source has a key from before an adoption, and an ID');

my $archive = archive_of($app, '-U', 'builder');
my $db = new_database();
is(restore($archive, $db, '-U', 'builder', $_), '', "a role with only CREATE restores with $_")
  for '--schema-only', '--data-only', '--clean';
is($node->sql($dates, db => $db), $source_dates, '... and the rows read as before');

$db = new_database();
restore($archive, $db, qw(-U keeper --no-owner --schema-only));
$node->sql('SELECT snowflake_reset()', db => $db);
is(restore($archive, $db, qw(-U keeper -a -1 --disable-triggers)),
	'', "the database's owner restores data with --disable-triggers");
is($node->sql($dates, db => $db), $source_dates, '... and the data alone carries the state');

$db = new_database();
$node->sql('CREATE SCHEMA app', db => $db);
is(restore(archive_of($app, qw(-t app.audit -e snowflake)), $db), '', 'a single table restores');
is(has_layout($db, 'twitter'), 't', '... with the layout, given -e snowflake');

for my $layout (qw(twitter discord))
{
	$db = new_database();
	$node->sql("CREATE EXTENSION snowflake; SELECT snowflake_internal.restore_state('$layout', 0, 2000)",
		db => $db);
	my $messages = restore($archive, $db, '-1', '--verbose');

	unlike($messages, qr/error/i, "a whole dump restores into a database that has pinned $layout");
	is($messages =~ /differs from the pinned/ ? 'discord' : 'twitter',
		$layout, '... with a warning only for another layout');
	is($node->sql("SELECT snowflake_pin.layout() = '$layout'::snowflake_layout || ' first_dated_id=2000'", db => $db),
		't', '... which keeps what it had');
}

my $highest = $node->sql(<<'SQL', db => $app);
SELECT snowflake_nextval(1) FROM snowflake_advance(snowflake_compose(now() + '1 hour', 0, 0))
SQL
$node->restart;
is(restore($archive, $app, '--clean'), '', 'pg_restore --clean loads an older dump');
$node->restart;
cmp_ok($node->sql('SELECT snowflake_nextval(1)', db => $app),
	'>', $highest, '... and repeats no later ID');

$node->sql("SELECT setval('snowflake_internal.reserved_until', last_value - 1000) FROM snowflake_internal.reserved_until",
	db => $app);
$node->restart;
like($node->sql('SELECT problem FROM snowflake_status', db => $app),
	qr/set by hand/, 'a reservation that was set back is reported');

$node->set_clock('+3y');
$node->restart;
$node->new_id(db => $app);
$archive = archive_of($app);
$node->set_clock('+0');
$node->restart;
my (undef, $warning) =
  run_command([ 'sh', '-c', 'pg_restore -f - "$0" | psql -Xq "$1"', $archive, $node->connstr(new_database()) ]);
like($warning, qr/WARNING: .* \d{4} days ahead of the clock\nDETAIL: .*\nHINT: /,
	'a dump that is years ahead says so');

done_testing();
