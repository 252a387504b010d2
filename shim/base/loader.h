// Queries to the dynamic loader. Hold no lock across these calls: a library's constructor may
// launch a kernel while the loader holds its own.
#pragma once

#include "base/common.h"

typedef void *cg_dlsym_function(void *handle, const char *name);

// glibc's dlsym, bypassing the hook. Safe to call before any library is initialized.
cg_dlsym_function *cg_get_glibc_dlsym(void);

// Calls `function` with this library as the scope of RTLD_NEXT and RTLD_DEFAULT. A failure sets
// dlerror.
void *cg_call_dlsym(cg_dlsym_function *function, void *handle, const char *name);

// The same with glibc's dlsym, but clears dlerror after a failure.
void *cg_dlsym(void *handle, const char *name);

// dlopen, but clears dlerror after a failure.
void *cg_dlopen(const char *path, int flags);

// An executable or shared library in memory.
typedef struct {
  const char *path;    // empty for the executable; valid while the object stays loaded
  uintptr_t low, high; // its address range
  size_t order;        // its index in the loader's list
  // The segment that contains the queried address.
  uintptr_t segment_end;
  bool is_writable;
} cg_object;

// Returns false, with an empty `object`, if no loaded object contains `address`.
bool cg_find_object(const void *address, cg_object *object);

// The file name without its directory; points into `object->path`.
const char *cg_get_object_name(const cg_object *object);

// A hash that distinguishes the object from one loaded at the same address later.
uint64_t cg_get_object_identity(const cg_object *object);

// The file's path, also for the executable. The caller frees it.
char *cg_copy_object_path(const cg_object *object);

// Looks `name` up in the object and its dependencies; NULL if it is not defined.
void *cg_find_object_symbol(const cg_object *object, const char *name);

// Changes when a library is unloaded, which invalidates every cache keyed by address.
extern __attribute__((visibility("hidden"))) uint64_t cg_unload_count;
// A hash of cg_unload_count, which one addition makes part of a cache key.
extern __attribute__((visibility("hidden"))) uint64_t cg_unload_salt;
void cg_refresh_unload_count(void);

// Calls `visit` for each writable segment of the object at `address`.
typedef void cg_segment_visitor(void *context, cg_bytes segment);
void cg_visit_data_segments(const void *address, cg_segment_visitor *visit, void *context);

// Prevents the library at `address` from being unloaded.
void cg_pin_object(const void *address);
