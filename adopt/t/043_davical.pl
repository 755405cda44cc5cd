# DAViCal, running and with data: its schema is widened, and later gets IDs.
# Set DAVICAL to the folder of Debian's package: /usr/share/davical.

use strict;
use warnings FATAL => 'all';

use lib 't/lib', '../t/lib';
use DAViCal;
use Test::More;

plan skip_all => 'DAVICAL is not set' unless $ENV{DAVICAL};

my $davical = DAViCal->launch($ENV{DAVICAL});

$davical->everyday_use_ok('before');

$davical->adopt_all_ok('widen_only => true');
$davical->everyday_use_ok('widened');

# Its code asks currval() for these keys, so their sequence must go on filling them.
$davical->adopt_all_ok(q{skip => '{collection.collection_id, caldav_data.dav_id}'});
$davical->everyday_use_ok('after');

# Most other keys stay small too, because it calls nextval() for them.
$davical->hold_ids_ok([qw(dav_binding.bind_id timezones.our_tzno)], 'keys that their default fills are IDs');
$davical->check_ok('after that use');

done_testing();
