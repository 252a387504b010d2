// Every launch call.
#include "driver.h"

enum { MAX_PARAMETER_BYTES = 4096 };

static CUresult validate_request(const sim_request *request, CUcontext context) {
  CUfunction function;
  TRY(sim_resolve_function(request->handle, context, &function));
  return sim_validate_launch(function, &request->shape, request->shared_mode);
}

static CUresult submit_request(const sim_request *request, CUstream stream, CUcontext context) {
  ENTER();
  sim_work work;
  TRY(sim_invalidate_capture(stream, sim_create_launch_work(&work, request, context)));
  return sim_submit_work(stream, context, &work);
}

static CUresult launch_kernel(const sim_request *request, CUstream handle) {
  CUstream stream;
  CUcontext context;
  TRY(sim_resolve_stream(handle, &stream, &context));
  return sim.is_execution_enabled || stream->capture ? submit_request(request, stream, context)
                                                     : validate_request(request, context);
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **arguments, void **extra) {
  cg_shape shape = {{gx, gy, gz}, {bx, by, bz}, .shared_bytes = shared};
  return launch_kernel(&(sim_request){function, shape, arguments, extra, 0}, stream);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                   unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                   CUstream stream, void **arguments) {
  cg_shape shape = {{gx, gy, gz}, {bx, by, bz}, .cooperative = 1, .shared_bytes = shared};
  return launch_kernel(&(sim_request){function, shape, arguments, nullptr, 0}, stream);
}

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *launches, unsigned count,
                                              unsigned) {
  for (const CUDA_LAUNCH_PARAMS *p = launches; p < launches + count; p++)
    TRY(cuLaunchCooperativeKernel(p->function, p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX,
                                  p->blockDimY, p->blockDimZ, p->sharedMemBytes, p->hStream,
                                  p->kernelParams));
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
  TRY(sim_require(config && (config->attrs || !config->numAttrs)));
  cg_shape shape = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                    {config->blockDimX, config->blockDimY, config->blockDimZ},
                    .shared_bytes = config->sharedMemBytes};
  int shared_mode = 0;
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const CUlaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      shape.cooperative = attribute->value.cooperative != 0;
    else if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      memcpy(&shape.cluster, &attribute->value.clusterDim, sizeof shape.cluster);
    else if ((int)attribute->id == SIM_SHARED_MODE_ATTRIBUTE)
      memcpy(&shared_mode, &attribute->value, sizeof shared_mode);
  }
  return launch_kernel(&(sim_request){function, shape, arguments, extra, shared_mode},
                       config->hStream);
}

// ---- The legacy interface: the block and the arguments are set on the function beforehand.

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  TRY(sim_check_handle(function, SIM_FUNCTION));
  function->legacy_block = (cg_dim3){x, y, z};
  return CUDA_SUCCESS;
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  TRY(sim_check_handle(function, SIM_FUNCTION));
  function->legacy_shared = bytes;
  return CUDA_SUCCESS;
}

CUresult cuParamSetSize(CUfunction function, unsigned bytes) {
  TRY(sim_check_handle(function, SIM_FUNCTION));
  function->legacy_parameter_bytes = bytes;
  return CUDA_SUCCESS;
}

CUresult cuParamSetv(CUfunction function, int offset, void *value, unsigned bytes) {
  TRY(sim_check_handle(function, SIM_FUNCTION));
  TRY(sim_require(offset >= 0 && (uint64_t)offset + bytes <= MAX_PARAMETER_BYTES));
  if (!function->legacy_parameters)
    function->legacy_parameters = sim_allocate(MAX_PARAMETER_BYTES);
  memcpy(function->legacy_parameters + offset, value, bytes);
  return CUDA_SUCCESS;
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
  TRY(sim_check_handle(function, SIM_FUNCTION));
  size_t bytes = function->legacy_parameter_bytes;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, function->legacy_parameters,
                   CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  cg_dim3 block = function->legacy_block;
  return cuLaunchKernel(function, width, height, 1, block.x, block.y, block.z,
                        function->legacy_shared, stream, nullptr, extra);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return cuLaunchGridAsync(function, width, height, nullptr);
}

CUresult cuLaunch(CUfunction function) { return cuLaunchGrid(function, 1, 1); }
