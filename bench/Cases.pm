package Cases;

# What the benchmark measures.  A case has contenders, the first of which is the
# one that the others are compared with, and a function that runs one of them
# once and returns its figures as pairs of label and value.

use strict;
use warnings FATAL => 'all';

use Report qw(median);
use Server qw(sql duration latencies scratch_file);

my $rows;
my %keys = (
	bigserial => "nextval('serial_sequence')",
	snowflake => 'snowflake_nextval(20)',
	'gen_random_uuid()' => 'gen_random_uuid()',
	'uuidv7()' => 'uuidv7()',
	'PL/pgSQL snowflake' => 'plpgsql_snowflake(20)');

# Lets the clock catch up, so that no run pays for the one before.
sub rest
{
	sql('SELECT pg_sleep_for(drift) FROM snowflake_status WHERE problem IS NULL');
	return;
}

# A key's default is all that bigserial adds to bigint.
sub new_target
{
	my ($contender) = @_;
	my $type = $contender =~ /uuid/ ? 'uuid' : 'bigint';
	my $default = $keys{$contender} // 'NULL';

	sql('DROP TABLE target',
		"CREATE TABLE target (id $type PRIMARY KEY DEFAULT $default, age int)");
	sql('CHECKPOINT') if sql('SHOW is_superuser') eq 'on';
	rest();
	return;
}

sub megabytes
{
	my ($relation) = @_;

	return sql("SELECT pg_relation_size('$relation')") / 1e6;
}

# The time of the last of these psql commands.
sub seconds_for
{
	my @commands = @_;
	my $timed = pop @commands;

	return (sql(@commands, '\timing', $timed) =~ /^Time: ([\d.]+) ms/m)[0] / 1e3;
}

sub count
{
	my ($expression, $table, $clients) = @_;

	rest();
	return duration(
		'count.sql',
		arguments => "-t 1 -c $clients -j $clients",
		variables => { expression => $expression, table => $table });
}

