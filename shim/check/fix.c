// Recommends a change to the source. Each step corrects a copy of the launch, and the shape is
// printed after the last, so that the recommendation violates no other rule.
#include <inttypes.h>

#include "check/explain.h"

typedef struct {
  const cg_device *device;
  cg_kernel_limits kernel;
  cg_shape shape;
  cg_message *out;
  bool has_extra_threads;        // the new shape starts threads that the old one did not
  bool needs_loop;               // the new shape starts fewer
  bool lacks_cooperative_launch; // the GPU has no cooperative launch
  char moved_axis;               // exchanged with x
} launch_fix;

static const cg_violation *find_violation(const cg_verdict *verdict, cg_rule rule) {
  for (size_t i = 0; i < verdict->count; i++)
    if (verdict->violations[i].rule == rule)
      return &verdict->violations[i];
  return nullptr;
}

// A zero or huge dimension is a mistake in the arithmetic that computed it. Returns whether `size`
// has one.
static bool describe_arithmetic_error(const char *name, cg_dim3 size, cg_message *out) {
  for (int axis = 0; axis < CG_AXES; axis++) {
    uint32_t value = cg_get_axis(size, axis);
    char letter = cg_get_axis_name(axis);
    if (cg_is_wrapped_negative(value))
      cg_message_add(out, "%s.%c looks negative (%d): check how it is computed", name, letter,
                     (int32_t)value);
    else if (value > INT32_MAX)
      cg_message_add(out, "check how %s.%c is computed, for an overflow or an unset variable", name,
                     letter);
    else if (!value)
      cg_message_add(
          out,
          "find why %s.%c is 0: with no work, skip the launch; if %s.%c comes from a division, "
          "round it up, as in (n + size - 1) / size; if the size is very large, look for a 32-bit "
          "overflow, which turns 2^32 into 0",
          name, letter, name, letter);
    if (out->text[0])
      return true;
  }
  return false;
}

typedef enum { SWAP_UNLIKELY, SWAP_POSSIBLE, SWAP_LIKELY } swap_evidence;

static bool is_legal_if_swapped(const cg_checked_launch *launch) {
  cg_shape swapped = *launch->shape;
  swapped.grid = launch->shape->block;
  swapped.block = launch->shape->grid;
  cg_kernel_limits kernel = *launch->kernel;
  kernel.blocks_per_sm = 0;
  cg_verdict verdict;
  cg_check_launch(&swapped, launch->device, &kernel, &verdict);
  return !verdict.count;
}

// Many oversized launches would be legal if swapped. The evidence for a swap is a grid of a size
// that programmers choose for a block, and a block of a size that only a computation gives.
static swap_evidence assess_swap(const cg_checked_launch *launch) {
  enum { MIN_TYPICAL_THREADS = 64, ROUND_THREADS = 256, MAX_CHOSEN_THREADS = 128 * 128 };
  cg_dim3 block = launch->shape->block;
  uint64_t block_count = cg_get_volume(launch->shape->grid), thread_count = cg_get_volume(block);
  bool is_grid_typical_block =
      block_count >= MIN_TYPICAL_THREADS && (block_count & (block_count - 1)) == 0;
  if (!is_grid_typical_block || thread_count <= 2 * (uint64_t)launch->device->max_threads ||
      !is_legal_if_swapped(launch))
    return SWAP_UNLIKELY;
  if (thread_count % ROUND_THREADS || thread_count > MAX_CHOSEN_THREADS)
    return SWAP_LIKELY;
  return thread_count == block.x && block_count == ROUND_THREADS ? SWAP_POSSIBLE : SWAP_UNLIKELY;
}

static void describe_swap(const cg_checked_launch *launch, swap_evidence evidence,
                          cg_message *out) {
  if (evidence == SWAP_UNLIKELY)
    return;
  bool is_likely = evidence == SWAP_LIKELY;
  cg_message_add(out, "%s the grid comes first, as in <<<" CG_DIM3 ", " CG_DIM3 ">>>; %s, ",
                 is_likely ? "grid and block look swapped:" : "if the arguments were swapped,",
                 CG_XYZ(launch->shape->block), CG_XYZ(launch->shape->grid),
                 is_likely ? "if they are not" : "otherwise");
}

