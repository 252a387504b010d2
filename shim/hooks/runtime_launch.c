#include "hooks/runtime_launch.h"

#include <errno.h>

#include "callsite/site.h"
#include "diagnose/findings.h"
#include "guard/guard.h"
#include "state/callers.h"
#include "state/process.h"

typedef enum { PLAIN, COOPERATIVE, CONFIGURED } form;

#define ROW(name, per_thread, form) {form, per_thread},
static const struct {
  form form;
  bool per_thread;
} rows[] = {CG_RUNTIME_LAUNCH_HOOKS(ROW)};

static int call_runtime(cg_runtime_id id, void *target, const cg_launch *launch,
                        const cg_shape *shape) {
  if (rows[id].form != CONFIGURED)
    return ((cg_runtime_launch_function *)target)(
        launch->host, CG_PACK_DIM3(shape->grid), CG_PACK_DIM3(shape->block), launch->parameters,
        (cg_launch_tail){{shape->shared_bytes, launch->stream}});
  cg_runtime_config config = {shape->grid,    shape->block,       shape->shared_bytes,
                              launch->stream, launch->attributes, launch->attribute_count};
  return ((cg_runtime_configured_function *)target)(&config, launch->host, launch->parameters);
}

// A static runtime in a library opened with RTLD_DEEPBIND is redirected, but calls the driver
// directly. The driver would then reject the probe, and replace the program's last error.
static bool bypasses_driver_hooks(const void *target, const void *host) {
  cg_caller runtime = cg_add_caller_traits(target, 0);
  return !(runtime.traits & CG_CALLER_INITIALIZED) &&
         runtime.low == cg_add_caller_traits(host, 0).low;
}

// No public call before CUDA 11 maps a host function to the driver's. So the runtime is given a
// shape that it forwards, and the driver hook records the function without launching it. If the
// hook were bypassed, the driver would reject the shared memory size.
static void find_driver_function(cg_thread *thread, cg_runtime_id id, void *target,
                                 cg_launch *launch) {
  static const cg_shape probe_shape = {
      .grid = {1, 1, 1}, .block = {1, 1, 1}, .shared_bytes = INT32_MAX};
  if (bypasses_driver_hooks(target, launch->host))
    return;
  cg_launch without_attributes = *launch;
  without_attributes.attribute_count = 0;
  thread->probe = launch;
  thread->allows_fast_path = 0;
  call_runtime(id, target, &without_attributes, &probe_shape);
  thread->probe = nullptr;
}

static bool is_legal_on_every_gpu(const cg_shape *shape) {
  return cg_is_legal_grid(shape->grid) && shape->block.z <= 64 &&
         cg_get_volume(shape->block) <= 1024;
}

static void cache_accepted_launch(cg_thread *thread, cg_runtime_id id, void *target,
                                  const cg_launch *launch) {
  cg_accepted_launch accepted = {cg_make_accepted_key(thread, id, launch->host), target,
                                 CG_PACK_DIM3(launch->shape.block)};
  thread->runtimes.accepted[cg_get_accepted_index(launch->host, accepted.block_xy)] = accepted;
}

static int finish_launch(cg_thread *thread, cg_runtime_id id, void *target, cg_launch *launch,
                         int error) {
  int saved_errno = errno;
  bool is_reported = launch->host && !thread->outer;
  if (error ? is_reported : launch->shape.shared_bytes <= UINT32_MAX) {
    thread->outer = nullptr;
    return error;
  }
  if (!launch->function && (!error || error == CG_INVALID_CONFIGURATION))
    find_driver_function(thread, id, target, launch);
  thread->outer = nullptr;
  if (!launch->function)
    launch->name = cg_find_symbol_name(launch->host);
  if (error)
    error = cg_handle_failed_launch(launch, error, 0);
  else
    cg_report_truncation(launch);
  errno = saved_errno;
  return error;
}

static int guard_launch(cg_runtime_id id, void *target, cg_launch *launch) {
  launch->caller = target;
  launch->submit = cg_submit_to_driver;
  int saved_errno = errno;
  cg_thread *thread = cg_get_thread();
  errno = saved_errno;
  if (!target)
    return CG_INSUFFICIENT_DRIVER;
  if (!thread)
    return call_runtime(id, target, launch, &launch->shape);
  thread->outer = launch->host;
  if (cg_is_repair_enabled && !is_legal_on_every_gpu(&launch->shape)) {
    find_driver_function(thread, id, target, launch);
    if (cg_repair_before_launch(launch)) {
      thread->outer = nullptr;
      return 0;
    }
  }
  int error = call_runtime(id, target, launch, &launch->shape);
  if (!error)
    cache_accepted_launch(thread, id, target, launch);
  return finish_launch(thread, id, target, launch, error);
}

int cg_on_runtime_launch(CG_RUNTIME_PARAMETERS_PLAIN, cg_runtime_id id, void *target) {
  cg_launch launch = {.shape = {.grid = cg_unpack_dim3(grid_xy, grid_z),
                                .block = cg_unpack_dim3(block_xy, block_z),
                                .cooperative = rows[id].form == COOPERATIVE,
                                .shared_bytes = tail.shared_bytes},
                      .stream = cg_resolve_default_stream(tail.stream, rows[id].per_thread),
                      .parameters = parameters,
                      .host = host};
  return guard_launch(id, target, &launch);
}

int cg_on_configured_runtime_launch(CG_RUNTIME_PARAMETERS_CONFIGURED, cg_runtime_id id,
                                    void *target) {
  if (!config)
    return target ? ((cg_runtime_configured_function *)target)(config, host, parameters)
                  : CG_INSUFFICIENT_DRIVER;
  cg_launch launch = cg_make_launch_from_config(config, rows[id].per_thread);
  launch.parameters = parameters;
  launch.host = host;
  return guard_launch(id, target, &launch);
}
