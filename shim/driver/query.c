#include "driver/query.h"

#include <stdlib.h>

#include "check/occupancy.h"
#include "driver/api.h"

enum { NON_PORTABLE_CLUSTER = 16 };

// A CUdevice_attribute; 0 if the driver is too old to know it.
static uint32_t get_device_attribute(int ordinal, int number) {
  int value = 0;
  return CG_CUDA(cuDeviceGetAttribute, &value, number, ordinal) ? 0 : (uint32_t)value;
}

static bool read_device(int i, cg_device *device) {
  *device = (cg_device){
      .index = i,
      .sm = 10 * get_device_attribute(i, CG_DEVICE_COMPUTE_CAPABILITY_MAJOR) +
            get_device_attribute(i, CG_DEVICE_COMPUTE_CAPABILITY_MINOR),
      .multiprocessors = get_device_attribute(i, CG_DEVICE_MULTIPROCESSOR_COUNT),
      .max_threads = get_device_attribute(i, CG_DEVICE_MAX_THREADS_PER_BLOCK),
      .max_block = {get_device_attribute(i, CG_DEVICE_MAX_BLOCK_DIM_X),
                    get_device_attribute(i, CG_DEVICE_MAX_BLOCK_DIM_Y),
                    get_device_attribute(i, CG_DEVICE_MAX_BLOCK_DIM_Z)},
      .max_grid = {get_device_attribute(i, CG_DEVICE_MAX_GRID_DIM_X),
                   get_device_attribute(i, CG_DEVICE_MAX_GRID_DIM_Y),
                   get_device_attribute(i, CG_DEVICE_MAX_GRID_DIM_Z)},
      .registers_per_block = get_device_attribute(i, CG_DEVICE_MAX_REGISTERS_PER_BLOCK),
      .registers_per_sm = get_device_attribute(i, CG_DEVICE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .shared_per_block = get_device_attribute(i, CG_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK),
      .shared_opt_in = get_device_attribute(i, CG_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .shared_per_sm = get_device_attribute(i, CG_DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .shared_reserved = get_device_attribute(i, CG_DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK),
      .threads_per_sm = get_device_attribute(i, CG_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR),
      .blocks_per_sm = get_device_attribute(i, CG_DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .cooperative_launch = get_device_attribute(i, CG_DEVICE_COOPERATIVE_LAUNCH),
      .cluster_launch = get_device_attribute(i, CG_DEVICE_CLUSTER_LAUNCH),
  };
  device->shared_opt_in = CG_MAX(device->shared_opt_in, device->shared_per_block);
  if (!device->blocks_per_sm) // not reported before CUDA 11
    device->blocks_per_sm = device->sm < 50 || device->sm == 75 ? 16 : 32;
  return device->max_threads && !CG_CUDA(cuDeviceGetName, device->name, sizeof device->name - 1, i);
}

uint32_t cg_query_oversized_shared(const cg_device *device) {
  return get_device_attribute(device->index, CG_DEVICE_MAX_OVERSIZED_SHARED_MEMORY_PER_BLOCK);
}

const cg_device *cg_get_device(int ordinal) {
  static cg_device *devices[CG_MAX_DEVICES];
  if (ordinal < 0 || ordinal >= CG_MAX_DEVICES)
    return nullptr;
  cg_device *existing = __atomic_load_n(&devices[ordinal], __ATOMIC_ACQUIRE);
  if (existing)
    return existing;
  cg_device *device = malloc(sizeof *device);
  if (device && read_device(ordinal, device) &&
      __atomic_compare_exchange_n(&devices[ordinal], &existing, device, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE))
    return device; // NOLINT(clang-analyzer-unix.Malloc): `devices` owns it
  free(device);
  return existing;
}

const cg_device *cg_get_current_device(void) {
  int ordinal = -1;
  return CG_CUDA(cuCtxGetDevice, &ordinal) ? nullptr : cg_get_device(ordinal);
}

uint32_t cg_get_function_attribute(void *function, int number) {
  int value = 0;
  return CG_CUDA(cuFuncGetAttribute, &value, number, function) ? 0 : (uint32_t)value;
}

static void read_cluster_limits(void *function, cg_kernel_limits *limits) {
  limits->required_cluster = (cg_dim3){cg_get_function_attribute(function, CG_FUNCTION_CLUSTER_X),
                                       cg_get_function_attribute(function, CG_FUNCTION_CLUSTER_Y),
                                       cg_get_function_attribute(function, CG_FUNCTION_CLUSTER_Z)};
  limits->cluster_must_be_set =
      cg_get_function_attribute(function, CG_FUNCTION_CLUSTER_MUST_BE_SET);
  if (cg_get_function_attribute(function, CG_FUNCTION_NON_PORTABLE_CLUSTER))
    limits->max_cluster_size = NON_PORTABLE_CLUSTER;
}

bool cg_query_function_limits(void *function, const cg_device *device, const cg_shape *shape,
                              cg_kernel_limits *limits) {
  uint32_t max_threads = cg_get_function_attribute(function, CG_FUNCTION_MAX_THREADS);
  if (!max_threads)
    return false;
  *limits = (cg_kernel_limits){
      .registers = cg_get_function_attribute(function, CG_FUNCTION_REGISTERS),
      .static_shared = cg_get_function_attribute(function, CG_FUNCTION_STATIC_SHARED),
      .has_max_dynamic_shared = true,
      .max_dynamic_shared = cg_get_function_attribute(function, CG_FUNCTION_MAX_DYNAMIC_SHARED),
  };
  // The driver gives only the lower of the two limits.
  if (max_threads < cg_get_max_block_threads(device, limits))
    limits->launch_bounds = max_threads;
  if (device->cluster_launch)
    read_cluster_limits(function, limits);
  int blocks = 0;
  if (shape->cooperative && cg_get_volume(shape->block) <= max_threads &&
      !CG_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
               (int)cg_get_volume(shape->block), shape->shared_bytes))
    limits->blocks_per_sm = (uint32_t)blocks;
  return true;
}
