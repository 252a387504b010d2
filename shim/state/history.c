#include "state/history.h"

#include <stdlib.h>
#include <string.h>

#include "state/handles.h"
#include "state/history_append.h"
#include "state/history_layout.h"
#include "state/markers.h"
#include "state/process.h"
#include "state/progress.h"

enum {
  MAX_HISTORY_BYTES = 4 << 20, // for all threads
  SMALL_CHUNK_COUNT = 3,
  // A history that rotates this often gets larger chunks even if it needs no more space.
  FREQUENT_ROTATION_COUNT = 64,
  MAX_RETIRED_HISTORIES = 128,
  MAX_CHUNK_ENTRIES = 128,
  PURGE_INTERVAL = 1024,
  MAX_COPY_ATTEMPTS = 8,
};

cg_history cg_empty_history = {.layout.stack_pointer = UINTPTR_MAX};

// Under the state lock.
static cg_history *all_histories;
static size_t history_count;
// Atomic.
static size_t total_bytes;

static void *allocate_within_limit(size_t size, size_t limit) {
  bool fits = __atomic_add_fetch(&total_bytes, size, __ATOMIC_RELAXED) <= limit;
  void *memory = fits ? malloc(size) : nullptr;
  if (!memory)
    __atomic_sub_fetch(&total_bytes, size, __ATOMIC_RELAXED);
  return memory;
}

static void free_history(cg_history *history) {
  size_t size = sizeof *history;
  for (uint32_t i = 0; i < history->chunk_count; i++) {
    size += (size_t)(history->chunks[i].end - history->chunks[i].start);
    free(history->chunks[i].start);
  }
  free(history->layout.name);
  free(history);
  __atomic_sub_fetch(&total_bytes, size, __ATOMIC_RELAXED);
}

static bool is_same_stream(const cg_launch_header *a, const cg_launch_header *b) {
  return a->summary.stream == b->summary.stream && a->summary.context == b->summary.context;
}

static bool is_complete_by_marker(const cg_history *history, const cg_launch_header *launch) {
  const cg_launch_markers *markers = &launch->origin.exact.markers;
  return !history->layout.stack_pointer && markers->begin_epoch &&
         cg_get_marker_state(launch->summary.context, markers) == CG_MARKER_COMPLETE;
}

// Whether every entry of `chunk` has the stream and context of `launch`. Each launch pays for one
// step of this loop, so it compares both as one vector.
static bool is_single_stream(const cg_history *history, cg_history_chunk chunk,
                             const cg_launch_header *launch) {
  static_assert(offsetof(cg_launch_summary, context) == offsetof(cg_launch_summary, stream) + 8,
                "they are adjacent");
  uint64_t __attribute__((vector_size(16))) expected, actual, differences = {0, 0};
  size_t entry_size = history->layout.entry_size,
         count = (size_t)(chunk.end - chunk.start) / entry_size;
  size_t offset = offsetof(cg_launch_header, summary.stream);
  memcpy(&expected, (const char *)launch + offset, sizeof expected);
  CG_UNROLL
  for (size_t i = 0; i < count; i++) {
    memcpy(&actual, chunk.start + i * entry_size + offset, sizeof actual);
    differences |= actual ^ expected;
  }
  return !(differences[0] | differences[1]);
}

// Reading the markers takes the state lock.
static bool has_pending_entry(const cg_history *history, cg_history_chunk chunk,
                              bool reads_markers) {
  const cg_launch_header *complete = nullptr;
  for (char *entry = chunk.end; entry > chunk.start;) {
    const cg_launch_header *launch = (void *)(entry -= history->layout.entry_size);
    if (complete && is_same_stream(launch, complete))
      continue;
    if (!cg_is_launch_complete(history->owner, launch) &&
        !(reads_markers && is_complete_by_marker(history, launch)))
      return true;
    if (!complete && is_single_stream(history, chunk, launch))
      return false;
    complete = launch;
  }
  return false;
}

// Launches of several streams are summarized as CG_ANY_STREAM, which only a wait for the whole
// context completes.
static void summarize_evicted_chunk(cg_history *history, cg_history_chunk chunk) {
  cg_launch_header newest = *(cg_launch_header *)(chunk.end - history->layout.entry_size);
  bool is_mixed = history->evicted.epoch && !is_same_stream(&history->evicted, &newest) &&
                  !cg_is_launch_complete(history->owner, &history->evicted);
  if (is_mixed || !is_single_stream(history, chunk, &newest))
    newest.summary.stream = CG_ANY_STREAM;
  history->evicted = newest;
}

