SOURCES = $(shell git ls-files --cached --others --exclude-standard $(1))
C_FILES = $(call SOURCES,'*.[ch]' '*.cu' '*.cuh' '*.def')
SCRIPTS = $(shell grep -lE '^.!/bin/(ba)?sh' $(call SOURCES)) cli/completion.bash
LINTERS := $(BUILD)/linters/bin

$(LINTERS)/ruff:
	python3 -m venv $(BUILD)/linters
	$(LINTERS)/pip install --quiet ruff==0.17.8 mypy==2.5.0 pytest

.PHONY: lint tidy format
# Only this header: clang cannot parse the rest of GCC's directory.
$(BUILD)/tidy/backtrace.h:
	mkdir -p $(@D) && cp $(call get_system_file,include/backtrace.h) $@

# clang-tidy cannot parse CUDA 13's device headers, so the .cu files are left out.
TIDY_FILES = $(filter %.c,$(or $(FILES),$(C_FILES)))
# $(call run_tidy,FILES,FLAGS), in batches, because starting clang-tidy is slow.
run_tidy = echo $(1) | xargs -r -n 8 | \
  xargs -P $(shell nproc) -I {} sh -c 'log=$$(clang-tidy-22 --quiet {} -- "$$@" 2>&1) || ! printf "%s\n" "$$log"' - $(2) \
  $(CG_CPPFLAGS) -idirafter $(BUILD)/tidy -I$(CALLS_OBJ) -std=gnu23 -fno-caret-diagnostics -isystem $(CUDA_HOME)/include

tidy: $(BUILD)/tidy/backtrace.h $(CALLS_OBJ)/signatures.inc ## run clang-tidy on FILES, or on every C file
	$(call run_tidy,$(filter cli/%,$(TIDY_FILES)),-iquote cli)
	$(call run_tidy,$(filter-out cli/%,$(TIDY_FILES)))

lint: tidy $(LINTERS)/ruff ## check the format and run the static analysers
	clang-format-22 --dry-run --Werror $(C_FILES)
	$(LINTERS)/ruff format --check .
	$(LINTERS)/ruff check .
	$(LINTERS)/mypy $(call SOURCES,'bench/*.py' 'python/*.py' 'packaging/*.py')
	shellcheck $(SCRIPTS)

format: $(LINTERS)/ruff ## format the C and the Python
	clang-format-22 -i $(C_FILES)
	$(LINTERS)/ruff check --quiet --fix-only .
	$(LINTERS)/ruff format .
