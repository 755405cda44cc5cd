/*
 * epoch.h
 *	  Reading an epoch that is written as a date or time.
 */
#ifndef SNOWFLAKE_EPOCH_H
#define SNOWFLAKE_EPOCH_H

extern const char *epoch_from_date(const char *str, int64 *epoch);
extern char *epoch_to_date(int64 epoch);
extern const char *epoch_lookalike_problem(int64 epoch);

#endif /* SNOWFLAKE_EPOCH_H */