static void fix_block(launch_fix *draft) {
  cg_dim3 old = draft->shape.block, required = draft->kernel.required_block;
  cg_dim3 block =
      cg_get_volume(required) ? required : cg_fit_block(old, draft->device, &draft->kernel);
  for (int axis = 0; axis < CG_AXES; axis++) {
    uint64_t span = (uint64_t)cg_get_axis(draft->shape.grid, axis) * cg_get_axis(old, axis);
    uint64_t blocks = cg_divide_up(span, cg_get_nonzero_axis(block, axis));
    draft->has_extra_threads |= span % cg_get_nonzero_axis(block, axis) != 0;
    draft->shape.grid =
        cg_replace_axis(draft->shape.grid, axis, (uint32_t)CG_MIN(blocks, UINT32_MAX));
  }
  draft->shape.block = block;
  if (!cg_dim3_is_equal(block, old))
    draft->kernel.blocks_per_sm = 0;
}

static void fix_grid(launch_fix *draft) {
  cg_dim3 grid = draft->shape.grid, limit = draft->device->max_grid;
  if (cg_dim3_is_within(grid, limit))
    return;
  int axis = grid.y > limit.y ? 1 : 2;
  cg_dim3 exchanged =
      cg_replace_axis(cg_replace_axis(grid, axis, grid.x), 0, cg_get_axis(grid, axis));
  if (cg_dim3_is_within(exchanged, limit) && !draft->shape.cooperative) {
    draft->shape.grid = exchanged;
    draft->moved_axis = cg_get_axis_name(axis);
  } else {
    draft->shape.grid = cg_get_min_dim3(grid, limit);
    draft->needs_loop = true;
  }
}

// Shrinks z first, then y and x, until the volume is at most `max_volume`.
static cg_dim3 shrink_to_volume(cg_dim3 size, uint64_t max_volume) {
  cg_dim3 shrunk = {1, 1, 1};
  for (int axis = 0; axis < CG_AXES; axis++)
    shrunk = cg_grow_axis(shrunk, axis, size, max_volume);
  return shrunk;
}

static void fix_cluster_size(launch_fix *draft) {
  cg_dim3 size = draft->shape.cluster;
  if (!draft->device->cluster_launch) {
    draft->shape.cluster = draft->kernel.required_cluster = (cg_dim3){0};
  } else if (cg_get_volume(draft->kernel.required_cluster)) {
    if (cg_dim3_is_set(size))
      draft->shape.cluster = draft->kernel.required_cluster;
  } else if (cg_dim3_is_set(size) || draft->kernel.cluster_must_be_set) {
    draft->shape.cluster = shrink_to_volume(size, cg_get_max_cluster_size(&draft->kernel));
  }
}

static void fix_cluster_multiple(launch_fix *draft) {
  cg_dim3 cluster = cg_get_cluster(&draft->shape, &draft->kernel);
  for (int axis = 0; axis < CG_AXES && cg_get_volume(cluster); axis++) {
    uint32_t blocks = cg_get_axis(draft->shape.grid, axis),
             unit = cg_get_nonzero_axis(cluster, axis);
    uint64_t rounded = cg_round_up(blocks, unit);
    if (rounded > cg_get_axis(draft->device->max_grid, axis))
      rounded -= unit;
    draft->has_extra_threads |= rounded > blocks;
    draft->needs_loop |= rounded < blocks;
    draft->shape.grid = cg_replace_axis(draft->shape.grid, axis, (uint32_t)rounded);
  }
}

