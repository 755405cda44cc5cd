package Gitea;

# Gitea, a Go application.  Its keys are bigint, and its pages handle them in JavaScript.

use strict;
use warnings FATAL => 'all';

use parent 'Application';

use Application qw($PASSWORD as_in_javascript find);
use JSON::PP;
use MIME::Base64 qw(encode_base64);
use Time::HiRes qw(sleep);

sub install
{
	my ($self, $program) = @_;
	my $node = $self->node;

	$self->{program} = [ $program, '--work-path', $self->{folder}, '--config', "$self->{folder}/app.ini" ];

	# All that could reach another host is turned off.
	$self->write_file('app.ini', <<~"INI");
		[database]
		DB_TYPE = postgres
		HOST = ${\ $node->host}:${\ $node->port}
		NAME = app
		USER = app
		[server]
		HTTP_ADDR = 127.0.0.1
		HTTP_PORT = ${\ $self->port}
		DOMAIN = 127.0.0.1
		DISABLE_SSH = true
		OFFLINE_MODE = true
		[security]
		INSTALL_LOCK = true
		DISABLE_WEBHOOKS = true
		[cron.update_checker]
		ENABLED = false
		[picture]
		DISABLE_GRAVATAR = true
		ENABLE_FEDERATED_AVATAR = false
		[mailer]
		ENABLED = false
		[mirror]
		ENABLED = false
		[repository]
		DISABLE_MIGRATIONS = true
		INI
	$self->gitea('migrate');
	$self->gitea(qw(admin user create --admin --username admin --email admin@example.invalid),
		'--password', $PASSWORD, '--must-change-password=false');
	return;
}

sub gitea
{
	my ($self, @arguments) = @_;

	return $self->run(@{ $self->{program} }, @arguments);
}

sub command
{
	my ($self) = @_;

	return (@{ $self->{program} }, 'web');
}

sub log_in
{
	my ($self) = @_;

	$self->browse(GET => '/user/login');
	$self->submit('/user/login', user_name => 'admin', password => $PASSWORD);
	return;
}

# Makes an object through the API, and returns it.
sub create
{
	my ($self, $path, %fields) = @_;

	return $self->api(POST => "/api/v1$path", \%fields);
}

# Waits for work that Gitea does in the background, until the function no longer dies.
sub _eventually
{
	my ($function) = @_;

	for (1 .. 5 * $PostgreSQL::Test::Utils::timeout_default)
	{
		return if eval { $function->(); 1 };
		sleep 0.2;
	}
	return $function->();
}

sub steps
{
	return (
		'users' => \&_users,
		'organizations and teams' => \&_organizations,
		'repositories and forks' => \&_repositories,
		'labels and milestones' => \&_labels,
		'issues, with comments, reactions, dependencies and time' => \&_issues,
		'project boards' => \&_boards,
		'pull requests, with a review and a merge' => \&_pulls,
		'releases and wiki' => \&_releases,
		'search and feeds' => \&_search,
		'deleting' => \&_delete);
}

sub _users
{
	my ($self, $made) = @_;
	my $user = $made->{user} = "$made->{name}-user1";
	my $id = $self->create('/admin/users',
		username => $user, email => "$user\@example.invalid", password => $PASSWORD,
		must_change_password => JSON::PP::false)->{id};

	$self->api(PUT => "/api/v1/user/following/$user");
	find($self->request_as($user, GET => '/api/v1/user'), qr/"id":($id),/);
	$self->expect("/$user?tab=followers", '"/admin"');
	return;
}

sub _organizations
{
	my ($self, $made) = @_;
	my $org = $made->{org} = $self->create('/orgs', username => "$made->{name}-org")->{username};
	my $team = $self->create("/orgs/$org/teams",
		name => 'team1', permission => 'write', includes_all_repositories => JSON::PP::true,
		units => [ map { "repo.$_" } qw(code issues pulls projects) ])->{id};

	$self->api(PUT => "/api/v1/teams/$team/members/$made->{user}");
	$self->expect("/org/$org/teams/team1", $made->{user});
	return;
}

sub _repositories
{
	my ($self, $made) = @_;
	my $repo = $made->{repo} =
	  '/' . $self->create("/orgs/$made->{org}/repos", name => 'repo1', auto_init => JSON::PP::true)->{full_name};

	$self->create("/repos$repo/forks", name => "$made->{name}-fork");
	$self->api(PUT => "/api/v1$_") for "/user/starred$repo", "/repos$repo/topics/topic1";
	$self->expect($repo, 'README.md', 'topic1');
	$self->expect("$repo/forks", "$made->{name}-fork");
	return;
}

sub _labels
{
	my ($self, $made) = @_;

	$made->{label} = $self->create("/repos$made->{repo}/labels", name => 'label1', color => '#008000')->{id};
	$made->{milestone} = $self->create("/repos$made->{repo}/milestones", title => 'milestone1')->{id};
	$self->expect("$made->{repo}/labels", 'label1');
	$self->expect("$made->{repo}/milestones", 'milestone1');
	return;
}

