/*
 * commit.h
 *	  What is left to do when a transaction that generated IDs commits.
 */
#ifndef SNOWFLAKE_COMMIT_H
#define SNOWFLAKE_COMMIT_H

extern void commit_init(void);

#endif /* SNOWFLAKE_COMMIT_H */
