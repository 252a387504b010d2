#include "state/handles.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/hash.h"
#include "base/loader.h"
#include "driver/api.h"
#include "state/history.h"
#include "state/process.h"

// Enough for the 30,000 kernels that PyTorch loads at once under CUDA 11.
enum { MAX_BYTES = 16 << 20, TREE_NODE_BYTES = 48 };

typedef struct node {
  void *handle; // first, as the key
  cg_handle_kind kind;
  bool is_launched;
  void *context;
  struct node *parent;
  LIST_HEAD(, node) children;
  LIST_ENTRY(node) siblings;
  cg_code_source *source;
  const void *host;
  cg_bytes data[CG_DATA_SLOT_COUNT];
  char name[];
} node;

static void *tree;
static node root_list; // the parent of the roots
static size_t total_bytes;

static node *find_node(void *handle) {
  node **found = tfind(&handle, &tree, cg_compare_address_keys);
  return found ? *found : nullptr;
}

static size_t get_node_size(const char *name) {
  return sizeof(node) + strlen(name) + TREE_NODE_BYTES;
}

static bool has_space_for_node(const char *name) {
  return total_bytes + get_node_size(name) <= MAX_BYTES;
}

static void clear_slot(node *n, cg_data_slot slot) {
  total_bytes -= n->data[slot].size;
  free((void *)n->data[slot].data);
  n->data[slot] = (cg_bytes){0};
}

static void remove_node(node *n) {
  for (node *child = LIST_FIRST(&n->children), *next; child; child = next) {
    next = LIST_NEXT(child, siblings);
    remove_node(child);
  }
  if (n->data[CG_DATA_PARAMETERS].size || n->is_launched)
    cg_retire_histories(n->handle);
  LIST_REMOVE(n, siblings);
  tdelete(n, &tree, cg_compare_address_keys);
  total_bytes -= get_node_size(n->name);
  cg_free_code_source(n->source);
  for (cg_data_slot slot = 0; slot < CG_DATA_SLOT_COUNT; slot++)
    clear_slot(n, slot);
  free(n);
}

static const node *get_root(const node *n) {
  return n->parent && n->parent != &root_list ? get_root(n->parent) : n;
}

static bool insert_node(const cg_new_handle *new_handle) {
  const char *name = new_handle->name ? new_handle->name : "";
  node *parent = new_handle->parent ? find_node(new_handle->parent) : &root_list,
       *old = find_node(new_handle->handle);
  // Looking a kernel up again, perhaps through another API, returns the same handle.
  bool is_renamed = old && *name && *old->name && strcmp(name, old->name) != 0;
  if (!parent || old == parent || (old && !is_renamed && get_root(old) == get_root(parent)))
    return false;
  if (old)
    remove_node(old);
  node *n = has_space_for_node(name) ? malloc(sizeof *n + strlen(name) + 1) : nullptr;
  if (!n)
    return false;
  *n = (node){.handle = new_handle->handle,
              .kind = new_handle->kind,
              .parent = parent,
              .source = new_handle->source,
              .context = parent->context ? parent->context : new_handle->context};
  memcpy(n->name, name, strlen(name) + 1);
  if (!tsearch(n, &tree, cg_compare_address_keys)) {
    free(n);
    return false;
  }
  LIST_INSERT_HEAD(&parent->children, n, siblings);
  total_bytes += get_node_size(name);
  return true;
}

void cg_register_handle(cg_new_handle new_handle) {
  cg_lock_state();
  bool inserted = new_handle.handle && insert_node(&new_handle);
  cg_unlock_state();
  if (!inserted)
    cg_free_code_source(new_handle.source);
}

static bool is_registered(void *handle) {
  cg_lock_state();
  bool is_found = find_node(handle);
  cg_unlock_state();
  return is_found;
}

void cg_register_named_handle(cg_handle_kind kind, void *handle, void *parent, const char *name) {
  // Runtimes before CUDA 12 load by a private call, but pass a name that lies in the same object
  // as the kernel's image.
  if (!is_registered(parent))
    cg_register_handle(
        (cg_new_handle){.kind = kind == CG_KERNEL ? CG_LIBRARY : CG_MODULE,
                        .handle = parent,
                        .context = kind == CG_KERNEL ? nullptr : cg_get_current_context(),
                        .source = cg_create_object_source(name)});
  cg_register_handle(
      (cg_new_handle){.kind = kind, .handle = handle, .parent = parent, .name = name});
}

typedef struct {
  size_t count;
  void *handles[8];
} kernel_matches;

static kernel_matches find_kernels_by_name(const char *name) {
  kernel_matches found = {0};
  const node *root, *n;
  cg_lock_state();
  // At the memory limit a match could not be registered, and every later call would search again.
  bool can_register = has_space_for_node(name);
  LIST_FOREACH(root, &root_list.children, siblings) {
    if (!can_register || root->kind != CG_LIBRARY)
      continue;
    LIST_FOREACH(n, &root->children, siblings) {
      if (n->kind == CG_KERNEL && found.count < CG_COUNT(found.handles) && !strcmp(n->name, name))
        found.handles[found.count++] = n->handle;
    }
  }
  cg_unlock_state();
  return found;
}

