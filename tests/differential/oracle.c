// Runs test kernels on the CPU as a GPU without limits would, and writes each trial's expected
// result, as NAME.overflow if it left a shared array. Each CUDA thread is a coroutine. It is linked
// with the generated kernels, compiled as C.
#undef _FORTIFY_SOURCE // which takes a jump to another stack for a bug
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "dialect.h"

enum { MAX_THREADS = 16384, STACK_BYTES = 32768, DYNAMIC_WORDS = 65536 };

cg_dim3 threadIdx, blockIdx, blockDim, gridDim;
uint32_t table[TABLE_WORDS], counters[TABLE_WORDS], constants[TABLE_WORDS], dynamic[DYNAMIC_WORDS];

typedef enum { READY, AT_BARRIER, AT_WARP_OPERATION, FINISHED } thread_state;

typedef struct {
  jmp_buf resume; // swapcontext would make a system call at each switch
  void *stack;
  thread_state state;
  uint32_t mask, value;
  rendezvous group;
} thread;

static thread threads[MAX_THREADS], *current;
static jmp_buf scheduler;
static const oracle_kernel *kernel;
static const trial_inputs *inputs;
static uint32_t *result;
static bool overflowed;

static void exit_with_error(const char *problem, const char *subject) {
  fprintf(stderr, "oracle: %s: %s\n", problem, subject);
  exit(1);
}

static const rendezvous *suspend_thread(thread_state state, uint32_t mask, uint32_t value) {
  current->state = state;
  current->mask = mask;
  current->value = value;
  if (!_setjmp(current->resume))
    _longjmp(scheduler, 1);
  return &current->group;
}

const rendezvous *wait_for_block(bool vote) { return suspend_thread(AT_BARRIER, 0, vote); }

const rendezvous *wait_for_warp(uint32_t mask, uint32_t value) {
  return suspend_thread(AT_WARP_OPERATION, mask, value);
}

size_t check_index(int64_t index, size_t count) {
  overflowed |= (uint64_t)index >= count;
  return (uint64_t)index < count ? (size_t)index : 0;
}

static void enter_kernel(void) {
  for (;;) {
    uint32_t *sums = result + TABLE_WORDS;
    kernel->run(sums + SUM_WORDS, inputs->input, sums, inputs->n, inputs->p, inputs->tail);
    suspend_thread(FINISHED, 0, 0);
  }
}

static void run_thread(uint32_t index) {
  current = &threads[index];
  threadIdx = (cg_dim3){index % blockDim.x, index / blockDim.x % blockDim.y,
                        index / blockDim.x / blockDim.y};
  if (_setjmp(scheduler))
    return;
  if (current->stack)
    _longjmp(current->resume, 1);
  static ucontext_t start;
  getcontext(&start);
  current->stack = malloc(STACK_BYTES);
  if (!current->stack)
    exit_with_error("out of memory", kernel->name);
  start.uc_stack = (stack_t){.ss_sp = current->stack, .ss_size = STACK_BYTES};
  makecontext(&start, enter_kernel, 0);
  setcontext(&start);
}

// Lets the lanes in `mask` go on, if each has arrived or finished.
static bool release_lanes(thread *warp, uint32_t lanes, uint32_t mask) {
  rendezvous group = {0};
  for (uint32_t lane = 0; lane < lanes; lane++) {
    if (!(mask >> lane & 1) || warp[lane].state == FINISHED)
      continue;
    if (warp[lane].state != AT_WARP_OPERATION || warp[lane].mask != mask)
      return false;
    group.lanes |= 1U << lane;
    group.values[lane] = warp[lane].value;
  }
  for (uint32_t lane = 0; lane < lanes; lane++) {
    if (group.lanes >> lane & 1) {
      warp[lane].group = group;
      warp[lane].state = READY;
    }
  }
  return true;
}

static void run_warp_to_barrier(uint32_t first, uint32_t lanes) {
  thread *warp = &threads[first];
  for (bool moved = true; moved;) {
    moved = false;
    for (uint32_t lane = 0; lane < lanes; lane++)
      if (warp[lane].state == READY)
        run_thread(first + lane);
    for (uint32_t lane = 0; lane < lanes; lane++)
      if (warp[lane].state == AT_WARP_OPERATION)
        moved |= release_lanes(warp, lanes, warp[lane].mask);
  }
}

// False once every thread has finished.
static bool release_barrier(uint32_t count) {
  uint32_t arrived_count = 0, true_count = 0;
  for (thread *t = threads; t < threads + count; t++) {
    if (t->state == AT_WARP_OPERATION)
      exit_with_error("the kernel deadlocks", kernel->name);
    arrived_count += t->state == AT_BARRIER;
    true_count += t->state == AT_BARRIER && t->value;
  }
  for (thread *t = threads; t < threads + count; t++) {
    if (t->state == AT_BARRIER) {
      t->group.arrived_count = arrived_count;
      t->group.true_count = true_count;
      t->state = READY;
    }
  }
  return arrived_count;
}

static void run_block(void) {
  uint32_t count = THREADS;
  for (uint32_t i = 0; i < count; i++)
    threads[i].state = READY;
  do {
    for (uint32_t first = 0; first < count; first += CG_WARP_SIZE)
      run_warp_to_barrier(first, CG_MIN(count - first, CG_WARP_SIZE));
  } while (release_barrier(count));
}

static void run_grid(const trial *t) {
  for (kernel = oracle_kernels; kernel->name && strcmp(kernel->name, t->kernel) != 0; kernel++)
    ;
  if (!kernel->name || cg_get_volume(t->shape.block) > MAX_THREADS)
    exit_with_error("no such kernel, or too many threads", t->kernel);
  overflowed = false;
  blockDim = t->shape.block;
  gridDim = t->shape.grid;
  memset(counters, 0, sizeof counters);
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++)
        run_block();
  memcpy(result, counters, sizeof counters);
}

int main(void) {
  inputs = trial_get_inputs();
  memcpy(table, inputs->table, sizeof table);
  memcpy(constants, inputs->constants, sizeof constants);
  for (trial t; trial_read(&t);) {
    size_t words = trial_count_result_words(&t);
    result = calloc(words, sizeof *result);
    if (!result)
      exit_with_error("out of memory", t.name);
    run_grid(&t);
    char path[sizeof t.name + sizeof ".expected"];
    snprintf(path, sizeof path, "%s.%s", t.name, overflowed ? "overflow" : "expected");
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(result, sizeof *result, words, file) != words || fclose(file))
      exit_with_error("cannot write", path);
    free(result);
  }
  return 0;
}
