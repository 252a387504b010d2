// What one thread knows of the runtimes that it calls. The runtime and CUPTI hooks keep it.
#pragma once

#include "base/common.h"

enum {
  CG_RUNTIME_CALLS = 8,
  CG_LAST_ERRORS = 4,
  CG_HOST_FUNCTIONS = 16,
  CG_ACCEPTED_LAUNCHES = 512
};

// The function that calls from one object go to. A runtime knows only the kernels that were
// registered with it, so a launch must reach the very runtime that it would have without us.
typedef struct {
  uintptr_t low, size; // the object
  uint64_t unload_count;
  void *target;
} cg_runtime_binding;

// A kernel and block that a runtime's export has passed to the driver, and so will again.
typedef struct {
  uintptr_t key;
  void *target;
  uint64_t block_xy;
  uint32_t block_z;
} cg_accepted_launch;

// A runtime keeps each thread's last error. After a repair under CUPTI that is the launch's, which
// the program must not get: it is owed the one from before.
typedef struct {
  uintptr_t runtime;
  int stored, owed;
} cg_last_error;

typedef struct {
  const char *call_name;
  uint64_t unload_count;
  uintptr_t runtime;
} cg_named_runtime;

// Has no padding.
typedef struct {
  const void *host;
  void *context, *function;
  uint64_t generation;
} cg_host_function;

typedef struct {
  cg_runtime_binding bindings[CG_RUNTIME_CALLS]; // of the last call to each export
  bool in_cupti_launch;                          // one that no export of ours has seen
  bool cupti_has_name;
  bool lookup_failed; // for the kernel that is about to be launched
  cg_last_error last_errors[CG_LAST_ERRORS];
  cg_named_runtime last_named;
  cg_host_function hosts[CG_HOST_FUNCTIONS];
  // These hold for any thread, so one that takes over this state keeps them.
  cg_accepted_launch accepted[CG_ACCEPTED_LAUNCHES];
} cg_runtime_state;
