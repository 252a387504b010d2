// Launches. Before 13, the runtime itself rejects a bad shape, and the driver is never called.
#include "runtime.h"

static _Thread_local struct {
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
} configuration;

CG_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                               cudaStream_t stream);
CG_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                                 cudaStream_t *stream);

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configuration = (typeof(configuration)){grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream) {
  *grid = configuration.grid;
  *block = configuration.block;
  *shared = configuration.shared;
  *stream = configuration.stream;
  return cudaSuccess;
}

static bool is_within(dim3 size, cg_dim3 limit) {
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

static int prepare_launch(const void *kernel, dim3 grid, dim3 block, CUfunction *handle) {
  TRY(rt_get_launch_handle(kernel, handle));
  if (SIM_RUNTIME >= 13000)
    return cudaSuccess;
  const rt_device *device = &rt_devices[rt_export_table->current_context().device];
  bool is_legal = is_within(grid, device->max_grid) && is_within(block, device->max_block) &&
                  block.x * block.y * block.z <= device->max_threads;
  return is_legal ? cudaSuccess : cudaErrorInvalidConfiguration;
}

LAUNCH_API(kernel, cudaLaunchKernel, v7000, ptsz, v7000,
           (kernel, grid, block, arguments, shared, stream), const void *kernel, dim3 grid,
           dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
  CUfunction handle;
  TRY(prepare_launch(kernel, grid, block, &handle));
  return driver->cuLaunchKernel(handle, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                (unsigned)shared, stream, arguments, nullptr);
}

LAUNCH_API(kernel, cudaLaunchCooperativeKernel, v9000, ptsz, v9000,
           (kernel, grid, block, arguments, shared, stream), const void *kernel, dim3 grid,
           dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
  CUfunction handle;
  TRY(prepare_launch(kernel, grid, block, &handle));
  return driver->cuLaunchCooperativeKernel(handle, grid.x, grid.y, grid.z, block.x, block.y,
                                           block.z, (unsigned)shared, stream, arguments);
}

#if SIM_RUNTIME >= 11060
LAUNCH_API(kernel, cudaLaunchKernelExC, v11060, ptsz, v11060, (config, kernel, arguments),
           const cudaLaunchConfig_t *config, const void *kernel, void **arguments) {
  dim3 grid = config->gridDim, block = config->blockDim;
  CUfunction handle;
  TRY(prepare_launch(kernel, grid, block, &handle));
  CUlaunchConfig same = {grid.x,
                         grid.y,
                         grid.z,
                         block.x,
                         block.y,
                         block.z,
                         (unsigned)config->dynamicSmemBytes,
                         config->stream,
                         (CUlaunchAttribute *)config->attrs,
                         config->numAttrs};
  return driver->cuLaunchKernelEx(&same, handle, arguments, nullptr);
}
#endif

#if SIM_RUNTIME >= 13000
CG_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *handle, const void *kernel);

cudaError_t __cudaGetKernel(cudaKernel_t *handle, const void *kernel) {
  *handle = (cudaKernel_t)kernel;
  return cudaSuccess;
}

typedef cudaLaunchKernel_v7000_params __cudaLaunchKernel_v13000_params,
    __cudaLaunchKernel_ptsz_v13000_params;

LAUNCH_API(kernel, __cudaLaunchKernel, v13000, ptsz, v13000,
           (kernel, grid, block, arguments, shared, stream), cudaKernel_t kernel, dim3 grid,
           dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel_body(driver, kernel, grid, block, arguments, shared, stream);
}
#endif

API(cudaFuncSetAttribute, v9000, (kernel, attribute, value), const void *kernel,
    enum cudaFuncAttribute attribute, int value) {
  CUfunction function, handle;
  TRY(rt_get_function(kernel, &function));
  TRY(rt_get_launch_handle(kernel, &handle));
  if (SIM_RUNTIME < 13000)
    return driver->cuFuncSetAttribute(function, (CUfunction_attribute)attribute, value);
  return driver->cuKernelSetAttribute((CUfunction_attribute)attribute, value, (CUkernel)handle,
                                      rt_export_table->current_context().device);
}

static int get_function_attribute(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  rt_driver.cuFuncGetAttribute(&value, attribute, function);
  return value;
}

API(cudaFuncGetAttributes, v3020, (found, kernel), struct cudaFuncAttributes *found,
    const void *kernel) {
  CUfunction function;
  TRY(rt_get_function(kernel, &function));
  found->sharedSizeBytes = get_function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  found->localSizeBytes = get_function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  found->maxThreadsPerBlock =
      get_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  found->numRegs = get_function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  found->ptxVersion = get_function_attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  found->binaryVersion = get_function_attribute(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  found->maxDynamicSharedSizeBytes =
      get_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  return cudaSuccess;
}

API(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, v7000,
    (blocks, kernel, threads, shared, flags), int *blocks, const void *kernel, int threads,
    size_t shared, unsigned flags) {
  (void)flags;
  CUfunction function;
  TRY(rt_get_function(kernel, &function));
  return driver->cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared);
}

#if SIM_RUNTIME >= 11000
API(cudaGetFuncBySymbol, v11000, (function, kernel), cudaFunction_t *function, const void *kernel) {
  return rt_get_function(kernel, function);
}
#endif
