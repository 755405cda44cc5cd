/*
 * promotion.h
 *	  Where IDs go on after a standby is promoted.
 */
#ifndef SNOWFLAKE_PROMOTION_H
#define SNOWFLAKE_PROMOTION_H

#include "store/store.h"

extern void promotion_look_up_time(void);
extern int64 promotion_first_safe_ms(const StoredState *stored, int64 now);

#endif /* SNOWFLAKE_PROMOTION_H */
