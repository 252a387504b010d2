// measure kernels MODULE [GLOB]   device time of repaired launches against hand-made legal ones
// measure first MODULE KERNEL     how long a process's first repair takes
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../../tests/differential/gpu.h"
#include "problems.h"

enum {
  ELEMENTS = (1 << 24) + 1024,
  ROUNDS = 9,
  LAUNCHES = 20,         // between two events
  LARGE_SIZE = 1 << 19,  // elements; a larger problem gets a quarter of the launches
  DELAY_CYCLES = 500000, // long enough to queue them all
};

static gpu_module module;
static gpu_kernel delay;
static CUdeviceptr a, b, out;
static CUevent started, ended;
static float *expected, *actual;

typedef struct {
  gpu_kernel kernel;
  float microseconds[ROUNDS];
} candidate;

static double get_time_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static CUdeviceptr make_random_array(uint32_t state) {
  for (size_t i = 0; i < ELEMENTS; i++) {
    state = state * 1664525U + 1013904223U;
    actual[i] = (float)(state >> 27);
  }
  CUdeviceptr array;
  GPU(cuMemAlloc(&array, ELEMENTS * sizeof *actual));
  GPU(cuMemcpyHtoD(array, actual, ELEMENTS * sizeof *actual));
  return array;
}

static void set_up(void) {
  expected = malloc(ELEMENTS * sizeof *expected);
  actual = malloc(ELEMENTS * sizeof *actual);
  if (!expected || !actual)
    gpu_fail("out of memory");
  a = make_random_array(1);
  b = make_random_array(2);
  GPU(cuMemAlloc(&out, ELEMENTS * sizeof *actual));
  GPU(cuEventCreate(&started, 0));
  GPU(cuEventCreate(&ended, 0));
  delay = gpu_get_original(&module, "delay", (cg_shape){.grid = {1, 1, 1}, .block = {1, 1, 1}});
}

static cg_shape get_shape(version v, cg_dim3 size) {
  cg_dim3 covers = v.covers.x ? v.covers : v.block;
  cg_dim3 grid = {cg_divide_up(size.x, covers.x), cg_divide_up(size.y, covers.y),
                  cg_divide_up(size.z, covers.z)};
  return (cg_shape){.grid = v.swaps_grid ? (cg_dim3){grid.y, grid.x, grid.z} : grid,
                    .block = v.block};
}

static CUresult launch_kernel(const gpu_kernel *kernel, cg_dim3 size) {
  void *parameters[GPU_MAX_PARAMETERS] = {&a, &b, &out, &size.x, &size.y, &size.z};
  return gpu_launch(kernel, parameters);
}

static void compute_result(const gpu_kernel *kernel, cg_dim3 size, float *result) {
  GPU(cuMemsetD32(out, 0, ELEMENTS));
  gpu_check(launch_kernel(kernel, size), "a launch");
  GPU(cuMemcpyDtoH(result, out, cg_get_volume(size) * sizeof *result));
}

static float time_launches(const gpu_kernel *kernel, cg_dim3 size) {
  long long cycles = DELAY_CYCLES;
  gpu_check(gpu_launch(&delay, (void *[GPU_MAX_PARAMETERS]){&cycles}), "the delay");
  GPU(cuEventRecord(started, nullptr));
  int launch_count = cg_get_volume(size) > LARGE_SIZE ? LAUNCHES / 4 : LAUNCHES;
  for (int i = 0; i < launch_count; i++)
    gpu_check(launch_kernel(kernel, size), "a launch");
  GPU(cuEventRecord(ended, nullptr));
  GPU(cuStreamSynchronize(nullptr));
  float milliseconds;
  GPU(cuEventElapsedTime(&milliseconds, started, ended));
  return milliseconds * 1000 / (float)launch_count;
}

static int compare_floats(const void *left, const void *is_correct) {
  float x = *(const float *)left, y = *(const float *)is_correct;
  return (x > y) - (x < y);
}

static float get_median(candidate *c) {
  qsort(c->microseconds, ROUNDS, sizeof *c->microseconds, compare_floats);
  return c->microseconds[ROUNDS / 2];
}

// The repaired kernel comes first. Interleaving spreads clock drift evenly.
static bool time_candidates(candidate *all, size_t count, cg_dim3 size) {
  bool agree = true;
  compute_result(&all[0].kernel, size, expected);
  for (size_t i = 1; i < count; i++) {
    compute_result(&all[i].kernel, size, actual);
    agree &= !memcmp(actual, expected, cg_get_volume(size) * sizeof *actual);
  }
  for (int round = 0; round < ROUNDS; round++)
    for (size_t i = 0; i < count; i++)
      all[i].microseconds[round] = time_launches(&all[i].kernel, size);
  return agree;
}

