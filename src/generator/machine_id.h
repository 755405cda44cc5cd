/*
 * machine_id.h
 *	  All that decides which machine id a server uses.
 */
#ifndef SNOWFLAKE_MACHINE_ID_H
#define SNOWFLAKE_MACHINE_ID_H

#include "layout/layout.h"

#define NO_MACHINE_ID (-1)

typedef struct MachineId
{
	int32 number;		 /* or NO_MACHINE_ID */
	const char *problem; /* why it cannot be used, or NULL */
	int sqlstate;		 /* of that problem */
	const char *hint;	 /* or NULL for the usual one */
} MachineId;

extern void machine_id_init(void);
extern MachineId machine_id_look_up(const Layout *layout);
extern const char *machine_id_source(void);
extern int32 machine_id_require(void);
extern void machine_id_check_argument(int32 number);

extern int32 machine_id_cached;

/* This server's machine id, or an error. */
static inline int32
machine_id_own(void)
{
	return likely(machine_id_cached != NO_MACHINE_ID) ? machine_id_cached :
														machine_id_require();
}

#endif /* SNOWFLAKE_MACHINE_ID_H */
