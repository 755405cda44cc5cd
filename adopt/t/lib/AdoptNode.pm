package AdoptNode;

# A SnowflakeNode whose databases have the extension snowflake_adopt too.

use strict;
use warnings FATAL => 'all';

use parent 'SnowflakeNode';

sub launch
{
	my ($class, @arguments) = @_;
	my $self = $class->SUPER::launch(@arguments);

	$self->sql('CREATE EXTENSION snowflake_adopt');
	return $self;
}

sub create_database
{
	my ($self, $db, $owner) = @_;

	$self->SUPER::create_database($db, $owner);
	$self->sql('CREATE EXTENSION snowflake_adopt', db => $db);
	return;
}

1;
