// Describes the limits that a launch violated, with the numbers.
#include <inttypes.h>

#include "check/explain.h"

static void add_value(cg_message *out, uint64_t value) {
  cg_message_add(out, "%" PRIu64, value);
  if (cg_is_wrapped_negative(value))
    cg_message_add(out, " (%d as a signed number)", (int32_t)value);
}

static void describe_zero_axes(cg_message *out, const char *name, cg_dim3 size) {
  for (int axis = 0; axis < CG_AXES; axis++)
    if (!cg_get_axis(size, axis))
      cg_message_add(out, "%s%s.%c is 0", out->text[0] ? ", " : "", name, cg_get_axis_name(axis));
}

static void describe_zero_dim(const cg_checked_launch *launch, cg_message *out) {
  describe_zero_axes(out, "grid", launch->shape->grid);
  describe_zero_axes(out, "block", launch->shape->block);
  cg_message_add(out, "; every dimension must be at least 1");
}

static void describe_axis_limit(const char *name, const cg_violation *violation, cg_message *out) {
  cg_message_add(out, "%s.%c is ", name, violation->axis);
  add_value(out, violation->value);
  cg_message_add(out, "; the limit is %" PRIu64, violation->limit);
}

static void add_threads(cg_dim3 block, cg_message *out) {
  if (block.z > 1)
    cg_message_add(out, "%u x %u x %u = ", CG_XYZ(block));
  else if (block.y > 1)
    cg_message_add(out, "%u x %u = ", block.x, block.y);
  uint64_t threads = cg_get_volume(block);
  cg_message_add(out, "%s%" PRIu64 " threads per block", threads == UINT64_MAX ? "over " : "",
                 threads);
}

static void describe_launch_bounds(const cg_checked_launch *launch, const cg_violation *violation,
                                   cg_message *out) {
  if (violation->axis) {
    cg_message_add(out, "the block is " CG_DIM3 "; the kernel was compiled for exactly " CG_DIM3,
                   CG_XYZ(launch->shape->block), CG_XYZ(launch->kernel->required_block));
    return;
  }
  add_threads(launch->shape->block, out);
  cg_message_add(out, "; the kernel's __launch_bounds__ allows %" PRIu64, violation->limit);
}

static void describe_registers(const cg_checked_launch *launch, const cg_violation *violation,
                               cg_message *out) {
  uint32_t per_thread = launch->kernel->registers;
  uint64_t threads = cg_get_volume(launch->shape->block);
  cg_message_add(
      out,
      "%" PRIu64 " threads of %u registers each take %" PRIu64 " registers%s; "
      "the limit is %" PRIu64 " per block, enough for %u threads",
      threads, per_thread, violation->value,
      violation->value == cg_multiply_saturating(threads, per_thread) ? "" : " once rounded up",
      violation->limit, cg_get_max_threads_for_registers(launch->device, per_thread));
}

static void add_shared(const cg_checked_launch *launch, cg_message *out) {
  add_value(out, launch->shape->shared_bytes);
  cg_message_add(out, " bytes of dynamic shared memory");
  if (launch->kernel->static_shared)
    cg_message_add(out, " and %u of static", launch->kernel->static_shared);
}

static void describe_shared_opt_in(const cg_checked_launch *launch, const cg_violation *violation,
                                   cg_message *out) {
  add_shared(launch, out);
  cg_message_add(out, "; the kernel may have %" PRIu64 " dynamic %s", violation->limit,
                 launch->kernel->requires_portable_shared ? "in the launch's portable mode"
                                                          : "until it opts in to more");
}

static void describe_cooperative(const cg_checked_launch *launch, const cg_violation *violation,
                                 cg_message *out) {
  uint32_t multiprocessors = launch->device->multiprocessors;
  if (!violation->limit) {
    cg_message_add(out, "this GPU has no cooperative launch");
    return;
  }
  cg_message_add(out,
                 "a cooperative launch needs all %" PRIu64 " blocks resident at once; %" PRIu64
                 " fit (%" PRIu64 " on each of %u multiprocessors)",
                 violation->value, violation->limit, violation->limit / multiprocessors,
                 multiprocessors);
}

static void describe_cluster(const cg_checked_launch *launch, cg_message *out) {
  cg_dim3 size = cg_get_cluster(launch->shape, launch->kernel);
  cg_dim3 required = launch->kernel->required_cluster;
  if (!launch->device->cluster_launch)
    cg_message_add(out, "this GPU has no thread block clusters, which need sm_90 or later");
  else if (!cg_dim3_is_set(size))
    cg_message_add(out, "the kernel needs a cluster size, and the launch gives none");
  else if (!cg_get_volume(size))
    cg_message_add(out, "cluster " CG_DIM3 " has a dimension of 0", CG_XYZ(size));
  else if (cg_dim3_is_set(required) && !cg_dim3_is_equal(size, required))
    cg_message_add(out, "the cluster is " CG_DIM3 "; the kernel's __cluster_dims__ is " CG_DIM3,
                   CG_XYZ(size), CG_XYZ(required));
  else if (cg_get_volume(size) > cg_get_max_cluster_size(launch->kernel))
    cg_message_add(out, "cluster " CG_DIM3 " has %" PRIu64 " blocks; the limit is %u", CG_XYZ(size),
                   cg_get_volume(size), cg_get_max_cluster_size(launch->kernel));
  else
    cg_message_add(out, "grid " CG_DIM3 " is not a multiple of cluster " CG_DIM3,
                   CG_XYZ(launch->shape->grid), CG_XYZ(size));
}

