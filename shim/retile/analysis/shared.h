// Analyses of shared memory: the array that each access belongs to, the offsets that it touches,
// and the data flow between threads.
#pragma once

#include "retile/analysis/interval.h"
#include "retile/passes.h"

// A bit for each array that a value may point into.
typedef uint64_t cg_origins;
enum { CG_MAX_SHARED_ARRAYS = 63 };
// The value may also come from an untraced source, such as a load.
#define CG_UNTRACED ((cg_origins)1 << CG_MAX_SHARED_ARRAYS)

typedef struct {
  cg_graph *graph;
  CG_LIST(const cg_ptx_variable *) arrays;
  cg_origins *of;     // by register; 0 if it never holds a shared address
  uint8_t *carriers;  // by statement: a bit for each operand whose address the result may keep
  cg_origins escaped; // arrays whose address is stored or passed to a function
} cg_pointers;

// ---- pointers.c

cg_pointers cg_trace_pointers(cg_graph *graph);
cg_origins cg_get_origins(const cg_pointers *pointers, const cg_ptx_operand *operand);
CG_NORETURN void cg_refuse_ambiguous_pointer(cg_arena *arena);

static inline bool cg_is_one_array(cg_origins origins) {
  return origins && origins != CG_UNTRACED && !(origins & (origins - 1));
}

static inline uint32_t cg_get_first_origin(cg_origins origins) {
  return (uint32_t)__builtin_ctzll(origins);
}

static inline bool cg_is_dynamic(const cg_ptx_variable *array) { return !array->size; }

// ---- accesses.c

typedef struct {
  cg_origins origins; // 0 if the statement does not access shared memory
  const cg_ptx_operand *base;
  int64_t start, end; // the bytes touched, relative to `base`
  bool is_store, is_atomic;
  // Offsets in the array, if there is only one. No thread touches a byte outside [low, high). Some
  // thread is certain to touch one at or below proven_low, and one at or above proven_high - 1.
  int64_t low, high, proven_low, proven_high;
  // Loads have a bit each, modulo 64. These are the statement's own bit if it is a load, and the
  // bits of the loaded values that it consumes in a side effect or a branch.
  uint64_t load_bit, consumed_loads;
  // A selp or a conditional mov passes its source's `loads` on only if it chooses that source, so
  // its result carries a separate `bit`. The first source is chosen if the probe is true.
  struct {
    uint64_t bit, loads;
  } choices[2];
} cg_shared_access;

static inline bool cg_has_choice(const cg_shared_access *access) {
  return access->choices[0].bit || access->choices[1].bit;
}

typedef struct {
  const cg_pointers *pointers;
  cg_shared_access *accesses; // by statement
  struct cg_tracer *tracer;
  struct cg_shared_usage *usage; // of the requested block; NULL if its trace is incomplete
} cg_shared_analysis;

// Finds the shared accesses of the kernel, and their offsets in a block of this shape.
cg_shared_analysis cg_analyze_shared_accesses(const cg_pointers *pointers, cg_dim3 block);

// ---- consumers.c

// Sets the load bits and choices of `accesses`, and adds a probe for each consumer and choice.
void cg_find_consumers(const cg_graph *graph, cg_shared_access *accesses,
                       const cg_ptx_operand **probes);

// ---- assumptions.c

// Throws if the use of shared memory shows that the source is not written for `block`.
void cg_check_block_size_assumptions(const cg_shared_analysis *analysis, cg_dim3 block);
