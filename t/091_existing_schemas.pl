# CREATE EXTENSION after a tool has created schemas with the names of ours.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $node = SnowflakeNode->launch('main');
my @as_owner = (db => 'app', user => 'owner');
my $install = 'CREATE EXTENSION snowflake';

$node->sql('CREATE ROLE owner LOGIN; CREATE DATABASE app OWNER owner');

$node->sql('CREATE SCHEMA snowflake_internal', db => 'app');
is($node->sqlstate($install, @as_owner), '42P06', "another role's schema stays");

is($node->sqlstate("SET ROLE owner; $install", db => 'app'),
	'42P06', "... also if the session's own role could drop it");

$node->sql('CREATE ROLE team; ALTER ROLE owner NOINHERIT; GRANT team TO owner');
$node->sql('ALTER SCHEMA snowflake_internal OWNER TO team', db => 'app');
is($node->sqlstate($install, @as_owner), '42P06', '... or a role that the caller does not inherit from');

$node->sql(
	'ALTER SCHEMA snowflake_internal OWNER TO owner; CREATE TABLE snowflake_internal.t ()',
	db => 'app');
is($node->sqlstate($install, @as_owner), '42P06', 'so does one that is in use');

$node->sql('DROP TABLE snowflake_internal.t; CREATE SCHEMA snowflake_pin', @as_owner);
is($node->sqlstate($install, @as_owner), 'success', 'empty ones make way');
is( $node->sql(
		q{SELECT nspowner::regrole = 'owner'::regrole FROM pg_namespace
		  WHERE nspname = 'snowflake_internal'}, @as_owner),
	'f',
	'... and their owner does not own ours');

done_testing();