sub _issues
{
	my ($self, $made) = @_;
	my $issues = "/repos$made->{repo}/issues";

	$made->{issue} = $self->create($issues,
		title => "$made->{name} issue1", labels => [ $made->{label} ], milestone => $made->{milestone},
		assignees => [ $made->{user} ])->{id};
	$self->create($issues, title => 'issue2', body => 'See #1');

	my $comment = $self->create("$issues/1/comments", body => "comment1 for \@$made->{user}")->{id};
	$self->api(PATCH => "/api/v1$issues/comments/$comment", { body => 'comment1, edited' });
	$self->create("$issues/comments/$comment/reactions", content => 'rocket');
	$self->create("$issues/1/dependencies", owner => $made->{org}, repo => 'repo1', index => 2);
	$self->create("$issues/1/times", time => 120);
	$self->expect("$made->{repo}/issues/1", 'comment1, edited', 'label1', 'milestone1', 'issue2', $made->{user});
	$self->expect("$made->{repo}/issues?$_", 'issue1') for "labels=$made->{label}", "milestone=$made->{milestone}";
	return;
}

# To move a card, the page's script reads the issue's key as a number.
sub _boards
{
	my ($self, $made) = @_;
	my $list = $self->submit("$made->{repo}/projects/new", title => 'board1', template_type => 1);
	my $project = find($list, qr{/projects/(\d+)"});
	my $board = "$made->{repo}/projects/$project";

	$self->submit("$made->{repo}/issues/projects?issue_ids=$made->{issue}", id => $project);

	my $page = $self->expect($board, 'issue1');
	my $last_column = find($page, qr{.*data-url="\Q$board\E/(\d+)"}s);
	my $card = as_in_javascript(find($page, qr/data-issue="(\d+)"/));

	$self->browse(POST => "$board/$last_column/move", encode_json({ issues => [ { issueID => $card, sorting => 0 } ] }));
	find($self->expect($board), qr{data-url="\Q$board\E/$last_column".*(issue1)}s);
	return;
}

sub _pulls
{
	my ($self, $made) = @_;
	my $repo = "/repos$made->{repo}";

	$self->create("$repo/contents/file.txt", new_branch => 'branch1', content => encode_base64("line1\n", ''));

	my $pull = $self->create("$repo/pulls", title => 'pull1', head => 'branch1', base => 'main', body => 'Closes #2');
	my $path = "$repo/pulls/$pull->{number}";

	$self->create("$repo/statuses/$pull->{head}{sha}", state => 'success', context => 'status1');
	$self->create("$path/requested_reviewers", reviewers => [ $made->{user} ]);
	$self->create("$path/reviews",
		event => 'COMMENT', body => 'review1', comments => [ { path => 'file.txt', new_position => 1, body => 'remark1' } ]);
	$self->expect("$made->{repo}/pulls/$pull->{number}", 'review1', 'remark1', 'status1');

	# It refuses to merge until it has looked for conflicts.
	_eventually(sub { $self->api(GET => "/api/v1$path")->{mergeable} or die "not mergeable\n" });
	$self->create("$path/merge", Do => 'merge');
	$self->expect("$made->{repo}/raw/branch/main/file.txt", 'line1');
	return;
}

sub _releases
{
	my ($self, $made) = @_;
	my $repo = "/repos$made->{repo}";
	my $release = $self->create("$repo/releases", tag_name => 'v1', name => 'release1')->{id};

	$self->request_as('admin', POST => "/api/v1$repo/releases/$release/assets?name=asset.txt", 'asset1',
		'Content-Type' => 'application/octet-stream');
	$self->expect("$made->{repo}/releases", 'release1');
	$self->expect("$made->{repo}/releases/download/v1/asset.txt", 'asset1');
	$self->create("$repo/wiki/new", title => 'Home', content_base64 => encode_base64('page1', ''));
	$self->expect("$made->{repo}/wiki", 'page1');
	return;
}

sub _search
{
	my ($self, $made) = @_;

	_eventually(sub { $self->expect("$made->{repo}/issues?q=comment1", "$made->{name} issue1") });
	$self->expect($_, "$made->{name} issue1") for "/org/$made->{org}/dashboard", "$made->{repo}/activity";
	$self->expect("/explore/repos?q=$made->{name}", "$made->{name}-fork");
	return;
}

sub _delete
{
	my ($self, $made) = @_;

	$self->api(DELETE => "/api/v1/repos$_") for "/admin/$made->{name}-fork", "$made->{repo}/issues/2";
	find($self->request_as('admin', GET => "/api/v1/repos$made->{repo}"), qr/"forks_count":(0),/);
	return;
}

1;
