package Cases;

# What the benchmark measures, gathered from one module for each topic.
#
# A case has a name, and contenders, of which the first is the one that the
# others are compared with.  Its function "run" runs one contender once, and
# returns figures as pairs of label and value.  It may also have "repeat", a
# factor for the number of rounds, and functions "before" and "after" them.

use strict;
use warnings FATAL => 'all';

use Adoption;
use Generating;
use KeyType;
use Loading;
use ManyTables;
use Reading;
use Searching;
use Server qw(sql scratch_file);
use Sharding;
use SingleRows;
use Work;

# Prepares the tables and returns the cases.  Options: rows; extra, a hash of
# more contenders' expressions; may_reset, false if the layout is the user's.
sub all
{
	my (%options) = @_;
	my %context = (
		%options,
		rivals => [ qw(bigserial snowflake), sort keys %{ $options{extra} } ],
		uuidv7 => [ sql('SHOW server_version_num') >= 180_000 ? 'uuidv7()' : () ]);

	Work::add_keys(%{ $options{extra} });
	sql("\\set rows $options{rows}", 'setup.sql', 'contenders.sql',
		"\\copy source TO '" . scratch_file('ages') . "'",
		"\\copy keyed_source TO '" . scratch_file('keyed') . "'");

	$context{may_adopt} = $options{may_reset} && Adoption::install();

	return (
		Generating::cases(%context), Loading::cases(%context),
		SingleRows::cases(%context), Reading::cases(%context),
		Searching::cases(%context), KeyType::cases(),
		ManyTables::cases(%context), Sharding::cases(),
		$context{may_adopt} ? Adoption::cases($options{rows}) : ());
}

1;