static const char *format_size(cg_dim3 d, cg_message *text) {
  cg_message_set(text, "%u", d.x);
  if (d.y > 1 || d.z > 1)
    cg_message_add(text, d.z > 1 ? "x%ux%u" : "x%u", d.y, d.z);
  return text->text;
}

static void print_times(candidate *all, size_t count, double repair_ms) {
  candidate *repaired = &all[0], *obvious = &all[1], *best = obvious;
  for (size_t i = 2; i < count; i++)
    if (get_median(&all[i]) < get_median(best))
      best = &all[i];
  int registers = 0, local_bytes = 0;
  CUfunction function = repaired->kernel.function;
  GPU(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
  GPU(cuFuncGetAttribute(&local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function));
  cg_message repaired_block, best_block;
  printf("%9.2f %9.2f %5.2fx %9.2f %5.2fx %-8s %-8s %4d %5d %6.0f", get_median(repaired),
         get_median(obvious), get_median(repaired) / get_median(obvious), get_median(best),
         get_median(repaired) / get_median(best),
         format_size(best->kernel.shape.block, &best_block),
         format_size(repaired->kernel.shape.block, &repaired_block), registers, local_bytes,
         repair_ms);
}

static bool measure_problem(const problem *p, cg_dim3 size) {
  candidate all[1 + MAX_FIXES];
  cg_message why;
  printf("%-18s %-11s ", p->kernel, format_size(size, &why));
  cg_shape requested = get_shape((version){.block = p->block}, size);
  gpu_kernel as_written = gpu_get_original(&module, p->kernel, requested);
  if (launch_kernel(&as_written, size) == CUDA_SUCCESS)
    gpu_fail("%s needs no repair", p->kernel);
  double before = get_time_ms();
  bool is_correct = gpu_repair(&module, p->kernel, requested, false, (cg_retile_force){0},
                               &all[0].kernel, &why) == GPU_REPAIRED;
  double repair_ms = get_time_ms() - before;
  if (is_correct) {
    size_t count = 1;
    for (const version *v = p->fixes; v < p->fixes + MAX_FIXES && v->block.x; v++)
      all[count++].kernel =
          gpu_get_original(&module, v->kernel ? v->kernel : p->kernel, get_shape(*v, size));
    is_correct = time_candidates(all, count, size);
    print_times(all, count, repair_ms);
    puts(is_correct ? "" : "  WRONG RESULT");
  } else {
    printf("not repaired: %s\n", why.text);
  }
  gpu_release(&all[0].kernel);
  fflush(stdout);
  return is_correct;
}

static bool measure_kernels(const char *glob) {
  set_up();
  printf("%s; microseconds a launch, the median of %d rounds\n", gpu.device.name, ROUNDS);
  printf("%-18s %-11s %9s %9s %6s %9s %6s %-8s %-8s %4s %5s %6s\n", "kernel", "size", "repaired",
         "obvious", "ratio", "best", "ratio", "its block", "ours", "regs", "local", "JIT ms");
  bool is_correct = true;
  for (const problem *p = problems; p < problems + problem_count; p++)
    for (size_t i = 0; i < CG_COUNT(p->sizes) && !fnmatch(glob, p->kernel, FNM_EXTMATCH); i++)
      is_correct &= measure_problem(p, p->sizes[i]);
  return is_correct;
}

// The second repair shows how much of the first was the driver loading its compiler.
static bool measure_first_repair(const char *name) {
  cg_shape shape = {.grid = {1, 1, 1}, .block = {64, 64, 1}};
  double milliseconds[2];
  for (size_t i = 0; i < CG_COUNT(milliseconds); i++) {
    gpu_kernel kernel;
    cg_message why;
    double before = get_time_ms();
    if (gpu_repair(&module, name, shape, false, (cg_retile_force){0}, &kernel, &why) !=
        GPU_REPAIRED)
      gpu_fail("%s", why.text);
    milliseconds[i] = get_time_ms() - before;
    gpu_release(&kernel);
  }
  printf("first repair of %s, in a fatbin of %zu KB: %.1f ms; again: %.1f ms\n", name,
         module.image.size / 1000, milliseconds[0], milliseconds[1]);
  return true;
}

int main(int argc, char **argv) {
  bool first = argc == 4 && !strcmp(argv[1], "first");
  if (!first && (argc < 3 || strcmp(argv[1], "kernels") != 0))
    gpu_fail("usage: measure kernels MODULE [GLOB], or measure first MODULE KERNEL");
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  gpu_open();
  module = gpu_load(argv[2]);
  return !(first ? measure_first_repair(argv[3]) : measure_kernels(argc > 3 ? argv[3] : "*"));
}
