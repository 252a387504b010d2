// Redirects one object, and keeps the result for as long as the object may be loaded.
#include "attach/redirect/objects.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/redirect/patch.h"
#include "attach/redirect/redirect.h"
#include "base/loader.h"
#include "callsite/module.h"
#include "config/options.h"
#include "image/bytes.h"
#include "state/process.h"

typedef struct object_record {
  struct object_record *next;
  uintptr_t low, high;
  uint64_t identity;
  cg_redirect_status status;
  cg_message why;
  cg_trampolines trampolines;
  void *functions[CG_RUNTIME_FUNCTION_COUNT];
} object_record;

static object_record *records; // guarded by the state lock

// cg_get_config would freeze every setting before the program has had a chance to call setenv.
static bool is_redirect_enabled(void) {
  const cg_option *option = cg_options;
  while (strcmp(option->flag, "redirect") != 0)
    option++;
  cg_config config;
  cg_message ignored;
  cg_set_option(option, secure_getenv(option->variable), &config, &ignored);
  return config.redirect != CG_REDIRECT_OFF;
}

// Returns an empty range on failure.
static cg_bytes map_file(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status;
  if (descriptor < 0)
    return (cg_bytes){0};
  size_t size = fstat(descriptor, &status) ? 0 : (size_t)status.st_size;
  void *data = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
  close(descriptor);
  return data == MAP_FAILED ? (cg_bytes){0} : (cg_bytes){data, size};
}

static cg_bytes map_object_file(const struct dl_phdr_info *object) {
  if (*object->dlpi_name)
    return map_file(object->dlpi_name);
  char *path = cg_find_module_file(
      &(cg_module_address){.offset = (uintptr_t)object->dlpi_phdr, .is_program = true});
  cg_bytes file = path ? map_file(path) : (cg_bytes){0};
  free(path);
  return file;
}

static bool matches_memory(cg_bytes file, uint64_t offset, const void *memory, size_t size) {
  cg_bytes bytes;
  return cg_slice_bytes(file, offset, size, &bytes) && !memcmp(bytes.data, memory, size);
}

// The path may name another file by now. Compares the program headers, and the notes, which hold
// the build ID.
static bool is_loaded_file(cg_bytes file, const struct dl_phdr_info *object) {
  Elf64_Ehdr header;
  if (!cg_read_bytes(file, 0, &header, sizeof header) ||
      !matches_memory(file, header.e_phoff, object->dlpi_phdr,
                      object->dlpi_phnum * sizeof *object->dlpi_phdr))
    return false;
  for (const Elf64_Phdr *p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum; p++)
    if (p->p_type == PT_NOTE && cg_find_segment(object, p->p_vaddr) &&
        !matches_memory(file, p->p_offset, (void *)(object->dlpi_addr + p->p_vaddr), p->p_filesz))
      return false;
  return true;
}

static bool is_hooked(const char *name) {
  size_t index;
  return cg_find_runtime_function(name, &index);
}

static cg_redirect_status redirect_file(const struct dl_phdr_info *object, cg_bytes file,
                                        object_record *record) {
  cg_static_runtime runtime;
  if (!cg_locate_static_runtime(file, is_hooked, &runtime, &record->why))
    return CG_REDIRECT_FAILED;
  for (size_t i = 0; i < runtime.entry_count; i++) {
    size_t index;
    if (cg_find_runtime_function(runtime.entries[i].name, &index))
      record->functions[index] = (void *)(object->dlpi_addr + runtime.entries[i].address);
  }
  cg_redirect_status status = CG_REDIRECTED;
  if (!cg_patch_call_sites(object, record->low, &runtime, &record->trampolines, &record->why)) {
    status = CG_REDIRECT_FAILED;
  } else if (runtime.launch_gap) {
    status = CG_REDIRECT_INCOMPLETE;
    cg_message_set(&record->why, "%s", runtime.launch_gap);
  }
  cg_free_static_runtime(&runtime);
  return status;
}

static cg_redirect_status redirect_if_enabled(const struct dl_phdr_info *object,
                                              object_record *record) {
  if (!is_redirect_enabled()) {
    cg_message_set(&record->why, "CUDAGUARD_REDIRECT is off");
    return CG_REDIRECT_DISABLED;
  }
  cg_bytes file = map_object_file(object);
  cg_redirect_status status = CG_REDIRECT_FAILED;
  if (is_loaded_file(file, object))
    status = redirect_file(object, file, record);
  else
    cg_message_set(&record->why, "its file is unreadable, or was replaced");
  if (file.size)
    munmap((void *)file.data, file.size);
  return status;
}

// An object that overlaps a newly loaded one has been unloaded.
static void free_overlapping_records(const cg_object *object) {
  cg_lock_state();
  for (object_record **link = &records, *record; (record = *link);) {
    if (record->low < object->high && object->low < record->high) {
      *link = record->next;
      cg_unmap_trampolines(&record->trampolines);
      free(record);
    } else {
      link = &record->next;
    }
  }
  cg_unlock_state();
}

void cg_redirect_object(const struct dl_phdr_info *object) {
  cg_object loaded;
  object_record *record = calloc(1, sizeof *record);
  if (!record || !cg_find_object(object->dlpi_phdr, &loaded)) {
    free(record);
    return;
  }
  free_overlapping_records(&loaded);
  record->low = loaded.low;
  record->high = loaded.high;
  record->identity = cg_get_object_identity(&loaded);
  record->status = redirect_if_enabled(object, record);
  cg_lock_state();
  record->next = records;
  records = record;
  cg_unlock_state();
}

// Returns NULL if the object at `address` has no record. A record is freed only after its object
// was unloaded, so the result stays valid while the caller can use `address`.
static const object_record *find_record(const void *address) {
  cg_object object;
  if (!cg_find_object(address, &object))
    return nullptr;
  uint64_t identity = cg_get_object_identity(&object);
  cg_lock_state();
  const object_record *record = records;
  while (record && (record->low != object.low || record->identity != identity))
    record = record->next;
  cg_unlock_state();
  return record;
}

cg_redirect_status cg_get_redirect_status(const void *address, cg_message *why) {
  const object_record *record = find_record(address);
  cg_message_set(why, "%s",
                 record ? record->why.text : "its runtime was not recognized when it was loaded");
  return record ? record->status : CG_REDIRECT_FAILED;
}

void *cg_find_redirected_function(const void *target, size_t index) {
  const object_record *record = find_record(target);
  return record ? record->functions[index] : nullptr;
}
