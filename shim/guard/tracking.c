#include "guard/tracking.h"

#include <errno.h>
#include <stdlib.h>

#include "diagnose/diagnosis.h"
#include "diagnose/empty_kernel.h"
#include "diagnose/targets.h"
#include "driver/errors.h"
#include "driver/query.h"
#include "guard/fault.h"
#include "guard/watchdog.h"
#include "image/bytes.h"
#include "state/exit.h"
#include "state/history_append.h"
#include "state/kernel_code.h"
#include "state/markers.h"
#include "state/process.h"
#include "state/progress.h"

enum { TRIGGER_IMAGE_BUDGET = 4 << 20 };

static void report_faults_at_exit(void) { cg_report_pending_faults(nullptr, "at exit"); }

// Whether the kernel's PTX lets a programmatic dependent launch start early.
static bool has_launch_trigger(void *function) {
  const cg_device *device = cg_get_current_device();
  size_t budget = TRIGGER_IMAGE_BUDGET;
  cg_handle_info kernel;
  cg_bytes image;
  cg_kernel_ptx ptx;
  bool has_trigger = false;
  if (cg_get_handle_info(function, &kernel) && device && device->sm >= 90 &&
      cg_find_kernel_image(&kernel, &budget, &image) &&
      cg_open_kernel_ptx(image, kernel.name, device->sm, &ptx)) {
    for (CG_EACH(statement, ptx.function->body))
      has_trigger |= cg_ptx_has_modifier(statement, ".launch_dependents");
    cg_close_kernel_ptx(&ptx);
  }
  free(kernel.name);
  return has_trigger;
}

static CG_COLD void handle_first_launch(const cg_launch *launch) {
  cg_discover_handle(launch->function);
  if (!cg_mark_handle_launched(launch->function))
    return;
  cg_check_empty_kernel(launch);
  if (cg_are_markers_enabled() && has_launch_trigger(launch->function))
    cg_add_primary_kernel(launch->function);
}

static void copy_packed_arguments(const cg_history_layout *layout, cg_bytes buffer,
                                  cg_launch_entry *entry) {
  for (size_t i = 0; i < layout->narrow_word_count; i++)
    entry->narrow_words[i] = (int32_t)cg_read_u32(buffer, layout->narrow_words[i].buffer_offset);
  // All ones is neither a valid pointer nor one with a known problem.
  for (size_t i = 0; i < layout->word_count; i++)
    if (!cg_read_bytes(buffer, layout->words[i].buffer_offset, &entry->argument_words[i],
                       sizeof(uint64_t)))
      entry->argument_words[i] = UINT64_MAX;
}

// Returns the history, whose next entry has all but its origin filled in; NULL without memory.
static cg_history *prepare_entry(cg_thread *thread, const cg_launch *launch,
                                 uintptr_t stack_pointer, bool is_graph) {
  cg_history *history = cg_prepare_history(thread, launch, stack_pointer, is_graph);
  if (!history) {
    CG_STORE_RELAXED(thread->unstored.context, thread->context);
    CG_STORE_RELAXED(thread->unstored.epoch, CG_LOAD_RELAXED(cg_epoch));
    CG_INCREMENT_RELAXED(thread->counters.unrecorded);
    return nullptr;
  }
  if (!history->rotation_count && history->cursor == history->chunks->start) {
    cg_register_exit_callback(report_faults_at_exit);
    if (!is_graph) // the driver must not be given a graph as a function
      handle_first_launch(launch);
  }
  cg_launch_entry *entry = (cg_launch_entry *)history->cursor;
  entry->header.summary =
      (cg_launch_summary){launch->shape.grid, launch->shape.block,
                          (uint32_t)launch->shape.shared_bytes, launch->stream, thread->context};
  if (launch->parameters)
    cg_copy_argument_words(&history->layout, launch->parameters, entry);
  else
    copy_packed_arguments(&history->layout, cg_get_extra_buffer(launch->extra), entry);
  return history;
}

