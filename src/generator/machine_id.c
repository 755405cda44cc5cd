/*
 * machine_id.c
 *	  All that decides which machine id a server uses.
 *
 * snowflake.machine_id is a number, or a rule that gives each server its own
 * number from one shared configuration: "hostname", or a network.  Where it is
 * unset, a Citus node uses its group id.
 *
 * Two servers with the same number can generate the same ID.  So nothing here
 * guesses, hashes or cuts a number down to size: what is unclear is an error.
 */
#include "postgres.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libpq/ifaddr.h"
#include "utils/builtins.h"
#include "utils/inet.h"
#include "utils/inval.h"

#include "base/citus.h"
#include "base/settings.h"
#include "generator/machine_id.h"
#include "generator/reservation.h"
#include "layout/layout_text.h"

#define DIGITS "0123456789"
#define HOSTNAME "hostname"
#define MAX_ADDRESS_BYTES sizeof(struct in6_addr)

typedef enum Form
{
	FORM_INVALID,
	FORM_UNSET,
	FORM_NUMBER,
	FORM_HOSTNAME,
	FORM_NETWORK,
} Form;

/* The setting, parsed. */
typedef struct Rule
{
	Form form;
	int64 number; /* or what to add to the host's */
	int family;
	int bytes;
	int host_bits;
	uint8 network[MAX_ADDRESS_BYTES];
} Rule;

/* What a search of the server's addresses has found. */
typedef struct Search
{
	const Rule *rule;
	int32 number;
	bool found_another;
} Search;

static TextSetting setting;

/* A number that machine_id_require() has approved. */
int32 machine_id_cached = NO_MACHINE_ID;

static Rule
parse_rule(const char *text)
{
	char *str = pstrdup(text + strspn(text, BLANKS));
	size_t length = strlen(str);
	Rule rule = {FORM_INVALID};

	while (length > 0 && strchr(BLANKS, str[length - 1]))
		str[--length] = '\0';

	if (length == 0)
		rule.form = FORM_UNSET;
	else if (parse_decimal(str, &rule.number))
		rule.form = FORM_NUMBER;
	else if (pg_strncasecmp(str, HOSTNAME, strlen(HOSTNAME)) == 0)
	{
		str += strlen(HOSTNAME);
		str += strspn(str, BLANKS);
		rule.number = 0;
		if (*str == '\0' ||
			(*str == '+' && parse_decimal(str + 1, &rule.number) &&
			 field_fits(rule.number, 31)))
			rule.form = FORM_HOSTNAME;
	}
	else if (strchr(str, '/'))
	{
		bool is_v6 = strchr(str, ':') != NULL;
		int bits = pg_inet_net_pton(is_v6 ? PGSQL_AF_INET6 : PGSQL_AF_INET,
									str, rule.network, -1);

		rule.family = is_v6 ? AF_INET6 : AF_INET;
		rule.bytes = is_v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
		rule.host_bits = rule.bytes * BITS_PER_BYTE - bits;
		if (bits >= 0)
			rule.form = FORM_NETWORK;
	}
	return rule;
}

static MachineId
failure(int sqlstate, const char *problem)
{
	return (MachineId){NO_MACHINE_ID, problem, sqlstate};
}

static MachineId
number_if_it_fits(int64 number, int bits)
{
	if (field_fits(number, bits))
		return (MachineId){(int32) number};
	return failure(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
				   psprintf("That gives %lld, but the layout holds machine ids from 0 to %d.",
							(long long) number, field_max(bits)));
}

/* The number that ends the host's name, before any dot. */
static MachineId
from_hostname(const Rule *rule, int bits)
{
	char name[NAMEDATALEN * 4 + 1] = "";
	size_t start;
	int64 number;

	if (gethostname(name, sizeof(name) - 1) != 0)
		elog(ERROR, "could not get the host's name: %m");

	start = strcspn(name, ".");
	name[start] = '\0';
	while (start > 0 && strchr(DIGITS, name[start - 1]))
		start--;

	if (!parse_decimal(name + start, &number))
		return failure(ERRCODE_INVALID_PARAMETER_VALUE,
					   psprintf("The host's name \"%s\" does not end in a number.",
								name));

	/* A number too large to add to fits no layout anyway. */
	if (field_fits(number, 31))
		number += rule->number;
	return number_if_it_fits(number, bits);
}

