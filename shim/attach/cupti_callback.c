// Handles CUPTI's callbacks for runtime calls. A callback can change a call's result, not its
// arguments.
#include <errno.h>
#include <string.h>

#include "attach/cupti.h"
#include "base/hash.h"
#include "base/loader.h"
#include "callsite/site.h"
#include "diagnose/findings.h"
#include "guard/guard.h"
#include "state/process.h"

bool cg_is_cupti_launch_id(uint32_t id) {
  return id == CG_CUPTI_LAUNCH || id == CG_CUPTI_LAUNCH_PTSZ || id == CG_CUPTI_COOPERATIVE ||
         id == CG_CUPTI_COOPERATIVE_PTSZ || id == CG_CUPTI_LAUNCH_EX ||
         id == CG_CUPTI_LAUNCH_EX_PTSZ;
}

static bool is_configured(uint32_t id) {
  return id == CG_CUPTI_LAUNCH_EX || id == CG_CUPTI_LAUNCH_EX_PTSZ;
}

// A call's name string is in the runtime that made it, and each of NVIDIA's libraries has its own.
static uintptr_t find_runtime(const cg_cupti_call *call) {
  cg_named_runtime *cached = &cg_current_thread->runtimes.last_named;
  uint64_t unload_count = CG_LOAD_RELAXED(cg_unload_count);
  if (cached->call_name != call->call_name || cached->unload_count != unload_count)
    *cached = (cg_named_runtime){call->call_name, unload_count,
                                 cg_add_caller_traits(call->call_name, 0).low};
  return cached->runtime;
}

static cg_last_error *find_last_error(const cg_cupti_call *call) {
  uintptr_t runtime = find_runtime(call);
  cg_last_error *replaceable = cg_current_thread->runtimes.last_errors;
  for (cg_last_error *e = cg_current_thread->runtimes.last_errors;
       e < cg_current_thread->runtimes.last_errors + CG_LAST_ERRORS; e++) {
    if (e->runtime == runtime)
      return e;
    if (!e->stored || (replaceable->stored && e->stored == e->owed))
      replaceable = e;
  }
  *replaceable = (cg_last_error){.runtime = runtime};
  return replaceable;
}

static void track_last_error(uint32_t id, const cg_cupti_call *call) {
  if (!call->result || !*call->result || *call->result == CG_NOT_READY)
    return;
  cg_last_error *last = find_last_error(call);
  if (id != CG_CUPTI_GET_LAST_ERROR && id != CG_CUPTI_PEEK_LAST_ERROR) {
    last->stored = last->owed = *call->result;
    return;
  }
  if (*call->result == last->stored)
    *call->result = last->owed;
  if (id == CG_CUPTI_GET_LAST_ERROR)
    last->stored = last->owed = 0;
}

// CUPTI's name is invalid on a thread's first CUDA call; then only the symbol table has it.
static const char *find_kernel_name(const cg_cupti_call *call, const void *host) {
  cg_object object;
  if (cg_current_thread->runtimes.cupti_has_name && cg_find_object(call->kernel_name, &object) &&
      memchr(call->kernel_name, 0, object.segment_end - (uintptr_t)call->kernel_name))
    return call->kernel_name;
  return cg_find_symbol_name(host);
}

static void find_function(const cg_cupti_call *call, cg_launch *launch) {
  cg_host_function *cached =
      &cg_current_thread->runtimes
           .hosts[cg_get_slot_index(cg_mix_hash(0, (uintptr_t)launch->host), CG_HOST_FUNCTIONS)];
  cg_host_function lookup = {launch->host, cg_get_current_context(), cached->function,
                             cg_get_generation()};
  if (!cached->function || memcmp(cached, &lookup, sizeof lookup) != 0) {
    launch->name = find_kernel_name(call, launch->host);
    lookup.function = cg_find_device_function(launch->host, launch->name, lookup.context);
    *cached = lookup;
  }
  launch->function = cached->function;
}

