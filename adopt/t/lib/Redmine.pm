package Redmine;

# Redmine 5, a Rails application.  It has no foreign keys, and its keys are integers.

use strict;
use warnings FATAL => 'all';

use parent 'Application';

use Application qw($PASSWORD as_in_javascript find);
use Carp qw(croak);
use JSON::PP;
use PostgreSQL::Test::Utils qw(slurp_file);

my @RUBY = qw(env RAILS_ENV=production SECRET_KEY_BASE=only-for-tests ruby);
my $uploads = 0;

# Redmine writes into its own tree, so it runs from a copy.  Mail and avatars are off by default.
sub install
{
	my ($self, $source) = @_;

	$self->run(qw(cp -r), (map { "$source/$_" } qw(app bin config db lib public config.ru Gemfile Rakefile)), '.');
	$self->run('cp', "$source/Gemfile.lock", '.');
	$self->run(qw(mkdir files instances log tmp));

	# Debian's Redmine looks for the files of a site there.
	$self->run(qw(ln -s .. instances/default));
	$self->write_file('Gemfile.local', "gem 'pg', '~> 1.2'\ngem 'webrick'\n");
	$self->prepare_statements('true');
	$self->run(@RUBY, qw(bin/rake db:migrate));
	$self->run(@RUBY, qw(bin/rails runner), <<~"RUBY");
		Redmine::DefaultData::Loader.load('en')
		Setting.rest_api_enabled = '1'
		Setting.notified_events = []
		User.find_by(login: 'admin').update!(password: '$PASSWORD', must_change_passwd: false)
		RUBY
	return;
}

# Holds for the processes that start from now on.
sub prepare_statements
{
	my ($self, $value) = @_;

	return $self->write_file('config/database.yml',
		"production: {adapter: postgresql, database: app, prepared_statements: $value}\n");
}

sub command
{
	my (undef, $port) = @_;

	return (@RUBY, qw(bin/rails server -u webrick -b 127.0.0.1 -p), $port, '-P', "tmp/$port.pid");
}

