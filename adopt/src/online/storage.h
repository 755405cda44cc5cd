/*
 * storage.h
 *	  What the takeover of a table's files shares with the checks after it.
 */
#ifndef SNOWFLAKE_ADOPT_STORAGE_H
#define SNOWFLAKE_ADOPT_STORAGE_H

extern void set_validated(Oid constraint_id, bool is_valid);

#endif /* SNOWFLAKE_ADOPT_STORAGE_H */
