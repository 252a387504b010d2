#include "trial.h"

#include <stdio.h>

bool trial_read(trial *t) {
  uint32_t fold, shared, coroutines;
  *t = (trial){0};
  cg_dim3 *grid = &t->shape.grid, *block = &t->shape.block;
  if (scanf("%127s %u %u %u %u %u %u %u %u %u %u %u %u %511[^\n]", t->kernel, &grid->x, &grid->y,
            &grid->z, &block->x, &block->y, &block->z, &shared, &fold, &t->force.split_threads,
            &t->force.virtual_threads, &t->force.max_registers, &coroutines, t->name) != 14)
    return false;
  t->shape.shared_bytes = shared;
  t->fold = fold;
  t->force.coroutines = coroutines;
  return true;
}

static void fill_random(uint32_t *words, size_t count, uint32_t state) {
  for (size_t i = 0; i < count; i++) {
    state = state * 1664525U + 1013904223U;
    words[i] = state ^ state >> 15;
  }
}

const trial_inputs *trial_get_inputs(void) {
  static trial_inputs inputs = {
      .n = 5, .p = {201, UINT64_C(0x123456789abcdef1), 0.75F, {3, 1, 4, 60000, 2}}, .tail = 77};
  fill_random(inputs.input, INPUT_WORDS, 1);
  fill_random(inputs.table, TABLE_WORDS, 2);
  fill_random(inputs.constants, TABLE_WORDS, 3);
  return &inputs;
}

size_t trial_count_result_words(const trial *t) {
  return TABLE_WORDS + SUM_WORDS + cg_get_volume(t->shape.grid) * cg_get_volume(t->shape.block) +
         GUARD_WORDS;
}
