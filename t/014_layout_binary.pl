# A layout travels in binary, and a word that is no layout is refused.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main');
my $file = $node->basedir . '/binary';

$node->sql('CREATE TABLE layouts (layout snowflake_layout)');

# SQL that sends a value in binary, and shows the layout that arrives.
sub receive
{
	my ($value) = @_;

	return <<"SQL";
TRUNCATE layouts;
COPY (SELECT $value) TO '$file' (FORMAT binary);
COPY layouts FROM '$file' (FORMAT binary);
TABLE layouts;
SQL
}

is($node->sql(receive("'$_'::snowflake_layout")), $_, "round trip of $_")
  for 'epoch=253402300799999 machine_bits=20 sequence_bits=4',
  'epoch=0 machine_bits=9 sequence_bits=31 unit_ms=1000 machine_last=true';

is( $node->sql(receive('1712671948800332::bigint')),
	'epoch=1672531200000 machine_bits=10 sequence_bits=12',
	'the word of the default layout');

my %bad_words = (
	'no sequence bits' => 0,
	'41 bits below the time' => 20 << 5 | 21,
	'an epoch after 9999' => 253402300800000 << 10 | 12,
	'an unknown unit' => 3 << 59 | 12,
	'a high bit' => 1 << 62 | 12,
	'the sign bit' => -9223372036854775796);

is($node->sqlstate(receive("'$bad_words{$_}'::bigint")),
	'22P03', "a word with $_ is refused")
  for sort keys %bad_words;
is($node->sqlstate(receive('12')), '08P01', 'so are four bytes');

done_testing();