// Inserts a chunk at `index`. Capacities are 2, 8, 32, then 128: 1,578 entries in all, which is
// more than the 1,024 launches that the driver queues in a stream. Long histories leave part of
// the memory to short ones.
static bool insert_chunk(cg_history *history, uint32_t index) {
  uint32_t count = history->chunk_count;
  bool is_small = count < SMALL_CHUNK_COUNT;
  size_t size = (is_small ? 2UL << 2 * count : MAX_CHUNK_ENTRIES) * history->layout.entry_size;
  size_t limit = !count     ? MAX_HISTORY_BYTES
                 : is_small ? MAX_HISTORY_BYTES - MAX_HISTORY_BYTES / 4
                            : MAX_HISTORY_BYTES / 2;
  char *start = count < CG_MAX_HISTORY_CHUNKS ? allocate_within_limit(size, limit) : nullptr;
  if (!start)
    return false;
  memmove(&history->chunks[index + 1], &history->chunks[index],
          (count - index) * sizeof *history->chunks);
  history->chunks[index] = (cg_history_chunk){start, start + size};
  history->chunk_count++;
  return true;
}

// Returns the index of the chunk to overwrite or fill next.
static uint32_t select_next_chunk(cg_history *history) {
  uint32_t count = history->chunk_count, next = history->current_chunk + 1, oldest = next % count;
  bool is_pending = has_pending_entry(history, history->chunks[oldest], true);
  bool is_frequent =
      count <= SMALL_CHUNK_COUNT && history->rotation_count > 2 * FREQUENT_ROTATION_COUNT * count;
  if ((is_pending || is_frequent) && insert_chunk(history, next))
    return next;
  if (is_pending) {
    // The oldest pending launches are the likeliest to be running, so the next oldest are evicted.
    cg_history_chunk *second = &history->chunks[(oldest + 1) % count], evicted = *second;
    summarize_evicted_chunk(history, evicted);
    *second = history->chunks[oldest];
    history->chunks[oldest] = evicted;
  }
  return oldest;
}

// Readers detect a concurrent rotation by `rotation_count`, and never dereference a torn value.
CG_NO_SANITIZE static void rotate_chunks(cg_history *history) {
  __atomic_add_fetch(&history->rotation_count, 1, __ATOMIC_SEQ_CST);
  history->current_chunk = select_next_chunk(history);
  history->chunk_end = history->chunks[history->current_chunk].end;
  CG_STORE_RELAXED(history->cursor, history->chunks[history->current_chunk].start);
  __atomic_add_fetch(&history->rotation_count, 1, __ATOMIC_SEQ_CST);
}

static bool has_pending_launch(const cg_history *history) {
  for (uint32_t i = 0; i < history->chunk_count; i++) {
    cg_history_chunk chunk = history->chunks[i];
    if (i == history->current_chunk)
      chunk.end = history->cursor;
    if (has_pending_entry(history, chunk, false))
      return true;
  }
  return false;
}

static void unlink_from_bucket(cg_thread *thread, const cg_history *history) {
  cg_history **link = &thread->histories[cg_get_history_bucket(history->layout.function,
                                                               history->layout.stack_pointer)];
  while (*link != history)
    link = &(*link)->next_in_bucket;
  *link = history->next_in_bucket;
}

// Frees the thread's retired histories, whose launches the unload has waited for, and optionally
// those whose launches are all complete.
static void purge_histories(cg_thread *thread, bool frees_complete) {
  cg_lock_state();
  for (cg_history **link = &all_histories, *history; (history = *link);) {
    if (history->owner != thread ||
        (history->key && (!frees_complete || has_pending_launch(history)))) {
      link = &history->next;
      continue;
    }
    *link = history->next;
    history_count--;
    unlink_from_bucket(thread, history);
    free_history(history);
  }
  CG_STORE_RELAXED(thread->retired_history_count, 0);
  cg_unlock_state();
}

static cg_history *create_history(cg_thread *thread, const cg_launch *launch,
                                  uintptr_t stack_pointer, bool is_graph) {
  if (CG_LOAD_RELAXED(total_bytes) > MAX_HISTORY_BYTES - MAX_HISTORY_BYTES / 8 &&
      thread->full_history_count++ % PURGE_INTERVAL == 0)
    purge_histories(thread, true);
  else if (CG_LOAD_RELAXED(thread->retired_history_count) > MAX_RETIRED_HISTORIES)
    purge_histories(thread, false);
  cg_history *history = allocate_within_limit(sizeof *history, MAX_HISTORY_BYTES);
  if (!history)
    return nullptr;
  *history = (cg_history){.key = launch->function, .owner = thread};
  cg_init_history_layout(&history->layout, launch, stack_pointer, is_graph);
  history->append = cg_select_appender(&history->layout);
  if (!insert_chunk(history, 0)) {
    free_history(history);
    return nullptr;
  }
  history->cursor = history->chunks[0].start;
  history->chunk_end = history->chunks[0].end;
  cg_lock_state();
  history->next = all_histories;
  all_histories = history;
  history_count++;
  cg_unlock_state();
  return history;
}

