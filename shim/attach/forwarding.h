// The entry points of the driver hooks, and the function that each forwards to.
#pragma once

#include "hooks/call.h"

// Each hook has two entries. The export forwards to the next definition, which may be another
// preload's. The entry that a lookup returns forwards to the function that the lookup found.
typedef enum { CG_EXPORTED, CG_LOOKED_UP, CG_ENTRY_COUNT } cg_entry_kind;

// NULL until resolved. A CG_LOOKED_UP target is set before its entry is returned.
extern __attribute__((
    visibility("hidden"))) void *cg_forwarding_targets[CG_ENTRY_COUNT][CG_HOOK_COUNT];

// Returns NULL if no driver in the process has the function. Call it with no lock held.
void *cg_resolve_forwarding_target(cg_entry_kind entry, cg_hook_id id);

// Returns the entry for `found`, which `caller` has looked up as `name` or as another version of
// it. Returns `found` if it is not a hooked function.
void *cg_wrap_driver_function(void *found, const char *name, const void *caller);

// Safe before any library is initialized.
bool cg_is_driver_hook(const char *name);

// Pairs of cuLaunchKernel's parameters, which both ABIs pass as they pass these structures. GCC
// then copies them from stack to stack, and needs no register for them.
typedef struct {
  unsigned block_z, padding, shared_bytes, more_padding;
} cg_launch_words;

typedef struct {
  void **parameters, **extra;
} cg_kernel_arguments;

// NOLINTBEGIN(bugprone-macro-parentheses): parameter lists
#define CG_PARAMETERS_PLAIN                                                                        \
  void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,             \
      unsigned block_y, cg_launch_words words, void *stream, cg_kernel_arguments arguments
#define CG_PARAMETERS_CONFIGURED                                                                   \
  const cg_driver_config *config, void *function, void **parameters, void **extra

#define CG_DECLARE_LAUNCH(name, per_thread, form)                                                  \
  CG_EXPORT int name(CG_PARAMETERS_##form);                                                        \
  int cg_looked_up_##name(CG_PARAMETERS_##form);
// NOLINTEND(bugprone-macro-parentheses)
CG_LAUNCH_HOOKS(CG_DECLARE_LAUNCH)