# The errors that its processes have answered with "Internal Server Error".
sub exceptions
{
	my ($self) = @_;

	return join "\n", slurp_file("$self->{folder}/log/production.log") =~ /\bActive\w+::\w+ \(.*/g;
}

sub log_in
{
	my ($self) = @_;

	$self->browse(GET => '/login');
	$self->submit('/login', username => 'admin', password => $PASSWORD);
	return;
}

# Makes an object through the API, and returns its key.
sub create
{
	my ($self, $path, $kind, %fields) = @_;

	return $self->api(POST => "$path.json", { $kind => \%fields })->{$kind}{id};
}

# Posts a form whose fields are named as in Rails, and returns the page that follows.
sub submit_for
{
	my ($self, $path, $kind, %fields) = @_;

	return $self->submit($path, map { ("$kind\[$_]" . (ref $fields{$_} ? '[]' : ''), $fields{$_}) } sort keys %fields);
}

# The key of the object with this name, in a list of the API.
sub key_of
{
	my ($self, $path, $name) = @_;
	my ($list) = grep { ref } values %{ $self->api(GET => "$path.json") };
	my ($found) = grep { $_->{name} eq $name } @$list or croak "$path lacks $name";

	return $found->{id};
}

# Returns the "uploads" that attach a file with this text to an object.
# Each file is made unique, because Redmine can deadlock over two equal ones.
sub upload
{
	my ($self, $text) = @_;
	my $answer = $self->request_as('admin', POST => '/uploads.json', "$text $$ " . ++$uploads,
		'Content-Type' => 'application/octet-stream');

	return [ { token => decode_json($answer)->{upload}{token}, filename => 'file.txt' } ];
}

sub steps
{
	return (
		'users and groups' => \&_users,
		'roles, trackers, statuses and workflows' => \&_workflows,
		'projects' => \&_projects,
		'members' => \&_members,
		'versions and categories' => \&_versions,
		'custom fields' => \&_custom_fields,
		'issues, with subtasks, relations, notes, attachments, watchers and time' => \&work_on_issues,
		'choosing an issue from a list of suggestions' => \&_suggestions,
		'queries' => \&_queries,
		'wiki' => \&_wiki,
		'news, documents and forums' => \&_forums,
		'reports and search' => \&_reports,
		'copying and deleting' => \&_copies);
}

sub _users
{
	my ($self, $made) = @_;
	my $name = $made->{name};

	$made->{$_} = $self->create('/users', 'user',
		login => "$name-$_", firstname => $name, lastname => $_, mail => "$name-$_\@example.invalid", password => $PASSWORD)
	  for qw(user1 user2);
	$made->{group} = $self->create('/groups', 'group', name => "$name-group", user_ids => [ $made->{user2} ]);
	$self->expect("/groups/$made->{group}/edit?tab=users", "$name user2");
	find($self->request_as("$name-user1", GET => '/users/current.json'), qr/"id":($made->{user1}),/);
	return;
}

sub _workflows
{
	my ($self, $made) = @_;
	my $name = $made->{name};

	$self->submit_for('/roles', 'role', name => "$name-role", assignable => 1, permissions => [qw(view_issues edit_issues)]);
	$made->{role} = $self->key_of('/roles', "$name-role");
	$self->submit_for('/issue_statuses', 'issue_status', name => "$name-status");
	$made->{status} = $self->key_of('/issue_statuses', "$name-status");
	$self->submit_for('/trackers', 'tracker', name => "$name-tracker", default_status_id => $made->{status});
	$made->{tracker} = $self->key_of('/trackers', "$name-tracker");
	$self->submit_for('/enumerations', 'enumeration', type => $_, name => "$name-choice", active => 1)
	  for qw(IssuePriority TimeEntryActivity);
	$made->{priority} = $self->key_of('/enumerations/issue_priorities', "$name-choice");
	$made->{activity} = $self->key_of('/enumerations/time_entry_activities', "$name-choice");

	my $workflow = "role_id[]=$made->{role}&tracker_id[]=$made->{tracker}";
	$self->submit("/workflows/update?$workflow", _method => 'patch', "transitions[$made->{status}][2][always]" => 1);
	find($self->expect("/workflows/edit?$workflow"), qr/(\[$made->{status}\]\[2\]\[always\]"[^>]* checked)/);
	return;
}

sub _projects
{
	my ($self, $made) = @_;
	my $name = $made->{name};

	$made->{project} = $self->create('/projects', 'project',
		name => $name, identifier => $name, tracker_ids => [ $made->{tracker} ]);
	$made->{subproject} = $self->create('/projects', 'project',
		name => "$name-part", identifier => "$name-part", parent_id => $made->{project}, inherit_members => 1);
	$self->expect("/projects/$made->{project}", "$name-part", "$name-tracker");
	return;
}

# The group's user and the subproject inherit these roles.
sub _members
{
	my ($self, $made) = @_;

	$self->create("/projects/$made->{project}/memberships", 'membership', user_id => $_, role_ids => [ $made->{role} ])
	  for @$made{qw(user1 group)};
	$self->expect("/projects/$_/settings/members", "$made->{name} user1", "$made->{name} user2")
	  for @$made{qw(project subproject)};
	return;
}

sub _versions
{
	my ($self, $made) = @_;
	my $project = "/projects/$made->{project}";

	$made->{version} = $self->create("$project/versions", 'version', name => "$made->{name}-version");
	$made->{category} = $self->create("$project/issue_categories", 'issue_category',
		name => "$made->{name}-category", assigned_to_id => $made->{user1});
	$self->api(PUT => "$project.json",
		{ project => { default_version_id => $made->{version}, default_assigned_to_id => $made->{user2} } });
	$self->expect("$project/roadmap", "$made->{name}-version");
	return;
}

# A field of the format "user" stores a key as text.
sub _custom_fields
{
	my ($self, $made) = @_;

	for my $format (qw(string user))
	{
		$self->submit_for('/custom_fields?type=IssueCustomField', 'custom_field',
			name => "$made->{name}-$format", field_format => $format, is_filter => 1,
			tracker_ids => [ $made->{tracker} ], project_ids => [ $made->{project} ]);
		$made->{"${format}_field"} = $self->key_of('/custom_fields', "$made->{name}-$format");
	}
	return;
}

# Writes each kind of row that refers to an issue, and reads them back.
sub work_on_issues
{
	my ($self, $made) = @_;
	my $name = $made->{name};
	my %common = (project_id => $made->{project}, tracker_id => $made->{tracker});
	my $issue = $made->{issue} = $self->create('/issues', 'issue', %common,
		subject => "$name-issue", priority_id => $made->{priority}, category_id => $made->{category},
		custom_field_values => { $made->{string_field} => "$name-value", $made->{user_field} => $made->{user2} },
		uploads => $self->upload("$name-content"));
	my $subtask = $made->{subtask} =
	  $self->create('/issues', 'issue', %common, subject => "$name-subtask", parent_issue_id => $issue);
	my $other = $self->create('/issues', 'issue', %common, subject => "$name-related");

	$self->create("/issues/$issue/relations", 'relation', issue_to_id => $other, relation_type => 'relates');
	$self->api(POST => "/issues/$issue/watchers.json", { user_id => $made->{user2} });
	$self->api(PUT => "/issues/$issue.json", { issue => { notes => "$name-note on #$subtask", status_id => 2 } });
	$self->create('/time_entries', 'time_entry', issue_id => $subtask, hours => 1.25, activity_id => $made->{activity});

	my $page = $self->expect("/issues/$issue", "$name-subtask", "$name-related", "$name-value", "$name-version",
		"$name-category", "$name-note on <a", "$name user1", "user-$made->{user2}", '1:15');
	$self->expect(find($page, qr{"(/attachments/download/\d+/file.txt)"}), "$name-content");
	return;
}

# The form's script takes the issue's number from JSON.
sub _suggestions
{
	my ($self, $made) = @_;
	my $list = $self->expect("/issues/auto_complete?project_id=$made->{project}&term=$made->{name}-subtask");
	my $chosen = as_in_javascript(decode_json($list)->[0]{value});

	$self->create('/issues', 'issue', project_id => $made->{project}, subject => 'chosen', parent_issue_id => $chosen);
	$self->expect("/issues/$made->{subtask}", 'chosen');
	return;
}

sub _queries
{
	my ($self, $made) = @_;
	my $field = "cf_$made->{user_field}";

	$self->submit("/projects/$made->{project}/queries",
		'query[name]' => "$made->{name}-query", 'query[visibility]' => 1, 'query[role_ids][]' => $made->{role},
		'query[group_by]' => $field, 'f[]' => $field, "op[$field]" => '=', "v[$field][]" => $made->{user2});
	my $query = $self->key_of('/queries', "$made->{name}-query");

	$self->expect("/projects/$made->{project}/issues?query_id=$query", "$made->{name}-issue");
	$self->expect("/issues?set_filter=1&$_", "$made->{name}-subtask")
	  for "parent_id=$made->{issue}", "issue_id=$made->{subtask}", "fixed_version_id=$made->{version}";
	return;
}

sub _wiki
{
	my ($self, $made) = @_;
	my $wiki = "/projects/$made->{project}/wiki";

	$self->api(PUT => "$wiki/Start.json", { wiki_page => { text => $_ } }) for 'first', "See #$made->{issue}";
	$self->api(PUT => "$wiki/Child.json",
		{ wiki_page => { text => 'below', parent_title => 'Start', uploads => $self->upload('in the wiki') } });
	$self->submit_for("$wiki/Child/rename", 'wiki_page', title => 'Moved', redirect_existing_links => 1);
	$self->expect("$wiki/Start", "$made->{name}-issue");
	$self->expect("$wiki/Start/1", 'first');
	$self->expect("$wiki/Child", 'below', 'Start', 'file.txt');
	return;
}

sub _forums
{
	my ($self, $made) = @_;
	my $project = "/projects/$made->{project}";
	my $news = find($self->submit_for("$project/news", 'news', title => 'news1', description => 'text'),
		qr{"(/news/\d+)">news1});

	$self->submit_for("$news/comments", 'comment', comments => 'comment1');
	$self->expect($news, 'comment1');
	find($self->submit_for("$project/documents", 'document', title => 'document1', category_id => 6), qr/(document1)/);
	$self->submit_for("$project/boards", 'board', name => 'board1', description => 'text');

	my $board = find($self->expect("$project/settings/boards"), qr{/boards/(\d+)});
	$self->submit_for("/boards/$board/topics/new", 'message', subject => 'topic1', content => 'text');
	my $topic = $self->{last_path};

	$self->submit_for("$topic/replies", 'reply', subject => 'reply1', content => 'text');
	$self->expect($topic, 'topic1', 'reply1');
	return;
}

sub _reports
{
	my ($self, $made) = @_;
	my $project = "/projects/$made->{project}";

	$self->expect($_, "$made->{name}-subtask")
	  for "$project/activity", "$project/issues.csv", "$project/issues/gantt", "$project/time_entries",
	  "$project/time_entries/report?criteria[]=issue", "/versions/$made->{version}", "/search?q=$made->{name}-subtask";
	$self->expect("$project/issues/report", "$made->{name}-category");
	return;
}

# Moves an issue of the round before below a new one too, so that old and new keys meet.
sub _copies
{
	my ($self, $made) = @_;
	my $name = $made->{name};

	$self->submit_for("/projects/$made->{project}/copy", 'project',
		name => "$name-copy", identifier => "$name-copy", tracker_ids => [ $made->{tracker} ]);
	$self->expect("/projects/$name-copy/issues", "$name-subtask");
	$self->api(DELETE => "/projects/$name-copy.json");

	my $old = $made->{old} or return;
	$self->api(PUT => "/projects/$made->{project}.json",
		{ project => { tracker_ids => [ $made->{tracker}, $old->{tracker} ] } });
	$self->api(PUT => "/issues/$old->{issue}.json",
		{ issue => { project_id => $made->{project}, parent_issue_id => $made->{issue} } });
	$self->api(DELETE => "/users/$old->{user1}.json");
	$self->expect("/issues/$made->{issue}", "$old->{name}-subtask");
	return;
}

1;
