package SnowflakeDocs;

# Lets a test run the very SQL that a page of the documentation shows.

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT_OK = qw(recipe);

# The code blocks under a heading of docs/recipes.md, or of the page that is named.
sub recipe
{
	my ($heading, $page) = @_;
	my ($section) = slurp_file('docs/' . ($page // 'recipes') . '.md') =~ /^## \Q$heading\E\n(.*?)(?=^## |\z)/ms
	  or croak "no recipe is called $heading";

	return $section =~ /^```\w+\n(.*?)^```$/msg;
}

1;
