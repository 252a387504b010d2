#include "guard/guard.h"

#include <errno.h>
#include <stdlib.h>

#include "diagnose/failed_call.h"
#include "diagnose/missing_code.h"
#include "driver/errors.h"
#include "guard/fault.h"
#include "guard/launch_cache.h"
#include "guard/launch_record.h"
#include "guard/tracking.h"
#include "state/driver_log.h"
#include "state/process.h"

// Launches `plan`, then releases the caller's reference to `plan->variant`. Returns the CUDA error.
static int run_repair_plan(cg_thread *thread, const cg_launch *launch, const cg_repair_plan *plan) {
  cg_tracked_launch tracked = cg_begin_tracking(thread, launch, false);
  int error = cg_submit_repair(plan, launch);
  if (plan->variant) {
    if (tracked.is_captured && !error)
      cg_retain_variant_for_graph(plan->variant, launch);
    cg_release_variant(plan->variant);
  }
  if (!error) {
    CG_INCREMENT_RELAXED(thread->counters.repaired);
    cg_end_tracking(&tracked);
  } else {
    cg_cancel_tracking(&tracked, error);
  }
  return error;
}

static CG_COLD void report_repeated_repair(const cg_launch *launch, cg_launch_cache_entry cached) {
  cg_diagnosis diagnosis;
  cg_diagnose_launch(launch, 0, &diagnosis);
  cg_report_launch_repair(cached.counter, &diagnosis, &cached.plan);
  cg_release_diagnosis(&diagnosis);
}

static bool repeat_cached_repair(cg_thread *thread, const cg_launch *launch, cg_site site) {
  const cg_launch_cache_entry *cached =
      launch->submit ? cg_launch_cache_find(thread, launch, site, 0) : nullptr;
  if (!cached ||
      (cached->plan.variant && !cg_retain_variant(cached->plan.variant, cached->generation)) ||
      run_repair_plan(thread, launch, &cached->plan))
    return false;
  if (cg_increment_counter(cached->counter))
    report_repeated_repair(launch, *cached);
  return true;
}

// On success, sets `*counter` if a repeat of the launch will need the same repair.
static bool repair_launch(cg_thread *thread, const cg_diagnosis *diagnosis, cg_repair_plan *plan,
                          cg_counter **counter, cg_message *refusal) {
  if (!cg_is_repair_enabled || !cg_plan_repair(diagnosis, plan, refusal))
    return false;
  int error = run_repair_plan(thread, diagnosis->launch, plan);
  if (error) {
    if (cg_get_error_kind(error) == CG_ERROR_FAULT)
      cg_handle_fault(error, "a later launch", diagnosis->launch->caller);
    return CG_REFUSE(refusal, "CUDA rejected the repaired launch too: %s (%d)",
                     cg_get_error_strings(error, false).text, error);
  }
  cg_finding_key key = cg_make_launch_key(diagnosis, 0, plan);
  cg_counter *series = cg_get_counter(&key);
  if (cg_increment_counter(series))
    cg_report_launch_repair(series, diagnosis, plan);
  // Once the opt-in is raised, the launch is legal.
  *counter = key.rule == CG_RULE_SHARED_OPT_IN ? nullptr : series;
  return true;
}

static cg_counter *report_failure(const cg_diagnosis *diagnosis, int error, cg_message *refusal,
                                  cg_counter *due_counter) {
  cg_finding_key key = cg_make_launch_key(diagnosis, error, nullptr);
  cg_counter *counter = due_counter ? due_counter : cg_get_counter(&key);
  if (due_counter || cg_increment_counter(counter))
    cg_report_launch_failure(counter, diagnosis, error, cg_is_repair_enabled ? refusal : nullptr);
  return counter;
}

// Returns whether the launch was repaired. With an `error` of 0, CUDA has not seen the launch, and
// a failure is not reported. `due_counter` has already counted the failure, or is NULL.
static CG_COLD bool diagnose_and_repair(cg_thread *thread, const cg_launch *launch, cg_site site,
                                        int error, cg_counter *due_counter) {
  cg_launch_cache_entry result = {.site = site, .generation = cg_get_generation()};
  cg_diagnosis diagnosis;
  cg_message refusal;
  cg_diagnose_launch(launch, error, &diagnosis);
  bool is_repaired = (error || diagnosis.verdict.count) &&
                     repair_launch(thread, &diagnosis, &result.plan, &result.counter, &refusal);
  if (!is_repaired && error) {
    result.error = error;
    result.counter = report_failure(&diagnosis, error, &refusal, due_counter);
  }
  cg_release_diagnosis(&diagnosis);
  if (result.counter)
    cg_launch_cache_insert(thread, launch, result);
  return is_repaired;
}

