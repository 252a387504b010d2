// The driver's rarer launch calls.
#include <stdlib.h>

#include "guard/guard.h"
#include "hooks/call.h"
#include "state/handles.h"

static cg_dim3 get_dim3_argument(const cg_call *call, size_t word) {
  return (cg_dim3){(uint32_t)call->words[word], (uint32_t)call->words[word + 1],
                   (uint32_t)call->words[word + 2]};
}

static int submit_cooperative(const cg_launch *l) {
  cg_call *original = (cg_call *)l->origin, call = *original;
  const cg_shape *s = &l->shape;
  const uintptr_t words[] = {(uintptr_t)l->function,
                             s->grid.x,
                             s->grid.y,
                             s->grid.z,
                             s->block.x,
                             s->block.y,
                             s->block.z,
                             s->shared_bytes,
                             (uintptr_t)l->stream,
                             (uintptr_t)l->parameters};
  for (size_t i = 0; i < CG_COUNT(words); i++)
    call.words[i] = words[i];
  return cg_forward_unchecked(&call);
}

int cg_on_cooperative(cg_call *call) {
  return cg_guard_launch(&(cg_launch){.function = cg_get_pointer_argument(call, 0),
                                      .shape = {.grid = get_dim3_argument(call, 1),
                                                .block = get_dim3_argument(call, 4),
                                                .cooperative = true,
                                                .shared_bytes = (uint32_t)call->words[7]},
                                      .stream = cg_get_stream_argument(call, 8),
                                      .parameters = cg_get_pointer_argument(call, 9),
                                      .caller = call->caller,
                                      .submit = submit_cooperative,
                                      .origin = call});
}

static void handle_launch_result(const cg_call *call, const cg_launch *launch, int error) {
  if (error)
    cg_handle_failed_launch(launch, error, call->log_position);
  else
    cg_handle_accepted_launch(launch);
}

int cg_on_multi_device(cg_call *call) {
  const cg_device_launch *parts = cg_get_pointer_argument(call, 0);
  int error = cg_forward_unchecked(call);
  for (unsigned i = 0; parts && i < (unsigned)call->words[1]; i++)
    handle_launch_result(call,
                         &(cg_launch){.function = parts[i].function,
                                      .shape = {.grid = parts[i].grid,
                                                .block = parts[i].block,
                                                .cooperative = true,
                                                .shared_bytes = parts[i].shared_bytes},
                                      .stream = parts[i].stream,
                                      .parameters = parts[i].parameters,
                                      .caller = call->caller},
                         error);
  return error;
}

// The calls from before CUDA 4 set a function's block first, and reject an illegal one in that
// call.
int cg_on_legacy_block(cg_call *call) {
  void *function = cg_get_pointer_argument(call, 0);
  cg_dim3 block = get_dim3_argument(call, 1);
  int error = cg_forward_unchecked(call);
  if (error) {
    handle_launch_result(call,
                         &(cg_launch){.function = function,
                                      .shape = {.grid = {1, 1, 1}, .block = block},
                                      .caller = call->caller},
                         error);
  } else {
    cg_set_handle_data(function, CG_DATA_LEGACY_BLOCK, &block, sizeof block);
  }
  return error;
}

int cg_on_legacy_launch(cg_call *call) {
  cg_launch launch = {.function = cg_get_pointer_argument(call, 0),
                      .shape = {.grid = {1, 1, 1}, .block = {1, 1, 1}},
                      .stream = cg_get_pointer_argument(call, 3),
                      .caller = call->caller};
  if (cg_get_argument_count(call) > 1)
    launch.shape.grid = (cg_dim3){(uint32_t)call->words[1], (uint32_t)call->words[2], 1};
  cg_dim3 *block = cg_copy_handle_data(launch.function, CG_DATA_LEGACY_BLOCK);
  if (block)
    launch.shape.block = *block;
  free(block);
  int error = cg_forward_unchecked(call);
  handle_launch_result(call, &launch, error);
  return error;
}
