package DAViCal;

# DAViCal, a calendar server in PHP.  It has foreign keys, a view with rules and
# many functions, and it calls nextval() and currval() itself.

use strict;
use warnings FATAL => 'all';

use parent 'Application';

use Application qw($PASSWORD find);
use PostgreSQL::Test::Utils qw(slurp_file);

# Debian's libawl-php, which DAViCal is built on.
my $LIBRARY = '/usr/share/awl';

sub install
{
	my ($self, $source) = @_;

	$self->run(qw(cp -r), "$source/htdocs", "$source/inc", '.');
	$self->run(qw(mkdir config));
	$self->write_file('config/config.php', <<~'PHP');
		<?php
		$c->pg_connect[] = 'dbname=app';
		$c->enable_auto_schedule = false;
		PHP
	$self->sql(slurp_file("$LIBRARY/dba/$_.sql")) for qw(awl-tables schema-management);
	$self->sql(slurp_file("$source/dba/$_.sql"))
	  for qw(davical supported_locales views/dav_principal caldav_functions rrule_functions base-data);
	$self->sql("UPDATE usr SET password = '**$PASSWORD'");
	return;
}

# With open_basedir, it cannot find the settings of a real site in /etc.
sub command
{
	my ($self, $port) = @_;

	return ('php', '-d', "open_basedir=$self->{folder}:$LIBRARY", '-d', "session.save_path=$self->{folder}",
		'-t', 'htdocs', '-S', "127.0.0.1:$port");
}

sub log_in
{
	my ($self) = @_;

	$self->submit('/index.php', username => 'admin', password => $PASSWORD, submit => 'GO!');
	return;
}

# Opens a page for editing, posts one of its forms, and returns the page that follows.
sub edit
{
	my ($self, $page, @fields) = @_;
	my $path = "/admin.php?action=edit&t=$page";

	$self->browse(GET => $path);
	return $self->submit($path, csrf_token => $self->{csrf_token}, @fields);
}

# A request of a calendar client.  The path begins with the name of a user.
sub dav
{
	my ($self, $user, $method, $path, $content, %headers) = @_;

	return $self->request_as($user, $method, "/caldav.php/$path", $content, 'Content-Type' => 'text/xml', %headers);
}

sub steps
{
	return (
		'users and groups' => \&_principals,
		'calendars made by a client' => \&_calendars,
		'calendars made in the browser' => \&_collections,
		'events' => \&_events,
		'contacts' => \&_contacts,
		'sharing' => \&_sharing,
		'synchronizing' => \&_sync);
}

sub _principals
{
	my ($self, $made) = @_;

	for ([ user1 => 1 ], [ user2 => 1 ], [ group => 3 ])
	{
		my ($who, $type) = @$_;
		my $name = $made->{$who} = "$made->{name}-$who";

		$self->edit('principal',
			submit => 1, '_editor_action[editor_1]' => 'insert',
			xxxxusername => $name, fullname => $name, email => "$name\@example.invalid",
			newpass1 => $PASSWORD, newpass2 => $PASSWORD, type_id => $type, user_active => 'on');
		$made->{"${who}_id"} = find($self->expect("/admin.php?action=browse&t=principal&type=$type"),
			qr/.*t=principal&(?:amp;)?id=(\d+).*?\Q$name\E/s);
	}
	$self->edit("principal&id=$made->{group_id}", savegrouprow => 1, member_id => $made->{user2_id});
	$self->expect("/admin.php?action=edit&t=principal&id=$made->{user2_id}", 'Group Memberships', $made->{group});
	return;
}

sub _calendars
{
	my ($self, $made) = @_;
	my $calendar = $made->{calendar} = "$made->{user1}/calendar1/";

	$self->dav($made->{user1}, MKCALENDAR => $calendar);
	$self->dav($made->{user1}, PROPPATCH => $calendar,
		'<propertyupdate xmlns="DAV:"><set><prop><color xmlns="urn:test">green</color></prop></set></propertyupdate>');
	find(
		$self->dav($made->{user1}, PROPFIND => $calendar,
			'<propfind xmlns="DAV:"><prop><color xmlns="urn:test"/></prop></propfind>', Depth => 0),
		qr/(green)/);
	return;
}

