# To build out of tree: make -f /path/to/snowflake/Makefile
ROOT := $(dir $(firstword $(MAKEFILE_LIST)))
files = $(sort $(patsubst $(ROOT)%,%,$(wildcard $(ROOT)$(1))))

EXTENSION = snowflake
DATA = snowflake--1.0.sql
DATA_built = snowflake--1.0--1.1.sql snowflake--1.1.sql
PGFILEDESC = "snowflake - unique, rising bigint keys"

MODULE_big = snowflake
OBJS = $(patsubst %.c,%.o,$(call files,src/*.c) $(call files,src/*/*.c))
PG_CPPFLAGS = -I$(ROOT)src

# Keep our names from meeting another library's, as PostgreSQL 16 and later do.
# JIT could not link inlined code against them, so install no bitcode.
PG_CFLAGS = -fvisibility=hidden
override with_llvm = no

# The parts of the update script.  Each may use those before it.
SCRIPT_PARTS = src/snowflake.sql \
	$(call files,src/layout/*.sql) \
	$(call files,src/state/*.sql) \
	$(call files,src/generator/*.sql) \
	$(call files,src/planner/*.sql) \
	$(call files,src/type/*.sql) \
	$(call files,src/adopt/*.sql) \
	$(call files,src/online/*.sql) \
	$(call files,src/check/*.sql) \
	src/finish.sql

REGRESS = $(basename $(notdir $(call files,sql/*.sql)))
REGRESS_OPTS = --load-extension=snowflake
TAP_TESTS = 1

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PGXS neither follows headers nor makes folders for an out-of-tree build.
$(OBJS): $(call files,src/*.h) $(call files,src/*/*.h) | objdirs

snowflake--1.0--1.1.sql: $(SCRIPT_PARTS)
	cat $^ >$@

snowflake--1.1.sql: src/install.sql snowflake--1.0.sql snowflake--1.0--1.1.sql
	cat $^ >$@

.PHONY: objdirs bench dist

objdirs:
	@$(MKDIR_P) $(sort $(dir $(OBJS)))

bench:
	$(ROOT)bench/run $(BENCH_OPTS)

# An archive of the last commit, for PGXN.
DIST = snowflake-1.1.0

dist:
	git -C $(ROOT) archive --prefix=$(DIST)/ --output=$(CURDIR)/$(DIST).zip HEAD
