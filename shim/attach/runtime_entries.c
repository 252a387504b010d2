// A launch that is known to reach the driver is forwarded by a tail call, because at this depth a
// stack frame costs a mispredicted return.
#include "attach/runtime_entries.h"

#include <errno.h>

#include "attach/call_stubs.h"
#include "attach/dlsym.h"
#include "attach/name_index.h"
#include "attach/redirect/redirect.h"
#include "attach/runtime_bindings.h"
#include "attach/shared_runtimes.h"

static_assert(2 * CG_RUNTIME_FUNCTION_COUNT <= CG_NAME_INDEX_SLOTS, "the name index is too full");
static cg_name_index name_index;
static const cg_name_table function_names = {&name_index, cg_get_runtime_function_name,
                                             CG_RUNTIME_FUNCTION_COUNT};

// The functions of the first runtime in which the program looks each one up.
static void *looked_up_targets[CG_RUNTIME_FUNCTION_COUNT];

__thread const cg_bound_function *cg_called_function CG_STATIC_TLS;

CG_NO_SANITIZE bool cg_find_runtime_function(const char *name, size_t *index) {
  return cg_find_name(&function_names, name, index);
}

// ---- Launches

typedef enum { EXPORTED, LOOKED_UP, BOUND } entry_kind;

static void *resolve_launch_target(cg_runtime_id id, entry_kind entry, const void *caller) {
  if (entry != EXPORTED)
    return entry == BOUND ? cg_called_function->target : CG_LOAD_RELAXED(looked_up_targets[id]);
  int saved_errno = errno;
  cg_thread *thread = cg_get_thread();
  cg_runtime_binding uncached = {0}, *binding = thread ? &thread->runtimes.bindings[id] : &uncached;
  if (!cg_is_binding_valid(binding, caller))
    cg_resolve_runtime_binding(caller, id, binding);
  errno = saved_errno;
  return binding->target;
}

#define ARGUMENTS_PLAIN host, grid_xy, grid_z, block_xy, block_z, parameters, tail
#define ARGUMENTS_COOPERATIVE ARGUMENTS_PLAIN
#define ARGUMENTS_CONFIGURED config, host, parameters

CG_ALWAYS_INLINE int guard_PLAIN(CG_RUNTIME_PARAMETERS_PLAIN, cg_runtime_id id, entry_kind entry) {
  return cg_on_runtime_launch(ARGUMENTS_PLAIN, id,
                              resolve_launch_target(id, entry, __builtin_return_address(0)));
}

CG_ALWAYS_INLINE int guard_CONFIGURED(CG_RUNTIME_PARAMETERS_CONFIGURED, cg_runtime_id id,
                                      entry_kind entry) {
  return cg_on_configured_runtime_launch(
      ARGUMENTS_CONFIGURED, id, resolve_launch_target(id, entry, __builtin_return_address(0)));
}

CG_ALWAYS_INLINE bool is_accepted_PLAIN(CG_RUNTIME_PARAMETERS_PLAIN, cg_runtime_id id,
                                        const cg_accepted_launch **known) {
  (void)parameters;
  return cg_is_small_launch(grid_xy, grid_z, tail.halves[1]) &&
         cg_find_accepted_launch(id, host, block_xy, block_z, known);
}

CG_ALWAYS_INLINE bool is_accepted_CONFIGURED(CG_RUNTIME_PARAMETERS_CONFIGURED, cg_runtime_id id,
                                             const cg_accepted_launch **known) {
  (void)parameters;
  return config &&
         cg_is_small_launch(CG_PACK_DIM3(config->grid), (uint32_t)(config->shared_bytes >> 32)) &&
         cg_find_accepted_launch(id, host, CG_PACK_DIM3(config->block), known);
}