static void fix_cooperative(launch_fix *draft) {
  cg_verdict verdict;
  cg_check_launch(&draft->shape, draft->device, &draft->kernel, &verdict);
  const cg_violation *violation = find_violation(&verdict, CG_RULE_COOPERATIVE);
  draft->lacks_cooperative_launch = violation && !violation->limit;
  if (!violation || draft->lacks_cooperative_launch)
    return;
  cg_dim3 unit = cg_get_cluster(&draft->shape, &draft->kernel), grid = draft->shape.grid;
  unit = (cg_dim3){cg_get_nonzero_axis(unit, 0), cg_get_nonzero_axis(unit, 1),
                   cg_get_nonzero_axis(unit, 2)};
  grid = (cg_dim3){grid.x / unit.x, grid.y / unit.y, grid.z / unit.z};
  grid = shrink_to_volume(grid, CG_MAX(violation->limit / unit.x / unit.y / unit.z, 1));
  draft->shape.grid = (cg_dim3){grid.x * unit.x, grid.y * unit.y, grid.z * unit.z};
  draft->needs_loop = true;
}

static void describe_shape(const cg_checked_launch *launch, const launch_fix *draft) {
  const cg_shape *old = launch->shape, *fixed_shape = &draft->shape;
  bool new_block = !cg_dim3_is_equal(fixed_shape->block, old->block);
  bool new_cluster =
      cg_dim3_is_set(fixed_shape->cluster) && !cg_dim3_is_equal(fixed_shape->cluster, old->cluster);
  if (!new_block && !new_cluster && cg_dim3_is_equal(fixed_shape->grid, old->grid))
    return;
  cg_message_add(draft->out, "use ");
  if (new_block)
    cg_message_add(draft->out, "block " CG_DIM3 " with ", CG_XYZ(fixed_shape->block));
  cg_message_add(draft->out, "grid " CG_DIM3, CG_XYZ(fixed_shape->grid));
  if (new_cluster)
    cg_message_add(draft->out, " in cluster " CG_DIM3, CG_XYZ(fixed_shape->cluster));
  if (draft->needs_loop)
    cg_message_add(draft->out, " and a grid-stride loop in the kernel");
  else if (draft->has_extra_threads)
    cg_message_add(draft->out, " and a bounds check in the kernel");
  if (draft->moved_axis)
    cg_message_add(draft->out, ", exchanging blockIdx.x and blockIdx.%c there", draft->moved_axis);
  if (new_block && cg_get_total_shared_bytes(old, launch->kernel))
    cg_message_add(draft->out, ", adapting the kernel's shared memory to that block");
}

// A block within the device's limits can be kept by compiling the kernel for it.
static void suggest_launch_bounds(const cg_checked_launch *launch, cg_message *out) {
  uint64_t threads = cg_get_volume(launch->shape->block);
  const cg_verdict *verdict = launch->verdict;
  for (size_t i = 0; i < verdict->count; i++) {
    const cg_violation *violation = &verdict->violations[i];
    if (violation->axis ||
        (violation->rule != CG_RULE_REGISTERS && violation->rule != CG_RULE_LAUNCH_BOUNDS))
      return;
  }
  cg_message_add(out, ", or declare the kernel __launch_bounds__(%" PRIu64 ")", threads);
  if (cg_verdict_has_rule(verdict, CG_RULE_REGISTERS))
    cg_message_add(out, " to hold it to %u registers",
                   cg_get_max_registers_for_threads(launch->device, (uint32_t)threads));
}

#define ALLOW_NON_PORTABLE_SHARED                                                                  \
  "set the launch's shared memory mode to cudaSharedMemoryModeAllowNonPortable"