# The page reads the new row back by currval().
sub _collections
{
	my ($self, $made) = @_;
	my $page = $self->edit("collection&principal_id=$made->{user1_id}",
		submit => 1, collection_name => 'calendar2', dav_displayname => 'second', is_calendar => 'on');

	find($page, qr/(Collection: second)/);
	return;
}

# The server stores each time zone that it has not seen before.
sub _event
{
	my ($uid, $zone) = @_;

	return <<~"ICS" =~ s/\n/\r\n/gr;
		BEGIN:VCALENDAR
		VERSION:2.0
		PRODID:test
		BEGIN:VTIMEZONE
		TZID:$zone
		BEGIN:STANDARD
		DTSTART:19700101T000000
		TZOFFSETFROM:+0000
		TZOFFSETTO:+0000
		END:STANDARD
		END:VTIMEZONE
		BEGIN:VEVENT
		UID:$uid
		DTSTAMP:20300101T000000Z
		DTSTART;TZID=$zone:20300101T100000
		DURATION:PT1H
		RRULE:FREQ=WEEKLY;COUNT=3
		SUMMARY:$uid
		ATTENDEE:mailto:user3\@example.invalid
		BEGIN:VALARM
		ACTION:DISPLAY
		TRIGGER:-PT5M
		END:VALARM
		END:VEVENT
		END:VCALENDAR
		ICS
}

sub _put_event
{
	my ($self, $made, $uid) = @_;

	return $self->dav($made->{user1}, PUT => "$made->{calendar}$uid.ics", _event($uid, "$made->{name}/Etc/UTC"),
		'Content-Type' => 'text/calendar');
}

sub _events
{
	my ($self, $made) = @_;

	$self->_put_event($made, 'event1') for 1, 2;
	find($self->dav($made->{user1}, REPORT => $made->{calendar}, <<~'XML', Depth => 1), qr/(SUMMARY:event1)/);
		<calendar-query xmlns="urn:ietf:params:xml:ns:caldav">
		  <prop xmlns="DAV:"><calendar-data xmlns="urn:ietf:params:xml:ns:caldav"/></prop>
		  <filter><comp-filter name="VCALENDAR"><comp-filter name="VEVENT">
		    <time-range start="20300108T000000Z" end="20300109T000000Z"/>
		  </comp-filter></comp-filter></filter>
		</calendar-query>
		XML
	return;
}

sub _contacts
{
	my ($self, $made) = @_;
	my $card = "$made->{user1}/addresses/card1.vcf";

	$self->dav($made->{user1}, PUT => $card,
		join("\r\n", qw(BEGIN:VCARD VERSION:3.0 UID:card1 FN:user3 EMAIL:user3@example.invalid END:VCARD), ''),
		'Content-Type' => 'text/vcard');
	find($self->dav($made->{user1}, GET => $card), qr/(FN:user3)/);
	return;
}

# The second user may read through the group.
sub _sharing
{
	my ($self, $made) = @_;

	$self->edit("principal&id=$made->{user1_id}",
		savegrantrow => 1, to_principal => $made->{group_id}, 'grant_privileges[read]' => 'on');
	$self->edit("principal&id=$made->{user2_id}",
		bindingrow => 1, dav_name => "/$made->{user2}/shared/", dav_displayname => 'shared', source => "/$made->{calendar}");
	find($self->dav($made->{user2}, GET => "$made->{user2}/shared/event1.ics"), qr/(SUMMARY:event1)/);
	return;
}

sub _sync
{
	my ($self, $made) = @_;
	my $changes_since = sub {
		return $self->dav($made->{user1}, REPORT => $made->{calendar},
			qq{<sync-collection xmlns="DAV:"><sync-token>@_</sync-token><prop><getetag/></prop></sync-collection>});
	};
	my $token = find($changes_since->(), qr{<sync-token>(.+?)<});

	$self->_put_event($made, 'event2');
	$self->dav($made->{user1}, DELETE => "$made->{calendar}event1.ics");

	my $changes = $changes_since->($token);
	find($changes, $_) for qr/(event2\.ics)/, qr{(event1\.ics</href>\s*<status>HTTP/1.1 404)};
	return;
}

1;
