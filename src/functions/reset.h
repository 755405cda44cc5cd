/*
 * reset.h
 *	  snowflake_reset(), and what the rest of its transaction needs to know of it.
 */
#ifndef SNOWFLAKE_RESET_H
#define SNOWFLAKE_RESET_H

#include "state/store.h"

extern void reset_lock(void);
extern void reset_this_server(int64 former_until);
extern StoredState reset_state_before(void);
extern int64 reset_id_above_unseen_rows(void);

#endif /* SNOWFLAKE_RESET_H */
