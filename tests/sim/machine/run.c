// Running a grid: one block after another, and in a block each thread until it has to wait.
#include <stdlib.h>

#include "thread.h"

// The time slice is bounded, so that a spinning thread cannot starve the one that it waits for.
enum { TIME_SLICE = 4096, DYNAMIC_ALIGNMENT = 16 };
static const uint64_t MAX_BLOCK_INSTRUCTIONS = 1ULL << 30;

void sim_resume(sim_thread *thread) {
  while (thread->state == SIM_RUNNING && thread->step_count < TIME_SLICE) {
    const sim_instruction *instruction = thread->next++;
    thread->step_count++;
    if ((thread->slots[instruction->guard] & 1) != instruction->guard_negated)
      return instruction->step(thread, instruction);
  }
}

static uint64_t run_time_slice(sim_thread *thread) {
  thread->step_count = 0;
  if (thread->state == SIM_RUNNING)
    sim_resume(thread);
  return thread->step_count;
}

static uint64_t run_warp(sim_block *block, sim_thread *lanes, unsigned count) {
  uint64_t steps = 0;
  do {
    for (unsigned lane = 0; lane < count && !block->outcome; lane++)
      steps += run_time_slice(&lanes[lane]);
  } while (!block->outcome && sim_release_warp(lanes, count) &&
           steps < (uint64_t)TIME_SLICE * CG_WARP_SIZE);
  return steps;
}

static void check_all_exited(const sim_block *block) {
  for (size_t i = 0; i < block->thread_count; i++) {
    const sim_thread *thread = &block->threads[i];
    if (thread->state != SIM_EXITED)
      sim_die("deadlock in %s: thread %zu waits at %s%s", block->kernel->symbol->name, i,
              thread->next[-1].statement->opcode, thread->next[-1].statement->modifiers);
  }
}

// Returns the number of instructions run.
static uint64_t run_block(sim_block *block, uint64_t allowed) {
  for (uint64_t steps = 0, before;;) {
    before = steps;
    for (size_t first = 0; first < block->thread_count; first += CG_WARP_SIZE)
      steps += run_warp(block, &block->threads[first],
                        CG_MIN(CG_WARP_SIZE, block->thread_count - first));
    if (steps > allowed && !block->outcome)
      block->outcome = SIM_TIMEOUT;
    if (block->outcome)
      return steps;
    if (steps > MAX_BLOCK_INSTRUCTIONS)
      sim_die("%s seems to run for ever", block->kernel->symbol->name);
    if (!sim_release_barriers(block) && steps == before) {
      check_all_exited(block);
      return steps;
    }
  }
}

static void set_size(uint64_t *specials, cg_dim3 size) {
  specials[0] = size.x, specials[1] = size.y, specials[2] = size.z;
}

static cg_dim3 delinearize_index(uint64_t index, cg_dim3 size) {
  return (cg_dim3){index % size.x, index / size.x % size.y, index / size.x / size.y};
}

static void make_thread(sim_block *block, size_t index, const cg_shape *shape) {
  sim_thread *thread = &block->threads[index];
  uint64_t *specials = thread->specials;
  uint32_t own_bit = 1U << index % CG_WARP_SIZE;
  thread->block = block;
  set_size(&specials[SIM_TID], delinearize_index(index, shape->block));
  set_size(&specials[SIM_NTID], shape->block);
  set_size(&specials[SIM_NCTAID], shape->grid);
  specials[SIM_LANEID] = index % CG_WARP_SIZE;
  specials[SIM_WARPID] = index / CG_WARP_SIZE;
  specials[SIM_LANEMASK_EQ] = own_bit;
  specials[SIM_LANEMASK_LT] = own_bit - 1;
  specials[SIM_LANEMASK_LE] = own_bit | (own_bit - 1);
  specials[SIM_LANEMASK_GT] = ~(own_bit | (own_bit - 1));
  specials[SIM_LANEMASK_GE] = ~(own_bit - 1);
  specials[SIM_DYNAMIC_SHARED_SIZE] = shape->shared_bytes;
  specials[SIM_DYNAMIC_SHARED_START] = SIM_SHARED_START + block->shared_bytes - shape->shared_bytes;
}

static void start_block(sim_block *block, cg_dim3 block_index) {
  memset(block->shared, (uint8_t)SIM_POISON, block->shared_bytes);
  for (sim_thread *thread = block->threads; thread < block->threads + block->thread_count;
       thread++) {
    set_size(&thread->specials[SIM_CTAID], block_index);
    thread->state = SIM_RUNNING;
    thread->frame = (sim_frame){0};
    thread->depth = 0;
    sim_enter(thread, block->kernel->routines.items[0]);
  }
}

static void free_block(sim_block *block) {
  for (size_t i = 0; i < block->thread_count; i++) {
    free(block->threads[i].stack);
    free(block->threads[i].local);
    free(block->threads[i].callers);
  }
  free(block->threads);
  free(block->shared);
}

sim_outcome sim_run(const sim_entry *entry, const cg_shape *shape, const void *parameters,
                    uint64_t watchdog) {
  sim_block block = {.kernel = (sim_kernel *)entry,
                     .parameters = parameters,
                     .shared_bytes = cg_round_up(entry->limits.static_shared, DYNAMIC_ALIGNMENT) +
                                     shape->shared_bytes,
                     .thread_count = cg_get_volume(shape->block)};
  block.shared = sim_allocate(block.shared_bytes);
  block.threads = sim_allocate(block.thread_count * sizeof(sim_thread));
  for (size_t i = 0; i < block.thread_count; i++)
    make_thread(&block, i, shape);
  uint64_t allowed = watchdog ? watchdog : UINT64_MAX;
  for (uint64_t i = 0; i < cg_get_volume(shape->grid) && !block.outcome; i++) {
    start_block(&block, delinearize_index(i, shape->grid));
    allowed -= run_block(&block, allowed);
  }
  free_block(&block);
  return block.outcome;
}