static void fix_shared_size(const cg_checked_launch *launch, launch_fix *draft,
                            cg_message *advice) {
  bool is_portable = draft->kernel.requires_portable_shared;
  uint32_t device_limit = cg_get_shared_limit(draft->device, &draft->kernel),
           static_bytes = draft->kernel.static_shared;
  uint64_t requested = draft->shape.shared_bytes;
  if (static_bytes > device_limit) {
    cg_message_set(advice, "shrink the kernel's __shared__ arrays to %u bytes in all",
                   device_limit);
  } else if (cg_is_wrapped_negative(requested)) {
    cg_message_set(advice, "the shared size looks negative (%d): check how it is computed",
                   (int32_t)requested);
    draft->shape.shared_bytes = 0;
  } else if (requested > INT32_MAX) {
    cg_message_set(advice, "check how the shared size is computed, for a negative value, an "
                           "overflow or an unset variable");
    draft->shape.shared_bytes = 0;
  } else if (cg_verdict_has_rule(launch->verdict, CG_RULE_SHARED_LIMIT)) {
    uint32_t allowed = cg_get_max_dynamic_shared(draft->device, &draft->kernel);
    draft->shape.shared_bytes = device_limit - static_bytes;
    cg_message_set(advice, "ask for at most %u bytes of dynamic shared memory",
                   device_limit - static_bytes);
    if (allowed < device_limit - static_bytes)
      cg_message_add(advice, " (past %u, %s)", allowed,
                     is_portable ? ALLOW_NON_PORTABLE_SHARED : "opt in with cudaFuncSetAttribute");
    cg_message_add(advice, ", with smaller tiles or the rest in global memory");
  } else if (cg_verdict_has_rule(launch->verdict, CG_RULE_SHARED_OPT_IN) && is_portable) {
    cg_message_set(advice, ALLOW_NON_PORTABLE_SHARED);
  } else if (cg_verdict_has_rule(launch->verdict, CG_RULE_SHARED_OPT_IN)) {
    cg_message_set(advice,
                   "before the launch, call cudaFuncSetAttribute(kernel, "
                   "cudaFuncAttributeMaxDynamicSharedMemorySize, %" PRIu64 ")",
                   requested);
  }
}

static void add_clause(cg_message *out, const char *clause) {
  if (!clause[0])
    return;
  cg_begin_clause(out);
  cg_message_add(out, "%s", clause);
}

static void describe_cluster_size_fix(const launch_fix *draft) {
  add_clause(draft->out, "make __cluster_dims__ smaller, or, for up to 16 blocks, ");
  if (draft->kernel.requires_portable_cluster)
    cg_message_add(draft->out, "allow a non-portable size in the launch's cluster size mode");
  else
    cg_message_add(draft->out, "set cudaFuncAttributeNonPortableClusterSizeAllowed");
}

static void describe_feature_fixes(const cg_checked_launch *launch, const launch_fix *draft) {
  if (draft->lacks_cooperative_launch)
    add_clause(draft->out, "split the kernel at each grid-wide sync, and launch the parts in turn");
  if (!cg_verdict_has_rule(launch->verdict, CG_RULE_CLUSTER))
    return;
  if (!draft->device->cluster_launch)
    add_clause(draft->out, "launch a kernel that uses no clusters on this GPU");
  else if (cg_get_volume(draft->kernel.required_cluster) > cg_get_max_cluster_size(&draft->kernel))
    describe_cluster_size_fix(draft);
}

void cg_describe_fix(const cg_checked_launch *launch, cg_message *fix) {
  fix->text[0] = '\0';
  if (!launch->verdict->count) {
    cg_message_set(fix, "check the launch's stream, arguments and attributes; from driver 570, "
                        "CUDA_LOG_FILE=stderr may give CUDA's own reason");
    return;
  }
  if (describe_arithmetic_error("grid", launch->shape->grid, fix) ||
      describe_arithmetic_error("block", launch->shape->block, fix))
    return;
  launch_fix draft = {
      .device = launch->device, .kernel = *launch->kernel, .shape = *launch->shape, .out = fix};
  cg_message shared_advice = {""};
  fix_shared_size(launch, &draft, &shared_advice);
  fix_block(&draft);
  fix_grid(&draft);
  fix_cluster_size(&draft);
  fix_cluster_multiple(&draft);
  fix_cooperative(&draft);
  describe_swap(launch, assess_swap(launch), fix);
  describe_shape(launch, &draft);
  suggest_launch_bounds(launch, fix);
  add_clause(fix, shared_advice.text);
  describe_feature_fixes(launch, &draft);
}
