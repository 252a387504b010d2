#include "diagnose/diagnosis.h"

#include <stdlib.h>

#include "driver/api.h"
#include "driver/query.h"

// A function has a context of its own; a CUkernel runs in that of its stream or node.
static void *get_launch_context(const cg_launch *launch, const cg_handle_info *kernel,
                                bool is_valid) {
  void *context = kernel->context ? kernel->context : launch->context;
  if (!context && is_valid && launch->stream > CG_STREAM_PER_THREAD &&
      CG_CUDA(cuStreamGetCtx, launch->stream, &context))
    context = nullptr;
  return context ? context : cg_get_current_context();
}

static void *get_launch_function(const cg_launch *launch, const cg_handle_info *kernel,
                                 bool is_valid) {
  void *function = launch->function;
  if (!kernel->root)
    return is_valid ? function : nullptr;
  if (kernel->kind == CG_KERNEL)
    return CG_CUDA(cuKernelGetFunction, &function, launch->function) ? nullptr : function;
  return kernel->kind == CG_FUNCTION ? function : nullptr;
}

// When the handle table is full, a driver from CUDA 12.3 still returns the name.
static const char *query_kernel_name(void *handle) {
  const char *name = nullptr;
  bool has_name =
      !CG_CUDA(cuFuncGetName, &name, handle) || !CG_CUDA(cuKernelGetName, &name, handle);
  return has_name ? name : nullptr;
}

void cg_identify_launch(const cg_launch *launch, bool is_valid, cg_diagnosis *d) {
  d->launch = launch;
  d->name = launch->name;
  is_valid = is_valid && launch->function;
  if (!cg_get_handle_info(launch->function, &d->kernel) && is_valid) {
    cg_discover_handle(launch->function);
    if (!cg_get_handle_info(launch->function, &d->kernel))
      d->name = query_kernel_name(launch->function);
  }
  d->name = d->kernel.name ? d->kernel.name : d->name;
  d->context = get_launch_context(launch, &d->kernel, is_valid);
  d->entered = cg_push_context(d->context);
  d->device = cg_get_current_device();
  d->function = get_launch_function(launch, &d->kernel, is_valid);
  d->limits = (cg_kernel_limits){0};
  d->verdict.count = 0;
}

// The driver has no attribute for a required block, and hides bounds that equal the register limit.
static void read_launch_bounds(cg_diagnosis *d) {
  cg_bytes image;
  cg_message why;
  cg_kernel_limits compiled;
  if (cg_find_source_image(d->kernel.source, d->name, &image, &why) &&
      cg_read_kernel_bounds(image, d->name, d->device->sm, &compiled)) {
    d->limits.launch_bounds = compiled.launch_bounds;
    d->limits.required_block = compiled.required_block;
  } else if (d->verdict.count == 1) {
    d->limits.launch_bounds = cg_get_max_block_threads(d->device, &d->limits);
  }
  cg_check_launch(&d->launch->shape, d->device, &d->limits, &d->verdict);
}

// A launch attribute overrides the function attribute that allows a non-portable size.
static void apply_launch_modes(const cg_launch *launch, cg_diagnosis *d) {
  for (unsigned i = 0; launch->attributes && i < launch->attribute_count; i++) {
    int id = launch->attributes[i].id, mode = launch->attributes[i].value.mode;
    if (id == CG_ATTRIBUTE_CLUSTER_MODE && mode) {
      d->limits.requires_portable_cluster = mode == CG_MODE_PORTABLE;
      d->limits.max_cluster_size = mode == CG_MODE_PORTABLE ? 0 : 16;
    }
    if (id == CG_ATTRIBUTE_SHARED_MODE && mode) {
      d->limits.requires_portable_shared = mode == CG_MODE_PORTABLE;
      d->limits.oversized_shared =
          mode > CG_MODE_NON_PORTABLE ? cg_query_oversized_shared(d->device) : 0;
      uint32_t limit = mode == CG_MODE_PORTABLE ? d->device->shared_per_block
                                                : cg_get_shared_limit(d->device, &d->limits);
      d->limits.has_max_dynamic_shared = true;
      d->limits.max_dynamic_shared = limit - CG_MIN(limit, d->limits.static_shared);
    }
  }
}

void cg_diagnose_launch(const cg_launch *launch, int error, cg_diagnosis *d) {
  cg_identify_launch(launch, error != CG_INVALID_HANDLE && error != CG_INVALID_CONTEXT, d);
  if (!d->device)
    return;
  if (d->function && !cg_query_function_limits(d->function, d->device, &launch->shape, &d->limits))
    d->function = nullptr;
  apply_launch_modes(launch, d);
  cg_check_launch(&launch->shape, d->device, &d->limits, &d->verdict);
  // Too many registers alone would have given another error.
  cg_rule rule = cg_get_primary_rule(d);
  if (d->function && error == CG_INVALID_VALUE && !launch->is_node &&
      (rule == CG_RULE_REGISTERS || rule == CG_RULE_UNEXPLAINED))
    read_launch_bounds(d);
}

void cg_release_diagnosis(cg_diagnosis *d) {
  cg_pop_context(d->entered);
  free(d->kernel.name);
}
