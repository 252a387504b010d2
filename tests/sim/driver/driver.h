// The objects behind the driver's handles, and what its files share.
//
// Work runs synchronously, in the calling thread, under one lock, unless CUDASIM_DELAY defers it. A
// launch that is not executed takes no lock, so that the simulator does not hide a caller's races
// from ThreadSanitizer.
#pragma once

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../export_table.h"
#include "../machine/heap.h"
#include "../machine/machine.h"
#include "../support.h"

// ---- Settings, from the CUDASIM_* variables.

typedef struct {
  int device_count;
  cg_device devices[SIM_MAX_DEVICES];
  int version;
  CUresult init_error, jit_error, launch_error;
  bool is_execution_enabled, is_unlimited;
  uint64_t watchdog, memory_bytes;
  char *delayed_kernel; // part of a mangled name; NULL if no kernel is delayed
  double delay_milliseconds;
} sim_settings;

extern sim_settings sim;

// Fails before cuInit, after fork and during exit.
CUresult sim_check_initialized(void);
CUresult sim_check_device(CUdevice device);

// Holds the recursive lock until the end of the scope.
#define LOCK() [[gnu::cleanup(sim_unlock), maybe_unused]] int locked = sim_lock()

// Returns an error unless the driver is initialized, then does as LOCK.
#define ENTER()                                                                                    \
  TRY(sim_check_initialized());                                                                    \
  LOCK()
int sim_lock(void);
void sim_unlock(const int *locked);

// Releases the calling thread's hold on the lock, if any, while it sleeps.
void sim_sleep_unlocked(unsigned microseconds);

// Passes `message` to the registered log callbacks, and returns `error`.
CUresult sim_log_error(CUresult error, const char *message);

// ---- Handles. As in the real driver, the most recently freed handle is reused first.

typedef enum {
  SIM_FREED,
  SIM_CONTEXT,
  SIM_MODULE,
  SIM_LIBRARY,
  SIM_FUNCTION,
  SIM_KERNEL,
  SIM_STREAM,
  SIM_EVENT,
  SIM_GRAPH,
  SIM_NODE,
  SIM_EXEC,
  SIM_ARRAY,
  SIM_KIND_COUNT
} sim_kind;

typedef struct sim_object {
  sim_kind kind;
  uint64_t id; // never reused
  struct sim_object *next_free;
} sim_object;

void *sim_create_object(sim_kind kind, size_t size);
void sim_destroy_object(void *handle);

static inline bool sim_has_kind(const void *handle, sim_kind kind) {
  return handle && ((const sim_object *)handle)->kind == kind;
}

