#include "retile/analysis/usage.h"

#include <string.h>

enum { MAX_SHARED_BYTES = 256 * 1024, TRACKED_PHASES = 32 };
#define SEVERAL_THREADS UINT32_MAX

typedef struct {
  uint32_t loader;        // 1 + the only thread that loads it, 0 or SEVERAL_THREADS
  uint32_t unread_storer; // 1 + the last thread that stored it, unless that thread loaded it later
  uint32_t first_thread, last_thread; // 1 + those that access it
  // Bit masks of phases: those of the warp of `last_thread`, then those of the earlier warps. A
  // race is reported on its own, so it needs unconditional accesses. Repeated stores are compared
  // with a legal block.
  uint32_t warp_loads, warp_stores, warp_possible_stores;
  uint32_t loads_without_store, stores, possible_stores, repeated_stores;
  uint64_t warp_load_bits; // the loads of it by that warp
  bool is_stored, is_consumed;
} element;

typedef struct {
  uint32_t element_size; // divides the size of every store; 0 if there is none
  uint32_t storing_threads;
  CG_LIST(element) elements;
  int64_t inexact_low, inexact_high; // the bytes that loads with an unknown address may read
} array_usage;

struct cg_shared_usage {
  cg_arena *arena;
  const cg_shared_access *accesses;
  CG_LIST(uint64_t) consumed_loads; // by warp
  uint64_t chosen_loads[64];        // by choice bit: the loads that the current warp has passed on
  array_usage *arrays;
  array_usage *by_origin[CG_MAX_SHARED_ARRAYS];
};

static void add_inexact_load(array_usage *array, __int128 low, __int128 high) {
  array->inexact_low = (int64_t)CG_MIN(array->inexact_low, CG_MAX(low, 0));
  array->inexact_high = (int64_t)CG_MAX(array->inexact_high, CG_MIN(high, MAX_SHARED_BYTES));
}

static void add_access(cg_shared_usage *usage, const cg_shared_access *access, cg_origins escaped) {
  cg_origins origins = (access->origins | (access->origins & CG_UNTRACED ? escaped : 0));
  for (cg_origins rest = origins & ~CG_UNTRACED; rest; rest &= rest - 1) {
    array_usage *array = usage->by_origin[cg_get_first_origin(rest)];
    uint32_t sizes =
        array->element_size | (access->is_store ? (uint32_t)(access->end - access->start) : 0);
    array->element_size = sizes & -sizes;
    if (!cg_is_one_array(access->origins) && !access->is_store)
      add_inexact_load(array, 0, MAX_SHARED_BYTES);
  }
}

cg_shared_usage *cg_create_usage(const cg_shared_analysis *analysis) {
  const cg_pointers *pointers = analysis->pointers;
  cg_arena *arena = pointers->graph->arena;
  cg_shared_usage *usage = CG_NEW(arena, cg_shared_usage, 1);
  *usage = (cg_shared_usage){.arena = arena,
                             .accesses = analysis->accesses,
                             .arrays = CG_NEW(arena, array_usage, pointers->arrays.count)};
  array_usage *dynamic = nullptr;
  for (uint32_t i = 0; i < pointers->arrays.count; i++) {
    bool is_dynamic = cg_is_dynamic(pointers->arrays.items[i]);
    usage->arrays[i].inexact_low = MAX_SHARED_BYTES;
    if (is_dynamic && !dynamic)
      dynamic = &usage->arrays[i];
    usage->by_origin[i] = is_dynamic ? dynamic : &usage->arrays[i];
  }
  for (uint32_t position = 0; position < pointers->graph->body.count; position++)
    add_access(usage, &analysis->accesses[position], pointers->escaped);
  return usage;
}

static void finish_warp(const cg_shared_usage *usage, element *e) {
  if (e->warp_load_bits &
      (e->last_thread ? usage->consumed_loads.items[(e->last_thread - 1) / CG_WARP_SIZE] : 0))
    e->is_consumed = true;
  e->warp_load_bits = 0;
  e->repeated_stores |= e->possible_stores & e->warp_possible_stores;
  e->possible_stores |= e->warp_possible_stores;
  e->stores |= e->warp_stores;
  e->loads_without_store |= e->warp_loads & ~e->warp_possible_stores;
  e->warp_loads = e->warp_stores = e->warp_possible_stores = 0;
}

