/*
 * snowflake_adopt.c
 *	  The library of the extension that moves existing keys to snowflake IDs.
 *
 * It holds only what SQL cannot do, and links nothing of the core's library.
 * Every role may call its functions, so each checks the caller's rights itself.
 */
#include "postgres.h"

#include "base/version.h"
#include "shared/compat.h"

PG_MODULE_MAGIC_EXT(.name = "snowflake_adopt", .version = SNOWFLAKE_VERSION);
