# Redmine, running and with data, before and after one call for its whole schema.
# Set REDMINE to the folder of Debian's package: /usr/share/redmine.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use Redmine;
use Test::More;

plan skip_all => 'REDMINE is not set' unless $ENV{REDMINE};

my $redmine = Redmine->launch($ENV{REDMINE});

$redmine->everyday_use_ok('before');

# Its forms read the numbers of issues in JavaScript.
$redmine->sql(q{SELECT snowflake_pin('javascript')});
$redmine->adopt_all_ok(q{also => '{member_roles.inherited_from}'});

# Rails remembers the types of columns.
$redmine->restart;
$redmine->everyday_use_ok('after');
$redmine->hold_ids_ok(
	[
		qw(users.id projects.parent_id member_roles.inherited_from issues.root_id issues.assigned_to_id
		  issues.status_id issue_relations.issue_to_id journals.journalized_id attachments.container_id
		  watchers.watchable_id custom_values.customized_id time_entries.activity_id wiki_pages.parent_id
		  versions.id queries_roles.query_id messages.last_reply_id)
	],
	'new rows have IDs, and refer to IDs');
$redmine->check_ok('after that use');

done_testing();