static void update_element(const cg_shared_usage *usage, element *e, const cg_shared_access *access,
                           const cg_trace_event *event) {
  uint32_t thread = 1 + event->thread;
  uint32_t phase = event->phase < TRACKED_PHASES && !access->is_atomic ? 1U << event->phase : 0;
  uint32_t proven_phase = event->is_unconditional && event->is_phase_exact ? phase : 0;
  if ((e->last_thread - 1) / CG_WARP_SIZE != event->thread / CG_WARP_SIZE)
    finish_warp(usage, e);
  e->first_thread = e->first_thread ? e->first_thread : thread;
  e->last_thread = thread;
  if (access->is_store) {
    e->warp_stores |= proven_phase;
    e->warp_possible_stores |= phase;
    e->unread_storer = thread;
    e->is_stored = true;
    return;
  }
  e->warp_loads |= proven_phase;
  e->warp_load_bits |= access->load_bit;
  e->loader = !e->loader || e->loader == thread ? thread : SEVERAL_THREADS;
  if (e->unread_storer == thread)
    e->unread_storer = 0;
}

// Returns whether the warp had not made this choice before.
static bool record_choice(cg_shared_usage *usage, uint64_t bit, uint64_t loads) {
  if (!bit || usage->chosen_loads[__builtin_ctzll(bit)])
    return false;
  usage->chosen_loads[__builtin_ctzll(bit)] = loads;
  return true;
}

static void record_consumption(cg_shared_usage *usage, const cg_shared_access *access,
                               const cg_trace_event *event) {
  while (usage->consumed_loads.count <= event->thread / CG_WARP_SIZE) {
    CG_PUSH(usage->arena, usage->consumed_loads, 0);
    memset(usage->chosen_loads, 0, sizeof usage->chosen_loads);
  }
  uint64_t *consumed = &usage->consumed_loads.items[event->thread / CG_WARP_SIZE];
  bool changed = access->consumed_loads & ~*consumed;
  *consumed |= access->consumed_loads;
  if (event->value.low || event->value.high)
    changed |= record_choice(usage, access->choices[0].bit, access->choices[0].loads);
  if (!event->value.low || event->value.low != event->value.high)
    changed |= record_choice(usage, access->choices[1].bit, access->choices[1].loads);
  while (changed) {
    uint64_t before = *consumed;
    for (uint64_t rest = before; rest; rest &= rest - 1)
      *consumed |= usage->chosen_loads[__builtin_ctzll(rest)];
    changed = *consumed != before;
  }
}

void cg_record_usage(void *context, const cg_trace_event *event) {
  cg_shared_usage *usage = context;
  const cg_shared_access *access = &usage->accesses[event->position];
  record_consumption(usage, access, event);
  if (!cg_is_one_array(access->origins))
    return;
  array_usage *array = usage->by_origin[cg_get_first_origin(access->origins)];
  __int128 low = event->value.low + access->start, high = event->value.high + access->end;
  if (event->value.low != event->value.high) {
    if (!access->is_store)
      add_inexact_load(array, low, high);
    return;
  }
  if (!array->element_size || low < 0 || high > MAX_SHARED_BYTES)
    return;
  if (access->is_store)
    array->storing_threads = 1 + event->thread;
  int shift = __builtin_ctz(array->element_size);
  uint32_t end = (((uint32_t)high - 1) >> shift) + 1;
  while (array->elements.count < end)
    CG_PUSH(usage->arena, array->elements, (element){0});
  for (uint32_t i = (uint32_t)low >> shift; i < end; i++)
    update_element(usage, &array->elements.items[i], access, event);
}

cg_usage_summary cg_summarize_usage(cg_shared_usage *usage, uint32_t array_index) {
  const array_usage *array = &usage->arrays[array_index];
  cg_usage_summary summary = {.storing_threads = array->storing_threads};
  for (uint32_t i = 0; i < array->elements.count; i++) {
    element *e = &array->elements.items[i];
    int64_t offset = (int64_t)i * array->element_size;
    bool may_be_loaded =
        offset + array->element_size > array->inexact_low && offset < array->inexact_high;
    finish_warp(usage, e);
    summary.unread += e->is_stored && !may_be_loaded &&
                      (!e->is_consumed || (e->unread_storer && e->loader == e->unread_storer));
    summary.reach =
        CG_MAX(summary.reach, may_be_loaded ? UINT32_MAX : e->last_thread - e->first_thread);
    summary.racing += (e->stores & e->loads_without_store) != 0;
    summary.overwritten += e->repeated_stores && (e->loader || may_be_loaded);
  }
  return summary;
}
