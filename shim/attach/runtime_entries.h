// The entry points of the runtime hooks, for shared runtimes and for redirected static ones.
#pragma once

#include "hooks/runtime_launch.h"

// Finds the index of a hooked runtime function; cg_get_runtime_function_name is the inverse. It
// takes no lock, and is safe before any library is initialized.
bool cg_find_runtime_function(const char *name, size_t *index);

// One function of one static runtime.
typedef struct {
  void *target;
  uint32_t index;
} cg_bound_function;

extern __thread const cg_bound_function *cg_called_function CG_STATIC_TLS;

// Returns the entry for function `index`. A trampoline jumps to it with the arguments, the stack
// and the return address unchanged. It passes the address of a cg_bound_function in r11 (x86-64) or
// x17 (aarch64), and for the entries that are written in C, in cg_called_function. Safe before any
// library is initialized.
void *cg_get_bound_entry(size_t index);

// Returns the entry for `found`, which the program has looked up as the hooked function `name`.
// Returns `found` if that entry already serves another runtime.
void *cg_wrap_runtime_function(void *found, const char *name);

// For call_stubs.S.
int cg_dispatch_bound_call(cg_entry_frame *frame, const cg_bound_function *function);
