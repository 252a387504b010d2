# The harness needs only the toolkit's cuda.h: it opens the driver, real or simulated, as it runs.
GPU_HARNESS := $(call objects,tests/differential/gpu.c)
COMPARE_OBJECTS := $(GPU_HARNESS) $(call objects,$(addprefix tests/differential/,compare.c trial.c))

$(COMPARE_OBJECTS): CG_CPPFLAGS += -isystem $(CUDA_HOME)/include

$(BUILD)/tests/compare: $(COMPARE_OBJECTS) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

test-programs: $(BUILD)/tests/compare

.PHONY: differential
differential: $(BUILD)/tests/compare ## on a GPU, compare thousands of retiled random kernels
	BUILD=$(abspath $(BUILD)) PYTHONPATH=tests python3 tests/differential/sweep.py plain --kernels 700
	BUILD=$(abspath $(BUILD)) PYTHONPATH=tests python3 tests/differential/sweep.py barrier --kernels 1520
	BUILD=$(abspath $(BUILD)) PYTHONPATH=tests python3 tests/differential/sweep.py limit --kernels 420
