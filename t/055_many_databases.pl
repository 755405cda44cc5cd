# More databases generate IDs than the first segment of shared memory has counters.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

# The clock stands still, so any drift is the generator's own.
my $node = SnowflakeNode->launch('main', clock => '2030-01-01 00:00:00');

# src/generator/shared.h has 128.  DATABASES makes the run larger.
my @databases = map { "db$_" } 1 .. $ENV{DATABASES} // 132;
my $strategy = $node->pg_version >= 15 ? 'STRATEGY file_copy' : '';
$node->sql('CREATE EXTENSION snowflake', db => 'template1');
$node->sql(join '', map { "CREATE DATABASE $_ $strategy;\n" } @databases);

sub ids_of
{
	my (@names) = @_;

	return split /\n/, $node->sql(join '', map { "\\c $_\nSELECT snowflake_nextval(20);\n" } @names);
}

# The tests' servers keep each segment of shared memory in a file.  The
# server's own, which grow with its statistics, are larger than ours.
sub segments
{
	return scalar grep { -s $_ < 100_000 } glob($node->data_dir . '/pg_dynshmem/mmap.*');
}

# A database whose IDs the clock has passed gives its counter to the next one.
my @ids = ids_of(@databases[ 0 .. 99 ]);
my $segments = segments();
$node->set_clock('2030-01-01 00:00:10');
push @ids, ids_of(@databases[ 100 .. 131 ]);
is(segments(), $segments, 'idle databases take no memory');

push @ids, ids_of((@databases) x 3);
cmp_ok(segments(), '>', $segments, 'busy ones do');
is(scalar @ids, 132 + 3 * @databases, 'all of them generate IDs');
is(scalar(grep { $ids[$_] <= $ids[ $_ - 1 ] } 1 .. $#ids), 0, 'IDs rise across all of them');
is($node->seconds_ahead(db => 'db1') + 0, 0, '... and keep to the clock');

$node->sql("SELECT snowflake_reset();\nSELECT snowflake_nextval(20);\n" x 130);
is($node->seconds_ahead(db => 'db2') + 0, 0, 'resets cost other databases nothing');

# Far from the clock, nothing but its own reservation protects a database.
$node->set_clock('2029-12-31 00:00:00');
$node->restart;
my @later = (@ids[ -@databases .. -1 ], ids_of((@databases) x 2));
is(scalar(grep { $later[$_] <= $later[ $_ - @databases ] } @databases .. $#later),
	0, 'after a restart with the clock behind, IDs rise in each');

done_testing();
