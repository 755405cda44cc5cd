/*
 * rights.h
 *	  Whether the caller may change a database's state.
 */
#ifndef SNOWFLAKE_RIGHTS_H
#define SNOWFLAKE_RIGHTS_H

extern void check_can_write(const char *action);
extern bool owns_database(void);
extern void check_owns_database(const char *action);

#endif /* SNOWFLAKE_RIGHTS_H */