sub generate
{
	my ($contender) = @_;

	return ('count(key), s' => count($keys{$contender} // 'age', 'source', 1));
}

sub generate_in_parallel
{
	my ($contender) = @_;

	sql("SELECT snowflake_reset(), snowflake_pin('epoch=2023-01-01 machine_bits=2 sequence_bits=20')");
	my $seconds = count(($keys{$contender} // 'age') =~ s/\(20\)/(0)/r, 'source', 2);
	sql("SELECT snowflake_reset(), snowflake_pin('default')");
	return ('count(key) from 2 connections, layout 2/20, s' => $seconds);
}

# The first pass uses up max_drift, and the second meets the layout's ceiling.
sub sustain
{
	my ($contender) = @_;
	my $query = "SELECT count($keys{$contender}) FROM (SELECT generate_series(1, %d)) s";

	rest();
	my $burst = seconds_for(sprintf $query, 2e6);
	my $sustained = seconds_for(sprintf($query, 5e6), sprintf $query, 8e6);
	return ('burst, million keys/s' => 2 / $burst,
		'sustained, million keys/s' => 8 / $sustained);
}

sub insert
{
	my ($contender) = @_;
	my $table = { floor => 'floor_source', 'whole rows' => 'keyed_source' }->{$contender};

	new_target($contender);
	return (
		'INSERT ... SELECT, s' => $table
		? duration('insert_floor.sql', variables => { table => $table })
		: duration('insert.sql'));
}

sub copy
{
	my ($contender) = @_;
	my ($columns, $file) =
	  $contender eq 'floor' ? ('id, age', 'keyed') : ('age', 'ages');

	new_target($contender);
	return ('COPY, s' =>
		  seconds_for("\\copy target ($columns) FROM '" . scratch_file($file) . "'"));
}

sub look_up
{
	my ($contender) = @_;

	insert($contender);
	sql('DROP TABLE IF EXISTS probes',
		'CREATE TABLE probes AS SELECT row_number() OVER (ORDER BY random()) AS n, id FROM target',
		'CREATE INDEX ON probes (n)',
		'VACUUM (FREEZE, ANALYZE) probes, target');
	my $batch = median(
		latencies('lookup.sql', arguments => '-T 2', variables => { rows => $rows }));
	return (
		'table, MB' => megabytes('target'),
		'index, MB' => megabytes('target_pkey'),
		'lookups by key, thousand/s' => 1 / $batch);
}

sub insert_concurrently
{
	my ($contender) = @_;

	new_target($contender);
	duration('insert.sql', arguments => '-t 1 -c 2 -j 2');
	return ('index after 2 concurrent inserts, MB' => megabytes('target_pkey'));
}

# Without synchronous_commit, or the disk would hide every difference.
sub insert_singly
{
	my ($contender, $clients, $protocol) = @_;
	my $threads = $clients > 1 ? 2 : 1;
	my $label = "single rows, $clients client" . ($clients > 1 ? 's' : '') . ", $protocol";

	new_target($contender);
	my @times = latencies(
		'insert_one.sql',
		arguments => "-T 1 -c $clients -j $threads -M $protocol",
		settings => ['synchronous_commit=off']);
	return ("$label, thousand/s" => @times / 1e3,
		"$label, p99 ms" => 1e3 * $times[ 0.99 * @times ]);
}

sub call_from_plpgsql
{
	my ($contender) = @_;
	my $key = $keys{$contender};

	rest();
	my $loop = seconds_for(
		"DO \$\$ DECLARE id bigint; BEGIN FOR i IN 1..$rows LOOP id := $key; END LOOP; END \$\$");

	new_target('floor');
	sql("CREATE OR REPLACE FUNCTION set_key() RETURNS trigger LANGUAGE plpgsql
		 AS \$\$ BEGIN NEW.id := $key; RETURN NEW; END \$\$",
		'CREATE TRIGGER set_key BEFORE INSERT ON target FOR EACH ROW EXECUTE FUNCTION set_key()');
	return ('PL/pgSQL loop, s' => $loop,
		'INSERT ... SELECT with a row trigger, s' => duration('insert.sql'));
}

sub start_cold
{
	my ($contender) = @_;
	my $insert = 'INSERT INTO target (age) VALUES (42)';

	new_target($contender);
	my @first = map { seconds_for("SELECT $keys{$contender}") } 1 .. 21;
	my @idle = map { seconds_for($insert, 'SELECT pg_sleep(1.1)', $insert) } 1 .. 3;
	return ('first key on a new connection, ms' => 1e3 * median(@first),
		'insert after an idle second, ms' => 1e3 * median(@idle));
}

# The last row stores the size of the backend's memory at that moment.
sub scale
{
	my ($contender) = @_;
	my @figures;

	for my $count ($rows, 10 * $rows)
	{
		new_target($contender);
		my $seconds = seconds_for(
			"INSERT INTO target (age) SELECT CASE n WHEN $count
			 THEN (SELECT sum(total_bytes)::int FROM pg_backend_memory_contexts) ELSE 0 END
			 FROM (SELECT generate_series(1, $count) AS n) s");
		push @figures,
		  "$count generated rows, s" => $seconds,
		  "$count generated rows, backend memory, MB" => sql('SELECT max(age) FROM target') / 1e6;
	}
	return @figures;
}

# Each reader, with the SQL that it replaces.
my @readers = (
	[ 'snowflake_machine(id)', '(id >> 12) & 1023' ],
	[ "snowflake_machine(id, 'default')", '(id >> 12) & 1023' ],
	[ 'snowflake_sequence(id)', 'id & 4095' ],
	[ 'snowflake_timestamp(id)', 'to_timestamp(((id >> 22) + 1672531200000) / 1000.0)' ],
	[ 'snowflake_decode(id)', 'ROW(to_timestamp(((id >> 22) + 1672531200000) / 1000.0), (id >> 12) & 1023, id & 4095)' ],
	[ 'snowflake_to_text(id)', 'id::text' ],
	[ 'snowflake_from_text(text)', 'decimal::bigint' ],
	[ 'snowflake_lower_bound(created_at)', '(ceil(extract(epoch FROM created_at) * 1000)::bigint - 1672531200000) << 22' ],
	[ 'snowflake_compose(created_at, 20, 0)', '(floor(extract(epoch FROM created_at) * 1000)::bigint - 1672531200000) << 22 | 81920' ]);

sub reader_case
{
	my ($ours, $by_hand) = @_;
	my $table = $ours =~ /\(id/ ? 'keyed_source' : 'text_source';

	return {
		name => 'decode',
		repeat => 3,
		contenders => [ 'by hand', 'snowflake' ],
		run => sub {
			return ("$ours, s" => count($_[0] eq 'snowflake' ? $ours : $by_hand, $table, 1));
		}
	};
}

sub single_row_case
{
	my ($clients, $protocol, @contenders) = @_;

	return {
		name => 'single',
		repeat => 2,
		contenders => \@contenders,
		run => sub { return insert_singly($_[0], $clients, $protocol) }
	};
}

# Prepares the tables and returns the cases.  Options: rows; extra, a hash of
# more contenders' expressions; may_reset, false if the layout is the user's.
sub all
{
	my (%options) = @_;
	my @extra = sort keys %{ $options{extra} };
	my @rivals = (qw(bigserial snowflake), @extra);
	my @uuids = ('gen_random_uuid()', sql('SHOW server_version_num') >= 180_000 ? 'uuidv7()' : ());
	my @everyone = (@rivals, 'PL/pgSQL snowflake', @uuids, 'floor');

	$rows = $options{rows};
	%keys = (%keys, %{ $options{extra} });
	sql("\\set rows $rows", 'setup.sql', 'contenders.sql',
		"\\copy source TO '" . scratch_file('ages') . "'",
		"\\copy keyed_source TO '" . scratch_file('keyed') . "'");

	return (
		{ name => 'generate', run => \&generate, contenders => \@everyone },
		$options{may_reset}
		? { name => 'parallel', run => \&generate_in_parallel, contenders => [ @rivals, 'floor' ] }
		: (),
		{ name => 'sustain', run => \&sustain, contenders => [qw(bigserial snowflake)] },
		{ name => 'insert', run => \&insert, contenders => [ @everyone, 'whole rows' ] },
		{ name => 'copy', run => \&copy, contenders => \@everyone },
		{ name => 'lookup', run => \&look_up, contenders => [ qw(bigserial snowflake), @uuids ], repeat => 0.4 },
		{ name => 'concurrent', run => \&insert_concurrently, contenders => \@rivals, repeat => 0.4 },
		(map { (single_row_case($_, 'simple', @rivals), single_row_case($_, 'prepared', @rivals)) } 1, 2, 32),
		{ name => 'plpgsql', run => \&call_from_plpgsql, contenders => \@rivals },
		{ name => 'cold', run => \&start_cold, contenders => \@rivals },
		sql("SELECT has_table_privilege('pg_backend_memory_contexts', 'SELECT')") eq 't'
		? { name => 'scale', run => \&scale, contenders => [qw(bigserial snowflake)], repeat => 0.2 }
		: (),
		map { reader_case(@$_) } @readers);
}

1;
