#include "state/driver_log.h"

#include <pthread.h>
#include <string.h>

#include "driver/api.h"
#include "state/process.h"
#include "state/thread.h"

enum { RING_SIZE = 16, MAX_LENGTH = 320 };

uint64_t cg_driver_log_count = 1;

static struct {
  pthread_t thread;
  char text[MAX_LENGTH];
} ring[RING_SIZE];

// The driver calls this on the thread whose call failed, before that call returns.
static void store_message(void *context, int level, char *message, size_t length) {
  (void)context, (void)level;
  if (!message)
    return;
  if (cg_current_thread)
    cg_current_thread->allows_fast_path = 0;
  length = strnlen(message, CG_MIN(length, MAX_LENGTH - 1));
  while (length && (message[length - 1] == '\n' || message[length - 1] == ' '))
    length--;
  cg_lock_state();
  size_t index = cg_driver_log_count % RING_SIZE;
  ring[index].thread = pthread_self();
  memcpy(ring[index].text, message, length);
  ring[index].text[length] = '\0';
  CG_STORE_RELAXED(cg_driver_log_count, cg_driver_log_count + 1);
  cg_unlock_state();
}

void cg_subscribe_to_driver_log(void) {
  static bool is_subscribed;
  void *handle;
  if (!__atomic_exchange_n(&is_subscribed, true, __ATOMIC_RELAXED))
    (void)CG_CUDA(cuLogsRegisterCallback, store_message, nullptr, &handle);
}

// "Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuMemFree_v2" only repeats the error code.
static bool is_reason(const char *text) { return *text && !strstr(text, "Returning "); }

const char *cg_copy_driver_log(uint64_t position, cg_message *log) {
  log->text[0] = '\0';
  cg_lock_state();
  uint64_t end = cg_driver_log_count;
  for (uint64_t i = end - CG_MIN(end - position, RING_SIZE); i < end; i++) {
    const char *text = ring[i % RING_SIZE].text;
    if (pthread_equal(ring[i % RING_SIZE].thread, pthread_self()) && is_reason(text))
      cg_message_add(log, "%s%s", *log->text ? "; " : "", text);
  }
  cg_unlock_state();
  return *log->text ? log->text : nullptr;
}
