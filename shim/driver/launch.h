// The description of one launch, whichever API made it.
#pragma once

#include "driver/types.h"

typedef struct cg_launch cg_launch;

// Submits a launch through the API that the program used, and returns CUDA's error.
typedef int cg_submit_function(const cg_launch *launch);

struct cg_launch {
  void *function; // a CUfunction or CUkernel; NULL if the runtime failed before resolving it
  cg_shape shape;
  void *stream; // NULL is always the legacy stream
  void **parameters, **extra;
  const cg_launch_attribute *attributes;
  unsigned attribute_count;
  void *graph;                // the graph that a node is added to; NULL if unknown
  bool is_node;               // it goes into a graph and does not run now
  void *context;              // set only for a graph node that specifies one
  const void *host;           // the kernel's host-side function, as the runtime was given it
  const char *name;           // mangled; used when `function` does not identify it
  const void *caller;         // an address in the code that called
  cg_submit_function *submit; // NULL if the call cannot be repeated, which prevents repair
  const char *driver_log;     // after a failure, the driver's own explanation, or NULL
  const void *origin;         // what `submit` needs of the original call
};

// Maps a NULL `stream` to the per-thread default stream in a _ptsz call.
static inline void *cg_resolve_default_stream(void *stream, bool per_thread) {
  return per_thread && !stream ? CG_STREAM_PER_THREAD : stream;
}

// Sets the attributes, and the parts of the shape that they hold.
void cg_set_launch_attributes(cg_launch *launch, const cg_launch_attribute *attributes,
                              unsigned count);

cg_driver_config cg_make_driver_config(const cg_launch *launch);
cg_launch cg_make_launch_from_config(const cg_runtime_config *config, bool per_thread);
cg_launch cg_make_launch_from_node(const cg_kernel_node *node);

// Submits a launch that the runtime rejected directly to the driver. Returns the CUDA error.
int cg_submit_to_driver(const cg_launch *launch);

// The packed arguments that a launch's `extra` list names; empty if it is NULL or malformed.
cg_bytes cg_get_extra_buffer(void *const *extra);
