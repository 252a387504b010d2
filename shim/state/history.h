// The launches that may still be running, with their arguments and call sites.
//
// A thread has one history for each kernel and stack depth, so other kernels' launches never evict
// a launch. A history is a ring of chunks. A chunk is reused once its launches are known to be
// complete, and until then the ring grows. Only the owning thread appends, without a lock.
#pragma once

#include "base/hash.h"
#include "callsite/site.h"
#include "driver/launch.h"

enum {
  CG_HISTORY_BUCKETS = 512,
  CG_HISTORY_FRAMES = 4,
  CG_NARROW_WORDS = 4, // enough for the usual counts and extents
  CG_MAX_WHOLE_WORDS = 15,
  CG_MAX_ARGUMENT_WORDS = 32,
  CG_MAX_HISTORY_CHUNKS = 15,
};

// The progress markers around one launch; see markers.h.
typedef struct {
  uint64_t begin_epoch; // 0 if the launch is not tracked by markers
  uint16_t slot;
  bool has_start, has_end;
} cg_launch_markers;

typedef struct {
  cg_dim3 grid, block;
  uint32_t shared_bytes;
  void *stream, *context;
} cg_launch_summary;

typedef struct {
  cg_launch_summary summary;
  uint64_t epoch;    // read after the launch, so a wait that began at a later epoch covers it
  uint64_t sequence; // counts the thread's launches
  union {
    uintptr_t frames[CG_HISTORY_FRAMES]; // raw stack slots, if the history has a stack pointer
    struct {
      cg_site site;
      cg_launch_markers markers;
    } exact; // otherwise
  } origin;
} cg_launch_header;

typedef struct {
  cg_launch_header header;
  int32_t narrow_words[CG_NARROW_WORDS]; // the first 4-byte arguments, which may be counts
  uint64_t argument_words[];             // those that may be pointers
} cg_launch_entry;

// Eight bytes of a parameter, or all of a four-byte one.
typedef struct {
  uint16_t parameter_index, offset; // `offset` is in the parameter
  uint32_t buffer_offset;           // in an `extra` buffer
} cg_argument_word;

// What is the same for every entry of a history. Immutable.
typedef struct {
  void *function;          // a kernel, or an executable graph
  char *name;              // mangled; NULL for a graph, or if unknown
  uintptr_t stack_pointer; // 0 for launches that took the slow path
  bool is_graph;
  uint8_t word_count;
  uint8_t whole_word_count; // the first words are whole parameters; the rest are in structures
  uint8_t narrow_word_count;
  uint8_t frame_count;
  size_t entry_size;
  const uintptr_t *frame_slots[CG_HISTORY_FRAMES]; // on the stack; all are readable
  cg_argument_word words[CG_MAX_ARGUMENT_WORDS], narrow_words[CG_NARROW_WORDS];
  uintptr_t first_frames[CG_HISTORY_FRAMES]; // the return addresses at the first launch
} cg_history_layout;

typedef struct {
  char *start, *end;
} cg_history_chunk;

struct cg_history;

// Completes and publishes the entry whose summary is stored.
typedef void cg_history_appender(struct cg_history *history, void *const *parameters);

typedef struct cg_history {
  void *key; // `layout.function`, or NULL once that has been unloaded
  char *cursor, *chunk_end;
  cg_history_appender *append;
  cg_history_layout layout;
  struct cg_history *next_in_bucket;
  struct cg_history *next; // among all threads' histories, under the state lock
  struct cg_thread *owner;
  uint32_t rotation_count; // a sequence lock over the members below
  uint32_t chunk_count, current_chunk;
  cg_history_chunk chunks[CG_MAX_HISTORY_CHUNKS];
  cg_launch_header evicted; // stands for all evicted launches; its epoch is 0 if there are none
} cg_history;

// Ends each bucket's list, and matches no launch.
extern __attribute__((visibility("hidden"))) cg_history cg_empty_history;

CG_ALWAYS_INLINE size_t cg_get_history_bucket(const void *function, uintptr_t stack_pointer) {
  return (uint32_t)((uintptr_t)function + stack_pointer) * CG_HASH_MULTIPLIER_32 >> 23;
}

static_assert(CG_HISTORY_BUCKETS == 1 << (32 - 23), "the shift selects a bucket");

// Returns the history of `launch->function` at this stack depth with space for one more entry, or
// NULL past the memory limit. With a `stack_pointer`, `launch->caller` must be the return address
// of the frame that it belongs to. Hold no lock.
cg_history *cg_prepare_history(struct cg_thread *thread, const cg_launch *launch,
                               uintptr_t stack_pointer, bool is_graph);

// Stops appending to the histories of a function that is gone. Hold the state lock.
void cg_retire_histories(const void *function);

// In a forked child, discards the parent's histories.
void cg_reset_histories(void);

// A copy of one history.
typedef struct {
  cg_history_layout layout;
  const struct cg_thread *owner;
  cg_launch_header evicted;
  size_t entry_count;
  char *entries; // oldest first
} cg_history_copy;

typedef struct {
  size_t count;
  cg_history_copy *histories;
  bool is_incomplete; // some launches were not stored or copied, for lack of memory
} cg_history_snapshot;

static inline const cg_launch_entry *cg_get_history_entry(const cg_history_copy *history,
                                                          size_t index) {
  return (const cg_launch_entry *)(history->entries + index * history->layout.entry_size);
}

// Copies every thread's histories. Free the result with cg_free_history_snapshot. Hold no lock.
cg_history_snapshot cg_snapshot_histories(void);
void cg_free_history_snapshot(cg_history_snapshot *snapshot);
