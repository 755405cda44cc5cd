/*
 * min_max.h
 *	  min() and max() for the type snowflake.
 */
#ifndef SNOWFLAKE_MIN_MAX_H
#define SNOWFLAKE_MIN_MAX_H

extern void min_max_init(void);

#endif /* SNOWFLAKE_MIN_MAX_H */
