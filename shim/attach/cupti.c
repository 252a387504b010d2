// Subscribes to CUPTI, which allows one subscriber, and unsubscribes when a profiler needs it.
#include "attach/cupti.h"

#include <stdlib.h>

#include "attach/dlsym.h"
#include "attach/redirect/redirect.h"
#include "diagnose/findings.h"
#include "driver/cupti.h"
#include "state/process.h"

typedef void callback_function(void *user, int domain, uint32_t id, const void *data);
typedef int subscribe_function(void **subscriber, callback_function *callback, void *user);
typedef int subscribe_v2_function(void **subscriber, callback_function *callback, void *user,
                                  void *options);
typedef int enable_callback_function(uint32_t enable, void *subscriber, int domain, uint32_t id);
typedef int enable_domain_function(uint32_t enable, void *subscriber, int domain);
typedef int unsubscribe_function(void *subscriber);
typedef int finalize_function(void);

static void *library, *subscriber;
static bool has_tried_subscribing;
static cg_message redirect_problem; // written once, before subscribing

// A repair must hide its launch's error from cudaGetLastError, so it needs every call's callback.
static int enable_callbacks(void *own_subscriber) {
  enable_domain_function *enable_all = cg_dlsym(library, "cuptiEnableDomain");
  enable_callback_function *enable = cg_dlsym(library, "cuptiEnableCallback");
  if (!enable_all || !enable)
    return CG_NOT_FOUND;
  if (cg_is_repair_enabled)
    return enable_all(true, own_subscriber, CG_CUPTI_RUNTIME_DOMAIN);
  for (uint32_t id = CG_CUPTI_LAUNCH + 1; id <= CG_CUPTI_LAUNCH_EX_PTSZ; id++)
    if (cg_is_cupti_launch_id(id)) // an older CUPTI rejects the newer IDs
      enable(true, own_subscriber, CG_CUPTI_RUNTIME_DOMAIN, id);
  return enable(true, own_subscriber, CG_CUPTI_RUNTIME_DOMAIN, CG_CUPTI_LAUNCH);
}

static void unsubscribe_from_cupti(void *own_subscriber) {
  unsubscribe_function *function = cg_dlsym(library, "cuptiUnsubscribe");
  if (function)
    function(own_subscriber);
}

static int subscribe_to_cupti(void) {
  subscribe_function *function = cg_dlsym(library, "cuptiSubscribe");
  void *own_subscriber = nullptr;
  int error =
      function ? function(&own_subscriber, cg_handle_cupti_callback, nullptr) : CG_NOT_FOUND;
  if (!error && (error = enable_callbacks(own_subscriber)))
    unsubscribe_from_cupti(own_subscriber);
  if (!error)
    __atomic_store_n(&subscriber, own_subscriber, __ATOMIC_RELEASE);
  return error;
}

// `cupti_problem` says why CUPTI is unavailable.
static void report_blind_spot(cg_level level, const char *cupti_problem, const char *cupti_fix) {
  cg_message cause, fix;
  cg_message_set(&cause,
                 "this program's static CUDA runtime, older than 13, rejects a bad block or grid "
                 "size without calling the driver, and such a launch will not be reported. Its "
                 "calls were not redirected: %s. CUPTI is unavailable: %s",
                 redirect_problem.text, cupti_problem);
  cg_message_set(&fix, "%s; or build with nvcc -cudart shared", cupti_fix);
  cg_report_blind_spot(level, cause.text, fix.text);
}

static void report_other_subscriber(const char *tool) {
  cg_message problem;
  cg_message_set(&problem, "it allows one subscriber, and %s has subscribed", tool);
  report_blind_spot(CG_LEVEL_INFO, problem.text, "run without that tool");
}

static void load_and_subscribe(const void *address) {
  cg_object object;
  cg_message why, fix;
  cg_find_object(address, &object);
  library = cg_open_cupti(object.path, &why, &fix);
  int error = library ? subscribe_to_cupti() : 0;
  if (error == CG_CUPTI_MULTIPLE_SUBSCRIBERS) {
    report_other_subscriber("a profiler");
  } else if (error) {
    cg_message_set(&why, "cuptiSubscribe failed with error %d", error);
    report_blind_spot(CG_LEVEL_WARNING, why.text, CG_CUPTI_PRIVILEGE_FIX);
  } else if (!library) {
    report_blind_spot(CG_LEVEL_WARNING, why.text, fix.text);
  }
}

// Runtime 13 passes every launch shape to the driver, so CUPTI would add little.
static void report_unredirected_runtime_13(const cg_message *why) {
  cg_message cause;
  cg_message_set(&cause,
                 "a call that this program's static CUDA runtime rejects without calling the "
                 "driver will not be reported. Its calls were not redirected: %s",
                 why->text);
  cg_report_blind_spot(CG_LEVEL_INFO, cause.text, "build with nvcc -cudart shared");
}

