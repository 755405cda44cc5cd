/*
 * serial.h
 *	  Making lastval() give an ID.
 */
#ifndef SNOWFLAKE_SERIAL_H
#define SNOWFLAKE_SERIAL_H

#include "fmgr.h"

extern Datum serial_generate(PGFunction generate, FunctionCallInfo fcinfo);

#endif /* SNOWFLAKE_SERIAL_H */