cg_history *cg_prepare_history(cg_thread *thread, const cg_launch *launch, uintptr_t stack_pointer,
                               bool is_graph) {
  cg_history **bucket = &thread->histories[cg_get_history_bucket(launch->function, stack_pointer)];
  cg_history *history = *bucket;
  while (history != &cg_empty_history &&
         (CG_LOAD_RELAXED(history->key) != launch->function ||
          history->layout.stack_pointer != stack_pointer || history->layout.is_graph != is_graph))
    history = history->next_in_bucket;
  if (history != &cg_empty_history)
    unlink_from_bucket(thread, history);
  else if (!(history = create_history(thread, launch, stack_pointer, is_graph)))
    return nullptr;
  // The fast path looks only at the head of the bucket.
  history->next_in_bucket = *bucket;
  *bucket = history;
  if (history->cursor == history->chunk_end)
    rotate_chunks(history);
  return history;
}

void cg_retire_histories(const void *function) {
  for (cg_history *history = all_histories; history; history = history->next)
    if (history->key == function) {
      CG_STORE_RELAXED(history->key, nullptr);
      CG_INCREMENT_RELAXED(history->owner->retired_history_count);
    }
}

// They are not freed: the other threads may have been modifying them at the fork.
void cg_reset_histories(void) {
  all_histories = nullptr;
  history_count = total_bytes = 0;
}

// A loop and not memcpy, which ThreadSanitizer would intercept: the race is validated afterwards.
CG_NO_SANITIZE static char *copy_racy_words(void *destination, const void *start, const void *end) {
  uint64_t *output = destination;
  for (const volatile uint64_t *word = start; (const void *)word < end; word++)
    *output++ = *word;
  return (char *)output;
}

static bool is_unrotated(const cg_history *history, uint32_t rotation_count) {
  return rotation_count % 2 == 0 && __atomic_add_fetch(&((cg_history *)history)->rotation_count, 0,
                                                       __ATOMIC_SEQ_CST) == rotation_count;
}

static bool copy_entries(const cg_history *live, cg_history_copy *copy) {
  uint32_t rotation_count = __atomic_load_n(&live->rotation_count, __ATOMIC_ACQUIRE);
  cg_history history;
  copy_racy_words(&history, live, live + 1);
  history.cursor = __atomic_load_n(&live->cursor, __ATOMIC_ACQUIRE);
  if (!is_unrotated(live, rotation_count))
    return false;
  history.chunks[history.current_chunk].end = history.cursor;
  size_t size = 0;
  for (uint32_t i = 0; i < history.chunk_count; i++)
    size += (size_t)(history.chunks[i].end - history.chunks[i].start);
  char *output = copy->entries = malloc(size + 1);
  for (uint32_t i = 1; output && i <= history.chunk_count; i++) {
    cg_history_chunk chunk = history.chunks[(history.current_chunk + i) % history.chunk_count];
    output = copy_racy_words(output, chunk.start, chunk.end);
  }
  copy->entry_count = size / history.layout.entry_size;
  copy->evicted = history.evicted;
  if (output && is_unrotated(live, rotation_count))
    return true;
  free(copy->entries);
  return false;
}

static bool copy_history(const cg_history *history, cg_history_copy *copy) {
  *copy = (cg_history_copy){.layout = history->layout, .owner = history->owner};
  for (int attempt = 0; attempt < MAX_COPY_ATTEMPTS; attempt++) {
    if (copy_entries(history, copy)) {
      copy->layout.name = history->layout.name ? strdup(history->layout.name) : nullptr;
      return true;
    }
  }
  return false;
}

static bool has_unstored_pending_launch(const cg_thread *thread) {
  cg_launch_header launch = {
      .summary = {.stream = CG_ANY_STREAM, .context = CG_LOAD_RELAXED(thread->unstored.context)},
      .epoch = CG_LOAD_RELAXED(thread->unstored.epoch)};
  return launch.epoch && !cg_is_launch_complete(thread, &launch);
}

cg_history_snapshot cg_snapshot_histories(void) {
  cg_lock_state();
  cg_history_snapshot snapshot = {.histories =
                                      calloc(history_count + 1, sizeof *snapshot.histories)};
  for (const cg_history *history = all_histories; history && snapshot.histories;
       history = history->next)
    snapshot.count += copy_history(history, &snapshot.histories[snapshot.count]);
  snapshot.is_incomplete = snapshot.count < history_count;
  cg_unlock_state();
  for (const cg_thread *thread = cg_get_thread_list(); thread; thread = thread->next)
    snapshot.is_incomplete |= has_unstored_pending_launch(thread);
  return snapshot;
}

void cg_free_history_snapshot(cg_history_snapshot *snapshot) {
  for (size_t i = 0; i < snapshot->count; i++) {
    free(snapshot->histories[i].layout.name);
    free(snapshot->histories[i].entries);
  }
  free(snapshot->histories);
}
