// Unwinding is too slow for every launch. The first launch finds the stack slots that hold the
// nearest return addresses, and later launches at the same depth only copy those slots.
#include "state/history_layout.h"

#include <stdlib.h>

#include "base/loader.h"
#include "state/callers.h"
#include "state/handles.h"
#include "state/parameters.h"

enum { WORD_BYTES = sizeof(uint64_t), MAX_RUNTIME_FRAMES = 12, MAX_STATIC_RUNTIME_FRAMES = 6 };

static const uintptr_t absent_frame;

static cg_argument_word locate_word(const cg_parameter_list *list, size_t index, size_t offset) {
  return (cg_argument_word){(uint16_t)index, (uint16_t)offset,
                            (uint32_t)(list->items[index].offset + offset)};
}

static void select_argument_words(cg_history_layout *layout, const cg_parameter_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    if (list->items[i].size == WORD_BYTES && layout->word_count < CG_MAX_WHOLE_WORDS)
      layout->words[layout->word_count++] = locate_word(list, i, 0);
    else if (list->items[i].size == sizeof(int32_t) && layout->narrow_word_count < CG_NARROW_WORDS)
      layout->narrow_words[layout->narrow_word_count++] = locate_word(list, i, 0);
  }
  layout->whole_word_count = layout->word_count;
  size_t word_parameter_count = 0;
  for (size_t i = 0; i < list->count; i++) {
    cg_parameter parameter = list->items[i];
    bool is_selected = parameter.size == WORD_BYTES && word_parameter_count++ < CG_MAX_WHOLE_WORDS;
    // A structure that holds a pointer has its alignment.
    if (is_selected || parameter.offset % WORD_BYTES || parameter.size % WORD_BYTES)
      continue;
    for (size_t offset = 0; offset < parameter.size && layout->word_count < CG_MAX_ARGUMENT_WORDS;
         offset += WORD_BYTES)
      layout->words[layout->word_count++] = locate_word(list, i, offset);
  }
}

// The index of the frame that holds `address`; 0 if none of them does.
static size_t find_owning_frame(const cg_stack_frame *frames, size_t frame_count,
                                const void *address) {
  for (size_t i = 0; i + 1 < frame_count; i++)
    if (frames[i].slot && (const void *)frames[i].slot < address &&
        address < (const void *)frames[i + 1].slot)
      return i;
  return 0;
}

// The index of the first frame that may be the user's. A static runtime's frames are recognized
// without symbols: they lie below the frame of nvcc's stub, which holds the parameter array.
static size_t skip_runtime_frames(const cg_stack_frame *frames, size_t frame_count,
                                  void **parameters) {
  cg_object library;
  cg_find_object(skip_runtime_frames, &library);
  if (!frame_count || !cg_caller_is_runtime((void *)frames[0].return_address))
    return 0;
  size_t first = 1;
  for (size_t i = 0; i < CG_MIN(frame_count, MAX_RUNTIME_FRAMES); i++) {
    uintptr_t address = frames[i].return_address;
    if (address - library.low < library.high - library.low ||
        cg_caller_has_traits((void *)address, CG_CALLER_LIBCUDART))
      first = i + 1;
  }
  size_t owner =
      find_owning_frame(frames, CG_MIN(frame_count, first + MAX_STATIC_RUNTIME_FRAMES), parameters);
  return CG_MAX(first, owner);
}

static void select_frames(cg_history_layout *layout, const cg_launch *launch) {
  cg_stack_frame frames[MAX_RUNTIME_FRAMES + CG_HISTORY_FRAMES];
  size_t frame_count = cg_unwind_stack(launch->caller, frames, CG_COUNT(frames));
  for (size_t i = skip_runtime_frames(frames, frame_count, launch->parameters);
       i < frame_count && layout->frame_count < CG_HISTORY_FRAMES; i++) {
    // A frame beyond this distance may be on another stack, such as a signal handler's caller.
    if (!frames[i].slot ||
        labs((intptr_t)((uintptr_t)frames[i].slot - layout->stack_pointer)) >= 8 << 20)
      break;
    layout->frame_slots[layout->frame_count] = frames[i].slot;
    layout->first_frames[layout->frame_count++] = frames[i].return_address;
  }
}

void cg_init_history_layout(cg_history_layout *layout, const cg_launch *launch,
                            uintptr_t stack_pointer, bool is_graph) {
  *layout = (cg_history_layout){
      .function = launch->function, .stack_pointer = stack_pointer, .is_graph = is_graph};
  cg_parameter_list *parameters = is_graph ? nullptr : cg_copy_parameter_list(launch->function);
  cg_handle_info kernel;
  if (!is_graph && cg_get_handle_info(launch->function, &kernel))
    layout->name = kernel.name;
  if (parameters)
    select_argument_words(layout, parameters);
  free(parameters);
  for (size_t i = 0; i < CG_HISTORY_FRAMES; i++)
    layout->frame_slots[i] = &absent_frame;
  if (stack_pointer)
    select_frames(layout, launch);
  layout->entry_size = sizeof(cg_launch_entry) + (size_t)layout->word_count * WORD_BYTES;
}

// A slot holds a return address only if every frame below it is the one that was unwound.
cg_site cg_get_launch_site(const cg_history_layout *layout, const cg_launch_header *launch) {
  if (!layout->stack_pointer)
    return launch->origin.exact.site;
  uintptr_t frames[CG_HISTORY_FRAMES];
  size_t count = 0;
  for (bool matches = true; matches && count < layout->frame_count; count++) {
    frames[count] = cg_strip_return_address(launch->origin.frames[count]);
    matches = frames[count] == layout->first_frames[count];
  }
  return (cg_site){.stack = count ? cg_intern_stack(frames, count) : nullptr};
}
