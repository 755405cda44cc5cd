# pg_upgrade keeps layout and reservation.  It starts from the installation
# at OLD_POSTGRES if that is set, and else from this one.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use Cwd qw(getcwd);
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $layout = 'epoch=1672502400000 machine_bits=8 sequence_bits=14';

# Only 18 turns checksums on by default, and both clusters must agree.
my $old = SnowflakeNode->launch(
	'old',
	install_path => $ENV{OLD_POSTGRES},
	extra => ['--data-checksums'],
	clock => '+1d');
$old->sql('CREATE DATABASE released');
$old->sql("CREATE EXTENSION snowflake VERSION '1.0'", db => 'released');

# pg_upgrade carries only what a script has left in the sequences' columns.
$old->sql('CREATE DATABASE moved');
$old->sql(<<"SQL", db => 'moved');
CREATE EXTENSION snowflake;
SELECT snowflake_pin('$layout'), snowflake_nextval(1);
SELECT setval('snowflake_internal.pinned_layout', last_value + 1) FROM snowflake_internal.pinned_layout;
SELECT setval('snowflake_internal.reserved_until', last_value + 1000000000, false) FROM snowflake_internal.reserved_until;
SQL

my %highest;
for my $db (qw(postgres released))
{
	$old->sql(<<"SQL", db => $db);
SELECT snowflake_pin('$layout');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20),
                created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, '$layout')) STORED);
INSERT INTO t SELECT FROM generate_series(1, 1000);
SQL
	$highest{$db} = $old->new_id(db => $db);
}
$old->stop;

my $new = SnowflakeNode->new('new');
$new->init(extra => ['--data-checksums']);
note 'from ', $old->pg_version, ' to ', $new->pg_version;

# It writes its scripts into the current folder.
my $home = getcwd;
chdir $new->basedir or die "could not enter the new cluster's folder: $!";
command_ok(
	[
		'pg_upgrade',
		'-b', $old->config_data('--bindir'), '-d', $old->data_dir,
		'-B', $new->config_data('--bindir'), '-D', $new->data_dir,
		'-p', $old->port, '-P', $new->port, '-s', $new->host
	],
	'pg_upgrade');
chdir $home or die "could not go back: $!";

$new->start;

# A script that sets each sequence to the value that it has.
$new->sql("SELECT setval('snowflake_internal.$_', last_value) FROM snowflake_internal.$_")
  for qw(reserved_until pinned_layout);

sub kept_ok
{
	my ($db, $name) = @_;

	is($new->sql('SELECT layout, pinned, problem ~ \'set by hand\' FROM snowflake_status', db => $db),
		"$layout|t|f", "$name: the layout is kept");
	is( $new->sql(
			'SELECT bool_and(created_at = snowflake_timestamp(id)) FROM t', db => $db),
		't', '... the rows decode as before');
	cmp_ok($new->sql('INSERT INTO t DEFAULT VALUES RETURNING id', db => $db),
		'>', $highest{$db}, '... new IDs exceed the old, though the clock is behind');
	like($new->dump_text($db), qr/^$layout\t\d+/m, '... and dumps carry the state');
	is($new->sqlstate('BEGIN; DROP TABLE t; DROP EXTENSION snowflake', db => $db),
		'success', '... and the extension can be dropped');
	return;
}

kept_ok('postgres', 'this version');
kept_ok('released', 'a catalog of 1.0');
$new->sql('ALTER EXTENSION snowflake UPDATE', db => 'released');
kept_ok('released', 'updated afterwards');

like($new->sql('SELECT layout, problem FROM snowflake_status', db => 'moved'),
	qr/^$layout\|.*set by hand/, 'sequences that were moved keep the declared layout, and are reported');
cmp_ok(abs $new->seconds_ahead(db => 'moved'), '<', 10, '... and IDs go on from the clock');

done_testing();
