# To build out of tree: make -f /path/to/snowflake/Makefile
ROOT := $(dir $(firstword $(MAKEFILE_LIST)))
files = $(sort $(patsubst $(ROOT)%,%,$(wildcard $(ROOT)$(1))))

EXTENSION = snowflake
DATA = snowflake--1.0.sql snowflake--1.0--2.0.sql snowflake--1.1--2.0.sql \
	snowflake--1.0.control snowflake--1.1.control
DATA_built = snowflake--2.0.sql
PGFILEDESC = "snowflake - unique, rising bigint keys"

MODULE_big = snowflake
OBJS = $(patsubst %.c,%.o,$(call files,src/*.c) $(call files,src/*/*.c))
PG_CPPFLAGS = -I$(ROOT)src

# Keep our names from meeting another library's, as PostgreSQL 16 and later do.
# JIT could not link inlined code against them, so install no bitcode.
PG_CFLAGS = -fvisibility=hidden
override with_llvm = no

# The parts of the extension's script.  Each may use those before it.
SCRIPT_PARTS = \
	src/snowflake.sql \
	src/layout/layout.sql \
	src/store/store.sql \
	src/store/declaration.sql \
	src/generator/generate.sql \
	src/generator/serial.sql \
	src/functions/decode.sql \
	src/functions/pin.sql \
	src/functions/restore.sql \
	src/functions/status.sql \
	src/type/type.sql \
	src/type/type_min_max.sql \
	src/planner/planner.sql \
	src/functions/catalog.sql \
	src/functions/check_columns.sql \
	src/functions/check_keys.sql \
	src/functions/check_servers.sql \
	src/functions/check.sql \
	src/functions/advance.sql \
	src/grants.sql

REGRESS = $(basename $(notdir $(call files,sql/*.sql)))
REGRESS_OPTS = --load-extension=snowflake
TAP_TESTS = 1

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PGXS neither follows headers nor makes folders for an out-of-tree build.
$(OBJS): $(call files,src/*.h) $(call files,src/*/*.h) | objdirs

snowflake--2.0.sql: $(SCRIPT_PARTS)
	cat $^ >$@

# The extension snowflake_adopt is built, installed and tested along with this one.
BOTH = all install uninstall clean installcheck

$(BOTH): %: %-adopt

$(BOTH:=-adopt): %-adopt:
	@$(MKDIR_P) adopt
	$(MAKE) -C adopt -f $(abspath $(ROOT))/adopt/Makefile $*

# "install" needs "all", and two makes must not build in one folder at once.
install-adopt: all-adopt

.PHONY: $(BOTH:=-adopt) objdirs bench dist

objdirs:
	@$(MKDIR_P) $(sort $(dir $(OBJS)))

bench:
	$(ROOT)bench/run $(BENCH_OPTS)

# An archive of the last commit, for PGXN.
DIST = snowflake-2.0.0

dist:
	git -C $(ROOT) archive --prefix=$(DIST)/ --output=$(CURDIR)/$(DIST).zip HEAD
