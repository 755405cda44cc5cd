# Pagila, a sample database with partitions, views and triggers, in one call.
# Set PAGILA to a folder with its pagila-schema.sql and pagila-data.sql.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use PostgreSQL::Test::Utils;
use AdoptNode;
use Test::More;

plan skip_all => 'PAGILA is not set' unless $ENV{PAGILA};

my $node = AdoptNode->launch('main', conf => [ 'client_min_messages = warning', 'fsync = off' ]);

$node->sql('CREATE ROLE postgres') unless $node->sql(q{SELECT to_regrole('postgres')});
$node->sql(slurp_file("$ENV{PAGILA}/pagila-$_.sql")) for qw(schema data);
$node->sql(<<~'SQL');
	REFRESH MATERIALIZED VIEW rental_by_category;
	CREATE SCHEMA log CREATE TABLE rewrites (rel oid);
	GRANT USAGE ON SCHEMA log TO PUBLIC;
	GRANT INSERT ON log.rewrites TO PUBLIC;
	CREATE FUNCTION log.rewrite() RETURNS event_trigger LANGUAGE plpgsql
		AS 'BEGIN INSERT INTO log.rewrites VALUES (pg_event_trigger_table_rewrite_oid()); END';
	CREATE EVENT TRIGGER rewrite ON table_rewrite EXECUTE FUNCTION log.rewrite();
	SQL

# The order inside a view's string_agg() is not defined, so count those rows.
my $contents = join '',
  (map { "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM $_ t;" }
	  qw(payment rental customer_list sales_by_store rental_by_category)),
  (map { "SELECT count(*) FROM $_;" } qw(actor_info film_list nicer_but_slower_film_list));
my $before = $node->sql($contents);
my $adopt = q{snowflake_adopt_all('public', 1, also => '{store.manager_staff_id}')};
my $insert = <<~'SQL';
	WITH c AS (INSERT INTO customer (store_id, first_name, last_name, address_id) VALUES (1, 'A', 'B', 1) RETURNING *),
		r AS (INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id)
			SELECT now(), 1, customer_id, 1 FROM c RETURNING *)
	INSERT INTO payment (customer_id, staff_id, rental_id, amount, payment_date)
		SELECT customer_id, 1, rental_id, 1, '2022-03-15' FROM r RETURNING snowflake_machine(payment_id);
	SELECT count(*) FROM customer_list WHERE snowflake_timestamp(id) IS NOT NULL;
	SQL

is( $node->sql(
		"SELECT count(*) FILTER (WHERE kind = 'default' AND object !~ 'payment_p'),
			count(*) FILTER (WHERE kind = 'view') FROM $adopt"),
	'13|8',
	'one call adopts all keys, and carries the views over');
is($node->sql('SELECT count(*), count(DISTINCT rel) FROM log.rewrites'),
	'21|21', 'it rewrites each table once');
is($node->sql($contents), $before, 'tables and views have the same rows');
is($node->sql($insert), "1\n1", 'it takes inserts, and only the new row has a time');
is($node->sql("SELECT count(*) FROM $adopt WHERE kind IN ('widen', 'default', 'view')"),
	0, 'a second call changes nothing');

$node->sql('REFRESH MATERIALIZED VIEW rental_by_category; CREATE DATABASE restored');
$node->sql($node->dump_text('postgres'), db => 'restored');
is($node->sql($contents, db => 'restored'), $node->sql($contents), 'it dumps and restores');
is($node->sql($insert, db => 'restored'), "1\n2", 'and the copy takes inserts too');

done_testing();
