// The interface between call_stubs.S and C.
#pragma once

#include "hooks/arguments.h"
#include "hooks/table.h"

#define CG_HIDDEN __attribute__((visibility("hidden")))

static_assert(offsetof(cg_entry_frame, floats) == 128 && sizeof(cg_entry_frame) == 160,
              "call_stubs.S has the layout of cg_entry_frame");

// The stubs in table order, without the launch calls.
typedef char cg_stub[16];
extern CG_HIDDEN const cg_stub cg_driver_stubs[][2];
extern CG_HIDDEN const cg_stub cg_runtime_stubs[][CG_RUNTIME_VERSION_COUNT + 1];

// The entry of a static runtime's calls other than launches.
extern CG_HIDDEN const char cg_bound_call_entry[];

// The thunks call these. `stub_index` counts all stubs of the array, and the result is the error
// for the program.
int cg_dispatch_driver_call(cg_entry_frame *frame, size_t stub_index);
int cg_dispatch_runtime_call(cg_entry_frame *frame, size_t stub_index);
