/*
 * sync_standby.h
 *	  Making a commit wait until a synchronous standby has the reservation.
 */
#ifndef SNOWFLAKE_SYNC_STANDBY_H
#define SNOWFLAKE_SYNC_STANDBY_H

extern void sync_standby_init(void);

#endif /* SNOWFLAKE_SYNC_STANDBY_H */
