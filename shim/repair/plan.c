#include "repair/plan.h"

#include <stdlib.h>

#include "check/axes.h"
#include "driver/api.h"
#include "driver/query.h"
#include "repair/inexact.h"
#include "state/callers.h"

enum { PARAMETERS_ON_STACK = 64, MAX_EXAMINED_BYTES = 4 << 20 };

// The rules that no repair gets around.
static const char *const unrepairable_reasons[CG_RULE_COUNT] = {
    [CG_RULE_ZERO_DIM] = "a dimension of 0 asks for no threads, and usually hides a bug",
    [CG_RULE_SHARED_LIMIT] = "the GPU does not have that much shared memory for one block",
    [CG_RULE_COOPERATIVE] = "every block of a cooperative launch must be on the GPU at once",
    [CG_RULE_CLUSTER] = "a cluster's blocks must run together as asked",
};

static bool is_repairable(const cg_diagnosis *d, cg_message *why) {
  static const cg_dim3 largest = {INT32_MAX, INT32_MAX, INT32_MAX};
  const cg_shape *shape = &d->launch->shape;
  for (size_t i = 0; i < d->verdict.count; i++)
    if (unrepairable_reasons[d->verdict.violations[i].rule])
      return CG_REFUSE(why, "%s", unrepairable_reasons[d->verdict.violations[i].rule]);
  if (d->limits.requires_portable_shared && cg_verdict_has_rule(&d->verdict, CG_RULE_SHARED_OPT_IN))
    return CG_REFUSE(why, "the launch's shared memory mode requires a portable size");
  if (!cg_dim3_is_within(shape->grid, largest) || !cg_dim3_is_within(shape->block, largest))
    return CG_REFUSE(why, "a dimension of 2^31 or more is usually a negative or overflowed number");
  if (!d->verdict.count)
    return CG_REFUSE(why, "no known limit is broken, so there is nothing to repair");
  if (cg_caller_has_traits(d->launch->caller, CG_CALLER_VENDOR))
    return CG_REFUSE(why,
                     "one of NVIDIA's libraries made the launch, and handles the error itself");
  if (!d->function || !d->name)
    return CG_REFUSE(why, "the runtime did not show which loaded kernel this is; "
                          "build with nvcc -cudart shared");
  return true;
}

static bool needs_only_opt_in(const cg_diagnosis *d) {
  return d->verdict.count == 1 && cg_get_primary_rule(d) == CG_RULE_SHARED_OPT_IN;
}

static bool check_launch_bounds(const cg_diagnosis *d, cg_message *why) {
  return !cg_verdict_has_rule(&d->verdict, CG_RULE_LAUNCH_BOUNDS) ||
         CG_REFUSE(why, "the kernel was compiled on the promise of its __launch_bounds__, which "
                        "this block breaks; raise or remove them");
}

// A CUkernel's own attribute is tried first: one set on its function would override whatever the
// program sets later.
static bool raise_opt_in(const cg_diagnosis *d, cg_message *why) {
  const int attribute = CG_FUNCTION_MAX_DYNAMIC_SHARED, bytes = (int)d->launch->shape.shared_bytes;
  if (!cg_verdict_has_rule(&d->verdict, CG_RULE_SHARED_OPT_IN))
    return true;
  if (d->kernel.kind == CG_KERNEL)
    (void)CG_CUDA(cuKernelSetAttribute, attribute, bytes, d->launch->function, d->device->index);
  return (int)cg_get_function_attribute(d->function, attribute) >= bytes ||
         !CG_CUDA(cuFuncSetAttribute, d->function, attribute, bytes) ||
         CG_REFUSE(why, "the driver would not raise the kernel's shared memory to %d bytes", bytes);
}

static bool plan_retile(const cg_diagnosis *d, cg_repair_plan *plan, cg_message *why) {
  if (!check_launch_bounds(d, why) || !(plan->variant = cg_get_variant(d, why)))
    return false;
  const cg_compiled_kernel *compiled = cg_get_variant_kernel(plan->variant);
  if (!cg_bind_retiled_launch(&compiled->retiled, &d->launch->shape, &plan->shape, &plan->argument,
                              why)) {
    cg_release_variant(plan->variant);
    return false;
  }
  plan->argument.fault_word = compiled->fault_word_on_device;
  plan->context = d->entered ? d->context : nullptr;
  return true;
}

static bool plan_inexact(const cg_diagnosis *d, cg_repair_mode mode, cg_repair_plan *plan,
                         cg_message *why) {
  const cg_shape *requested = &d->launch->shape;
  if (requested->cooperative || cg_dim3_is_set(cg_get_cluster(requested, &d->limits)) ||
      cg_dim3_is_set(d->limits.required_block))
    return CG_REFUSE(why, "a cooperative or cluster launch, or a kernel that requires one block "
                          "size, depends on its shape");
  plan->action = mode == CG_REPAIR_CLAMP ? CG_ACTION_CLAMPED : CG_ACTION_RESHAPED;
  if (mode == CG_REPAIR_CLAMP)
    plan->shape = cg_clamp_launch(requested, d->device, &d->limits);
  else if (!cg_reshape_launch(requested, d->device, &d->limits, &plan->shape, why))
    return false;
  if (!cg_dim3_is_equal(plan->shape.block, requested->block) &&
      cg_get_total_shared_bytes(requested, &d->limits))
    return CG_REFUSE(why, "the kernel uses shared memory, which smaller blocks would not share; "
                          "CUDAGUARD_REPAIR=retile keeps a block together");
  return raise_opt_in(d, why);
}

