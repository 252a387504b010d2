#include "base/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#ifdef __aarch64__
#define DLSYM_VERSION "GLIBC_2.17"
#else
#define DLSYM_VERSION "GLIBC_2.2.5"
#endif

CG_NO_SANITIZE cg_dlsym_function *cg_get_glibc_dlsym(void) {
  static cg_dlsym_function *found;
  cg_dlsym_function *function = CG_LOAD_RELAXED(found);
  if (!function) {
    function = (cg_dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    CG_STORE_RELAXED(found, function);
  }
  return function;
}

CG_NO_SANITIZE void *cg_call_dlsym(cg_dlsym_function *function, void *handle, const char *name) {
  // glibc takes the scope from the return address, so this must not become a tail call.
  void *volatile found = function(handle, name);
  return found;
}

void *cg_dlsym(void *handle, const char *name) {
  void *found = cg_call_dlsym(cg_get_glibc_dlsym(), handle, name);
  if (!found)
    dlerror();
  return found;
}

void *cg_dlopen(const char *path, int flags) {
  void *handle = dlopen(path, flags);
  if (!handle)
    dlerror();
  return handle;
}

typedef struct {
  uintptr_t address;
  cg_object object;
  struct dl_phdr_info info;
} object_search;

static int match_object(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  object_search *search = context;
  cg_object object = {.path = info->dlpi_name, .low = UINTPTR_MAX, .order = search->object.order};
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
    if (p->p_type != PT_LOAD)
      continue;
    uintptr_t start = info->dlpi_addr + p->p_vaddr, end = start + p->p_memsz;
    object.low = CG_MIN(object.low, start);
    object.high = CG_MAX(object.high, end);
    if (search->address >= start && search->address < end) {
      object.segment_end = end;
      object.is_writable = p->p_flags & PF_W;
    }
  }
  if (!object.segment_end) {
    search->object.order++;
    return 0;
  }
  search->object = object;
  search->info = (struct dl_phdr_info){
      .dlpi_addr = info->dlpi_addr, .dlpi_phdr = info->dlpi_phdr, .dlpi_phnum = info->dlpi_phnum};
  return 1;
}

bool cg_find_object(const void *address, cg_object *object) {
  object_search search = {.address = (uintptr_t)address};
  bool found = dl_iterate_phdr(match_object, &search);
  *object = found ? search.object : (cg_object){.path = ""};
  return found;
}

const char *cg_get_object_name(const cg_object *object) {
  const char *slash = strrchr(object->path, '/');
  return slash ? slash + 1 : object->path;
}

uint64_t cg_get_object_identity(const cg_object *object) {
  return cg_hash_bytes(object->path, strlen(object->path)) ^ object->low ^ (object->high << 20);
}

char *cg_copy_object_path(const cg_object *object) {
  return *object->path ? strdup(object->path) : realpath("/proc/self/exe", nullptr);
}

void *cg_find_object_symbol(const cg_object *object, const char *name) {
  void *handle = *object->path ? cg_dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (!handle)
    return nullptr;
  void *found = cg_dlsym(handle, name);
  dlclose(handle);
  return found;
}

uint64_t cg_unload_count, cg_unload_salt;

static int read_unload_count(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size, (void)context;
  CG_STORE_RELAXED(cg_unload_count, info->dlpi_subs);
  CG_STORE_RELAXED(cg_unload_salt, cg_mix_hash(0, info->dlpi_subs));
  return 1;
}

void cg_refresh_unload_count(void) { dl_iterate_phdr(read_unload_count, nullptr); }

void cg_visit_data_segments(const void *address, cg_segment_visitor *visit, void *context) {
  object_search search = {.address = (uintptr_t)address};
  if (!dl_iterate_phdr(match_object, &search))
    return;
  for (size_t i = 0; i < search.info.dlpi_phnum; i++) {
    const ElfW(Phdr) *p = &search.info.dlpi_phdr[i];
    if (p->p_type == PT_LOAD && (p->p_flags & PF_W))
      visit(context, (cg_bytes){(const uint8_t *)search.info.dlpi_addr + p->p_vaddr, p->p_filesz});
  }
}

void cg_pin_object(const void *address) {
  cg_object object;
  if (cg_find_object(address, &object) && *object.path)
    cg_dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
}
