/*
 * version.h
 *	  A number that changes when DDL makes a table's copy useless.
 */
#ifndef SNOWFLAKE_ADOPT_VERSION_H
#define SNOWFLAKE_ADOPT_VERSION_H

#include "utils/array.h"

extern NullableDatum table_version(Oid relid, ArrayType *index_ids);

#endif /* SNOWFLAKE_ADOPT_VERSION_H */