bool cg_plan_repair(const cg_diagnosis *d, cg_repair_plan *plan, cg_message *why) {
  cg_repair_mode mode = cg_get_config()->repair;
  *plan = (cg_repair_plan){.action = CG_ACTION_RETILED, .shape = d->launch->shape};
  if (!is_repairable(d, why))
    return false;
  if (!cg_may_repair(d->name))
    return CG_REFUSE(why, "CUDAGUARD_KERNELS leaves this kernel out");
  if (!d->launch->submit) {
    if (cg_can_retile(d, why) != CG_RETILE_IMPOSSIBLE)
      cg_message_set(why, "CUDA refused it in a call that cannot be made again with another shape");
    return false;
  }
  if (needs_only_opt_in(d))
    return raise_opt_in(d, why);
  return mode == CG_REPAIR_RETILE ? plan_retile(d, plan, why) : plan_inexact(d, mode, plan, why);
}

// Points `parameters` into the packed buffer that `extra` names.
static bool unpack_extra(void **extra, const cg_retiled_kernel *retiled, void **parameters) {
  cg_bytes buffer = cg_get_extra_buffer(extra);
  for (size_t i = 0; i < retiled->parameter_count; i++) {
    cg_parameter parameter = retiled->parameters[i];
    if ((size_t)parameter.offset + parameter.size > buffer.size)
      return false;
    parameters[i] = (void *)(buffer.data + parameter.offset);
  }
  return true;
}

static int submit_variant(const cg_repair_plan *plan, cg_launch *launch, void **parameters) {
  const cg_compiled_kernel *compiled = cg_get_variant_kernel(plan->variant);
  size_t count = compiled->retiled.parameter_count;
  if (launch->parameters ? launch->extra != nullptr
                         : !unpack_extra(launch->extra, &compiled->retiled, parameters))
    return CG_INVALID_VALUE;
  for (size_t i = 0; launch->parameters && i < count; i++)
    parameters[i] = launch->parameters[i];
  parameters[count] = (void *)&plan->argument;
  launch->function = compiled->function;
  launch->parameters = parameters;
  launch->extra = nullptr;
  bool entered = cg_push_context(plan->context);
  int error = launch->submit(launch);
  cg_pop_context(entered);
  return error;
}

int cg_submit_repair(const cg_repair_plan *plan, const cg_launch *launch) {
  cg_launch repaired = *launch;
  repaired.shape = plan->shape;
  if (!plan->variant)
    return repaired.submit(&repaired);
  cg_record_variant_launch(plan->variant, launch);
  void *on_stack[PARAMETERS_ON_STACK];
  size_t count = cg_get_variant_kernel(plan->variant)->retiled.parameter_count + 1;
  void **parameters = count <= CG_COUNT(on_stack) ? on_stack : malloc(count * sizeof *parameters);
  int error = parameters ? submit_variant(plan, &repaired, parameters) : CG_OUT_OF_MEMORY;
  if (parameters != on_stack)
    free(parameters);
  return error;
}

static cg_retile_feasibility predict_from_contents(const cg_contents *contents, cg_message *why) {
  if (cg_contents_have_ptx(contents))
    return CG_RETILE_UNKNOWN;
  cg_message_set(why, "the kernel was loaded without PTX");
  return CG_RETILE_IMPOSSIBLE;
}

// Returns the bytes of code that cg_find_kernel_ptx may decompress, and lists its kinds.
static uint64_t measure_code(cg_bytes image, uint32_t sm, cg_contents *contents, cg_message *why) {
  uint64_t size = cg_get_code_size(image, sm);
  cg_read_image_contents(image, contents, why);
  for (cg_link_inputs input = cg_find_link_inputs(image); input && *input; input++) {
    size += cg_get_code_size(cg_get_image_extent(*input), sm);
    cg_read_image_contents(cg_get_image_extent(*input), contents, why);
  }
  return size;
}

cg_retile_feasibility cg_can_retile(const cg_diagnosis *d, cg_message *why) {
  if (!is_repairable(d, why) || !check_launch_bounds(d, why))
    return CG_RETILE_IMPOSSIBLE;
  if (needs_only_opt_in(d))
    return CG_RETILE_POSSIBLE;
  // With repair off, an image that did not outlive its load call was not copied.
  if (d->kernel.source && d->kernel.source->contents)
    return predict_from_contents(d->kernel.source->contents, why);
  cg_bytes image;
  cg_contents contents = {0};
  cg_ptx_source ptx;
  if (!cg_find_source_image(d->kernel.source, d->name, &image, why))
    return CG_RETILE_IMPOSSIBLE;
  if (measure_code(image, d->device->sm, &contents, why) > MAX_EXAMINED_BYTES)
    return predict_from_contents(&contents, why);
  if (!cg_find_kernel_ptx(d, image, &ptx, why))
    return CG_RETILE_IMPOSSIBLE;
  cg_retile_request request = cg_make_retile_request(d);
  cg_retile_feasibility feasibility = cg_predict_retile(&ptx, &request, &d->launch->shape, why);
  cg_ptx_source_free(&ptx);
  return feasibility;
}
