// cuLaunchKernel and cuLaunchKernelEx, through which nearly every launch passes. For a legal launch
// they only append an entry to the thread's history.
#include <errno.h>
#include <string.h>

#include "attach/forwarding.h"
#include "check/axes.h"
#include "guard/guard.h"
#include "guard/tracking.h"
#include "state/driver_log.h"
#include "state/process.h"

typedef int plain_function(CG_PARAMETERS_PLAIN);
typedef int configured_function(CG_PARAMETERS_CONFIGURED);

typedef struct {
  cg_hook_id id;
  uint8_t kind; // a cg_entry_kind
  bool per_thread;
} entry_point;

// A looked-up entry point is handed out only once its target is known.
CG_ALWAYS_INLINE bool needs_slow_path(const cg_thread *thread, entry_point entry) {
  return CG_UNLIKELY(thread->allows_fast_path <= CG_LOAD_RELAXED(cg_slow_path_flags)) ||
         CG_UNLIKELY(entry.kind == CG_EXPORTED &&
                     !CG_LOAD_RELAXED(cg_forwarding_targets[entry.kind][entry.id]));
}

static void *resolve_target(entry_point entry) {
  void *target = CG_LOAD_RELAXED(cg_forwarding_targets[entry.kind][entry.id]);
  if (target)
    return target;
  int saved_errno = errno;
  target = cg_resolve_forwarding_target(entry.kind, entry.id);
  errno = saved_errno;
  return target;
}

static int submit_plain(const cg_launch *l) {
  cg_launch_words words = {.block_z = l->shape.block.z,
                           .shared_bytes = (unsigned)l->shape.shared_bytes};
  return ((plain_function *)l->origin)(l->function, CG_XYZ(l->shape.grid), l->shape.block.x,
                                       l->shape.block.y, words, l->stream,
                                       (cg_kernel_arguments){l->parameters, l->extra});
}

static int submit_configured(const cg_launch *l) {
  cg_driver_config config = cg_make_driver_config(l);
  return ((configured_function *)l->origin)(&config, l->function, l->parameters, l->extra);
}

// `config` is NULL for cuLaunchKernel.
static cg_launch describe_launch(entry_point entry, const void *caller, void *function,
                                 const cg_launch_summary *summary,
                                 const cg_kernel_arguments *arguments,
                                 const cg_driver_config *config) {
  cg_launch launch = {.function = function,
                      .shape = {.grid = summary->grid,
                                .block = summary->block,
                                .shared_bytes = summary->shared_bytes},
                      .stream = summary->stream,
                      .parameters = arguments->parameters,
                      .extra = arguments->extra,
                      .caller = caller,
                      .submit = config ? submit_configured : submit_plain,
                      .origin = resolve_target(entry)};
  if (config)
    cg_set_launch_attributes(&launch, config->attributes, config->attribute_count);
  return launch;
}

// For a launch that a setting applies to, or whose history is not ready. The address of
// `arguments` stands for the stack depth.
static CG_NOINLINE int take_slow_path(entry_point entry, const void *caller, void *function,
                                      const cg_launch_summary *summary,
                                      const cg_kernel_arguments *arguments,
                                      const cg_driver_config *config) {
  cg_launch launch = describe_launch(entry, caller, function, summary, arguments, config);
  if (!launch.origin)
    return CG_NOT_FOUND;
  cg_thread *thread = cg_current_thread;
  if (thread && !thread->probe) {
    thread->log_position = cg_get_driver_log_position();
    thread->allows_fast_path = 1;
  }
  if (!thread || needs_slow_path(thread, entry))
    return cg_guard_launch(&launch);
  int error = launch.submit(&launch);
  if (error)
    return cg_handle_failed_launch(&launch, error, thread->log_position);
  cg_record_fast_launch(thread, &launch, (uintptr_t)arguments);
  return 0;
}

static CG_NOINLINE int handle_rejection(entry_point entry, const void *caller,
                                        const cg_history *history, cg_kernel_arguments arguments,
                                        const cg_driver_config *config, int error) {
  const cg_launch_header *header = (const cg_launch_header *)history->cursor;
  cg_launch launch = describe_launch(entry, caller, history->layout.function, &header->summary,
                                     &arguments, config);
  return cg_handle_failed_launch(&launch, error, history->owner->log_position);
}

// The appender reads this frame's return address, so it must not be reached by a tail call.
CG_ALWAYS_INLINE int finish_launch(entry_point entry, cg_history *history,
                                   cg_kernel_arguments *arguments, const cg_driver_config *config,
                                   int error) {
  CG_KEEP_IN_MEMORY(*arguments);
  if (CG_UNLIKELY(error))
    return handle_rejection(entry, __builtin_return_address(0), history, *arguments, config, error);
  history->append(history, arguments->parameters);
  return 0;
}

