/*
 * generate.h
 *	  Drawing IDs.
 */
#ifndef SNOWFLAKE_GENERATE_H
#define SNOWFLAKE_GENERATE_H

extern void generate_init(void);
extern void check_can_write(const char *action);

#endif /* SNOWFLAKE_GENERATE_H */
