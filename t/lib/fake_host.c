/*
 * fake_host.c
 *	  Preloaded into a test server, gives it the name in FAKE_HOSTNAME and the
 *	  addresses in FAKE_ADDRESSES.  Nothing is sent to them.
 */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ADDRESSES 8

int
gethostname(char *name, size_t len)
{
	snprintf(name, len, "%s", getenv("FAKE_HOSTNAME"));
	return 0;
}

int
getifaddrs(struct ifaddrs **ifap)
{
	static struct ifaddrs entries[MAX_ADDRESSES];
	static union
	{
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} addresses[MAX_ADDRESSES];
	char list[256];
	const char *text;

	snprintf(list, sizeof(list), "%s", getenv("FAKE_ADDRESSES"));
	*ifap = NULL;
	for (int i = 0; i < MAX_ADDRESSES && (text = strtok(i ? NULL : list, " "));
		 i++)
	{
		addresses[i].any.sa_family = strchr(text, ':') ? AF_INET6 : AF_INET;
		if (inet_pton(AF_INET, text, &addresses[i].v4.sin_addr) != 1)
			inet_pton(AF_INET6, text, &addresses[i].v6.sin6_addr);
		entries[i] =
			(struct ifaddrs){.ifa_next = *ifap, .ifa_addr = &addresses[i].any};
		*ifap = &entries[i];
	}
	return 0;
}

void
freeifaddrs(struct ifaddrs *ifa)
{
}
