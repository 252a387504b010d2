// The path of every launch that leaves the fast path, whichever hook intercepted it. A launch is
// diagnosed, and repaired if that is enabled, after CUDA has rejected it.
//
// These functions preserve errno. Call them with no lock held.
#pragma once

#include "state/thread.h"

// Submits the launch, and returns the error for the program.
int cg_guard_launch(const cg_launch *launch);

// The same for the executable graph in `launch->function`. A failure is left to the caller.
int cg_guard_graph_launch(const cg_launch *launch);

// CUDA has rejected the launch with `error`. Returns `error`, or 0 after a repair.
// `log_position` is that of the driver's log before the launch, or 0 if unknown.
int cg_handle_failed_launch(const cg_launch *launch, int error, uint64_t log_position);

// CUDA has accepted a launch that did not go through cg_guard_launch.
void cg_handle_accepted_launch(const cg_launch *launch);

// Repairs a launch before CUDA sees it, for where a rejection has lasting effects: it invalidates
// a stream capture, and overwrites the runtime's last error. Returns false if the caller still has
// to submit the launch.
bool cg_repair_before_launch(const cg_launch *launch);
