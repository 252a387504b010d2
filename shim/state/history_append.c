// A loop over the arguments would double the instructions for each one. So the common argument
// counts have appenders of their own, which the compiler derives from the general one.
#include "state/history_append.h"

#include <string.h>

// Storing two words as one vector saves an instruction.
CG_ALWAYS_INLINE void copy_word_pair(void *destination, const void *first, const void *second) {
  uint64_t low, high;
  memcpy(&low, first, sizeof low);
  memcpy(&high, second, sizeof high);
  uint64_t pair __attribute__((vector_size(16))) = {low, high};
  memcpy(destination, &pair, sizeof pair);
}

CG_ALWAYS_INLINE const void *get_word_address(void *const *parameters, const cg_argument_word *word,
                                              bool has_offset) {
  return (const char *)parameters[word->parameter_index] + (has_offset ? word->offset : 0);
}

CG_ALWAYS_INLINE void copy_words(const cg_history_layout *layout, void *const *parameters,
                                 cg_launch_entry *entry, size_t narrow_count, size_t word_count,
                                 bool has_offsets) {
  CG_UNROLL
  for (size_t i = 0; i < narrow_count; i++)
    memcpy(&entry->narrow_words[i], get_word_address(parameters, &layout->narrow_words[i], false),
           sizeof *entry->narrow_words);
  CG_UNROLL
  for (size_t i = 0; i + 1 < word_count; i += 2)
    copy_word_pair(&entry->argument_words[i],
                   get_word_address(parameters, &layout->words[i], has_offsets),
                   get_word_address(parameters, &layout->words[i + 1], has_offsets));
  if (word_count % 2)
    memcpy(&entry->argument_words[word_count - 1],
           get_word_address(parameters, &layout->words[word_count - 1], has_offsets),
           sizeof *entry->argument_words);
}

CG_ALWAYS_INLINE void copy_frames(const cg_history_layout *layout, cg_launch_entry *entry) {
  CG_UNROLL
  for (size_t i = 0; i < CG_HISTORY_FRAMES; i += 2)
    copy_word_pair(&entry->header.origin.frames[i], layout->frame_slots[i],
                   layout->frame_slots[i + 1]);
}

CG_ALWAYS_INLINE void commit_entry(cg_history *history, cg_launch_entry *entry, size_t word_count) {
  cg_thread *thread = history->owner;
  uint64_t sequence = thread->counters.recorded + 1;
  CG_STORE_RELAXED(thread->counters.recorded, sequence);
  *(volatile uint64_t *)&entry->header.sequence = sequence;
  entry->header.epoch = CG_LOAD_RELAXED(cg_epoch);
  __atomic_store_n(&history->cursor, (char *)&entry->argument_words[word_count], __ATOMIC_RELEASE);
}

CG_ALWAYS_INLINE void append_entry(cg_history *history, void *const *parameters,
                                   size_t narrow_count, size_t word_count, bool has_offsets) {
  cg_launch_entry *entry = (cg_launch_entry *)history->cursor;
  copy_words(&history->layout, parameters, entry, narrow_count, word_count, has_offsets);
  copy_frames(&history->layout, entry);
  commit_entry(history, entry, word_count);
}

void cg_copy_argument_words(const cg_history_layout *layout, void *const *parameters,
                            cg_launch_entry *entry) {
  copy_words(layout, parameters, entry, layout->narrow_word_count, layout->word_count, true);
}

void cg_copy_return_addresses(const cg_history_layout *layout, cg_launch_entry *entry) {
  copy_frames(layout, entry);
}

void cg_commit_launch_entry(cg_history *history) {
  commit_entry(history, (cg_launch_entry *)history->cursor, history->layout.word_count);
}

static void append_any_entry(cg_history *history, void *const *parameters) {
  append_entry(history, parameters, history->layout.narrow_word_count, history->layout.word_count,
               true);
}

// X(word count, narrow word count, whether some words are inside structures)
#define PAIR(X, words, narrow) X(words, narrow, 0) X(words, narrow, 1)
#define ROW(X, words)                                                                              \
  PAIR(X, words, 0) PAIR(X, words, 1) PAIR(X, words, 2) PAIR(X, words, 3) PAIR(X, words, 4)
#define COMMON_COUNTS(X)                                                                           \
  ROW(X, 0) ROW(X, 1) ROW(X, 2) ROW(X, 3) ROW(X, 4) ROW(X, 5) ROW(X, 6) ROW(X, 7) ROW(X, 8)
static_assert(CG_NARROW_WORDS == 4, "ROW lists each narrow word count");

#define DEFINE_APPENDER(words, narrow, offsets)                                                    \
  static void append_entry_##words##_##narrow##_##offsets(cg_history *history,                     \
                                                          void *const *parameters) {               \
    append_entry(history, parameters, narrow, words, offsets);                                     \
  }
COMMON_COUNTS(DEFINE_APPENDER)

// A switch and not a table of pointers, which every process would have to relocate.
cg_history_appender *cg_select_appender(const cg_history_layout *layout) {
#define KEY(words, narrow, offsets) (((words) * (CG_NARROW_WORDS + 1) + (narrow)) * 2 + (offsets))
#define SELECT_APPENDER(words, narrow, offsets)                                                    \
  case KEY(words, narrow, offsets):                                                                \
    return append_entry_##words##_##narrow##_##offsets;
  switch (KEY(layout->word_count, layout->narrow_word_count,
              layout->word_count > layout->whole_word_count)) {
    COMMON_COUNTS(SELECT_APPENDER)
  default:
    return append_any_entry;
  }
}
