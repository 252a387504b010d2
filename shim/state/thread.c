#include "state/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "driver/api.h"
#include "state/contexts.h"
#include "state/process.h"

__thread cg_thread *cg_current_thread CG_STATIC_TLS;
static cg_thread placeholder;
__thread const cg_thread *cg_fast_path_thread CG_STATIC_TLS = &placeholder;
uint64_t cg_epoch = 1;

static cg_thread *threads;
static pthread_key_t exit_key;
static bool has_exit_key;

static void set_current_thread(cg_thread *thread) {
  cg_current_thread = thread;
  cg_fast_path_thread = thread ? thread : &placeholder;
}

static void detach_thread(void *state) {
  cg_thread *thread = state;
  set_current_thread(nullptr);
  __atomic_store_n(&thread->in_use, false, __ATOMIC_RELEASE);
}

static void create_exit_key(void) { has_exit_key = !pthread_key_create(&exit_key, detach_thread); }

cg_thread *cg_get_thread_list(void) { return __atomic_load_n(&threads, __ATOMIC_ACQUIRE); }

static void clear_histories(cg_thread *thread) {
  for (size_t i = 0; i < CG_HISTORY_BUCKETS; i++)
    thread->histories[i] = &cg_empty_history;
}

static cg_thread *claim_thread_state(void) {
  for (cg_thread *thread = cg_get_thread_list(); thread; thread = thread->next)
    if (!__atomic_exchange_n(&thread->in_use, true, __ATOMIC_ACQUIRE))
      return thread;
  cg_thread *thread = cg_allocate_thread_state(sizeof *thread);
  if (!thread)
    return nullptr;
  thread->in_use = true;
  clear_histories(thread);
  thread->next = cg_get_thread_list();
  while (!__atomic_compare_exchange_n(&threads, &thread->next, thread, true, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE))
    continue;
  return thread;
}

cg_thread *cg_attach_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  cg_init_process();
  pthread_once(&once, create_exit_key);
  cg_thread *thread = claim_thread_state();
  if (!thread)
    return nullptr;
  if (has_exit_key)
    pthread_setspecific(exit_key, thread);
  thread->outer = nullptr;
  memset(&thread->runtimes, 0, offsetof(cg_runtime_state, accepted));
  cg_track_context(thread->context = cg_get_current_context());
  thread->allows_fast_path = 0;
  set_current_thread(thread);
  return thread;
}

cg_totals cg_sum_thread_totals(void) {
  cg_totals totals = {0};
  for (const cg_thread *thread = cg_get_thread_list(); thread; thread = thread->next)
    cg_add_thread_counters(&totals, &thread->counters);
  return totals;
}

void cg_reset_threads(void) {
  cg_detach_live_status();
  cg_reset_histories();
  set_current_thread(nullptr);
  if (has_exit_key)
    pthread_setspecific(exit_key, nullptr);
  for (cg_thread *t = threads; t; t = t->next) {
    memset(t, 0, offsetof(cg_thread, launch_cache));
    clear_histories(t);
    t->in_use = false;
  }
}
