package ManyTables;

# The functions that look at a whole schema, on few tables and on many.

use strict;
use warnings FATAL => 'all';

use Server qw(sql);
use Work qw(seconds_for);

# One transaction each, as the lock table has no room for all.  %1$s is the
# table's number, and %2$s that of the first table among its ten.
sub for_each_table
{
	my ($tables, $command) = @_;

	return sql("DO \$do\$ BEGIN SET synchronous_commit = off; FOR n IN 0 .. $tables - 1 LOOP
				EXECUTE format(\$\$$command\$\$, n, n / 10 * 10); COMMIT; END LOOP; END \$do\$");
}

sub create_tables
{
	my ($tables, $key) = @_;

	return for_each_table($tables,
		"CREATE TABLE many%1\$s (id $key PRIMARY KEY, parent_id int, owner bigint REFERENCES many%2\$s)");
}

sub drop_tables
{
	my ($tables) = @_;

	return for_each_table($tables, 'DROP TABLE many%1$s CASCADE; DROP SEQUENCE IF EXISTS many%1$s_id_seq');
}

# A bigserial key is the most work: the check reads its sequence and its index.
sub check_case
{
	my ($tables) = @_;

	return {
		name => 'schema',
		contenders => ['snowflake'],
		before => sub { return create_tables($tables, 'bigserial') },
		run => sub {
			return ("snowflake_check(), $tables tables, s" => seconds_for('SELECT count(*) FROM snowflake_check()'));
		},
		after => sub { return drop_tables($tables) }
	};
}

sub adopt_case
{
	my ($tables) = @_;

	return {
		name => 'schema',
		contenders => ['snowflake'],
		repeat => 0.2,
		run => sub {
			create_tables($tables, 'serial');
			my $seconds = seconds_for('SELECT count(*) FROM snowflake_adopt_all(current_schema::regnamespace, 20)');
			drop_tables($tables);
			return ("snowflake_adopt_all(), $tables empty tables, s" => $seconds);
		}
	};
}

sub cases
{
	my (%context) = @_;

	return ((map { check_case($_) } 10, int($context{rows} / 200)),
		$context{may_adopt} ? map { adopt_case($_) } 10, 200 : ());
}

1;
