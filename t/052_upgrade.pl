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
$old->sql(<<"SQL");
SELECT snowflake_pin('$layout');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(20),
                created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, '$layout')) STORED);
INSERT INTO t SELECT FROM generate_series(1, 1000);
SQL
my $highest = $old->draw;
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
is($new->sql('SELECT layout, pinned FROM snowflake_status'),
	"$layout|t", 'the layout is kept');
is($new->sql('SELECT bool_and(created_at = snowflake_timestamp(id)) FROM t'),
	't', 'the rows decode as before');
cmp_ok($new->sql('INSERT INTO t DEFAULT VALUES RETURNING id'),
	'>', $highest, 'new IDs exceed the old, though the clock is behind');

my ($dump) = run_command([ 'pg_dump', $new->connstr('postgres') ]);
like($dump, qr/^$layout\t\d+$/m, 'dumps still carry the state');

done_testing();
