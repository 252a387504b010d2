// Computes each kernel's expected output on the host.
#include "script.h"

typedef struct {
  const struct job *work;
  uint64_t index, block;
  uint32_t local_index, block_size;
} thread_position;

static uint32_t mix_position(uint32_t hash, uint64_t index, const uint32_t size[3]) {
  if (size[0] && size[1])
    hash = mix3(hash, index % size[0], index / size[0] % size[1], index / size[0] / size[1]);
  return mix3(hash, size[0], size[1], size[2]);
}

static uint32_t expect_zero(thread_position position) { return 0 * position.index; }

static uint32_t expect_numbered(thread_position position) { return position.index + 1; }

static uint32_t expect_ids(thread_position position) {
  return mix_position(mix_position(position.work->salt, position.local_index, script_state.block),
                      position.block, script_state.grid);
}

static uint32_t expect_variables(thread_position position) {
  return script_state.factor * position.local_index + script_state.offset;
}

static uint32_t expect_warp_votes(thread_position position) {
  uint32_t ballot = 0;
  for (uint32_t lane = 0; lane < 32; lane++)
    ballot |= (uint32_t)((position.local_index / 32 * 32 + lane) % 3 == 0) << lane;
  return mix(position.local_index ^ 5, ballot);
}

static uint32_t expect_high_register_kernel(thread_position position) {
  return hash_with_many_registers(position.local_index, position.work->rounds);
}

static uint32_t expect_staged(thread_position position) {
  return position.work->shared_words - 1 - position.local_index % position.work->shared_words;
}

static uint32_t expect_mirrored(thread_position position) {
  return (position.block + 1) * position.block_size - 1 - position.local_index;
}

static uint32_t expect_block_sums(thread_position position) {
  uint64_t size = position.block_size;
  return position.block * size * size + size * (size - 1) / 2;
}

static uint32_t expect_early_return(thread_position position) {
  uint32_t active_count = position.block_size - position.block_size / 3;
  return position.local_index < active_count ? active_count / 2 : 0;
}

static uint32_t expect_per_warp_table(thread_position position) {
  return position.local_index / 32 * 32;
}

#define KERNEL_ROW(name, expected) {#name, expect_##expected},
static const struct {
  const char *name;
  uint32_t (*output)(thread_position position);
} kernels[] = {KERNELS(KERNEL_ROW)};

const char *get_kernel_name(enum kernel kernel) { return kernels[kernel].name; }

uint32_t get_expected_output(const struct job *work, uint64_t index) {
  uint32_t size = script_state.block[0] * script_state.block[1] * script_state.block[2];
  size = size ? size : 1;
  return kernels[script_state.kernel].output(
      (thread_position){work, index, index / size, index % size, size});
}
