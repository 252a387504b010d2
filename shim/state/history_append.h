// Fills and publishes the entry at a history's cursor. Only the history's owner calls these, and
// only after CUDA has accepted, and so has itself read, the launch's parameters.
#pragma once

#include "state/thread.h"

// Copies the arguments that `layout` selects.
void cg_copy_argument_words(const cg_history_layout *layout, void *const *parameters,
                            cg_launch_entry *entry);

// Copies the stack slots that hold the launch's nearest return addresses.
void cg_copy_return_addresses(const cg_history_layout *layout, cg_launch_entry *entry);

// Completes the entry, and publishes it to other threads.
void cg_commit_launch_entry(cg_history *history);

// Returns a function that does all three for a history with this layout.
cg_history_appender *cg_select_appender(const cg_history_layout *layout);
