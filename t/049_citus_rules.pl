# The rules for a Citus node, against stand-ins for the three catalogs that the
# extension reads.  059_citus.pl has a real cluster.

use strict;
use warnings FATAL => 'all';

use lib 't/lib';
use SnowflakeNode;
use Test::More;

my $status = 'SELECT machine_id, machine_id_source, problem FROM snowflake_status';

my $mock = SnowflakeNode->launch('mock', conf => ['allow_system_table_mods = on']);
my $session = $mock->session;
$session->query_safe('SELECT snowflake_nextval(20)');
$mock->sql(<<'SQL');
CREATE TABLE pg_catalog.pg_dist_local_group AS SELECT 3 AS groupid;
CREATE TYPE noderole AS ENUM ('primary', 'secondary');
CREATE TABLE pg_catalog.pg_dist_node (nodeid int, isactive bool, hasmetadata bool, noderole noderole);
INSERT INTO pg_dist_node VALUES (1, true, true, 'primary'), (2, true, false, 'secondary');
CREATE TABLE pg_catalog.pg_dist_object (classid oid, objid oid, objsubid int, PRIMARY KEY (classid, objid, objsubid));
SQL
is($session->query_safe("$status; SELECT snowflake_machine(snowflake_nextval())"),
	"3|citus|\n3", "a worker's machine id is its group id");
$session->quit;
like(
	$mock->messages("SELECT $_(20)"),
	qr/ERROR:  55000: .*\nDETAIL: .*\nHINT: .*ALTER TABLE .* SET DEFAULT snowflake_nextval\(\)/,
	"a worker refuses $_(20)")
  for qw(snowflake_nextval snowflake_id);
is($mock->sqlstate('SET snowflake.machine_id = 7; SELECT snowflake_nextval()'),
	'55000', '... and a number that may have come from the coordinator');
$mock->sql('UPDATE pg_dist_local_group SET groupid = 1024');
like($mock->messages('SELECT snowflake_nextval()'), qr/ERROR:  22003: .*\nDETAIL: .*\nHINT: .*no node has as its group id/,
	'... and a group id that is too large');
$mock->append_conf('postgresql.conf', 'snowflake.machine_id = 7');
$mock->restart;
is($mock->sql($status), '7|setting|', "... but not its own configuration's number");
$mock->sql('UPDATE pg_dist_local_group SET groupid = 0');
is($mock->sql('SELECT snowflake_machine(snowflake_nextval(20))'),
	20, 'a coordinator takes an explicit machine id');

$mock->sql("SELECT snowflake_reset(), snowflake_pin('twitter')");
like($mock->sql($status), qr/is not declared/, 'it notices a declaration that Citus does not copy');
is($mock->sqlstate("$_ SELECT snowflake_nextval()"), '55000', "... and refuses to generate: $_ SELECT")
  for '', 'EXPLAIN';
$mock->sql("INSERT INTO pg_dist_object SELECT tableoid, oid, 0 FROM pg_proc WHERE proname = 'layout'");
is($mock->sqlstate('SELECT snowflake_nextval()'), 'success', '... until Citus does');
$mock->sql('UPDATE pg_dist_node SET hasmetadata = false');
is($mock->sqlstate('SELECT snowflake_nextval()'), '55000', '... and every worker has its metadata');
$mock->sql('UPDATE pg_dist_node SET hasmetadata = (nodeid = 1)');

my $other = 'SET snowflake.epoch = 1288834974657;';
$mock->sql('SELECT snowflake_reset()');
is($mock->sqlstate("$other SELECT $_"), '55000', "a coordinator whose settings ask for another layout refuses $_")
  for 'snowflake_nextval()', 'snowflake_advance(1)';
$mock->sql('UPDATE pg_dist_local_group SET groupid = 3');
is($mock->sqlstate("SELECT snowflake_pin('twitter')"), '55000', 'a worker cannot pin a layout of its own');
like($mock->messages("$other SELECT snowflake_nextval()"), qr/^\S+ WARNING: .*ignoring/, '... and ignores its settings');
is($mock->sql("SELECT pinned, layout = 'default' FROM snowflake_status"), 't|t', '... for the default layout');

# A worker without metadata has group 0, and lists no nodes.
$mock->append_conf('postgresql.conf', "snowflake.machine_id = ''");
$mock->restart;
$mock->sql('UPDATE pg_dist_local_group SET groupid = 0; TRUNCATE pg_dist_node');
my $task = "SET application_name = 'citus_internal gpid=10000000001';";
like($mock->messages('SELECT snowflake_nextval()'), qr/ERROR:  55000: .*\nDETAIL: .*no metadata.*\nHINT: .*start_metadata_sync/,
	'a node without metadata has no machine id');
is($mock->sqlstate('SET application_name = citus_loader; SELECT snowflake_nextval(20)'),
	'success', '... but takes one from its own client');
is($mock->sqlstate("$task $_"), '55000', "... and none from Citus: $_")
  for 'SELECT snowflake_nextval(20)', 'SET snowflake.machine_id = 7; SELECT snowflake_nextval()';

$mock->sql("INSERT INTO pg_dist_object SELECT tableoid, oid, 0 FROM pg_extension WHERE extname = 'snowflake'");
is($mock->sql($status), '0|citus|', 'a server that has only begun with Citus is machine 0');
is($mock->sqlstate("$task SELECT snowflake_nextval()"), '55000', '... but not for a task from another');

done_testing();