// Whether only CUPTI can show all of the launches of `runtime`. If so, `why` gets the reason.
static bool needs_cupti(cg_caller runtime, const void *address, cg_message *why) {
  if (runtime.traits & (CG_CALLER_VENDOR | CG_CALLER_LIBCUDART))
    return false;
  cg_redirect_status status = cg_get_redirect_status(address, why);
  if (!(runtime.traits & CG_CALLER_CUDA_13))
    return status != CG_REDIRECTED;
  if (status == CG_REDIRECT_FAILED)
    report_unredirected_runtime_13(why);
  return false;
}

void cg_attach_cupti_if_needed(cg_caller runtime, const void *address) {
  cg_cupti_mode mode = cg_get_config()->cupti;
  cg_message why;
  if (!needs_cupti(runtime, address, &why)) {
    if (mode != CG_CUPTI_ON)
      return;
    cg_message_set(&why, "CUDAGUARD_CUPTI is on");
  }
  if (__atomic_exchange_n(&has_tried_subscribing, true, __ATOMIC_RELAXED))
    return;
  redirect_problem = why;
  if (mode == CG_CUPTI_OFF)
    report_blind_spot(CG_LEVEL_INFO, "CUDAGUARD_CUPTI is off", "unset CUDAGUARD_CUPTI");
  else if (cg_find_active_profiler())
    report_other_subscriber(cg_find_active_profiler());
  else
    load_and_subscribe(address);
}

// Unsubscribes, because another tool is about to call `function`, its cuptiSubscribe.
static void yield_subscription(const void *function) {
  void *own_subscriber = __atomic_exchange_n(&subscriber, nullptr, __ATOMIC_ACQ_REL);
  if (!own_subscriber)
    return;
  unsubscribe_from_cupti(own_subscriber);
  // Another copy of CUPTI cannot attach to the driver until ours has detached.
  cg_object other_cupti;
  finalize_function *finalize = cg_dlsym(library, "cuptiFinalize");
  if (finalize && cg_find_object(function, &other_cupti) &&
      ((uintptr_t)finalize < other_cupti.low || (uintptr_t)finalize >= other_cupti.high))
    finalize();
  report_other_subscriber("a profiler");
}

static void *looked_up_targets[2]; // cuptiSubscribe, and its _v2

static void *prepare_other_subscriber(const void *caller, const char *name, bool is_v2) {
  void *function = cg_find_next_definition(caller, name);
  function = function ? function : CG_LOAD_RELAXED(looked_up_targets[is_v2]);
  if (function)
    yield_subscription(function);
  return function;
}

CG_EXPORT subscribe_function cuptiSubscribe;
CG_EXPORT subscribe_v2_function cuptiSubscribe_v2;

int cuptiSubscribe(void **new_subscriber, callback_function *callback, void *user) {
  subscribe_function *function =
      prepare_other_subscriber(__builtin_return_address(0), __func__, false);
  return function ? function(new_subscriber, callback, user) : CG_NOT_FOUND;
}

int cuptiSubscribe_v2(void **new_subscriber, callback_function *callback, void *user,
                      void *options) {
  subscribe_v2_function *function =
      prepare_other_subscriber(__builtin_return_address(0), __func__, true);
  return function ? function(new_subscriber, callback, user, options) : CG_NOT_FOUND;
}

static int forward_looked_up_subscribe(void **new_subscriber, callback_function *callback,
                                       void *user) {
  yield_subscription(CG_LOAD_RELAXED(looked_up_targets[false]));
  return ((subscribe_function *)CG_LOAD_RELAXED(looked_up_targets[false]))(new_subscriber, callback,
                                                                           user);
}

static int forward_looked_up_subscribe_v2(void **new_subscriber, callback_function *callback,
                                          void *user, void *options) {
  yield_subscription(CG_LOAD_RELAXED(looked_up_targets[true]));
  return ((subscribe_v2_function *)CG_LOAD_RELAXED(looked_up_targets[true]))(
      new_subscriber, callback, user, options);
}

CG_NO_SANITIZE bool cg_is_cupti_hook(const char *name) {
  return cg_is_same_name(name, "cuptiSubscribe") || cg_is_same_name(name, "cuptiSubscribe_v2");
}

void *cg_wrap_cupti_function(void *found, const char *name) {
  bool is_v2 = !cg_is_same_name(name, "cuptiSubscribe");
  if (!cg_bind_target_once(&looked_up_targets[is_v2], found))
    return found;
  return is_v2 ? (void *)forward_looked_up_subscribe_v2 : (void *)forward_looked_up_subscribe;
}
