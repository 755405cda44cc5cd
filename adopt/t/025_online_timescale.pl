# snowflake_adopt_online refuses a table that a hypertable refers to.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', conf => ['client_min_messages = warning']);

plan skip_all => 'TimescaleDB is not installed'
  unless $node->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'timescaledb'});

$node->append_conf('postgresql.conf', "shared_preload_libraries = timescaledb\ntimescaledb.telemetry_level = off");
$node->restart;

# From version 2.23 on, a hypertable has no trigger of TimescaleDB.
$node->sql(<<'SQL');
CREATE EXTENSION timescaledb;
CREATE TABLE device (id serial PRIMARY KEY);
CREATE TABLE reading (at timestamptz NOT NULL, device bigint REFERENCES device);
SELECT create_hypertable('reading', 'at');
DROP TRIGGER IF EXISTS ts_insert_blocker ON reading;
SQL
like($node->messages("CALL snowflake_adopt_online('device', 'id', 1)"),
	qr/ERROR:  55000: .*reading: Citus or TimescaleDB/s, "a hypertable's foreign key is a blocker");

done_testing();
