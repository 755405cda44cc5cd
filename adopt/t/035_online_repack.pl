# A table gets a new file at each stage of snowflake_adopt_online, and no row is
# lost.  Before PostgreSQL 19, the commands that REPACK replaces do that.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use OnlineNode qw($ADOPT $LOGGING $MIRRORING);
use Test::More;

my $node = OnlineNode->launch('main', allows_streaming => 'logical');
my @commands =
  $node->pg_version->major >= 19
  ? ('REPACK %1$s', 'REPACK %1$s USING INDEX %2$s', 'REPACK (CONCURRENTLY) %1$s')
  : ('VACUUM FULL %1$s', 'CLUSTER %1$s USING %2$s');

# Rewrites the tables whose names match, and returns how many of them got a new file.
sub rewrite
{
	my ($command, $pattern) = @_;
	my $files = "SELECT relfilenode FROM pg_class WHERE relkind = 'r' AND relname ~ '$pattern'";
	my %old = map { $_ => 1 } split /\n/, $node->sql($files);

	$node->sql(<<"SQL");
SELECT DISTINCT ON (indrelid) format('$command', indrelid::regclass, indexrelid::regclass)
FROM pg_index JOIN pg_class t ON t.oid = indrelid WHERE relname ~ '$pattern' ORDER BY indrelid, indexrelid \\gexec
SQL
	return scalar grep { !$old{$_} } split /\n/, $node->sql($files);
}

# Each delete leaves a gap, so that a rewrite moves the rows after it.
sub change_rows
{
	my ($key) = @_;

	return $node->sql($node->twice(<<"SQL"), user => 'clerk');
DELETE FROM orders WHERE id = $key;
UPDATE orders SET amount = amount + 1 WHERE id % 3 = 0;
INSERT INTO orders VALUES (1000 + $key, NULL, 0);
SQL
}

# Stops the job between two batches of pages.  Only the last one reads the log.
sub copy_part
{
	my $oid = $node->sql("SELECT 'orders'::regclass::oid");
	my $session = $node->session;

	$node->sql($node->twice(<<'SQL'), user => 'shop');
ALTER TABLE orders SET (fillfactor = 10);
INSERT INTO orders SELECT n, NULL, 0, repeat('x', 900) FROM generate_series(2001, 3500) n;
SQL
	$node->stop_at('copying public.orders');
	$session->query_safe("BEGIN; LOCK snowflake_log_$oid");
	my $job = $node->spawn($ADOPT, \my $rows, \my $messages);
	$node->await_wait('Lock');
	$node->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ^@ 'CALL'");
	$job->finish;
	$session->quit;
	return $node->sql("SELECT count(*) BETWEEN 1 AND (SELECT count(*) - 100 FROM orders) FROM snowflake_copy_$oid");
}

for my $command (@commands)
{
	my $name = sprintf $command =~ s/%2\$s/its key/r, 'table';

	for my $stage ('copying', $LOGGING, $MIRRORING, 'validating')
	{
		$node->open_shop(300);
		$node->stop_at($stage);
		change_rows(1);
		is(rewrite($command, '^(orders|items)$'), 2, "$name, at \"$stage\"");
		change_rows(2);
		$node->adopt;
		$node->adopted_ok('then');
	}

	# Rows that are yet to be copied move to pages that are done.
	$node->open_shop(300);
	is(copy_part(), 't', 'a part of the table is copied');
	$node->sql($node->twice('DELETE FROM orders WHERE id BETWEEN 2001 AND 2100;'), user => 'clerk');
	is(rewrite($command, '^orders$'), 1, "$name, between two batches");
	$node->adopt;
	$node->adopted_ok('then');

	# The command has begun, and waits for a writer, when the job goes on.
	$node->open_shop(300);
	$node->stop_at($MIRRORING);
	my $writer = $node->session;
	$writer->query_safe('BEGIN;' . $node->twice('DELETE FROM orders WHERE id = 1;'));
	my $rewriter = $node->spawn(sprintf($command, 'orders', 'orders_pkey'), \my $out, \my $errors);
	$node->await('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
	my $job = $node->spawn($ADOPT, \my $rows, \my $messages);
	$node->await(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE query ^@ 'CALL' AND wait_event_type IN ('Lock', 'Timeout')});
	$writer->query_safe($node->twice('DELETE FROM orders WHERE id = 2;') . 'COMMIT');
	$writer->quit;
	$_->finish for $rewriter, $job;
	unlike("$errors$messages", qr/ERROR/, "$name, beside the job");
	$node->adopted_ok('then');

	# Without a table's name, these commands reach the work tables too.
	# CONCURRENTLY needs a name, and a primary key, which a copy lacks.
	next if $command =~ /CONCURRENTLY/;
	$node->open_shop(300);
	$node->stop_at($MIRRORING);
	change_rows(1);
	is(rewrite($command, '^snowflake_copy_'), 2, "$name, on the copies");
	change_rows(2);
	$node->adopt;
	$node->adopted_ok('then');
}

done_testing();
