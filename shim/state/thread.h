// Per-thread state, so that a legal launch needs no lock. Only the owner writes it; other threads
// read it with CG_LOAD_RELAXED.
#pragma once

#include "report/live_status.h"
#include "report/report.h"
#include "state/history.h"
#include "state/runtime_state.h"

enum { CG_COMPLETION_SLOTS = 64, CG_EVENT_SLOTS = 16 };

// The work that entered `stream` before `epoch`.
typedef struct {
  void *context, *stream;
  uint64_t epoch;
} cg_progress;

typedef struct cg_thread {
  cg_thread_counters counters; // first: cg_allocate_thread_state publishes it
  cg_history *histories[CG_HISTORY_BUCKETS];
  void *context; // the current context, maintained by the hooks
  // 0 or 1. It is cleared when `probe` is set and when the driver logs a message on this thread. A
  // launch on the slow path sets it again, with `log_position`, which spares the fast path a store.
  unsigned allows_fast_path;
  uint64_t log_position;

  // While a runtime launch call is in progress, its host function. The hook that reports the
  // launch's failure clears it, so that the enclosing hook does not report it again.
  const void *outer;
  cg_launch *probe; // if set, the driver hook only stores the function that the runtime passes
  cg_runtime_state runtimes;

  uint64_t full_history_count;  // histories created while their memory was running out
  size_t retired_history_count; // written by any thread, under the state lock
  cg_progress unstored;         // the last launch for which there was no memory
  cg_progress completions[CG_COMPLETION_SLOTS];
  struct {
    void *event;
    cg_progress preceding_work;
  } events[CG_EVENT_SLOTS];

  struct cg_launch_cache_entry *launch_cache;
  struct cg_thread *next;
  bool in_use;
} cg_thread;

// Static thread-local storage is scarce on Jetson, so it holds only pointers.
#define CG_STATIC_TLS __attribute__((tls_model("initial-exec"), visibility("hidden")))
extern __thread cg_thread *cg_current_thread CG_STATIC_TLS;

// For the launch path, which then needs no test for NULL: cg_current_thread, or a placeholder that
// is all zeros and is never written.
extern __thread const cg_thread *cg_fast_path_thread CG_STATIC_TLS;

// A logical clock that orders launches against waits. It advances when a wait begins.
extern __attribute__((visibility("hidden"))) uint64_t cg_epoch;

// Creates the calling thread's state. NULL only without memory.
cg_thread *cg_attach_thread(void);

static inline cg_thread *cg_get_thread(void) {
  return cg_current_thread ? cg_current_thread : cg_attach_thread();
}

// Every thread's state, linked by `next`. That of an exited thread is kept for reuse.
cg_thread *cg_get_thread_list(void);

// The totals of all threads. Takes no lock.
cg_totals cg_sum_thread_totals(void);

// In a forked child, discards the parent's launches and threads.
void cg_reset_threads(void);

// For values needed after the launch call: a store costs less than a callee-saved register.
#define CG_KEEP_IN_MEMORY(variable) __asm__("" : "+m"(variable))

// Keeps the compiler from computing `variable` again, in another form, for each use.
#define CG_KEEP_IN_REGISTER(variable) __asm__("" : "+r"(variable))

#define CG_INCREMENT_RELAXED(counter) CG_STORE_RELAXED(counter, (counter) + 1)

// The fast path's lookup. Returns NULL unless the history is at the head of its bucket and has
// space. `stack_pointer` is an address in the entry point's frame.
CG_ALWAYS_INLINE cg_history *cg_find_ready_history(const cg_thread *thread, void *function,
                                                   uintptr_t stack_pointer) {
  cg_history *history = thread->histories[cg_get_history_bucket(function, stack_pointer)];
  bool is_ready = CG_LOAD_RELAXED(history->key) == function &&
                  history->layout.stack_pointer == stack_pointer &&
                  history->cursor != history->chunk_end;
  return CG_LIKELY(is_ready) ? history : nullptr;
}
