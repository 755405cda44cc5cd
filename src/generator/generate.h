/*
 * generate.h
 *	  Generating IDs.
 */
#ifndef SNOWFLAKE_GENERATE_H
#define SNOWFLAKE_GENERATE_H

extern void generate_init(void);

#endif /* SNOWFLAKE_GENERATE_H */