static void
consider_address(struct sockaddr *address, struct sockaddr *mask, void *arg)
{
	Search *search = arg;
	const Rule *rule = search->rule;
	const uint8 *bytes;
	uint32 tail = 0;
	int32 number;

	if (address->sa_family != rule->family)
		return;

	bytes = rule->family == AF_INET ?
				(uint8 *) &((struct sockaddr_in *) address)->sin_addr :
				(uint8 *) &((struct sockaddr_in6 *) address)->sin6_addr;
	if (bitncmp(bytes, rule->network,
				rule->bytes * BITS_PER_BYTE - rule->host_bits) != 0)
		return;

	for (int i = 0; i < rule->bytes; i++)
		tail = tail << BITS_PER_BYTE | bytes[i];
	number = (int32) (tail & field_max(rule->host_bits));

	/* The same address on two interfaces is still one address. */
	search->found_another |=
		search->number != NO_MACHINE_ID && search->number != number;
	search->number = number;
}

/* The host part of this server's one address in the network. */
static MachineId
from_network(const Rule *rule, int bits)
{
	Search search = {rule, NO_MACHINE_ID};

	/* Refused on every server, and not only on the one that is added last. */
	if (rule->host_bits > bits)
		return failure(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
					   psprintf("That network has %d host bits, but the layout has only %d machine bits.",
								rule->host_bits, bits));

	if (pg_foreach_ifaddr(consider_address, &search) < 0)
		elog(ERROR, "could not list the network interfaces: %m");

	if (search.number == NO_MACHINE_ID || search.found_another)
		return failure(ERRCODE_INVALID_PARAMETER_VALUE,
					   search.found_another ?
						   "This server has more than one address in that network." :
						   "This server has no address in that network.");
	return (MachineId){search.number};
}

static MachineId
apply_rule(const Rule *rule, int bits)
{
	switch (rule->form)
	{
		case FORM_INVALID:
			return failure(ERRCODE_INVALID_PARAMETER_VALUE,
						   "That is neither a whole number, \"hostname\", \"hostname + 16\" nor a network such as \"10.0.4.0/22\".");
		case FORM_UNSET:
			return failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, NULL);
		case FORM_NUMBER:
			return number_if_it_fits(rule->number, bits);
		case FORM_HOSTNAME:
			return from_hostname(rule, bits);
		case FORM_NETWORK:
			return from_network(rule, bits);
	}
	pg_unreachable();
}

/* Citus copies ALTER DATABASE and ALTER ROLE to its workers, and SET on request. */
static bool
may_be_on_every_worker(const Rule *rule)
{
	return rule->form == FORM_NUMBER && setting.source > PGC_S_ARGV &&
		   citus_is_worker();
}

static MachineId
with_context(MachineId id, const char *context)
{
	if (id.problem)
		id.problem = psprintf("%s %s", context, id.problem);
	return id;
}

static const char *
describe_setting(const char *text)
{
	return psprintf("%s is \"%s\".", setting.name, text);
}

static MachineId
from_citus(int bits)
{
	int32 group_id = citus_node()->group_id;
	MachineId id = number_if_it_fits(group_id, bits);

	if (group_id < 0)
	{
		id =
			failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
					"This Citus node has no metadata, so it does not know its group id.");
		id.hint =
			"On the coordinator, call start_metadata_sync_to_all_nodes(), or citus_set_coordinator_host() if it has no workers.";
		return id;
	}

	id.hint =
		"In this node's configuration, set snowflake.machine_id to a number that fits, and that no node has as its group id or setting.";
	return with_context(id, "The machine id is this Citus node's group id.");
}

/*
 * Returns what is wrong with the setting instead of raising an error.  With no
 * setting and no Citus, the result has neither a number nor a problem.
 */