// Both calls have the entry point's own signature, so each compiles to a jump, and the slow path
// finds the caller's return address. Two static runtimes may share one host function, so a bound
// entry keeps its own target.
#define guard_COOPERATIVE guard_PLAIN
#define is_accepted_COOPERATIVE is_accepted_PLAIN
#define ENTRY(symbol, name, form, entry)                                                           \
  CG_NOINLINE int cg_slow_##symbol(CG_RUNTIME_PARAMETERS_##form);                                  \
  int cg_slow_##symbol(CG_RUNTIME_PARAMETERS_##form) {                                             \
    return guard_##form(ARGUMENTS_##form, CG_RUNTIME_##name, entry);                               \
  }                                                                                                \
  int symbol(CG_RUNTIME_PARAMETERS_##form) {                                                       \
    const cg_accepted_launch *known;                                                               \
    if (CG_LIKELY(is_accepted_##form(ARGUMENTS_##form, CG_RUNTIME_##name, &known)))                \
      return ((typeof(&(symbol)))((entry) == BOUND ? cg_called_function->target : known->target))( \
          ARGUMENTS_##form);                                                                       \
    return cg_slow_##symbol(ARGUMENTS_##form);                                                     \
  }
#define ENTRIES(name, per_thread, form)                                                            \
  CG_EXPORT int name(CG_RUNTIME_PARAMETERS_##form);                                                \
  static int bound_##name(CG_RUNTIME_PARAMETERS_##form);                                           \
  ENTRY(name, name, form, EXPORTED)                                                                \
  static int looked_up_##name(CG_RUNTIME_PARAMETERS_##form);                                       \
  ENTRY(looked_up_##name, name, form, LOOKED_UP)                                                   \
  ENTRY(bound_##name, name, form, BOUND)
CG_RUNTIME_LAUNCH_HOOKS(ENTRIES)

// ---- Other calls

static void *find_shared_function(const void *target, size_t id) {
  cg_object object;
  cg_find_object(target, &object);
  return cg_find_object_symbol(&object, cg_get_runtime_function_name(id));
}

int cg_dispatch_runtime_call(cg_entry_frame *frame, size_t stub_index) {
  size_t variant = stub_index % CG_COUNT(cg_runtime_stubs[0]);
  cg_runtime_id id = CG_RUNTIME_LAUNCH_COUNT + stub_index / CG_COUNT(cg_runtime_stubs[0]);
  void *target = variant < CG_RUNTIME_VERSION_COUNT
                     ? cg_resolve_runtime_function(frame->caller, variant, id)
                     : CG_LOAD_RELAXED(looked_up_targets[id]);
  return target ? cg_handle_runtime_call(frame, id, target, find_shared_function)
                : CG_INSUFFICIENT_DRIVER;
}

int cg_dispatch_bound_call(cg_entry_frame *frame, const cg_bound_function *function) {
  return cg_handle_runtime_call(frame, function->index, function->target,
                                cg_find_redirected_function);
}

// ---- Entry addresses

void *cg_get_bound_entry(size_t index) {
#define BOUND_ENTRY(name, ...) bound_##name,
  static void *const launch_entries[] = {CG_RUNTIME_LAUNCH_HOOKS(BOUND_ENTRY)};
  return index < CG_RUNTIME_LAUNCH_COUNT ? launch_entries[index] : (void *)cg_bound_call_entry;
}

// Another library may have a function with such a name and another signature.
void *cg_wrap_runtime_function(void *found, const char *name) {
#define LOOKED_UP_ENTRY(name, ...) looked_up_##name,
  static void *const launch_entries[] = {CG_RUNTIME_LAUNCH_HOOKS(LOOKED_UP_ENTRY)};
  size_t id;
  if (!cg_find_runtime_function(name, &id) ||
      (id >= CG_RUNTIME_LAUNCH_COUNT && !cg_is_in_shared_runtime(found)) ||
      !cg_bind_target_once(&looked_up_targets[id], found))
    return found;
  return id < CG_RUNTIME_LAUNCH_COUNT
             ? launch_entries[id]
             : (void *)cg_runtime_stubs[id - CG_RUNTIME_LAUNCH_COUNT][CG_RUNTIME_VERSION_COUNT];
}
