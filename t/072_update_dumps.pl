# Dumps of each release restore into the current one.  So do those that are made
# between the new files and the update.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use ReleaseNode;
use Test::More;

my $node = ReleaseNode->launch('main', clock => '+0');

my $table = <<'SQL';
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(1), origin snowflake_layout DEFAULT 'discord');
INSERT INTO t SELECT FROM generate_series(1, 100);
SQL
my %setup = (
	default => $table,
	other => "SELECT snowflake_pin('twitter'); $table",
	adopted => <<'SQL');
CREATE TABLE t (id serial PRIMARY KEY);
INSERT INTO t SELECT FROM generate_series(1, 50);
SELECT snowflake_adopt('t', 'id', 1);
INSERT INTO t SELECT FROM generate_series(1, 50);
SQL
my $contents = <<'SQL';
SELECT *, snowflake_timestamp(id) FROM t ORDER BY id;
SELECT layout, pinned FROM snowflake_status;
SQL

my @dumps;
for my $release ('1.0', '1.1')
{
	for my $kind (qw(default other), $release eq '1.1' ? 'adopted' : ())
	{
		my $db = "${kind}_" . $release =~ tr/./_/r;

		$node->install($release);
		$node->database_with_extension($db, user => 'owner');
		$node->sql($setup{$kind}, db => $db, user => 'owner');

		my %dump = (release => $release, kind => $kind, contents => $node->sql($contents, db => $db));
		push @dumps, { %dump, library => 'old', file => $node->dump_file($db) };
		$node->install('current');
		push @dumps, { %dump, library => 'new', file => $node->dump_file($db) };
	}
}

# Only the dump's reservation can now keep new IDs above the old ones.
$node->set_clock('-1h');
$node->restart;

for my $dump (@dumps)
{
	for my $role ('a superuser', 'the owner')
	{
		$node->new_database('restored');
		is( $node->restore($dump->{file}, 'restored', $role eq 'the owner' ? ('-U', 'owner') : ()),
			'', "$role restores $dump->{release}, $dump->{kind}, as the $dump->{library} library dumped it");
		is($node->sql($contents, db => 'restored'), $dump->{contents}, '... and it reads the same');
		is($node->sql('SELECT snowflake_nextval(1) > max(id) FROM t', db => 'restored'),
			't', '... and new IDs exceed the old ones');

		if ($dump->{release} eq '1.1')
		{
			ok($node->is_declared('restored'), '... and it brings a declaration');
			$node->sql('SELECT snowflake_pin(snowflake_current_layout())', db => 'restored', user => 'owner');
			is(!!$node->is_declared('restored'), $dump->{kind} eq 'other', '... which a pin keeps only for another layout');
		}
		$node->sql('DROP DATABASE restored');
	}
}

done_testing();