void cg_record_fast_launch(cg_thread *thread, const cg_launch *launch, uintptr_t stack_pointer) {
  int saved_errno = errno;
  cg_history *history = prepare_entry(thread, launch, stack_pointer, false);
  if (history) {
    cg_copy_return_addresses(&history->layout, (cg_launch_entry *)history->cursor);
    cg_commit_launch_entry(history);
  }
  errno = saved_errno;
}

static void record_launch(cg_tracked_launch *tracked) {
  cg_history *history = prepare_entry(tracked->thread, tracked->launch, 0, tracked->is_graph);
  cg_end_marked_launch(tracked->thread, tracked->launch, &tracked->markers);
  if (!history)
    return;
  cg_launch_entry *entry = (cg_launch_entry *)history->cursor;
  entry->header.origin.exact.site = cg_capture_site();
  entry->header.origin.exact.markers = tracked->markers;
  cg_commit_launch_entry(history);
}

// In the relaxed mode, the wait does not invalidate another stream's capture.
static void synchronize_stream(const cg_launch *launch) {
  uint64_t epoch = cg_advance_epoch();
  int mode = cg_exchange_capture_mode(CG_CAPTURE_RELAXED);
  int error = CG_CUDA(cuStreamSynchronize, launch->stream);
  cg_exchange_capture_mode(mode);
  if (!error)
    cg_mark_stream_complete(launch->stream, epoch);
  else if (cg_get_error_kind(error) == CG_ERROR_FAULT)
    cg_handle_fault(error, nullptr, launch->caller);
}

void cg_trace_launch(const cg_launch *launch, int error) {
  if (cg_get_config()->level != CG_LEVEL_TRACE)
    return;
  cg_diagnosis diagnosis;
  cg_identify_launch(launch, !error, &diagnosis);
  cg_report_launch(diagnosis.name, &launch->shape, diagnosis.device, error);
  cg_release_diagnosis(&diagnosis);
}

cg_tracked_launch cg_begin_tracking(cg_thread *thread, const cg_launch *launch, bool is_graph) {
  cg_tracked_launch tracked = {.thread = thread,
                               .launch = launch,
                               .is_graph = is_graph,
                               .is_captured =
                                   launch->is_node || cg_is_stream_capturing(launch->stream)};
  if (tracked.is_captured || !cg_are_markers_enabled())
    return tracked;
  if (cg_get_config()->timeout_milliseconds)
    cg_start_watchdog();
  if (cg_get_config()->audit && !is_graph)
    tracked.audit = cg_audit_before_launch(launch);
  tracked.markers = cg_begin_marked_launch(thread, launch);
  return tracked;
}

void cg_end_tracking(cg_tracked_launch *tracked) {
  const cg_launch *launch = tracked->launch;
  if (!tracked->is_captured) {
    record_launch(tracked);
    cg_audit_after_launch(tracked->audit, 0);
  } else if (!tracked->is_graph) {
    CG_INCREMENT_RELAXED(tracked->thread->counters.unrecorded);
    handle_first_launch(launch);
  }
  if (tracked->is_graph && !tracked->is_captured)
    __atomic_store_n(&tracked->thread->counters.graph_launches,
                     tracked->thread->counters.graph_launches + 1, __ATOMIC_RELEASE);
  if (!(CG_LOAD_RELAXED(cg_slow_path_flags) & CG_SLOW_PATH_SETTINGS))
    return;
  if (!tracked->is_graph)
    cg_trace_launch(launch, 0);
  if (!tracked->is_graph && cg_get_config()->target_count)
    cg_check_targets(launch);
  if (!tracked->is_captured && cg_get_config()->sync)
    synchronize_stream(launch);
}

void cg_cancel_tracking(cg_tracked_launch *tracked, int error) {
  cg_audit_after_launch(tracked->audit, error);
}
