/*
 * reset.h
 *	  snowflake_reset(), and what the rest of its transaction needs to know of it.
 */
#ifndef SNOWFLAKE_RESET_H
#define SNOWFLAKE_RESET_H

#include "store/store.h"

extern StoredState reset_state_before(void);
extern int64 reset_id_above_unseen_rows(void);

#endif /* SNOWFLAKE_RESET_H */