static cg_launch describe_launch(uint32_t id, const cg_cupti_call *call) {
  bool per_thread = id == CG_CUPTI_LAUNCH_PTSZ || id == CG_CUPTI_COOPERATIVE_PTSZ ||
                    id == CG_CUPTI_LAUNCH_EX_PTSZ;
  if (is_configured(id)) {
    const cg_cupti_launch_ex *arguments = call->parameters;
    cg_launch launch = cg_make_launch_from_config(arguments->config, per_thread);
    launch.host = arguments->function;
    launch.parameters = arguments->parameters;
    return launch;
  }
  const cg_cupti_launch *arguments = call->parameters;
  return (cg_launch){
      .shape = {.grid = arguments->grid,
                .block = arguments->block,
                .shared_bytes = arguments->shared_bytes,
                .cooperative = id == CG_CUPTI_COOPERATIVE || id == CG_CUPTI_COOPERATIVE_PTSZ},
      .stream = cg_resolve_default_stream(arguments->stream, per_thread),
      .host = arguments->function,
      .parameters = arguments->parameters};
}

static void handle_launch_result(uint32_t id, const cg_cupti_call *call) {
  int saved_errno = errno, error = *call->result;
  cg_launch launch = describe_launch(id, call);
  launch.caller = call->call_name;
  launch.submit = cg_submit_to_driver;
  find_function(call, &launch);
  if (!error) {
    cg_report_truncation(&launch);
  } else if (!cg_handle_failed_launch(&launch, error, 0)) {
    find_last_error(call)->stored = error;
    *call->result = 0;
  }
  errno = saved_errno;
}

static void enter_launch(cg_thread *thread, uint32_t id, const cg_cupti_call *call) {
  const cg_cupti_launch_ex *configured = call->parameters;
  const cg_cupti_launch *plain = call->parameters;
  if (thread->outer || (is_configured(id) && !configured->config))
    return;
  const void *host = is_configured(id) ? configured->function : plain->function;
  thread->outer = host ? host : thread;
  thread->runtimes.in_cupti_launch = true;
  thread->runtimes.cupti_has_name = call->context;
}

static size_t get_shared_bytes(uint32_t id, const cg_cupti_call *call) {
  const cg_cupti_launch_ex *configured = call->parameters;
  const cg_cupti_launch *plain = call->parameters;
  return is_configured(id) ? configured->config->shared_bytes : plain->shared_bytes;
}

// Returns whether no inner hook has reported the launch.
static bool exit_launch(cg_thread *thread) {
  bool is_unreported = thread->outer;
  thread->outer = nullptr;
  thread->runtimes.in_cupti_launch = false;
  return is_unreported;
}

static CG_NOINLINE void handle_call(uint32_t id, const cg_cupti_call *call) {
  cg_thread *thread = cg_get_thread();
  if (!thread || id == CG_CUPTI_CREATE_CHANNEL || id == CG_CUPTI_ERROR_STRING ||
      id == CG_CUPTI_ERROR_NAME) // these return no error
    return;
  if (cg_is_cupti_launch_id(id) && !call->is_exit) {
    enter_launch(thread, id, call);
  } else if (cg_is_cupti_launch_id(id) && thread->runtimes.in_cupti_launch) {
    bool is_unreported = exit_launch(thread);
    if (call->result && (*call->result ? is_unreported : get_shared_bytes(id, call) > UINT32_MAX))
      handle_launch_result(id, call);
  }
  if (call->is_exit && cg_is_repair_enabled)
    track_last_error(id, call);
}

// A legal launch through cudaLaunchKernel takes the fast path.
void cg_handle_cupti_callback(void *unused, int domain, uint32_t id, const void *data) {
  (void)unused, (void)domain;
  const cg_cupti_call *call = data;
  cg_thread *thread = cg_current_thread;
  bool is_common = thread && id == CG_CUPTI_LAUNCH;
  if (is_common && !call->is_exit)
    enter_launch(thread, CG_CUPTI_LAUNCH, call);
  else if (is_common && thread->runtimes.in_cupti_launch && call->result && !*call->result &&
           get_shared_bytes(CG_CUPTI_LAUNCH, call) <= UINT32_MAX)
    exit_launch(thread);
  else
    handle_call(id, call);
}
