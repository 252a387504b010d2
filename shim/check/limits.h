// The limits that a launch is checked against.
#pragma once

#include "base/shape.h"

// A live GPU or a built-in profile.
typedef struct {
  char name[64];
  int index;   // the CUDA ordinal; -1 for a profile
  uint32_t sm; // 72 for sm_72
  uint32_t multiprocessors;
  uint32_t max_threads; // per block
  cg_dim3 max_block, max_grid;
  uint32_t registers_per_block, registers_per_sm;
  uint32_t shared_per_block; // without the opt-in
  uint32_t shared_opt_in;    // never less than shared_per_block
  uint32_t shared_per_sm;
  uint32_t shared_reserved; // reserved by the system in each block
  uint32_t threads_per_sm, blocks_per_sm;
  bool cooperative_launch, cluster_launch;
} cg_device;

// What is known of one kernel. Zero means unknown, or none.
typedef struct {
  uint32_t registers;     // per thread
  uint32_t launch_bounds; // threads per block, from __launch_bounds__
  cg_dim3 required_block; // from .reqntid
  uint32_t static_shared;
  bool has_max_dynamic_shared; // else the device's default, less static_shared, applies
  uint32_t max_dynamic_shared;
  uint32_t oversized_shared; // replaces the device's shared_opt_in, if a launch attribute asks
  // A launch attribute forbids a non-portable size, whatever the kernel's own attribute says.
  bool requires_portable_shared, requires_portable_cluster;
  cg_dim3 required_cluster;  // from __cluster_dims__
  bool cluster_must_be_set;  // the kernel needs a cluster size at launch
  uint32_t max_cluster_size; // 0: the portable limit of 8
  uint32_t blocks_per_sm;    // the driver's occupancy for this launch; 0: compute it
} cg_kernel_limits;

// The most shared memory that one block can have, static and dynamic together.
static inline uint32_t cg_get_shared_limit(const cg_device *device,
                                           const cg_kernel_limits *kernel) {
  return CG_MAX(device->shared_opt_in, kernel->oversized_shared);
}