MachineId
machine_id_look_up(const Layout *layout)
{
	const char *unreadable = settings_unreadable(&setting);
	int bits = layout->machine_bits;
	Rule rule;

	if (unreadable)
		return failure(ERRCODE_INVALID_PARAMETER_VALUE, unreadable);

	rule = parse_rule(setting.text);
	if (rule.form == FORM_UNSET && citus_is_installed())
		return from_citus(bits);

	return with_context(may_be_on_every_worker(&rule) ?
							failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
									"Other Citus workers may have that number too, since it does not come from this server's configuration.") :
							apply_rule(&rule, bits),
						describe_setting(setting.text));
}

/* Where a machine id that machine_id_look_up() found comes from. */
const char *
machine_id_source(void)
{
	Form form = parse_rule(setting.text).form;

	return form == FORM_NUMBER	 ? "setting" :
		   form == FORM_HOSTNAME ? HOSTNAME :
		   form == FORM_NETWORK	 ? "network" :
								   "citus";
}

/* The slow part of machine_id_own(). */
int32
machine_id_require(void)
{
	Layout layout = reservation_layout();
	MachineId id = machine_id_look_up(&layout);

	if (id.problem)
		ereport(ERROR,
				(errcode(id.sqlstate), errmsg("invalid snowflake.machine_id"),
				 errdetail("%s", id.problem),
				 errhint("%s",
						 id.hint ?
							 id.hint :
							 "Set it in this server's configuration so that it gives a number that no other server uses.")));

	if (id.number == NO_MACHINE_ID)
		ereport(ERROR,
				(errcode(id.sqlstate), errmsg("snowflake.machine_id is not set"),
				 errhint("Set snowflake.machine_id to a number that no other server uses, or pass a machine id, as in snowflake_nextval(1).")));

	return machine_id_cached = id.number;
}

/* Citus runs a column's default on all workers at once, with one argument. */
void
machine_id_check_argument(int32 number)
{
	if (unlikely(citus_is_worker()))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("cannot use the explicit machine id %d on a Citus worker",
						number),
				 errdetail("Every worker would use it, and their IDs would collide."),
				 errhint("Leave out the argument, so that each node uses its own machine id: ALTER TABLE ... ALTER COLUMN ... SET DEFAULT snowflake_nextval().")));
}

/*
 * ALTER SYSTEM is for this server, so the rule must work here, and with the
 * layout of this database if it has one.  Other commands may be for another.
 */
static const char *
judge_setting(const TextSetting *self, const char *text, GucSource source)
{
	Rule rule = parse_rule(text);
	int bits = GENERATOR_LIMITS.machine_bits;

	if (source == PGC_S_FILE && store_exists())
	{
		StoredState stored = store_read();

		if (stored.pinned)
			bits = stored.layout.machine_bits;
	}
	else if (source != PGC_S_FILE &&
			 (rule.form == FORM_HOSTNAME || rule.form == FORM_NETWORK))
		return NULL;

	return with_context(apply_rule(&rule, bits), describe_setting(text)).problem;
}

static bool
check_setting(char **newval, void **extra, GucSource source)
{
	return settings_check(&setting, newval, extra, source);
}

static void
forget_cached(void)
{
	machine_id_cached = NO_MACHINE_ID;
}

/* The layout may have changed, or the node's place in a Citus cluster. */
static void
forget_cached_on_invalidation(Datum arg, Oid relid)
{
	if (!OidIsValid(relid) || store_has_relation(relid) ||
		citus_has_relation(relid))
		forget_cached();
}

void
machine_id_init(void)
{
	setting =
		(TextSetting){"snowflake.machine_id", forget_cached, judge_setting};
	settings_define(&setting, "", check_setting,
					"Sets the machine id of snowflake_nextval() without an argument.",
					"A number, \"hostname\", \"hostname + N\" or a network. Each server that writes to the same key space needs its own.");
	CacheRegisterRelcacheCallback(forget_cached_on_invalidation, (Datum) 0);
}
