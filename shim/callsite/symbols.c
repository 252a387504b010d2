#include "callsite/symbols.h"

#include <backtrace.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/loader.h"
#include "callsite/backtrace_state.h"
#include "callsite/debug_size.h"

enum {
  // libbacktrace cannot free a state.
  MAX_FILES = 64,
  MAX_UNITS = 32,
  // These keep the first finding within 32 MB and 200 ms.
  MAX_DEBUG_BYTES = 4 << 20, // to read a whole file
  MAX_UNIT_BYTES = 7 << 19,  // of the compilation units that one stack reads from larger files
};

typedef struct {
  struct stat status;
  const char *path;
  struct backtrace_state *state; // NULL if the debug information is too large
  // The module that was last found to be loaded from this file.
  uintptr_t bias;
  uint64_t unload_count;
  bool is_loaded;
} symbol_file;

static symbol_file files[MAX_FILES];
static size_t file_count;
static uint64_t unit_bytes_read;

static int add_location(void *data, uintptr_t pc, const char *file, int line,
                        const char *function) {
  (void)pc;
  cg_inline_stack *stack = data;
  if (stack->count == CG_MAX_INLINE_DEPTH) // the outer functions matter most
    memmove(stack->locations, stack->locations + 1, --stack->count * sizeof *stack->locations);
  stack->locations[stack->count++] = (cg_source_location){
      cg_intern_string(function), line > 0 ? cg_intern_string(file) : nullptr, line};
  return 0;
}

// For a static function, only the symbol table has the name with its parameters.
static void set_symbol(void *data, uintptr_t pc, const char *name, uintptr_t start,
                       uintptr_t size) {
  (void)pc, (void)start, (void)size;
  cg_inline_stack *stack = data;
  if (name)
    stack->locations[stack->count - 1].function = cg_intern_string(name);
}

static bool is_same_version(const struct stat *a, const struct stat *b) {
  return cg_is_same_file(a, b) && a->st_size == b->st_size && a->st_mtime == b->st_mtime &&
         a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool has_build_id(const cg_section_reader *reader, cg_bytes expected) {
  uint8_t notes[128];
  const Elf64_Shdr *section = cg_find_section(reader, ".note.gnu.build-id");
  cg_bytes actual =
      cg_find_build_id((cg_bytes){notes, cg_read_section(reader, section, 0, notes, sizeof notes)});
  return actual.size && actual.size == expected.size &&
         memcmp(actual.data, expected.data, actual.size) == 0;
}

static symbol_file *add_file(const cg_section_reader *reader, const char *path, cg_bytes build_id,
                             uint64_t max_debug_bytes) {
  for (symbol_file *file = files; file < files + file_count; file++)
    if (is_same_version(&file->status, &reader->status))
      return file;
  path = file_count < MAX_FILES ? cg_intern_string(path) : nullptr;
  if (!path)
    return nullptr;
  bool is_small = cg_estimate_debug_size(reader, path, build_id) <= max_debug_bytes;
  files[file_count] = (symbol_file){.status = reader->status,
                                    .path = path,
                                    .state = is_small ? cg_create_file_state(path) : nullptr};
  return &files[file_count++];
}

// If the mapped file has no path, the one at the original path serves if its build ID matches.
static symbol_file *open_module_file(const cg_module_address *address) {
  char *mapped_path = cg_find_module_file(address);
  const char *path = mapped_path ? mapped_path : address->path;
  cg_section_reader reader;
  symbol_file *file = nullptr;
  if (cg_open_section_reader(&reader, path)) {
    // A file that is overwritten in place keeps its path.
    if (cg_find_section(&reader, ".note.gnu.build-id") ? has_build_id(&reader, address->build_id)
                                                       : mapped_path != nullptr)
      file = add_file(&reader, path, address->build_id, MAX_DEBUG_BYTES);
    cg_close_section_reader(&reader);
  }
  free(mapped_path);
  return file;
}

static const symbol_file *get_module_file(const cg_module_address *address) {
  uint64_t unload_count = CG_LOAD_RELAXED(cg_unload_count);
  for (const symbol_file *file = files; file < files + file_count; file++)
    if (file->is_loaded && file->bias == address->bias && file->unload_count == unload_count)
      return file;
  symbol_file *file = open_module_file(address);
  if (file) {
    file->is_loaded = true;
    file->bias = address->bias;
    file->unload_count = unload_count;
  }
  return file;
}

static struct backtrace_state *get_unit_state(const symbol_file *file,
                                              const cg_section_reader *reader, uintptr_t offset) {
  static struct {
    const symbol_file *file;
    uint64_t offset;
    struct backtrace_state *state;
  } units[MAX_UNITS];
  static size_t unit_count;
  cg_debug_unit unit = cg_find_debug_unit(reader, offset);
  if (!unit.size)
    return nullptr;
  for (size_t i = 0; i < unit_count; i++)
    if (units[i].file == file && units[i].offset == unit.offset)
      return units[i].state;
  if (unit_count == MAX_UNITS || unit_bytes_read + unit.size > MAX_UNIT_BYTES)
    return nullptr;
  unit_bytes_read += unit.size;
  units[unit_count].file = file;
  units[unit_count].offset = unit.offset;
  return units[unit_count++].state = cg_create_unit_state(file->path, reader, unit);
}

static void read_lines(struct backtrace_state *state, uintptr_t offset, cg_inline_stack *result) {
  result->count = 0;
  result->locations[0] = (cg_source_location){0};
  if (state)
    backtrace_pcinfo(state, offset, add_location, cg_ignore_backtrace_error, result);
  result->count = CG_MAX(result->count, 1);
}

static void symbolize_large_file(const symbol_file *file, uintptr_t offset, bool needs_lines,
                                 cg_inline_stack *result) {
  cg_section_reader reader;
  if (!cg_open_section_reader(&reader, file->path))
    return;
  if (is_same_version(&reader.status, &file->status)) {
    read_lines(needs_lines ? get_unit_state(file, &reader, offset) : nullptr, offset, result);
    set_symbol(result, offset, cg_scan_for_function(&reader, offset), 0, 0);
  }
  cg_close_section_reader(&reader);
}

static void symbolize_address(const symbol_file *file, uintptr_t offset, bool needs_lines,
                              cg_inline_stack *result) {
  read_lines(file && needs_lines ? file->state : nullptr, offset, result);
  if (file && file->state)
    backtrace_syminfo(file->state, offset, set_symbol, cg_ignore_backtrace_error, result);
  else if (file)
    symbolize_large_file(file, offset, needs_lines, result);
}

void cg_symbolize_address(const cg_module_address *address, cg_inline_stack *result) {
  symbolize_address(get_module_file(address), address->offset, true, result);
}

void cg_reset_debug_budget(void) { unit_bytes_read = 0; }

const char *cg_find_function_symbol(const cg_module_address *address) {
  cg_inline_stack result;
  symbolize_address(get_module_file(address), address->offset, false, &result);
  return result.locations[0].function;
}

void cg_symbolize_file_offset(const char *path, uintptr_t offset, cg_inline_stack *result) {
  cg_section_reader reader;
  const symbol_file *file = nullptr;
  if (cg_open_section_reader(&reader, path)) {
    file = add_file(&reader, path, (cg_bytes){0}, UINT64_MAX);
    cg_close_section_reader(&reader);
  }
  symbolize_address(file, offset, true, result);
}
