# Each directory's rules are in its own build.mk. `make help` lists the targets.
VERSION := 0.1.0
BUILD ?= build
PATH := $(PATH):/usr/local/cuda/bin
PYTEST ?= pytest-3
RUN_TESTS = BUILD=$(abspath $(BUILD)) $(PYTEST) -n auto

include mk/toolchain.mk

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(CI),-Werror)
CG_CPPFLAGS := -D_GNU_SOURCE -DCUDAGUARD_VERSION='"$(VERSION)"' -Ishim -Iinclude
CG_CFLAGS := $(C_STANDARD) -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -pthread
COMPILE = $(CC) $(CG_CPPFLAGS) $(CPPFLAGS) $(CG_CFLAGS) $(WARNINGS) $(CFLAGS) $(LAST_CFLAGS)

# $(call objects,SOURCES)
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

.PHONY: all help test test-programs clean
.DELETE_ON_ERROR:
.SECONDARY:

all: ## build the library and the command

include $(wildcard shim/build.mk cli/build.mk testkernels/build.mk tests/*/build.mk \
                   bench/build.mk bench/*/build.mk) $(filter-out mk/toolchain.mk,$(wildcard mk/*.mk))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.S
	@mkdir -p $(@D)
	$(CC) $(CG_CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

test: all test-programs ## run the tests, on the simulator and on a GPU if there is one
	LIBRARY=$(abspath $(or $(TESTED_LIBRARY),$(LIBRARY))) $(RUN_TESTS) tests $(TESTFLAGS)

clean: ## remove the build directory
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 20

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
