# What the update from each release leaves behind: a catalog like a new one,
# with the users' objects and the stored state intact.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use ReleaseNode;
use Test::More;

my $node = ReleaseNode->launch('main', clock => '+0', conf => ['wal_level = logical']);
my %installers = (superuser => [], map { $_ => [ user => $_ ] } qw(owner installer));

my %objects = ('1.0' => <<'SQL');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(1), origin snowflake_layout DEFAULT 'discord',
                seen bigint DEFAULT snowflake_currval() CHECK (snowflake_machine(seen, 'default') = 1),
                created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'default')) STORED);
CREATE INDEX ON t (snowflake_to_text(id)) WHERE snowflake_between(id, '2020-01-01', '2060-01-01', 'default');
CREATE VIEW decoded AS SELECT t.*, d.sequence, snowflake_lower_bound(d.created_at) FROM t, snowflake_decode(id) d
    WHERE origin <> snowflake_current_layout() AND snowflake_timestamp(id) > '2020-01-01';
CREATE VIEW health AS SELECT layout, pinned, problem FROM snowflake_status;
CREATE FUNCTION repin() RETURNS void BEGIN ATOMIC
    SELECT snowflake_reset(), snowflake_pin('default'), snowflake_advance(max(id)) FROM t;
END;
CREATE PUBLICATION everything FOR ALL TABLES;
SQL
$objects{'1.1'} = $objects{'1.0'} . <<'SQL';
CREATE TABLE typed (id snowflake PRIMARY KEY DEFAULT snowflake_id(1), parent snowflake REFERENCES typed, others snowflake[])
    PARTITION BY HASH (id);
CREATE TABLE typed_0 PARTITION OF typed FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE DOMAIN positive_id AS snowflake CHECK (VALUE > 0);
CREATE VIEW ends AS SELECT min(id), max(id), max(id)::numeric AS number, to_json(min(id))::text FROM typed;
CREATE VIEW findings AS SELECT * FROM snowflake_check();
SQL
my %insert = ('1.0' => 'INSERT INTO t SELECT FROM generate_series(1, 100);');
$insert{'1.1'} = $insert{'1.0'} . 'INSERT INTO typed SELECT FROM generate_series(1, 100);';
my %contents = ('1.0' => 'SELECT * FROM decoded ORDER BY id; SELECT layout, pinned FROM health;');
$contents{'1.1'} = $contents{'1.0'} . 'TABLE ends; TABLE findings; SELECT * FROM typed ORDER BY id';

my $state = 'SELECT layout, pinned, reserved_until FROM snowflake_status';

$node->database_with_extension("new_$_", @{ $installers{$_} }) for keys %installers;

for my $release ('1.0', '1.1')
{
	my $from = 'from_' . $release =~ tr/./_/r;
	my %db = map { $_ => "${from}_$_" } keys %installers, qw(objects model other moved was_reset adopted);

	$node->install($release);
	$node->database_with_extension($db{$_}, @{ $installers{$_} }) for keys %installers;
	$node->database_with_extension($db{$_}) for qw(objects other moved was_reset adopted);
	$node->new_id(db => $db{$_}) for qw(superuser installer);
	$node->sql($objects{$release} . $insert{$release}, db => $db{objects});
	$node->sql("SELECT snowflake_pin('twitter'), snowflake_nextval(1)", db => $db{$_}) for qw(other moved);

	# As a script does that moves every sequence on.  1.0 left no room for that.
	$node->sql("SELECT nextval(oid) FROM pg_class WHERE relkind = 'S'", db => $db{moved}) if $release eq '1.1';
	$node->sql("INSERT INTO snowflake_internal.restored_state VALUES ('twitter', 0); SELECT snowflake_reset()",
		db => $db{was_reset});
	$node->sql(<<'SQL', db => $db{adopted});
CREATE TABLE t (id serial PRIMARY KEY);
INSERT INTO t DEFAULT VALUES;
SELECT snowflake_adopt('t', 'id', 1);
INSERT INTO t DEFAULT VALUES;
SQL
	my $as_released = $node->sql($contents{$release}, db => $db{objects});
	my %state_of = map { $_ => $node->sql($state, db => $db{$_}) } keys %installers, qw(other moved was_reset adopted);
	is($node->is_declared($db{superuser}) + 0, 1, '1.1 has declared the default layout') if $release eq '1.1';

	$node->install('current');
	for my $name (qw(superuser other))
	{
		my $catalog = $node->catalog($db{$name});

		$node->sql('BEGIN; ALTER EXTENSION snowflake UPDATE; ROLLBACK', db => $db{$name});
		ok($node->catalog($db{$name}) eq $catalog, "$release: a rollback of the update keeps the catalog of $name");
		is($node->sql($state, db => $db{$name}), $state_of{$name}, '... and its stored state');
	}
	$node->install($release);
	is($node->sql($state, db => $db{other}), $state_of{other}, '... which the old library still reads');
	$node->install('current');

	for my $name (sort keys %state_of)
	{
		is($node->update($db{$name}, @{ $installers{$name} // [] }), '', "$release: $name is updated");
		is($node->sql($state, db => $db{$name}), $state_of{$name}, '... and keeps its stored state');
		$node->same_catalog_ok($db{$name}, "new_$name", '... and equals a new database') if $installers{$name};
	}
	ok(!$node->is_declared($db{$_}), "$release: the default layout of $_ is not declared") for qw(superuser adopted);

	# 1.0 had no declarations, and only snowflake_pin() makes one.
	$node->sql('SELECT snowflake_pin(snowflake_current_layout())', db => $db{other}) if $release eq '1.0';
	is( $node->sql("SELECT snowflake_pin.layout()::snowflake_layout = 'twitter', problem FROM snowflake_status",
			db => $db{other}),
		't|',
		"$release: another layout is declared");

	is( $node->sql(
			'INSERT INTO t DEFAULT VALUES; SELECT count(*), count(snowflake_timestamp(id)) FROM t',
			db => $db{adopted}),
		'3|2',
		"$release: an adopted table takes rows, and its old key has no time");
	is($node->messages('CREATE EXTENSION snowflake_adopt', db => $db{adopted}), '', '... and snowflake_adopt installs');

	is($node->update($db{objects}), '', "$release: a database with users' objects is updated");
	is($node->sql($contents{$release}, db => $db{objects}), $as_released, '... and they read the same');
	is($node->messages("$insert{$release} SELECT repin()", db => $db{objects}), '', '... and take new rows');
	$node->database_with_extension($db{model});
	$node->sql($objects{$release}, db => $db{model});
	$node->same_catalog_ok($db{objects}, $db{model}, '... and are as if made after the update');
}

done_testing();
