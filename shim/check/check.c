#include "check/check.h"

#include "check/axes.h"

static void add_violation(cg_verdict *verdict, cg_rule rule, char axis, uint64_t value,
                          uint64_t limit) {
  if (verdict->count < CG_COUNT(verdict->violations))
    verdict->violations[verdict->count++] = (cg_violation){rule, axis, value, limit};
}

static void check_nonzero(cg_verdict *verdict, cg_dim3 size) {
  for (int axis = 0; axis < CG_AXES; axis++)
    if (!cg_get_axis(size, axis))
      add_violation(verdict, CG_RULE_ZERO_DIM, cg_get_axis_name(axis), 0, 1);
}

static void check_within(cg_verdict *verdict, cg_rule rule, cg_dim3 size, cg_dim3 limit) {
  for (int axis = 0; axis < CG_AXES; axis++)
    if (cg_get_axis(size, axis) > cg_get_axis(limit, axis))
      add_violation(verdict, rule, cg_get_axis_name(axis), cg_get_axis(size, axis),
                    cg_get_axis(limit, axis));
}

static void check_required(cg_verdict *verdict, cg_rule rule, cg_dim3 size, cg_dim3 required) {
  for (int axis = 0; axis < CG_AXES && cg_dim3_is_set(required); axis++)
    if (cg_get_axis(size, axis) != cg_get_axis(required, axis))
      add_violation(verdict, rule, cg_get_axis_name(axis), cg_get_axis(size, axis),
                    cg_get_axis(required, axis));
}

static void check_registers(cg_verdict *verdict, uint64_t threads, const cg_device *device,
                            uint32_t registers) {
  // Registers are not the cause for a block that would be too large with any kernel.
  uint64_t legal_threads = CG_MIN(threads, device->max_threads);
  if (cg_get_block_registers(registers, legal_threads) > device->registers_per_block)
    add_violation(verdict, CG_RULE_REGISTERS, 0, cg_get_block_registers(registers, threads),
                  device->registers_per_block);
}

static void check_shared(cg_verdict *verdict, const cg_shape *shape, const cg_device *device,
                         const cg_kernel_limits *kernel) {
  uint64_t total = cg_get_total_shared_bytes(shape, kernel);
  uint32_t allowed = cg_get_max_dynamic_shared(device, kernel);
  uint32_t limit = cg_get_shared_limit(device, kernel);
  if (total > limit)
    add_violation(verdict, CG_RULE_SHARED_LIMIT, 0, total, limit);
  else if (shape->shared_bytes > allowed)
    add_violation(verdict, CG_RULE_SHARED_OPT_IN, 0, shape->shared_bytes, allowed);
}

static void check_cooperative(cg_verdict *verdict, const cg_shape *shape, const cg_device *device,
                              const cg_kernel_limits *kernel) {
  uint64_t blocks = cg_get_volume(shape->grid), per_sm = kernel->blocks_per_sm;
  if (!device->cooperative_launch) {
    add_violation(verdict, CG_RULE_COOPERATIVE, 0, blocks, 0);
    return;
  }
  if (!per_sm)
    per_sm = cg_compute_occupancy(device, cg_get_volume(shape->block), kernel->registers,
                                  cg_get_total_shared_bytes(shape, kernel))
                 .blocks;
  // Where not even one block fits, another rule gives the cause.
  if (per_sm && blocks > per_sm * device->multiprocessors)
    add_violation(verdict, CG_RULE_COOPERATIVE, 0, blocks, per_sm * device->multiprocessors);
}

static void check_cluster(cg_verdict *verdict, const cg_shape *shape, const cg_device *device,
                          const cg_kernel_limits *kernel) {
  cg_dim3 cluster = cg_get_cluster(shape, kernel);
  if (!cg_dim3_is_set(cluster)) {
    if (kernel->cluster_must_be_set)
      add_violation(verdict, CG_RULE_CLUSTER, 0, 0, 1);
    return;
  }
  uint64_t blocks = cg_get_volume(cluster);
  uint32_t limit = device->cluster_launch ? cg_get_max_cluster_size(kernel) : 1;
  if (!blocks || blocks > limit)
    add_violation(verdict, CG_RULE_CLUSTER, 0, blocks, limit);
  check_required(verdict, CG_RULE_CLUSTER, cluster, kernel->required_cluster);
  for (int axis = 0; axis < CG_AXES && blocks; axis++)
    if (cg_get_axis(shape->grid, axis) % cg_get_nonzero_axis(cluster, axis))
      add_violation(verdict, CG_RULE_CLUSTER, cg_get_axis_name(axis),
                    cg_get_axis(shape->grid, axis), cg_get_axis(cluster, axis));
}

void cg_check_launch(const cg_shape *shape, const cg_device *device, const cg_kernel_limits *kernel,
                     cg_verdict *verdict) {
  uint64_t threads = cg_get_volume(shape->block);
  verdict->count = 0;
  check_nonzero(verdict, shape->grid);
  check_nonzero(verdict, shape->block);
  check_within(verdict, CG_RULE_BLOCK_DIM, shape->block, device->max_block);
  if (threads > device->max_threads)
    add_violation(verdict, CG_RULE_BLOCK_THREADS, 0, threads, device->max_threads);
  check_within(verdict, CG_RULE_GRID_DIM, shape->grid, device->max_grid);
  if (kernel->launch_bounds && threads > kernel->launch_bounds)
    add_violation(verdict, CG_RULE_LAUNCH_BOUNDS, 0, threads, kernel->launch_bounds);
  check_required(verdict, CG_RULE_LAUNCH_BOUNDS, shape->block, kernel->required_block);
  check_registers(verdict, threads, device, kernel->registers);
  check_shared(verdict, shape, device, kernel);
  if (shape->cooperative)
    check_cooperative(verdict, shape, device, kernel);
  check_cluster(verdict, shape, device, kernel);
}

bool cg_verdict_has_rule(const cg_verdict *verdict, cg_rule rule) {
  for (size_t i = 0; i < verdict->count; i++)
    if (verdict->violations[i].rule == rule)
      return true;
  return false;
}

cg_dim3 cg_fit_block(cg_dim3 block, const cg_device *device, const cg_kernel_limits *kernel) {
  uint32_t threads = CG_MAX(cg_get_max_block_threads(device, kernel), 1);
  cg_dim3 requested = cg_get_min_dim3(block, device->max_block), fit = requested;
  if (cg_get_volume(requested) <= threads)
    return requested;
  for (uint32_t side = 1024; cg_get_volume(fit) > threads; side /= 2)
    fit = cg_get_min_dim3(requested, (cg_dim3){side, side, side});
  fit = cg_grow_axis(fit, 0, requested, threads);
  if (fit.x < requested.x && fit.x > CG_WARP_SIZE && fit.y * fit.z > 1)
    fit.x -= fit.x % CG_WARP_SIZE;
  fit = cg_grow_axis(fit, 1, requested, threads);
  return cg_grow_axis(fit, 2, requested, threads);
}
