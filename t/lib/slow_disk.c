/*
 * slow_disk.c
 *	  Preloaded into a test server, makes each WAL flush take over a second.
 */
#include <unistd.h>

int
fdatasync(int fd)
{
	/* In steps, since signals cut a sleep short. */
	for (int i = 0; i < 120; i++)
		usleep(10000);
	return fsync(fd);
}