// The driver creates a function for a CUkernel implicitly, and returns it in graph nodes.
static void discover_function(void *function, const char *name) {
  void *module = nullptr, *instance = nullptr;
  (void)CG_CUDA(cuFuncGetModule, &module, function);
  cg_register_handle((cg_new_handle){
      .kind = CG_FUNCTION, .handle = module ? function : nullptr, .parent = module, .name = name});
  kernel_matches kernels =
      is_registered(function) ? (kernel_matches){0} : find_kernels_by_name(name);
  for (size_t i = 0; i < kernels.count && instance != function; i++)
    if (!CG_CUDA(cuKernelGetFunction, &instance, kernels.handles[i]))
      cg_register_handle((cg_new_handle){.kind = CG_FUNCTION,
                                         .handle = instance,
                                         .parent = kernels.handles[i],
                                         .context = cg_get_current_context()});
}

// It is added only under a known parent, whose unloading will be seen.
void cg_discover_handle(void *handle) {
  const char *name = nullptr;
  void *library = nullptr;
  if (is_registered(handle))
    return;
  if (!CG_CUDA(cuFuncGetName, &name, handle) && name)
    discover_function(handle, name);
  else if (!CG_CUDA(cuKernelGetName, &name, handle) &&
           !CG_CUDA(cuKernelGetLibrary, &library, handle) && library)
    cg_register_handle(
        (cg_new_handle){.kind = CG_KERNEL, .handle = handle, .parent = library, .name = name});
}

void cg_unregister_handle(void *handle) {
  cg_lock_state();
  node *n = find_node(handle);
  if (n)
    remove_node(n);
  cg_unlock_state();
}

static void remove_context_nodes(node *parent, void *context) {
  for (node *n = LIST_FIRST(&parent->children), *next; n; n = next) {
    next = LIST_NEXT(n, siblings);
    if (n->context == context)
      remove_node(n);
    else
      remove_context_nodes(n, context);
  }
}

void cg_unregister_context_handles(void *context) {
  cg_lock_state();
  remove_context_nodes(&root_list, context);
  cg_unlock_state();
}

bool cg_get_handle_info(void *handle, cg_handle_info *info) {
  cg_lock_state();
  const node *found = find_node(handle);
  *info = found ? (cg_handle_info){.kind = found->kind, .context = found->context}
                : (cg_handle_info){0};
  for (const node *n = found; n && n != &root_list; n = n->parent) {
    if (!info->name && *n->name)
      info->name = strdup(n->name);
    info->source = info->source ? info->source : n->source;
    info->kernel = n->kind == CG_KERNEL ? n->handle : info->kernel;
    info->root = n->handle;
    info->root_is_library = n->kind == CG_LIBRARY;
  }
  cg_unlock_state();
  return found;
}

static void *copy_bytes(const void *data, size_t size) {
  void *copy = size ? malloc(size) : nullptr;
  return copy ? memcpy(copy, data, size) : nullptr;
}

void cg_set_handle_data(void *handle, cg_data_slot slot, const void *data, size_t size) {
  cg_lock_state();
  node *n = find_node(handle);
  if (n) {
    clear_slot(n, slot);
    void *copy = total_bytes + size <= MAX_BYTES ? copy_bytes(data, size) : nullptr;
    n->data[slot] = (cg_bytes){copy, copy ? size : 0};
    total_bytes += n->data[slot].size;
  }
  cg_unlock_state();
}

void *cg_copy_handle_data(void *handle, cg_data_slot slot) {
  cg_lock_state();
  const node *n = find_node(handle);
  void *copy = n ? copy_bytes(n->data[slot].data, n->data[slot].size) : nullptr;
  cg_unlock_state();
  return copy;
}

bool cg_mark_handle_launched(void *handle) {
  cg_lock_state();
  node *n = find_node(handle);
  bool is_first = n && !n->is_launched;
  if (n)
    n->is_launched = true;
  cg_unlock_state();
  return is_first;
}

void cg_set_host_function(void *function, const void *host) {
  cg_lock_state();
  node *n = find_node(function);
  if (n)
    n->host = host;
  cg_unlock_state();
}

typedef struct {
  const void *host;
  const char *name;
  void *context;
  cg_object host_object; // the object that holds `host`, and so its kernel's image
  void *exact_match, *candidate;
  size_t candidate_count;
} host_search;

static bool is_outside_object(const cg_code_source *source, const cg_object *host_object) {
  uintptr_t image = source ? (uintptr_t)source->resident.data : 0;
  return image && (image < host_object->low || image >= host_object->high);
}

static void search_hosts(const node *parent, host_search *search) {
  const node *n;
  LIST_FOREACH(n, &parent->children, siblings) {
    if (n->kind != CG_FUNCTION) {
      if (!is_outside_object(n->source, &search->host_object))
        search_hosts(n, search);
    } else if (n->context == search->context && n->host == search->host) {
      search->exact_match = n->handle;
    } else if (n->context == search->context && !n->host && search->name &&
               !strcmp(*n->name ? n->name : parent->name, search->name)) {
      search->candidate = n->handle;
      search->candidate_count++;
    }
  }
}

void *cg_find_device_function(const void *host, const char *name, void *context) {
  host_search search = {.host = host, .name = name, .context = context};
  if (!cg_find_object(host, &search.host_object))
    return nullptr;
  cg_lock_state();
  // At the memory limit the right function may be missing, and one of the same name would match.
  bool is_complete = total_bytes < MAX_BYTES - MAX_BYTES / 16;
  search_hosts(&root_list, &search);
  cg_unlock_state();
  if (search.exact_match)
    return search.exact_match;
  return search.candidate_count == 1 && is_complete ? search.candidate : nullptr;
}
