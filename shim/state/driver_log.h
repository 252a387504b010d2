// The messages that drivers from CUDA 12.9 log when a call fails.
#pragma once

#include "base/text.h"

extern __attribute__((visibility("hidden"))) uint64_t cg_driver_log_count;

// Registers the log callback, once. Call it after cuInit, with no lock held.
void cg_subscribe_to_driver_log(void);

// Call before a CUDA call, and pass the result to cg_copy_driver_log if that call fails. Never 0.
static inline uint64_t cg_get_driver_log_position(void) {
  return CG_LOAD_RELAXED(cg_driver_log_count);
}

// Joins the reasons that the calling thread's CUDA calls have logged since `position` in `log`.
// Returns `log->text`, or NULL if there are none. Takes the state lock.
const char *cg_copy_driver_log(uint64_t position, cg_message *log);
