# The extension snowflake_adopt.  The Makefile one folder up runs this one too.
# To build out of tree: make -f /path/to/snowflake/adopt/Makefile
ROOT := $(dir $(firstword $(MAKEFILE_LIST)))
files = $(sort $(patsubst $(ROOT)%,%,$(wildcard $(ROOT)$(1))))

# Debian's pg_buildext names the folder above in VPATH, and that reaches this file too.
ifdef VPATH
override VPATH := $(ROOT)
endif

EXTENSION = snowflake_adopt
DATA_built = snowflake_adopt--2.0.sql
PGFILEDESC = "snowflake_adopt - moves existing keys to snowflake IDs"

MODULE_big = snowflake_adopt
OBJS = $(patsubst %.c,%.o,$(call files,src/*.c) $(call files,src/*/*.c))
PG_CPPFLAGS = -I$(ROOT)src -I$(ROOT)../src

# Keep our names from meeting another library's, as PostgreSQL 16 and later do.
# JIT could not link inlined code against them, so install no bitcode.
PG_CFLAGS = -fvisibility=hidden
override with_llvm = no

# The parts of the script.  Each may use the types and views of those before it.
SCRIPT_PARTS = \
	src/begin.sql \
	src/shared/core.sql \
	src/shared/catalog.sql \
	src/shared/execute.sql \
	src/shared/message.sql \
	src/offline/adopt.sql \
	src/offline/arguments.sql \
	src/offline/columns.sql \
	src/offline/locks.sql \
	src/offline/lock_table.sql \
	src/offline/plan.sql \
	src/offline/keys.sql \
	src/offline/sequences.sql \
	src/offline/views.sql \
	src/offline/dependants.sql \
	src/offline/blockers.sql \
	src/offline/probes.sql \
	src/offline/sharded.sql \
	src/offline/replication.sql \
	src/offline/caches.sql \
	src/offline/functions.sql \
	src/offline/notices.sql \
	src/offline/report.sql \
	src/offline/schema.sql \
	src/online/online.sql \
	src/online/steps.sql \
	src/online/job.sql \
	src/online/plan.sql \
	src/online/small.sql \
	src/online/constraints.sql \
	src/online/blockers.sql \
	src/online/locks.sql \
	src/online/work_tables.sql \
	src/online/copy.sql \
	src/online/capture.sql \
	src/online/apply.sql \
	src/online/ddl.sql \
	src/online/wait.sql \
	src/online/switch.sql \
	src/online/validate.sql \
	src/online/progress.sql \
	src/online/abandon.sql \
	src/finish.sql

# A choice of the core's tests reaches this file too, so ours have other variables.
ADOPT_REGRESS = $(basename $(notdir $(call files,sql/*.sql)))
ADOPT_PROVE_TESTS = t/*.pl
override REGRESS := $(ADOPT_REGRESS)
override PROVE_TESTS := $(ADOPT_PROVE_TESTS)
override TAP_TESTS := $(if $(ADOPT_PROVE_TESTS),1)
REGRESS_OPTS = --load-extension=snowflake --load-extension=snowflake_adopt

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PGXS neither follows headers nor makes folders for an out-of-tree build.
$(OBJS): $(call files,src/*/*.h) $(ROOT)../src/base/compat.h $(ROOT)../src/base/version.h | objdirs

snowflake_adopt--2.0.sql: $(SCRIPT_PARTS)
	cat $^ >$@

.PHONY: objdirs

objdirs:
	@$(MKDIR_P) $(sort $(dir $(OBJS)))
