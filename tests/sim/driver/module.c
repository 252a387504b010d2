#include "driver.h"

CUresult sim_load_module(CUmodule *loaded, CUcontext context, cg_bytes image, CUlibrary library) {
  CUmodule module = sim_create_object(SIM_MODULE, sizeof *module);
  module->context = context;
  module->library = library;
  module->image = image;
  module->next = context->modules;
  context->modules = module;
  CUresult result = sim_load_code(module);
  if (result)
    sim_unload_module(module);
  else
    *loaded = module;
  return result;
}

static void free_functions(CUmodule module) {
  for (CUfunction function = module->functions; function; function = function->next) {
    if (function->kernel)
      function->kernel->functions[module->context->slot] = nullptr;
    free(function->name);
    free(function->legacy_parameters);
    sim_destroy_object(function);
  }
}

void sim_unload_module(CUmodule module) {
  CUmodule *link = &module->context->modules;
  while (*link != module)
    link = &(*link)->next;
  *link = module->next;
  free_functions(module);
  sim_program_free(module->program);
  if (module->library)
    module->library->modules[module->context->slot] = nullptr;
  else
    free((void *)module->image.data);
  sim_destroy_object(module);
}

CUresult sim_load_module_image(CUmodule *module, const void *image) {
  ENTER();
  CUcontext context;
  cg_bytes copy;
  TRY(sim_get_current_context(&context));
  TRY(sim_copy_image(image, &copy));
  return sim_load_module(module, context, copy, nullptr);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return sim_load_module_image(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
  return sim_load_module_image(module, image);
}

// The JIT log buffers are left empty.
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  for (unsigned i = 0; i < count; i++) {
    TRY(sim_require(options[i] < CU_JIT_NUM_OPTIONS));
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER || options[i] == CU_JIT_INFO_LOG_BUFFER)
      *(char *)values[i] = '\0';
  }
  return sim_load_module_image(module, image);
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
  void *image;
  TRY(sim_read_file(path, &image));
  CUresult result = sim_load_module_image(module, image);
  free(image);
  return result;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER();
  TRY(sim_check_handle(module, SIM_MODULE));
  if (module->library)
    return CUDA_ERROR_NOT_PERMITTED;
  TRY(sim_synchronize((sim_scope){.context = module->context}));
  sim_unload_module(module);
  return CUDA_SUCCESS;
}

CUresult sim_get_module_function(CUmodule module, const char *name, CUfunction *found) {
  CUfunction function = module->functions;
  while (function && strcmp(function->name, name) != 0)
    function = function->next;
  if (!function) {
    struct CUfunc_st description = {.module = module, .name = (char *)name};
    TRY(sim_describe_function(&description));
    function = sim_create_object(SIM_FUNCTION, sizeof *function);
    description.object = function->object;
    description.name = sim_copy(name, strlen(name));
    description.next = module->functions;
    *function = description;
    module->functions = function;
  }
  *found = function;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER();
  TRY(sim_check_handle(module, SIM_MODULE));
  TRY(module->context->sticky_error);
  return sim_get_module_function(module, name, function);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module,
                              const char *name) {
  ENTER();
  TRY(sim_check_handle(module, SIM_MODULE));
  void *start;
  size_t size;
  if (!module->program || !sim_program_find_variable(module->program, name, &start, &size))
    return CUDA_ERROR_NOT_FOUND;
  if (address)
    *address = (uintptr_t)start;
  if (bytes)
    *bytes = size;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
  *mode = CU_MODULE_LAZY_LOADING;
  return sim_check_initialized();
}