static inline CUresult sim_check_handle(const void *handle, sim_kind kind) {
  return sim_has_kind(handle, kind) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static inline CUresult sim_require(bool condition) {
  return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// ---- Contexts

enum { SIM_TEXTURE_ALIGNMENT = 256, SIM_TEXTURE_PITCH_ALIGNMENT = 32 };

typedef enum {
  SIM_DEVICE_MEMORY,
  SIM_MANAGED_MEMORY,
  SIM_PINNED_MEMORY,
  SIM_REGISTERED_MEMORY,
  SIM_MEMORY_KIND_COUNT
} sim_memory_kind;

// The `owner` of each heap region that the program allocated.
typedef struct {
  CUcontext context;
  sim_memory_kind kind;
} sim_memory_owner;

struct CUctx_st {
  sim_object object;
  CUdevice device;
  unsigned slot, references;
  bool is_active;
  CUresult fault;        // the error of the first kernel fault
  unsigned queued;       // work submitted since the fault
  CUresult sticky_error; // the fault, once a call has detected it
  CUmodule modules;
  sim_memory_owner memory_owners[SIM_MEMORY_KIND_COUNT];
};

struct CUarray_st {
  sim_object object;
  CUdeviceptr data;
  size_t row_bytes, height;
};

// Gets the calling thread's context. Fails if it is missing, destroyed or has a sticky error.
CUresult sim_get_current_context(CUcontext *context);

// Makes a kernel fault in `context` sticky, and returns it.
CUresult sim_detect_fault(CUcontext context);

// NULL for a module's variables, and for memory that a kernel allocated.
const sim_memory_owner *sim_find_memory_owner(const sim_region *region);

// ---- Modules and functions; libraries and kernels, which map to one of those in each context.

typedef struct {
  uint32_t is_set; // a bit for each
  int values[CU_FUNC_ATTRIBUTE_MAX];
} sim_attributes;

struct CUmod_st {
  sim_object object;
  CUcontext context;
  CUlibrary library;
  CUmodule next;
  cg_bytes image;
  uint32_t binary_sm, virtual_sm;
  sim_program *program; // NULL without PTX
  CUfunction functions;
};

struct CUfunc_st {
  sim_object object;
  CUmodule module;
  CUkernel kernel;
  CUfunction next;
  char *name;
  const sim_entry *entry; // NULL without PTX
  cg_kernel_limits limits;
  sim_attributes attributes;
  // Set by the calls that go with cuLaunchGrid.
  cg_dim3 legacy_block;
  unsigned legacy_shared, legacy_parameter_bytes;
  char *legacy_parameters;
};

struct CUlib_st {
  sim_object object;
  cg_bytes image;
  CUmodule modules[SIM_MAX_CONTEXTS];
  CUkernel kernels;
};

struct CUkern_st {
  sim_object object;
  CUlibrary library;
  CUkernel next;
  char *name;
  _Atomic(CUfunction) functions[SIM_MAX_CONTEXTS];
  sim_attributes attributes[SIM_MAX_DEVICES];
};

// Copies the image that a load call received. The caller frees `copy->data`.
CUresult sim_copy_image(const void *image, cg_bytes *copy);
CUresult sim_read_file(const char *path, void **contents);

// Picks the module's code for its device, and reads the PTX.
CUresult sim_load_code(CUmodule module);

// Fills in the function's entry and limits.
CUresult sim_describe_function(CUfunction function);

CUresult sim_load_module(CUmodule *module, CUcontext context, cg_bytes image, CUlibrary library);
CUresult sim_load_module_image(CUmodule *module, const void *image);
CUresult sim_get_module_function(CUmodule module, const char *name, CUfunction *function);
void sim_unload_module(CUmodule module);

// The function that a launch of `handle`, which may be a CUkernel, runs in this context.
CUresult sim_resolve_function(CUfunction handle, CUcontext context, CUfunction *function);

int sim_get_attribute(CUfunction function, CUfunction_attribute attribute);
CUresult sim_query_attribute(int *value, CUfunction function, CUfunction_attribute attribute,
                             const sim_attributes *overrides);
CUresult sim_set_attribute(sim_attributes *attributes, CUfunction function,
                           CUfunction_attribute attribute, int value);

static inline const cg_device *sim_get_function_device(CUfunction function) {
  return &sim.devices[function->module->context->device];
}

// ---- Launch validation. Shares no code with the library under test.

uint32_t sim_get_max_block_threads(CUfunction function);
uint32_t sim_compute_occupancy(CUfunction function, uint64_t threads, uint64_t shared);
// `shared_mode` is a CUsharedMemoryMode, or 0.
CUresult sim_validate_launch(CUfunction function, const cg_shape *shape, int shared_mode);

// From the header of CUDA 13.5. The oversized limit is the simulator's own choice.
enum {
  SIM_SHARED_MODE_ATTRIBUTE = 18,
  SIM_OVERSIZED_SHARED_ATTRIBUTE = 150,
  SIM_OVERSIZED_SHARED_BYTES = 256 << 10
};

// ---- Work

typedef struct {
  CUfunction handle; // as the program passed it
  cg_shape shape;
  void **arguments, **extra;
  int shared_mode;
} sim_request;

// One operation in a stream or a graph. Owns `parameters` and `arguments`.
typedef struct {
  CUgraphNodeType type;
  // A kernel
  CUfunction handle, function;
  uint64_t function_id;
  bool lacks_registers; // which a graph reports only when it is instantiated
  cg_shape shape;
  char *parameters;
  size_t parameter_bytes;
  void **arguments;
  // A copy or a memset
  CUDA_MEMCPY3D copy;
  CUDA_MEMSET_NODE_PARAMS fill;
  // An event record, or without `event` a wait for one
  CUevent event;
  uint64_t record_id;
  // A host function, in one of its two forms
  CUhostFn host_function;
  CUstreamCallback callback;
  CUstream stream;
  void *data;
  // A child graph
  CUgraph child;
} sim_work;

// Checks a launch and copies its arguments.
CUresult sim_create_launch_work(sim_work *work, const sim_request *request, CUcontext context);
sim_work sim_copy_work(const sim_work *work);
CUresult sim_validate_work(const sim_work *work);
void sim_run_work(const sim_work *work, CUcontext context);
void sim_free_work(sim_work *work);
void sim_run_copy(const CUDA_MEMCPY3D *copy);
void sim_run_memset(const CUDA_MEMSET_NODE_PARAMS *fill);

// ---- Streams and graphs

typedef struct {
  uint64_t id; // 0 for the legacy stream
  bool is_nonblocking;
} sim_stream_order;

typedef struct {
  CUgraphNode *nodes;
  size_t count;
} sim_node_set;

// Adds those of `nodes` that `set` lacks.
void sim_add_to_set(sim_node_set *set, const CUgraphNode *nodes, size_t count);

struct CUstream_st {
  sim_object object;
  sim_stream_order order;
  CUcontext context; // NULL for a default stream, which follows the current one
  CUstreamCaptureStatus status;
  CUgraph capture;
  sim_node_set frontier;                    // the dependencies of the next captured node
  CUstream capture_origin, next_in_capture; // the streams that share `capture`
  bool is_unjoined;                         // no other stream of the capture has waited for it
};

struct CUevent_st {
  sim_object object;
  CUcontext context;
  uint64_t record_id;        // of the latest record; 0 if there is none
  CUstream capturing_stream; // set if that record was captured
  sim_node_set frontier;     // of that stream, at the record
  double milliseconds;
};

// The work that a wait covers: an event record, else a stream, else the whole context.
typedef struct {
  CUcontext context;
  CUstream stream;
  uint64_t record_id;
} sim_scope;

double sim_get_milliseconds(void);

// Runs `work` now if stream order allows, else later. Takes ownership of it. Needs the lock.
void sim_enqueue_work(CUstream stream, CUcontext context, sim_work *work);
bool sim_is_pending(sim_scope scope);

// sim_wait does not detect a fault; the other two do.
void sim_wait(sim_scope scope);
CUresult sim_query(sim_scope scope);
CUresult sim_synchronize(sim_scope scope);

struct CUgraphNode_st {
  sim_object object;
  sim_work work;
  sim_node_set dependencies;
  CUgraphNode next, origin; // origin: the node that this one was cloned from
};

// Nodes run in the order in which they were added, which their dependencies always allow.
struct CUgraph_st {
  sim_object object;
  CUgraphNode first, last;
  CUuserObject *user_objects; // one entry for each reference
  size_t user_object_count;
};

// Resolves the default streams too.
CUresult sim_resolve_stream(CUstream handle, CUstream *stream, CUcontext *context);

// Enqueues `work`, or adds it to the stream's capture. Takes ownership of it. Needs the lock.
CUresult sim_submit_work(CUstream stream, CUcontext context, sim_work *work);

// The same for a stream handle; takes the lock.
CUresult sim_submit(sim_work work, CUstream handle);

// Adds `stream` to the capture that `member` is part of, if that is still in progress.
void sim_join_capture(CUstream stream, CUstream member);

// Fails, and invalidates the capture, if this thread has begun one that forbids waiting and
// allocating.
CUresult sim_check_not_capturing(void);

// Returns `error`, and invalidates the stream's capture if it is not 0.
CUresult sim_invalidate_capture(CUstream stream, CUresult error);

CUgraphNode sim_add_node(CUgraph graph, const sim_work *work, const CUgraphNode *dependencies,
                         size_t dependency_count);
CUgraph sim_clone_graph(CUgraph graph, sim_kind kind);
CUgraphNode sim_find_cloned_node(CUgraph graph, CUgraphNode origin);
void sim_free_graph(CUgraph graph);

// Makes `graph` hold the references that `source` holds, or none if `source` is NULL.
void sim_replace_user_objects(CUgraph graph, CUgraph source);
