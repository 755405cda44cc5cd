# Gitea, running and with data, before and after one call for its whole schema.
# Set GITEA to the path of its program.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use Gitea;
use Test::More;

plan skip_all => 'GITEA is not set' unless $ENV{GITEA};

my $gitea = Gitea->launch($ENV{GITEA});

$gitea->everyday_use_ok('before');

# Its boards read keys in JavaScript.
$gitea->sql(q{SELECT snowflake_pin('javascript')});
$gitea->adopt_all_ok;

# At each start it compares the tables with its models, and changes what it misses.
$gitea->restart;
$gitea->log_in;
$gitea->everyday_use_ok('after');
$gitea->hold_ids_ok(
	[
		qw(user.id team_user.uid repository.owner_id issue.milestone_id issue_label.label_id comment.issue_id
		  project_issue.project_board_id pull_request.issue_id review.id attachment.release_id)
	],
	'new rows have IDs, and refer to IDs');
$gitea->check_ok('after that use');

done_testing();
