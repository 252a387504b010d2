// The runtime's launch calls. Before CUDA 13 they reject an illegal shape without calling the
// driver. A launch that does reach the driver is left to the driver hooks.
#pragma once

#include "base/hash.h"
#include "base/loader.h"
#include "hooks/runtime_call.h"
#include "state/thread.h"

// The last two parameters of cudaLaunchKernel, which both ABIs pass as they pass this union. The
// array makes GCC treat it as a block of memory, and a tail call then leaves it where it is.
typedef union {
  struct {
    size_t shared_bytes;
    void *stream;
  };
  uint32_t halves[3]; // little-endian
} cg_launch_tail;

// Both ABIs pass a dim3 as two words, and compilers copy words faster than a structure.
#define CG_RUNTIME_PARAMETERS_PLAIN                                                                \
  const void *host, uint64_t grid_xy, uint32_t grid_z, uint64_t block_xy, uint32_t block_z,        \
      void **parameters, cg_launch_tail tail
#define CG_RUNTIME_PARAMETERS_COOPERATIVE CG_RUNTIME_PARAMETERS_PLAIN
#define CG_RUNTIME_PARAMETERS_CONFIGURED                                                           \
  const cg_runtime_config *config, const void *host, void **parameters

typedef int cg_runtime_launch_function(CG_RUNTIME_PARAMETERS_PLAIN);
typedef int cg_runtime_configured_function(CG_RUNTIME_PARAMETERS_CONFIGURED);

CG_ALWAYS_INLINE cg_dim3 cg_unpack_dim3(uint64_t xy, uint32_t z) {
  return (cg_dim3){(uint32_t)xy, (uint32_t)(xy >> 32), z};
}

#define CG_PACK_DIM3(size) ((uint64_t)(size).y << 32 | (size).x), (size).z

// These limits are the same on every GPU.
CG_ALWAYS_INLINE bool cg_is_legal_grid(cg_dim3 grid) {
  return (int32_t)grid.x > 0 && grid.y - 1 < 65535 && grid.z - 1 < 65535;
}

// A cheaper test, for the fast path: grid x is at most 2^30, y and z are at most 2^15, and the
// shared memory size, of which this takes the high half, has 32 bits.
CG_ALWAYS_INLINE bool cg_is_small_launch(uint64_t grid_xy, uint32_t grid_z, uint32_t shared_high) {
  return !((grid_z - 1) >> 15 | shared_high) &&
         !((grid_xy - UINT64_C(0x100000001)) & UINT64_C(0xffff8000c0000000));
}

CG_ALWAYS_INLINE size_t cg_get_accepted_index(const void *host, uint64_t block_xy) {
  static_assert(CG_ACCEPTED_LAUNCHES == 1 << (32 - 23), "the shift selects a slot");
  return (uint32_t)((uintptr_t)host + block_xy) * CG_HASH_MULTIPLIER_32 >> 23;
}

// Never 0, which an empty slot has. It changes when a library is unloaded.
CG_ALWAYS_INLINE uintptr_t cg_make_accepted_key(const cg_thread *thread, cg_runtime_id id,
                                                const void *host) {
  return (uintptr_t)host + (uintptr_t)thread->context + CG_LOAD_RELAXED(cg_unload_salt) + id + 1;
}

// Returns whether a runtime has accepted this kernel and block before, in this context.
CG_ALWAYS_INLINE bool cg_find_accepted_launch(cg_runtime_id id, const void *host, uint64_t block_xy,
                                              uint32_t block_z, const cg_accepted_launch **known) {
  const cg_thread *thread = cg_fast_path_thread;
  uintptr_t key = cg_make_accepted_key(thread, id, host);
  const char *base = (const char *)thread + cg_get_accepted_index(host, block_xy) * sizeof **known;
  CG_KEEP_IN_REGISTER(base);
  *known = (const cg_accepted_launch *)(base + offsetof(cg_thread, runtimes.accepted));
  return (*known)->key == key && (*known)->block_xy == block_xy && (*known)->block_z == block_z;
}

// These forward the launch to `target`, diagnose a failure and return the error for the program.
// `target` is NULL if the process has no such function.
int cg_on_runtime_launch(CG_RUNTIME_PARAMETERS_PLAIN, cg_runtime_id id, void *target);
int cg_on_configured_runtime_launch(CG_RUNTIME_PARAMETERS_CONFIGURED, cg_runtime_id id,
                                    void *target);
