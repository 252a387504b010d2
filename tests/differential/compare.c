// compare MODULE SECONDS [RDC_PROGRAM] < TRIALS
// Repairs each trial's launch, and compares the result bit for bit with the untouched kernel's
// where the launch is legal and with the oracle's where there is one. Prints "ready", then a line
// for each trial: "same legal", "same illegal", "refused WHY", "wrong WHERE" or "error WHAT". An
// error or a trial that takes too long ends the program, since the context may be lost. With
// RDC_PROGRAM, a separately compiled build of the same source, repairs use the PTX of that.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu.h"
#include "trial.h"

typedef struct {
  gpu_module module;
  trial_inputs inputs;
  CUdeviceptr input, counters, sums;
  size_t capacity; // words at `sums`
} harness;

typedef struct {
  size_t words;
  uint32_t *oracle, *original, *repaired; // NULL where there is none
} results;

static CUdeviceptr get_variable_address(const harness *h, const char *name) {
  CUdeviceptr address;
  size_t size;
  GPU(cuModuleGetGlobal(&address, &size, h->module.handle, name));
  return address;
}

// The variables are set after loading, so a repair that kept its own copies would read zeros.
static void set_up(harness *h, const char *path) {
  gpu_open();
  *h = (harness){.module = gpu_load(path), .inputs = *trial_get_inputs()};
  h->counters = get_variable_address(h, "counters");
  GPU(cuMemAlloc(&h->input, sizeof h->inputs.input));
  GPU(cuMemcpyHtoD(h->input, h->inputs.input, sizeof h->inputs.input));
  GPU(cuMemcpyHtoD(get_variable_address(h, "table"), h->inputs.table, sizeof h->inputs.table));
  GPU(cuMemcpyHtoD(get_variable_address(h, "constants"), h->inputs.constants,
                   sizeof h->inputs.constants));
}

static void clear_output(harness *h, size_t words) {
  if (words > h->capacity) {
    if (h->sums)
      GPU(cuMemFree(h->sums));
    GPU(cuMemAlloc(&h->sums, words * sizeof(uint32_t)));
    h->capacity = words;
  }
  GPU(cuMemsetD32(h->sums, 0, words));
  GPU(cuMemsetD32(h->counters, 0, TABLE_WORDS));
}

static uint32_t *allocate_words(size_t words) {
  uint32_t *result = malloc(words * sizeof *result);
  if (!result)
    gpu_fail("out of memory");
  return result;
}

// NULL if the driver rejects the launch.
static uint32_t *run_kernel(harness *h, const gpu_kernel *kernel, size_t words) {
  clear_output(h, words - TABLE_WORDS);
  CUdeviceptr out = h->sums + SUM_WORDS * sizeof(uint32_t);
  void *parameters[GPU_MAX_PARAMETERS] = {&out,         &h->input,    &h->sums,
                                          &h->inputs.n, &h->inputs.p, &h->inputs.tail};
  if (gpu_launch(kernel, parameters) != CUDA_SUCCESS)
    return nullptr;
  gpu_check(gpu.cuStreamSynchronize(nullptr),
            kernel->module ? "the repaired kernel" : "the untouched kernel");
  uint32_t *result = allocate_words(words);
  GPU(cuMemcpyDtoH(result, h->counters, TABLE_WORDS * sizeof *result));
  GPU(cuMemcpyDtoH(result + TABLE_WORDS, h->sums, (words - TABLE_WORDS) * sizeof *result));
  return result;
}

static FILE *open_trial_file(const trial *t, const char *extension, const char *mode) {
  char path[sizeof t->name + 16];
  snprintf(path, sizeof path, "%s.%s", t->name, extension);
  return fopen(path, mode);
}

static uint32_t *read_oracle(const trial *t, size_t words) {
  FILE *file = open_trial_file(t, "expected", "rb");
  if (!file)
    return nullptr;
  uint32_t *result = allocate_words(words);
  if (fread(result, sizeof *result, words, file) != words || fclose(file))
    gpu_fail("%s.expected is cut short", t->name);
  return result;
}

static void save_ptx(const trial *t, const char *ptx) {
  FILE *file = open_trial_file(t, "ptx", "w");
  if (!file || fputs(ptx, file) < 0 || fclose(file))
    gpu_fail("cannot write %s.ptx", t->name);
}

static bool report_difference(const char *label, const uint32_t *got, const uint32_t *expected,
                              size_t words) {
  size_t count = 0, first = 0;
  for (size_t i = words; got && expected && i--;) {
    if (got[i] != expected[i]) {
      count++;
      first = i;
    }
  }
  if (!count)
    return false;
  const char *array = first < TABLE_WORDS               ? "counters"
                      : first < TABLE_WORDS + SUM_WORDS ? "sums"
                                                        : "out";
  size_t start =
      first < TABLE_WORDS ? 0 : TABLE_WORDS + (first < TABLE_WORDS + SUM_WORDS ? 0 : SUM_WORDS);
  printf("wrong %s: %zu words differ; %s[%zu] is %#x, not %#x\n", label, count, array,
         first - start, got[first], expected[first]);
  return true;
}

static void compare_results(const results *r) {
  if (!r->repaired)
    gpu_fail("the driver rejects the repaired launch");
  if (!r->original && !r->oracle)
    puts("wrong it ran to its end, but no result is right");
  else if (!report_difference("repaired", r->repaired, r->original ? r->original : r->oracle,
                              r->words))
    puts(r->original ? "same legal" : "same illegal");
}

static void run_trial(harness *h, const trial *t) {
  results r = {.words = trial_count_result_words(t)};
  gpu_kernel original = gpu_get_original(&h->module, t->kernel, t->shape), repaired = {0};
  r.oracle = read_oracle(t, r.words);
  r.original = run_kernel(h, &original, r.words);
  if (!report_difference("untouched, against the oracle", r.original, r.oracle, r.words)) {
    cg_message why;
    gpu_outcome outcome =
        gpu_repair(&h->module, t->kernel, t->shape, t->fold, t->force, &repaired, &why);
    if (outcome != GPU_REFUSED)
      save_ptx(t, repaired.retiled.ptx);
    if (outcome == GPU_REPAIRED) {
      r.repaired = run_kernel(h, &repaired, r.words);
      compare_results(&r);
    } else {
      printf("%s %s\n", outcome == GPU_REFUSED ? "refused" : "wrong", why.text);
    }
  }
  gpu_release(&repaired);
  free(r.oracle);
  free(r.original);
  free(r.repaired);
}

int main(int argc, char **argv) {
  if (argc != 3 && argc != 4)
    gpu_fail("usage: compare MODULE SECONDS [RDC_PROGRAM] < TRIALS");
  static harness h;
  set_up(&h, argv[1]);
  if (argc == 4)
    h.module.link_inputs = list_link_inputs(gpu_read_file(argv[3]));
  puts("ready");
  fflush(stdout);
  for (trial t; trial_read(&t); fflush(stdout)) {
    alarm((unsigned)strtoul(argv[2], nullptr, 10));
    run_trial(&h, &t);
  }
  return 0;
}
