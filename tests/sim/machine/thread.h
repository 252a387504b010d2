// A running block and its threads, as the instructions see them.
#pragma once

#include <string.h>

#include "heap.h"
#include "program.h"

// What registers, local and shared memory hold before they are written.
#define SIM_POISON 0xdbdbdbdbdbdbdbdbULL

typedef enum { SIM_RUNNING, SIM_AT_WARP_OPERATION, SIM_AT_BARRIER, SIM_EXITED } sim_thread_state;

typedef struct {
  const sim_routine *routine;
  const sim_instruction *resume_at; // in a caller's frame
  size_t first_slot, first_byte;
} sim_frame;

typedef struct {
  sim_kernel *kernel;
  const char *parameters;
  char *shared; // indexed from SIM_SHARED_START
  size_t shared_bytes;
  sim_region recent; // of global memory
  sim_thread *threads;
  size_t thread_count;
  sim_outcome outcome;
} sim_block;

struct sim_thread {
  const sim_instruction *next;
  uint64_t *slots; // of the current frame
  sim_thread_state state;
  uint32_t step_count; // in this time slice
  bool carry;
  sim_block *block;
  sim_frame frame, *callers;
  size_t depth;
  uint64_t *stack;
  char *local;
  size_t stack_capacity, local_capacity;
  uint64_t specials[SIM_SPECIAL_COUNT];
};

// In a step: the slot of the nth operand. Bits above the type's width mean nothing.
#define OPERAND(n) (thread->slots[instruction->operands[n]])

// Runs the thread until it waits or its time slice ends.
void sim_resume(sim_thread *thread);

// Defines execute_NAME, and the step NAME, which executes it and jumps to the next step. A step
// makes as few calls and returns as it can, because each is slow when qemu runs the simulator.
#define SIM_STEP(name)                                                                             \
  static sim_step execute_##name;                                                                  \
  [[gnu::flatten]] static void name(sim_thread *thread, const sim_instruction *instruction) {      \
    execute_##name(thread, instruction);                                                           \
    sim_resume(thread);                                                                            \
  }                                                                                                \
  static void execute_##name(sim_thread *thread, const sim_instruction *instruction)

static inline uint64_t sim_extend_bits(uint64_t value, unsigned bits, bool is_signed) {
  unsigned spare = 64 - bits;
  return is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

// The nth operand as a value of the instruction's type.
static inline uint64_t sim_get_integer(const sim_thread *thread, const sim_instruction *instruction,
                                       unsigned n) {
  return sim_extend_bits(OPERAND(n), instruction->bits, instruction->is_signed);
}

static inline bool sim_get_predicate(const sim_thread *thread, const sim_instruction *instruction,
                                     unsigned n) {
  return (OPERAND(n) ^ instruction->negated >> n) & 1;
}

static inline bool sim_is_less(const sim_instruction *instruction, uint64_t a, uint64_t b) {
  return instruction->is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static inline double sim_to_double(uint64_t value, unsigned bits) {
  union {
    uint64_t bits;
    float single;
    double twice;
  } as = {value};
  return bits == 32 ? as.single : as.twice;
}

static inline uint64_t sim_from_double(double value, unsigned bits) {
  union {
    uint64_t bits;
    float single;
    double twice;
  } as = {0};
  if (bits == 32)
    as.single = (float)value;
  else
    as.twice = value;
  return as.bits;
}

// The nth operand as a float of the instruction's type, flushed to zero if it says so.
double sim_get_float(const sim_thread *thread, const sim_instruction *instruction, unsigned n);

// Kills the kernel.
void sim_fault(sim_thread *thread, sim_outcome outcome);

// The host's address of some bytes, or NULL after a fault.
void *sim_access(sim_thread *thread, cg_ptx_space space, uint64_t address, size_t size);

// Makes `routine` the current frame, above the one that is.
void sim_enter(sim_thread *thread, const sim_routine *routine);

// Runs vprintf and its like, and returns the result.
uint64_t sim_call_builtin(sim_thread *thread, const char *name, const uint64_t *arguments);

// These let waiting threads go on, and return whether any could.
bool sim_release_warp(sim_thread *lanes, unsigned count);
bool sim_release_barriers(sim_block *block);
