// First, since cuda.h renames the functions that it declares.
#include "driver/api.h"
#include "driver/query.h"

#include "gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gpu gpu;

void gpu_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  printf("error ");
  vprintf(format, arguments);
  printf("\n");
  va_end(arguments);
  exit(1);
}

void gpu_check(CUresult result, const char *call) {
  if (result != CUDA_SUCCESS)
    gpu_fail("%d from %s", result, call);
}

void gpu_open(void) {
  cg_message why;
  if (!cg_open_driver(&why))
    gpu_fail("%s", why.text);
#define STRINGIFY(name) #name // after cuda.h has added any _v2
#define LOAD(name) gpu.name = dlsym(cg_get_driver()->library, STRINGIFY(name));
  GPU_FUNCTIONS(LOAD)
  CUdevice device;
  CUcontext context;
  GPU(cuDeviceGet(&device, 0));
  GPU(cuDevicePrimaryCtxRetain(&context, device));
  GPU(cuCtxSetCurrent(context));
  if (!cg_get_current_device())
    gpu_fail("the driver does not describe its GPU");
  gpu.device = *cg_get_current_device();
}

cg_bytes gpu_read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END))
    gpu_fail("cannot open %s", path);
  size_t size = (size_t)ftell(file);
  rewind(file);
  char *bytes = calloc(size + 1, 1);
  if (!bytes || fread(bytes, 1, size, file) != size || fclose(file))
    gpu_fail("cannot read %s", path);
  return (cg_bytes){(const uint8_t *)bytes, size};
}

gpu_module gpu_load(const char *path) {
  const void *bytes = gpu_read_file(path).data;
  gpu_module module = {.image = cg_get_image_extent(bytes)};
  GPU(cuModuleLoadDataEx(&module.handle, bytes, 0, nullptr, nullptr));
  return module;
}

// Asking for too much is left for the launch to report.
static void opt_in(const gpu_kernel *kernel) {
  if (kernel->shape.shared_bytes)
    gpu.cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                           (int)kernel->shape.shared_bytes);
}

gpu_kernel gpu_get_original(const gpu_module *module, const char *name, cg_shape shape) {
  gpu_kernel kernel = {.shape = shape};
  GPU(cuModuleGetFunction(&kernel.function, module->handle, name));
  opt_in(&kernel);
  return kernel;
}

static bool find_variable(void *module, const char *name, uint64_t *address) {
  CUdeviceptr found = 0;
  size_t size;
  CUresult result = gpu.cuModuleGetGlobal(&found, &size, module, name);
  *address = found;
  return result == CUDA_SUCCESS;
}

static bool compile_ptx(gpu_kernel *kernel, const char *name, cg_message *why) {
  const cg_jit_options *expected = &kernel->retiled.jit;
  char log[400] = "";
  CUjit_option names[2 + CG_COUNT(expected->names)] = {CU_JIT_ERROR_LOG_BUFFER,
                                                       CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[CG_COUNT(names)] = {log, (void *)sizeof log};
  for (unsigned i = 0; i < expected->count; i++) {
    names[2 + i] = (CUjit_option)expected->names[i];
    values[2 + i] = expected->values[i];
  }
  CUresult result = gpu.cuModuleLoadDataEx(&kernel->module, kernel->retiled.ptx,
                                           2 + expected->count, names, values);
  if (result != CUDA_SUCCESS)
    return CG_REFUSE(why, "the JIT returned %d: %.*s", result, (int)strcspn(log, "\n"), log);
  GPU(cuModuleGetFunction(&kernel->function, kernel->module, name));
  opt_in(kernel);
  return true;
}

gpu_outcome gpu_repair(const gpu_module *module, const char *name, cg_shape shape, bool fold,
                       cg_retile_force force, gpu_kernel *kernel, cg_message *why) {
  const cg_dim3 limit = gpu.device.max_grid;
  CUfunction original;
  int registers = 0;
  GPU(cuModuleGetFunction(&original, module->handle, name));
  GPU(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, original));
  cg_retile_request request = {
      .kernel = name,
      .block = shape.block,
      .grid_class = cg_classify_grid(&shape, &gpu.device),
      .folds_grid = fold || shape.grid.y > limit.y || shape.grid.z > limit.z,
      .registers = (uint32_t)registers,
      .device = &gpu.device,
      .find_variable = find_variable,
      .context = module->handle,
      .force = force,
  };
  *kernel = (gpu_kernel){0};
  cg_ptx_source source;
  if (!cg_read_link_inputs(module->link_inputs.images, gpu.device.sm, &source) &&
      !cg_image_find_ptx(module->image, name, 0, gpu.device.sm, &source, why))
    return GPU_REFUSED;
  bool retiled = cg_retile_kernel(&source, &request, &kernel->retiled, why);
  cg_ptx_source_free(&source);
  if (!retiled ||
      !cg_bind_retiled_launch(&kernel->retiled, &shape, &kernel->shape, &kernel->argument, why))
    return GPU_REFUSED;
  return compile_ptx(kernel, name, why) ? GPU_REPAIRED : GPU_BROKEN;
}

void gpu_release(gpu_kernel *kernel) {
  if (kernel->module)
    GPU(cuModuleUnload(kernel->module));
  cg_free_retiled_kernel(&kernel->retiled);
}

CUresult gpu_launch(const gpu_kernel *kernel, void *const *parameters) {
  void *all[GPU_MAX_PARAMETERS + 1];
  memcpy(all, parameters, GPU_MAX_PARAMETERS * sizeof *parameters);
  if (kernel->module)
    all[CG_MIN(kernel->retiled.parameter_count, GPU_MAX_PARAMETERS)] = (void *)&kernel->argument;
  const cg_shape *s = &kernel->shape;
  return gpu.cuLaunchKernel(kernel->function, s->grid.x, s->grid.y, s->grid.z, s->block.x,
                            s->block.y, s->block.z, (unsigned)s->shared_bytes, nullptr, all,
                            nullptr);
}
