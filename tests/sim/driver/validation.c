// Validates a launch, with the real driver's error codes.
#include "driver.h"

// A multiprocessor has four partitions, each with its own registers, allocated 256 at a time.
enum { PARTITIONS = 4, REGISTER_UNIT = 256, PORTABLE_CLUSTER_SIZE = 8, MAX_CLUSTER_SIZE = 16 };

static uint32_t count_resident_warps(uint32_t register_file, CUfunction function) {
  uint32_t per_warp =
      cg_round_up((uint64_t)function->limits.registers * CG_WARP_SIZE, REGISTER_UNIT);
  return register_file / PARTITIONS / CG_MAX(per_warp, REGISTER_UNIT) * PARTITIONS;
}

static uint32_t get_register_thread_limit(CUfunction function) {
  return count_resident_warps(sim_get_function_device(function)->registers_per_block, function) *
         CG_WARP_SIZE;
}

static uint32_t get_declared_thread_limit(CUfunction function) {
  uint32_t bound = function->limits.launch_bounds,
           limit = sim_get_function_device(function)->max_threads;
  return bound ? CG_MIN(bound, limit) : limit;
}

uint32_t sim_get_max_block_threads(CUfunction function) {
  return CG_MIN(get_register_thread_limit(function), get_declared_thread_limit(function));
}

// Mode 1 allows the portable size, 2 the opt-in size, and higher modes the oversized one.
static bool fits_shared_mode(CUfunction function, uint64_t bytes, int mode) {
  const cg_device *device = sim_get_function_device(function);
  uint32_t limit = mode == 1   ? device->shared_per_block
                   : mode == 2 ? device->shared_opt_in
                               : SIM_OVERSIZED_SHARED_BYTES;
  return bytes + function->limits.static_shared <= limit;
}

static bool fits_shared(CUfunction function, uint64_t bytes) {
  return !bytes || bytes <= (uint64_t)sim_get_attribute(
                                function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

uint32_t sim_compute_occupancy(CUfunction function, uint64_t threads, uint64_t shared) {
  const cg_device *device = sim_get_function_device(function);
  if (threads > sim_get_max_block_threads(function) || !fits_shared(function, shared))
    return 0;
  uint64_t warps = cg_divide_up(threads, CG_WARP_SIZE);
  uint64_t resident_warps = CG_MIN(device->threads_per_sm / CG_WARP_SIZE,
                                   count_resident_warps(device->registers_per_sm, function));
  uint64_t blocks = CG_MIN(device->blocks_per_sm, resident_warps / warps);
  shared = cg_round_up(shared + function->limits.static_shared + device->shared_reserved,
                       device->sm >= 80 ? 128 : 256);
  return shared ? CG_MIN(blocks, device->shared_per_sm / shared) : blocks;
}

static bool is_within(cg_dim3 size, cg_dim3 limit) {
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

static CUresult validate_cluster(CUfunction function, const cg_shape *shape) {
  cg_dim3 required = function->limits.required_cluster, grid = shape->grid;
  cg_dim3 cluster = shape->cluster.x ? shape->cluster : required;
  if (!cluster.x)
    return function->limits.cluster_must_be_set ? CUDA_ERROR_INVALID_CLUSTER_SIZE : CUDA_SUCCESS;
  bool allows_non_portable_size =
      sim_get_attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  uint64_t max_size = allows_non_portable_size ? MAX_CLUSTER_SIZE : PORTABLE_CLUSTER_SIZE;
  if (!sim_get_function_device(function)->cluster_launch)
    max_size = 1;
  bool is_legal = cg_get_volume(cluster) - 1 < max_size && grid.x % cluster.x == 0 &&
                  grid.y % cluster.y == 0 && grid.z % cluster.z == 0 &&
                  (!required.x || cg_dim3_is_equal(cluster, required));
  return is_legal ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

static CUresult validate_cooperative_launch(CUfunction function, const cg_shape *shape) {
  const cg_device *device = sim_get_function_device(function);
  if (!device->cooperative_launch)
    return CUDA_ERROR_NOT_SUPPORTED;
  uint64_t resident =
      (uint64_t)device->multiprocessors *
      sim_compute_occupancy(function, cg_get_volume(shape->block), shape->shared_bytes);
  return cg_get_volume(shape->grid) <= resident ? CUDA_SUCCESS
                                                : CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
}

CUresult sim_validate_launch(CUfunction function, const cg_shape *shape, int shared_mode) {
  if (sim.is_unlimited)
    return CUDA_SUCCESS;
  const cg_device *device = sim_get_function_device(function);
  cg_dim3 required = function->limits.required_block;
  uint64_t threads = cg_get_volume(shape->block);
  TRY(sim_require(is_within(shape->grid, device->max_grid) &&
                  is_within(shape->block, device->max_block) &&
                  threads <= get_declared_thread_limit(function) &&
                  (!required.x || cg_dim3_is_equal(shape->block, required))));
  if (shape->cooperative)
    TRY(validate_cooperative_launch(function, shape));
  if (shared_mode ? !fits_shared_mode(function, shape->shared_bytes, shared_mode)
                  : !fits_shared(function, shape->shared_bytes))
    return sim_log_error(CUDA_ERROR_INVALID_VALUE, "Too much dynamic shared memory");
  if (threads > get_register_thread_limit(function))
    return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  TRY(validate_cluster(function, shape));
  return sim.launch_error;
}
