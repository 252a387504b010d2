// One launch of a test kernel, and the memory that it starts from. Shared by the harness, the CPU
// oracle and the kernels.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  INPUT_WORDS = 1024,
  TABLE_WORDS = 64, // in each of the variables `table`, `constants` and `counters`
  SUM_WORDS = 64,
  GUARD_WORDS = 4096, // after the last thread's output, where surplus threads would write
};

// Passed by value, with members of every alignment.
typedef struct {
  uint8_t small;
  uint64_t wide;
  float scale;
  uint16_t steps[5];
} settings;

#ifndef __CUDACC__
#include "retile/retile.h"

// Read from: KERNEL GRID(3) BLOCK(3) SHARED FOLD SPLIT VIRTUAL REGISTERS COROUTINES NAME
typedef struct {
  char kernel[128];
  cg_shape shape;
  bool fold;
  cg_retile_force force;
  char name[512]; // the oracle's result is in NAME.expected, and the new PTX goes to NAME.ptx
} trial;

typedef struct {
  uint32_t input[INPUT_WORDS], table[TABLE_WORDS], constants[TABLE_WORDS];
  uint32_t n;
  settings p;
  uint8_t tail;
} trial_inputs;

// Reads the next line of standard input.
bool trial_read(trial *t);
const trial_inputs *trial_get_inputs(void);

// A result is `counters`, then the sums, a word for each thread, and the guard. All start as zero.
size_t trial_count_result_words(const trial *t);
#endif