CG_ALWAYS_INLINE cg_history *find_history(const cg_thread *thread, entry_point entry,
                                          void *function, const cg_kernel_arguments *arguments) {
  if (needs_slow_path(thread, entry) || CG_UNLIKELY(!arguments->parameters))
    return nullptr;
  return cg_find_ready_history(thread, function, (uintptr_t)arguments);
}

CG_ALWAYS_INLINE int launch_PLAIN(entry_point entry, void *function, cg_dim3 grid, unsigned block_x,
                                  unsigned block_y, cg_launch_words *words, void *stream,
                                  cg_kernel_arguments *arguments) {
  const cg_thread *thread = cg_fast_path_thread;
  cg_history *history = find_history(thread, entry, function, arguments);
  if (CG_UNLIKELY(!history))
    return take_slow_path(entry, __builtin_return_address(0), function,
                          &(cg_launch_summary){grid,
                                               {block_x, block_y, words->block_z},
                                               words->shared_bytes,
                                               cg_resolve_default_stream(stream, entry.per_thread),
                                               nullptr},
                          arguments, nullptr);
  // Volatile, or the compiler spends more instructions on packing the members into vectors.
  volatile cg_launch_summary *summary = &((cg_launch_header *)history->cursor)->summary;
  summary->context = thread->context;
  summary->grid.x = grid.x, summary->grid.y = grid.y, summary->grid.z = grid.z;
  summary->block.x = block_x, summary->block.y = block_y;
  CG_KEEP_IN_MEMORY(*words);
  summary->block.z = words->block_z;
  summary->shared_bytes = words->shared_bytes;
  summary->stream = cg_resolve_default_stream(stream, entry.per_thread);
  plain_function *target = CG_LOAD_RELAXED(cg_forwarding_targets[entry.kind][entry.id]);
  return finish_launch(
      entry, history, arguments, nullptr,
      target(function, CG_XYZ(grid), block_x, block_y, *words, stream, *arguments));
}

static CG_COLD int forward_without_config(entry_point entry, CG_PARAMETERS_CONFIGURED) {
  configured_function *target = resolve_target(entry);
  return target ? target(config, function, parameters, extra) : CG_NOT_FOUND;
}

CG_ALWAYS_INLINE int launch_CONFIGURED(entry_point entry, CG_PARAMETERS_CONFIGURED) {
  const cg_thread *thread = cg_fast_path_thread;
  if (CG_UNLIKELY(!config))
    return forward_without_config(entry, config, function, parameters, extra);
  cg_kernel_arguments arguments = {parameters, extra};
  cg_history *history = find_history(thread, entry, function, &arguments);
  if (CG_UNLIKELY(!history))
    return take_slow_path(
        entry, __builtin_return_address(0), function,
        &(cg_launch_summary){config->grid, config->block, config->shared_bytes,
                             cg_resolve_default_stream(config->stream, entry.per_thread), nullptr},
        &arguments, config);
  cg_launch_summary *summary = &((cg_launch_header *)history->cursor)->summary;
  static_assert(offsetof(cg_launch_summary, shared_bytes) ==
                        offsetof(cg_driver_config, shared_bytes) &&
                    offsetof(cg_launch_summary, stream) == 32,
                "both start with the grid, block and shared memory size");
  memcpy(summary, config, 16); // two vectors
  memcpy((char *)summary + 16, (const char *)config + 16, 16);
  summary->stream = cg_resolve_default_stream(config->stream, entry.per_thread);
  summary->context = thread->context;
  configured_function *target = CG_LOAD_RELAXED(cg_forwarding_targets[entry.kind][entry.id]);
  return finish_launch(entry, history, &arguments, config,
                       target(config, function, parameters, extra));
}

#define ARGUMENTS_PLAIN                                                                            \
  function, (cg_dim3){grid_x, grid_y, grid_z}, block_x, block_y, &words, stream, &arguments
#define ARGUMENTS_CONFIGURED config, function, parameters, extra
#define ENTRY(symbol, name, kind, per_thread, form)                                                \
  int symbol(CG_PARAMETERS_##form) {                                                               \
    return launch_##form((entry_point){CG_HOOK_##name, kind, per_thread}, ARGUMENTS_##form);       \
  }
#define ENTRIES(name, per_thread, form)                                                            \
  ENTRY(name, name, CG_EXPORTED, per_thread, form)                                                 \
  ENTRY(cg_looked_up_##name, name, CG_LOOKED_UP, per_thread, form)
CG_LAUNCH_HOOKS(ENTRIES)
