# Runs the sql blocks of each page in a database of its own.  A comment
# "-- gives X" claims that X is a line of the block's output.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main',
	allows_streaming => 'logical',
	conf => ['snowflake.machine_id = 1']);

for my $page ('README.md', glob 'docs/*.md')
{
	my @blocks = slurp_file($page) =~ /^```sql\n(.*?)^```$/msg or next;
	my $db = lc $page =~ s/\W/_/gr;

	$node->sql("CREATE DATABASE $db");
	$node->sql('CREATE EXTENSION snowflake', db => $db)
	  unless $blocks[0] =~ /CREATE EXTENSION snowflake/;

	for my $block (@blocks)
	{
		my ($failed, $stdout, $stderr) = $node->psql($db, $block);

		is($failed, 0, "$page: " . $block =~ s/\n.*//sr) or diag $stderr;
		like($stdout, qr/^\Q$_\E$/m, "... gives $_")
		  for $block =~ /-- gives (.*)/g;
	}
}

done_testing();
