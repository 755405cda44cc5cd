# snowflake_adopt() on TimescaleDB's hypertables.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use AdoptNode;
use Test::More;

my $node = AdoptNode->launch('main', conf => ['client_min_messages = warning']);

plan skip_all => 'TimescaleDB is not installed'
  unless $node->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'timescaledb'});

$node->append_conf('postgresql.conf',
	"shared_preload_libraries = timescaledb\ntimescaledb.telemetry_level = off");
$node->restart;
$node->sql(<<~'SQL');
	CREATE EXTENSION timescaledb;
	CREATE TABLE device (id serial PRIMARY KEY);
	CREATE TABLE reading (id serial, at timestamptz, device integer REFERENCES device, PRIMARY KEY (id, at));
	-- With a primary key, even a plain ALTER TABLE fails for this one on TimescaleDB 2.21.
	CREATE TABLE event (id integer GENERATED ALWAYS AS IDENTITY);
	SELECT create_hypertable('reading', 'at'), create_hypertable('event', by_range('id', 100));
	CREATE VIEW latest AS SELECT device, max(id) AS id FROM reading GROUP BY device;
	INSERT INTO device DEFAULT VALUES;
	INSERT INTO reading (at, device) VALUES (now(), 1), (now() - interval '30 days', 1);
	INSERT INTO event SELECT FROM generate_series(1, 150);

	CREATE SCHEMA hashed CREATE TABLE t (id serial, at timestamptz NOT NULL);
	SELECT create_hypertable('hashed.t', 'at', 'id', 4);

	-- A call by name would prefer this to TimescaleDB's own.
	CREATE FUNCTION set_chunk_time_interval(regclass, bigint, name) RETURNS void LANGUAGE plpgsql
		AS $$ BEGIN RAISE 'decoy called'; END $$;

	SELECT snowflake_adopt_all('public', 7);
	SQL

is( $node->sql(<<~'SQL'), "7|7\n7|7", 'old and new chunks take new IDs');
	WITH d AS (INSERT INTO device DEFAULT VALUES RETURNING id)
	INSERT INTO reading (at, device) SELECT at, id FROM d, unnest(ARRAY[now(), now() + '30 days']) AS at
	RETURNING snowflake_machine(id), snowflake_machine(device)
	SQL
is($node->sql('SELECT count(*) FROM latest'), 2, 'the view is back');

$node->sql('INSERT INTO event DEFAULT VALUES') for 1 .. 5;
cmp_ok($node->sql(q{SELECT count(*) FROM show_chunks('event')}),
	'<=', 4, 'chunks on the key grow to suit IDs');

like(
	$node->messages(q{SELECT snowflake_adopt('hashed.t', 'id', 7)}),
	qr/55000.*\nDETAIL:  hashed.t.id: TimescaleDB cannot widen/,
	'a hashed column is a blocker');

done_testing();
