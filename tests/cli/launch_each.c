// launch_each PTX: makes the launches on standard input, one a line:
//   KERNEL GRID(3) BLOCK(3) CLUSTER(3) SHARED_BYTES COOPERATIVE OPT_IN_BYTES (-1 for none)
// For each, prints the driver's error, the library's rule and the kernel's registers as JSON.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/loader.h"
#include "check/axes.h"
#include "check/check.h"
#include "driver/api.h"
#include "driver/query.h"
#include "image/image.h"

static void require_success(bool condition, const char *message) {
  if (condition)
    return;
  fprintf(stderr, "launch_each: %s\n", message);
  exit(1);
}

static void *load_module(const char *path) {
  cg_message why;
  require_success(cg_open_driver(&why), why.text);
  int (*retain)(void **, int) = cg_dlsym(cg_get_driver()->library, "cuDevicePrimaryCtxRetain");
  int (*load_file)(void **, const char *) = cg_dlsym(cg_get_driver()->library, "cuModuleLoad");
  void *context, *module;
  require_success(!retain(&context, 0) && cg_push_context(context), "no context");
  require_success(!load_file(&module, path), "the module does not load");
  return module;
}

static int launch_kernel(void *function, const cg_shape *shape) {
  void *null_argument = nullptr, *parameters[] = {&null_argument};
  unsigned shared = (unsigned)shape->shared_bytes;
  if (cg_dim3_is_set(shape->cluster)) {
    cg_launch_attribute attributes[] = {{CG_ATTRIBUTE_CLUSTER, {.cluster = shape->cluster}},
                                        {CG_ATTRIBUTE_COOPERATIVE, {.flag = 1}}};
    cg_driver_config config = {shape->grid, shape->block, shared,
                               nullptr,     attributes,   1 + shape->cooperative};
    return CG_CUDA(cuLaunchKernelEx, &config, function, parameters, nullptr);
  }
  if (shape->cooperative)
    return CG_CUDA(cuLaunchCooperativeKernel, function, CG_XYZ(shape->grid), CG_XYZ(shape->block),
                   shared, nullptr, parameters);
  return CG_CUDA(cuLaunchKernel, function, CG_XYZ(shape->grid), CG_XYZ(shape->block), shared,
                 nullptr, parameters, nullptr);
}

// The driver has no attribute for it, so the library too reads it from the kernel's code.
static cg_dim3 read_required_block(cg_bytes code, const char *name, const cg_device *device) {
  cg_kernel_limits compiled;
  require_success(cg_read_kernel_bounds(code, name, device->sm, &compiled),
                  "no such kernel in the code");
  return compiled.required_block;
}

static uint32_t read_number(char **cursor) { return (uint32_t)strtol(*cursor, cursor, 10); }

static cg_dim3 read_dim3(char **cursor) {
  cg_dim3 size = {0};
  for (int axis = 0; axis < CG_AXES; axis++)
    size = cg_replace_axis(size, axis, read_number(cursor));
  return size;
}

static void run_request(void *module, cg_bytes code, char *request) {
  const char *name = strsep(&request, " ");
  require_success(request, "bad request");
  cg_shape shape = {.grid = read_dim3(&request)};
  shape.block = read_dim3(&request);
  shape.cluster = read_dim3(&request);
  shape.shared_bytes = read_number(&request);
  shape.cooperative = read_number(&request);
  int opt_in = (int)read_number(&request);
  const cg_device *device = cg_get_device(0);
  void *function = nullptr;
  require_success(!CG_CUDA(cuModuleGetFunction, &function, module, name), "no such kernel");
  if (opt_in < 0)
    opt_in = (int)(device->shared_per_block -
                   cg_get_function_attribute(function, CG_FUNCTION_STATIC_SHARED));
  require_success(!CG_CUDA(cuFuncSetAttribute, function, CG_FUNCTION_MAX_DYNAMIC_SHARED, opt_in),
                  "the opt-in failed");
  cg_kernel_limits kernel;
  cg_verdict verdict;
  require_success(cg_query_function_limits(function, device, &shape, &kernel), "no limits");
  kernel.required_block = read_required_block(code, name, device);
  cg_check_launch(&shape, device, &kernel, &verdict);
  int error = launch_kernel(function, &shape);
  printf("[%d, \"%s\", %u]\n", error,
         verdict.count ? cg_get_rule_name(verdict.violations[0].rule) : "", kernel.registers);
}

int main(int argc, char **argv) {
  require_success(argc == 2, "usage: launch_each PTX");
  void *module = load_module(argv[1]);
  char *text = nullptr;
  FILE *file = fopen(argv[1], "re");
  ssize_t length = file ? getdelim(&text, &(size_t){0}, '\0', file) : -1;
  require_success(length > 0 && !fclose(file), "cannot read the PTX");
  for (char request[256]; fgets(request, sizeof request, stdin);)
    run_request(module, (cg_bytes){(uint8_t *)text, (size_t)length}, request);
  require_success(!cg_get_driver()->cuCtxSynchronize(), "a kernel failed");
  free(text);
  return 0;
}
