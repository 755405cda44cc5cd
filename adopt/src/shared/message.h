/*
 * message.h
 *	  Keeping our own functions out of the context of a message.
 */
#ifndef SNOWFLAKE_ADOPT_MESSAGE_H
#define SNOWFLAKE_ADOPT_MESSAGE_H

extern void run_with_own_context(void (*run)(const char *), const char *sql);

#endif /* SNOWFLAKE_ADOPT_MESSAGE_H */