// The runtime's lookup, just before this launch, may have written the record already.
static void report_missing_code(cg_thread *thread, const cg_launch *launch, cg_site site, int error,
                                cg_counter *due_counter) {
  cg_launch_cache_entry result = {.site = site, .error = error, .generation = cg_get_generation()};
  if (!thread->runtimes.lookup_failed) {
    result.counter = cg_report_launch_without_code(launch, error, due_counter);
    cg_launch_cache_insert(thread, launch, result);
  }
  thread->runtimes.lookup_failed = false;
}

// Reports a capture error, or notes a launch whose failure invalidated a capture.
static bool is_capture_failure(const cg_launch *launch, int error) {
  if (!cg_has_active_capture())
    return false;
  cg_handle_info kernel;
  cg_get_handle_info(launch->function, &kernel);
  bool is_reported =
      cg_handle_launch_capture_error(launch, kernel.name ? kernel.name : launch->name, error);
  free(kernel.name);
  return is_reported;
}

// Returns whether the launch was repaired.
static bool handle_failure(cg_thread *thread, const cg_launch *launch, int error) {
  if (is_capture_failure(launch, error))
    return false;
  cg_site site = cg_capture_site();
  if (cg_is_repair_enabled && repeat_cached_repair(thread, launch, site))
    return true;
  const cg_launch_cache_entry *cached = cg_launch_cache_find(thread, launch, site, error);
  if (cached && !cg_increment_counter(cached->counter))
    return false;
  cg_counter *due_counter = cached ? cached->counter : nullptr;
  if (cg_get_error_kind(error) == CG_ERROR_FAULT)
    cg_handle_fault(error, "a later launch", launch->caller);
  else if (cg_get_error_kind(error) == CG_ERROR_INIT)
    cg_report_failed_init(error, true, launch->name, launch->caller);
  else if (cg_is_code_missing(launch, error))
    report_missing_code(thread, launch, site, error, due_counter);
  else
    return diagnose_and_repair(thread, launch, site, error, due_counter);
  return false;
}

int cg_handle_failed_launch(const cg_launch *launch, int error, uint64_t log_position) {
  int saved_errno = errno;
  // The diagnosis makes driver calls that may log too.
  cg_message log;
  cg_launch failed = *launch;
  if (log_position && log_position != cg_get_driver_log_position())
    failed.driver_log = cg_copy_driver_log(log_position, &log);
  cg_thread *thread = cg_get_thread();
  // A launch from a destructor that runs after CUDA has shut down is not diagnosed.
  if (thread && error != CG_DEINITIALIZED) {
    thread->outer = nullptr;
    if (handle_failure(thread, &failed, error)) {
      error = 0;
    } else {
      CG_INCREMENT_RELAXED(thread->counters.failed);
      cg_trace_launch(launch, error);
    }
  }
  errno = saved_errno;
  return error;
}

void cg_handle_accepted_launch(const cg_launch *launch) {
  int saved_errno = errno;
  cg_tracked_launch tracked = {.thread = cg_get_thread(),
                               .launch = launch,
                               .is_captured = cg_is_stream_capturing(launch->stream)};
  if (tracked.thread)
    cg_end_tracking(&tracked);
  errno = saved_errno;
}

bool cg_repair_before_launch(const cg_launch *launch) {
  int saved_errno = errno;
  cg_thread *thread = cg_get_thread();
  bool is_repaired = false;
  if (thread && cg_is_repair_enabled && launch->function) {
    cg_site site = cg_capture_site();
    is_repaired = repeat_cached_repair(thread, launch, site) ||
                  diagnose_and_repair(thread, launch, site, 0, nullptr);
  }
  errno = saved_errno;
  return is_repaired;
}

// Returns CUDA's error, with errno as CUDA left it. Sets `*log_position` before the launch.
static int submit_and_track(const cg_launch *launch, bool is_graph, uint64_t *log_position) {
  int saved_errno = errno;
  cg_thread *thread = cg_get_thread();
  cg_tracked_launch tracked =
      thread ? cg_begin_tracking(thread, launch, is_graph) : (cg_tracked_launch){0};
  errno = saved_errno;
  if (tracked.is_captured && !is_graph && cg_repair_before_launch(launch))
    return 0;
  *log_position = cg_get_driver_log_position();
  int error = launch->submit(launch);
  saved_errno = errno;
  if (thread && !error)
    cg_end_tracking(&tracked);
  else
    cg_cancel_tracking(&tracked, error);
  errno = saved_errno;
  return error;
}

int cg_guard_launch(const cg_launch *launch) {
  if (cg_current_thread && cg_current_thread->probe) {
    cg_current_thread->probe->function = launch->function;
    return 0;
  }
  uint64_t log_position = 0;
  int error = submit_and_track(launch, false, &log_position);
  return error ? cg_handle_failed_launch(launch, error, log_position) : 0;
}

int cg_guard_graph_launch(const cg_launch *launch) {
  return submit_and_track(launch, true, &(uint64_t){0});
}