static void describe_violation(const cg_checked_launch *launch, const cg_violation *violation,
                               cg_message *out) {
  switch (violation->rule) {
  case CG_RULE_ZERO_DIM:
    describe_zero_dim(launch, out);
    break;
  case CG_RULE_BLOCK_DIM:
    describe_axis_limit("block", violation, out);
    break;
  case CG_RULE_BLOCK_THREADS:
    add_threads(launch->shape->block, out);
    cg_message_add(out, "; the limit is %" PRIu64, violation->limit);
    break;
  case CG_RULE_GRID_DIM:
    describe_axis_limit("grid", violation, out);
    break;
  case CG_RULE_LAUNCH_BOUNDS:
    describe_launch_bounds(launch, violation, out);
    break;
  case CG_RULE_REGISTERS:
    describe_registers(launch, violation, out);
    break;
  case CG_RULE_SHARED_LIMIT:
    add_shared(launch, out);
    cg_message_add(out, "; this GPU's limit is %" PRIu64 " per block", violation->limit);
    break;
  case CG_RULE_SHARED_OPT_IN:
    describe_shared_opt_in(launch, violation, out);
    break;
  case CG_RULE_COOPERATIVE:
    describe_cooperative(launch, violation, out);
    break;
  default:
    describe_cluster(launch, out);
  }
}

// Whether the violation before this one already describes the same problem.
static bool is_redundant(const cg_checked_launch *launch, const cg_violation *violation) {
  const cg_violation *previous = violation - 1;
  if (violation->rule == CG_RULE_BLOCK_THREADS)
    return previous->rule == CG_RULE_BLOCK_DIM &&
           (previous->value == violation->value || cg_is_wrapped_negative(previous->value));
  if (violation->rule == CG_RULE_COOPERATIVE && launch->device->cooperative_launch)
    return cg_verdict_has_rule(launch->verdict, CG_RULE_GRID_DIM);
  return previous->rule == violation->rule && violation->rule != CG_RULE_BLOCK_DIM &&
         violation->rule != CG_RULE_GRID_DIM;
}

static void describe_all_limits(const cg_checked_launch *launch, cg_message *out) {
  const cg_shape *shape = launch->shape;
  const cg_device *device = launch->device;
  const cg_kernel_limits *kernel = launch->kernel;
  uint64_t threads = cg_get_volume(shape->block);
  cg_message_add(out,
                 "no known limit is broken: grid " CG_DIM3 " of " CG_DIM3 ", block " CG_DIM3
                 " of " CG_DIM3 ", %" PRIu64 " threads of %u",
                 CG_XYZ(shape->grid), CG_XYZ(device->max_grid), CG_XYZ(shape->block),
                 CG_XYZ(device->max_block), threads, cg_get_max_block_threads(device, kernel));
  if (kernel->registers)
    cg_message_add(out, ", %" PRIu64 " registers of %u (%u a thread)",
                   cg_get_block_registers(kernel->registers, threads), device->registers_per_block,
                   kernel->registers);
  cg_message_add(
      out, ", %" PRIu64 " bytes of dynamic shared memory of %u, %" PRIu64 " with static of %u",
      shape->shared_bytes, cg_get_max_dynamic_shared(device, kernel),
      cg_get_total_shared_bytes(shape, kernel), cg_get_shared_limit(device, kernel));
  if (cg_dim3_is_set(cg_get_cluster(shape, kernel)))
    cg_message_add(out, ", cluster " CG_DIM3 " of %u blocks", CG_XYZ(cg_get_cluster(shape, kernel)),
                   cg_get_max_cluster_size(kernel));
  if (shape->cooperative)
    cg_message_add(out, ", cooperative on %u multiprocessors", device->multiprocessors);
}

void cg_describe_cause(const cg_checked_launch *launch, cg_message *cause) {
  const cg_verdict *verdict = launch->verdict;
  cause->text[0] = '\0';
  if (!verdict->count)
    describe_all_limits(launch, cause);
  for (size_t i = 0; i < verdict->count; i++) {
    if (i && is_redundant(launch, &verdict->violations[i]))
      continue;
    if (i)
      cg_message_add(cause, ". Also, ");
    describe_violation(launch, &verdict->violations[i], cause);
  }
}

void cg_explain_verdict(const cg_shape *shape, const cg_device *device,
                        const cg_kernel_limits *kernel, const cg_verdict *verdict,
                        cg_message *cause, cg_message *fix) {
  cg_checked_launch launch = {shape, device, kernel, verdict};
  cg_describe_cause(&launch, cause);
  cg_describe_fix(&launch, fix);
}
