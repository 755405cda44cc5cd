package Reading;

# The functions that read and convert IDs: on many rows, and once in a statement.

use strict;
use warnings FATAL => 'all';

use Server qw(sql);
use Work qw(count seconds_for statement_ms);

# Each reader, with the SQL that it replaces.
my @readers = (
	[ 'snowflake_machine(id)', '(id >> 12) & 1023' ],
	[ 'snowflake_timestamp(id)', 'to_timestamp(((id >> 22) + 1672531200000) / 1000.0)' ],
	[ 'snowflake_decode(id)', 'ROW(to_timestamp(((id >> 22) + 1672531200000) / 1000.0), (id >> 12) & 1023, id & 4095)' ],
	[ 'snowflake_to_text(id)', 'id::text' ],
	[ 'snowflake_from_text(text)', 'decimal::bigint' ],
	[ 'snowflake_lower_bound(created_at)', '(ceil(extract(epoch FROM created_at) * 1000)::bigint - 1672531200000) << 22' ],
	[ 'snowflake_compose(created_at, 20, 0)', '(floor(extract(epoch FROM created_at) * 1000)::bigint - 1672531200000) << 22 | 81920' ]);

my $id = 175_928_847_299_117_063;

# The first is the cost of any statement.
my @calls = (
	'1',
	'snowflake_nextval(20)',
	(map { "snowflake_$_($id)" } qw(timestamp machine sequence decode to_text)),
	"snowflake_timestamp($id, 'discord')",
	"snowflake_from_text('0123456789ABC')",
	'snowflake_compose(now(), 20, 0)',
	'snowflake_lower_bound(now())',
	"snowflake_between($id, now(), 'infinity')",
	"snowflake_span('1 day')",
	'snowflake_current_layout()',
	'* FROM snowflake_status');

sub reader_case
{
	my ($ours, $by_hand) = @_;
	my $table = $ours =~ /\(id/ ? 'keyed_source' : 'text_source';

	return {
		name => 'decode',
		repeat => 1.5,
		contenders => [ 'by hand', 'snowflake' ],
		run => sub {
			return ("$ours, s" => count($_[0] eq 'snowflake' ? $ours : $by_hand, $table, 1));
		}
	};
}

# Until a layout is pinned, a decoder must watch for one.
sub decode_in_function
{
	my ($contender) = @_;

	sql('SELECT snowflake_reset()') if $contender eq 'not pinned';
	my $seconds = seconds_for('DO $$ BEGIN PERFORM count(snowflake_timestamp(id)) FROM keyed_source; END $$');
	sql("SELECT snowflake_pin('default')");
	return ('snowflake_timestamp(id) inside a function, s' => $seconds);
}

sub cases
{
	my (%context) = @_;

	return (
		(map { reader_case(@$_) } @readers),
		$context{may_reset} ? { name => 'decode', run => \&decode_in_function, contenders => [ 'pinned', 'not pinned' ] } : (),
		{
			name => 'call',
			contenders => [ map { s/$id/id/r } @calls ],
			run => sub { return ('one SELECT, ms' => statement_ms('SELECT ' . $_[0] =~ s/\bid\b/$id/r, 1000)) }
		});
}

1;
