package KeyType;

# The same work on a key of type bigint and on one of type snowflake.

use strict;
use warnings FATAL => 'all';

use Server qw(sql);
use Work qw(rest seconds_for);

sub work
{
	my ($type) = @_;

	sql("CREATE TABLE typed (id $type PRIMARY KEY DEFAULT snowflake_id(20), age int)");
	rest();
	my $insert = seconds_for('INSERT INTO typed (age) SELECT age FROM source');
	sql('CREATE TABLE other AS TABLE typed', 'VACUUM ANALYZE typed, other');

	my @figures = (
		'by type: INSERT ... SELECT, s' => $insert,
		'by type: join on the key, s' =>
		  seconds_for('SELECT count(*) FROM typed JOIN other USING (id)'),
		'by type: min and max of each group, s' =>
		  seconds_for('SELECT min(id), max(id) FROM typed GROUP BY age'));
	sql('DROP TABLE typed, other');
	return @figures;
}

sub cases
{
	return { name => 'type', contenders => [qw(bigint snowflake)], run => \&work };
}

1;
