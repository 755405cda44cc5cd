# Runs the programs in t/clients, which use the extension as applications do.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use PostgreSQL::Test::Utils;
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main', conf => ['snowflake.machine_id = 1']);

# Django gets its field from the manual.
my ($field) = grep { /class SnowflakeField/ }
  slurp_file('docs/frameworks.md') =~ /^```python\n(.*?)^```$/msg;
append_to_file($node->basedir . '/fields.py', $field);
local $ENV{PYTHONPATH} = $node->basedir;

# Unlike libpq, node's driver would take the role from $USER.
local $ENV{PGUSER} = $node->sql('SELECT current_user');

# The system's own interpreters are the ones that see its packages.
$node->command_ok([ '/usr/bin/ruby', 't/clients/rails_test.rb' ], 'Rails');
$node->command_ok([ '/usr/bin/python3', 't/clients/django_test.py' ], 'Django');
$node->command_ok([ 'node', 't/clients/node_test.mjs' ], 'node');

done_testing();
