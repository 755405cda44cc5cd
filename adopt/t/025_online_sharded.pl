# snowflake_adopt_online refuses tables whose rows Citus or TimescaleDB keeps elsewhere.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', conf => [ 'client_min_messages = warning', "listen_addresses = '127.0.0.1'" ]);
my %has = map { $_ => 1 } split /\n/, $node->sql('SELECT name FROM pg_available_extensions');

plan skip_all => 'neither Citus nor TimescaleDB is installed' unless $has{citus} || $has{timescaledb};

sub load
{
	my ($extension, @conf) = @_;

	$node->append_conf('postgresql.conf', join "\n", "shared_preload_libraries = $extension", @conf);
	$node->restart;
	$node->sql("CREATE DATABASE $extension");
	$node->sql("CREATE EXTENSION $extension", db => $extension);
	return;
}

sub refused_ok
{
	my ($db, $table, $blocker, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like($node->messages("CALL snowflake_adopt_online('$table', 'id', widen_only => true)", db => $db),
		qr/ERROR:  55000: .*\.$blocker: Citus or TimescaleDB/s, $name);
}

SKIP:
{
	skip 'TimescaleDB is not installed', 2 unless $has{timescaledb};

	# From version 2.23 on, a hypertable has no trigger of TimescaleDB.
	load('timescaledb', 'timescaledb.telemetry_level = off');
	$node->sql(<<'SQL', db => 'timescaledb');
CREATE EXTENSION snowflake_adopt CASCADE;
CREATE TABLE device (id serial PRIMARY KEY);
CREATE TABLE reading (id serial, at timestamptz NOT NULL, device bigint REFERENCES device);
SELECT create_hypertable('reading', 'at');
DROP TRIGGER IF EXISTS ts_insert_blocker ON reading;
SQL
	refused_ok('timescaledb', 'reading', 'reading', 'a hypertable is a blocker, however small');
	refused_ok('timescaledb', 'device', 'reading', 'and so is its foreign key');
	$node->sql('DROP DATABASE timescaledb (FORCE)');
}

SKIP:
{
	skip 'Citus is not installed', 4 unless $has{citus};

	load('citus', "citus.local_hostname = '127.0.0.1'", "citus.node_conninfo = 'sslmode=prefer'", 'citus.shard_count = 2');
	$node->sql(<<"SQL", db => 'citus');
SELECT citus_set_coordinator_host('127.0.0.1', ${\ $node->port});
SELECT citus_set_node_property('127.0.0.1', ${\ $node->port}, 'shouldhaveshards', true);
CREATE EXTENSION snowflake_adopt CASCADE;
CREATE TABLE plan (id int PRIMARY KEY);
CREATE TABLE sale (tenant int, id int);
CREATE TABLE plain (id serial PRIMARY KEY);
SELECT create_reference_table('plan'), create_distributed_table('sale', 'tenant');
SQL
	refused_ok('citus', 'sale', 'sale', 'a distributed table is a blocker, however small');
	refused_ok('citus', 'plan', 'plan', 'and so is a reference table');
	is($node->sql('SELECT count(*) FROM snowflake_internal.online_job', db => 'citus'), 0, 'no job is left');
	is($node->sql("CALL snowflake_adopt_online('plain', 'id', 1); INSERT INTO plain DEFAULT VALUES RETURNING id > 2 ^ 40", db => 'citus'),
		't', 'a plain table beside them is adopted');
}

done_testing();
