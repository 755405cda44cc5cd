# Runs the sql blocks of each page in a database of its own.  A comment
# "-- gives X" claims that X is the whole output of the statement before it.
# Also follows each link between the pages.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main',
	allows_streaming => 'logical',
	conf => ['snowflake.machine_id = 1']);

# Makes psql print marks around the output of each statement that has a claim.
sub mark_claims
{
	my ($block) = @_;

	return $block =~ s/;\s*-- gives .*/\n\\echo <<<\n;\n\\echo >>>/gr;
}

for my $page ('README.md', glob 'docs/*.md')
{
	my @blocks = slurp_file($page) =~ /^```sql\n(.*?)^```$/msg or next;
	my $db = lc $page =~ s/\W/_/gr;

	$node->sql("CREATE DATABASE $db");
	$node->sql('CREATE EXTENSION snowflake', db => $db)
	  unless $blocks[0] =~ /CREATE EXTENSION snowflake\b/;

	# A page that adopts a key in passing need not say how to install that.
	$node->sql('CREATE EXTENSION snowflake_adopt', db => $db)
	  if "@blocks" =~ /snowflake_adopt/ && "@blocks" !~ /CREATE EXTENSION snowflake/;

	for my $block (@blocks)
	{
		my @claims = $block =~ /-- gives (.*)/g;
		my ($failed, $stdout, $stderr) = $node->psql($db, mark_claims($block));

		is($failed, 0, "$page: " . $block =~ s/\n.*//sr) or diag $stderr;
		is_deeply([ $stdout =~ /^<<<\n(.*?)\n?^>>>$/msg ],
			\@claims, '... gives ' . join ', ', @claims)
		  if @claims;
	}
}

# Whether a link's file exists, and has the heading that the link names.
sub leads_somewhere
{
	my ($page, $link) = @_;
	my ($file, $anchor) = split /#/, $link;

	$file = $file eq '' ? $page : dirname($page) . "/$file";
	return 0 unless -e $file;
	return 1 unless defined $anchor;
	return scalar grep { lc(s/[^\w -]//gr =~ tr/ /-/r) eq $anchor } slurp_file($file) =~ /^#+ (.*)/mg;
}

for my $page ('README.md', 'CHANGELOG.md', glob 'docs/*.md')
{
	my @links = slurp_file($page) =~ /\]\(([\w.\/#-]+)\)/g;

	is(join(' ', grep { !leads_somewhere($page, $_) } @links), '', "$page has no broken link");
}

done_testing();
