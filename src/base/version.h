/*
 * snowflake.h
 *	  The release.
 */
#ifndef SNOWFLAKE_H
#define SNOWFLAKE_H

#define SNOWFLAKE_VERSION "1.1"

#endif /* SNOWFLAKE_H */
