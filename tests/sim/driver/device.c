#include <stdio.h>

#include "driver.h"

CUresult sim_check_device(CUdevice device) {
  TRY(sim_check_initialized());
  return device >= 0 && device < sim.device_count
             ? CUDA_SUCCESS
             : sim_log_error(CUDA_ERROR_INVALID_DEVICE, "The device ordinal is out of range");
}

CUresult cuDeviceGetCount(int *count) {
  TRY(sim_check_initialized());
  *count = sim.device_count;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  TRY(sim_check_device(ordinal));
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  TRY(sim_check_device(device));
  snprintf(name, size, "%s", sim.devices[(unsigned)device].name);
  return CUDA_SUCCESS;
}

// X(attribute, its value for the device `d`). The others are 0.
#define ATTRIBUTES(X)                                                                              \
  X(TEXTURE_ALIGNMENT, SIM_TEXTURE_ALIGNMENT)                                                      \
  X(TEXTURE_PITCH_ALIGNMENT, SIM_TEXTURE_PITCH_ALIGNMENT)                                          \
  X(MAX_THREADS_PER_BLOCK, d->max_threads)                                                         \
  X(MAX_BLOCK_DIM_X, d->max_block.x)                                                               \
  X(MAX_BLOCK_DIM_Y, d->max_block.y)                                                               \
  X(MAX_BLOCK_DIM_Z, d->max_block.z)                                                               \
  X(MAX_GRID_DIM_X, d->max_grid.x)                                                                 \
  X(MAX_GRID_DIM_Y, d->max_grid.y)                                                                 \
  X(MAX_GRID_DIM_Z, d->max_grid.z)                                                                 \
  X(MAX_SHARED_MEMORY_PER_BLOCK, d->shared_per_block)                                              \
  X(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, d->shared_opt_in)                                           \
  X(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, d->shared_per_sm)                                        \
  X(RESERVED_SHARED_MEMORY_PER_BLOCK, d->shared_reserved)                                          \
  X(MAX_REGISTERS_PER_BLOCK, d->registers_per_block)                                               \
  X(MAX_REGISTERS_PER_MULTIPROCESSOR, d->registers_per_sm)                                         \
  X(MULTIPROCESSOR_COUNT, d->multiprocessors)                                                      \
  X(MAX_THREADS_PER_MULTIPROCESSOR, d->threads_per_sm)                                             \
  X(MAX_BLOCKS_PER_MULTIPROCESSOR, d->blocks_per_sm)                                               \
  X(COMPUTE_CAPABILITY_MAJOR, d->sm / 10)                                                          \
  X(COMPUTE_CAPABILITY_MINOR, d->sm % 10)                                                          \
  X(COOPERATIVE_LAUNCH, d->cooperative_launch)                                                     \
  X(CLUSTER_LAUNCH, d->cluster_launch)                                                             \
  X(KERNEL_EXEC_TIMEOUT, sim.watchdog != 0)                                                        \
  X(WARP_SIZE, CG_WARP_SIZE)                                                                       \
  X(TOTAL_CONSTANT_MEMORY, 65536)                                                                  \
  X(UNIFIED_ADDRESSING, 1)                                                                         \
  X(MANAGED_MEMORY, 1)                                                                             \
  X(CONCURRENT_MANAGED_ACCESS, !is_integrated)                                                     \
  X(INTEGRATED, is_integrated)                                                                     \
  X(CAN_MAP_HOST_MEMORY, 1)

#define ATTRIBUTE_ENTRY(name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value),

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  TRY(sim_check_device(device));
  if ((int)attribute == SIM_OVERSIZED_SHARED_ATTRIBUTE) {
    *value = SIM_OVERSIZED_SHARED_BYTES;
    return CUDA_SUCCESS;
  }
  TRY(sim_require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX));
  const cg_device *d = &sim.devices[(unsigned)device];
  bool is_integrated = strstr(d->name, "Jetson");
  const uint32_t values[CU_DEVICE_ATTRIBUTE_MAX] = {ATTRIBUTES(ATTRIBUTE_ENTRY)};
  *value = (int)values[attribute];
  return CUDA_SUCCESS;
}
