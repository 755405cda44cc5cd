/*
 * version.h
 *	  The release.
 */
#ifndef SNOWFLAKE_VERSION_H
#define SNOWFLAKE_VERSION_H

#define SNOWFLAKE_VERSION "2.0"

#endif /* SNOWFLAKE_VERSION_H */
