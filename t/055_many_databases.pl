# More databases generate IDs than shared memory has counters.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', clock => '+0');

# src/shared.h has 128.
my @databases = map { "db$_" } 1 .. 132;
my $strategy = $node->pg_version >= 15 ? 'STRATEGY file_copy' : '';
$node->sql('CREATE EXTENSION snowflake', db => 'template1');
$node->sql(join '', map { "CREATE DATABASE $_ $strategy;\n" } @databases);

# In a cycle, each database finds its counter gone.
my $cycle = join '', map { "\\c $_\nSELECT snowflake_nextval(20);\n" } @databases;
my @ids = split /\n/, $node->sql($cycle x 3);

is(scalar @ids, 3 * @databases, 'all of them generate IDs');
is(scalar(grep { $ids[$_] <= $ids[ $_ - 1 ] } 1 .. $#ids),
	0, 'IDs rise across all of them');
cmp_ok($node->seconds_ahead(db => 'db1'),
	'<', 1.2, 'evictions do not pile up drift');

# A reset makes a new counter, but not at another database's cost.
$node->await("SELECT drift = '0' FROM snowflake_status");
$node->new_id;
$node->sql("SELECT snowflake_reset();\nSELECT snowflake_nextval(20);\n" x 130, db => 'db1');
cmp_ok($node->seconds_ahead, '<=', 0, 'resets elsewhere evict nothing');

# Far from the clock, nothing but its own reservation protects a database.
$node->set_clock('-1d');
my @later = split /\n/, $node->sql($cycle x 2);
unshift @later, @ids[ -@databases .. -1 ];
is( scalar(
		grep { $later[$_] <= $later[ $_ - @databases ] } @databases .. $#later),
	0,
	'with the clock behind, IDs rise in each');

done_testing();
