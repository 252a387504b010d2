// Copies and memsets. Each is reduced to the driver's own description of a graph node.
#include "driver.h"

static CUresult check_range(CUdeviceptr address, size_t bytes) {
  ENTER();
  CUcontext context;
  TRY(sim_get_current_context(&context));
  if (!bytes || sim_heap_find(address, bytes))
    return CUDA_SUCCESS;
  return sim_log_error(CUDA_ERROR_INVALID_VALUE, "The range is not within one allocation");
}

// The address of the first byte of one side of the copy `c`.
#define GET_START(c, side)                                                                         \
  (((c)->side##MemoryType == CU_MEMORYTYPE_HOST    ? (uintptr_t)(c)->side##Host                    \
    : (c)->side##MemoryType == CU_MEMORYTYPE_ARRAY ? (uintptr_t)(c)->side##Array->data             \
                                                   : (uintptr_t)(c)->side##Device) +               \
   ((c)->side##Z * (c)->side##Height + (c)->side##Y) * (c)->side##Pitch + (c)->side##XInBytes)

void sim_run_copy(const CUDA_MEMCPY3D *copy) {
  char *destination = (char *)GET_START(copy, dst), *source = (char *)GET_START(copy, src);
  for (size_t z = 0; z < copy->Depth; z++)
    for (size_t y = 0; y < copy->Height; y++)
      memmove(destination + (z * copy->dstHeight + y) * copy->dstPitch,
              source + (z * copy->srcHeight + y) * copy->srcPitch, copy->WidthInBytes);
}

void sim_run_memset(const CUDA_MEMSET_NODE_PARAMS *fill) {
  for (size_t y = 0; y < fill->height; y++) {
    char *row = (char *)fill->dst + y * fill->pitch;
    for (size_t x = 0; x < fill->width; x++)
      if (fill->elementSize == 4) // a program may poll such a word
        __atomic_store_n((uint32_t *)row + x, fill->value, __ATOMIC_RELEASE);
      else
        memcpy(row + x * fill->elementSize, &fill->value, fill->elementSize);
  }
}

// Sets `*is_pageable` if this side of `copy` is ordinary host memory.
static CUresult check_side(const CUDA_MEMCPY3D *copy, CUmemorytype type, uintptr_t start,
                           size_t pitch, size_t height, bool *is_pageable) {
  size_t last_row = (copy->Depth - 1) * height + copy->Height - 1;
  TRY(sim_require(start && (!last_row || pitch >= copy->WidthInBytes)));
  bool is_known = sim_heap_find(start, 1);
  *is_pageable |= !is_known;
  if (!is_known && type != CU_MEMORYTYPE_DEVICE)
    return CUDA_SUCCESS;
  return check_range(start, last_row * pitch + copy->WidthInBytes);
}

#define RESOLVE_ARRAY(copy, side)                                                                  \
  if ((copy).side##MemoryType == CU_MEMORYTYPE_ARRAY) {                                            \
    TRY(sim_check_handle((copy).side##Array, SIM_ARRAY));                                          \
    (copy).side##Pitch = (copy).side##Array->row_bytes;                                            \
    (copy).side##Height = (copy).side##Array->height;                                              \
  }

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *request, CUstream handle) {
  ENTER();
  sim_scope scope = {};
  TRY(sim_resolve_stream(handle, &scope.stream, &scope.context));
  TRY(sim_require(request));
  CUDA_MEMCPY3D copy = *request;
  if (!copy.WidthInBytes || !copy.Height || !copy.Depth)
    return CUDA_SUCCESS;
  RESOLVE_ARRAY(copy, src)
  RESOLVE_ARRAY(copy, dst)
  bool is_pageable = false;
  TRY(check_side(&copy, copy.srcMemoryType, GET_START(&copy, src), copy.srcPitch, copy.srcHeight,
                 &is_pageable));
  TRY(check_side(&copy, copy.dstMemoryType, GET_START(&copy, dst), copy.dstPitch, copy.dstHeight,
                 &is_pageable));
  TRY(sim_submit((sim_work){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = copy}, handle));
  if (is_pageable) // the program may reuse its memory on return
    sim_wait(scope);
  return CUDA_SUCCESS;
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *c, CUstream stream) {
  TRY(sim_require(c));
#define SIDE(s)                                                                                    \
  .s##XInBytes = c->s##XInBytes, .s##Y = c->s##Y, .s##MemoryType = c->s##MemoryType,               \
  .s##Host = c->s##Host, .s##Device = c->s##Device, .s##Array = c->s##Array,                       \
  .s##Pitch = c->s##Pitch
  CUDA_MEMCPY3D copy = {SIDE(src), SIDE(dst), .WidthInBytes = c->WidthInBytes, .Height = c->Height,
                        .Depth = 1};
  return cuMemcpy3DAsync_v2(&copy, stream);
}

static CUresult copy_linear(CUmemorytype destination_type, uintptr_t destination,
                            CUmemorytype source_type, uintptr_t source, size_t bytes,
                            CUstream stream) {
  CUDA_MEMCPY3D copy = {.srcMemoryType = source_type,
                        .srcHost = (void *)source,
                        .srcDevice = source,
                        .dstMemoryType = destination_type,
                        .dstHost = (void *)destination,
                        .dstDevice = destination,
                        .WidthInBytes = bytes,
                        .Height = 1,
                        .Depth = 1};
  return cuMemcpy3DAsync_v2(&copy, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy_linear(CU_MEMORYTYPE_UNIFIED, to, CU_MEMORYTYPE_UNIFIED, from, bytes, stream);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return copy_linear(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_HOST, (uintptr_t)from, bytes, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy_linear(CU_MEMORYTYPE_HOST, (uintptr_t)to, CU_MEMORYTYPE_DEVICE, from, bytes, stream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy_linear(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_DEVICE, from, bytes, stream);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t bytes,
                           CUstream stream) {
  return cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

static CUresult fill_memory(CUDA_MEMSET_NODE_PARAMS request, CUstream stream) {
  uint64_t row_bytes = cg_multiply_saturating(request.width, request.elementSize);
  TRY(sim_require(request.height <= 1 || request.pitch >= row_bytes));
  TRY(sim_require(request.dst % request.elementSize == 0));
  TRY(check_range(request.dst,
                  request.height ? (request.height - 1) * request.pitch + row_bytes : 0));
  return sim_submit((sim_work){CU_GRAPH_NODE_TYPE_MEMSET, .fill = request}, stream);
}

#define DEFINE_MEMSETS(bits, type)                                                                 \
  CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width,        \
                                    size_t height, CUstream stream) {                              \
    return fill_memory((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height},   \
                       stream);                                                                    \
  }                                                                                                \
  CUresult cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t count, CUstream stream) {     \
    return cuMemsetD2D##bits##Async(to, 0, value, count, 1, stream);                               \
  }
DEFINE_MEMSETS(8, unsigned char)
DEFINE_MEMSETS(16, unsigned short)
DEFINE_MEMSETS(32, unsigned)

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr to, cuuint32_t value, unsigned) {
  return cuMemsetD32Async(to, value, 1, stream);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr to, cuuint32_t value, unsigned flags) {
  return cuStreamWriteValue32_v2(stream, to, value, flags);
}

// Defines a call that takes no stream, and its variant for the per-thread default stream, from the
// asynchronous call. `waits` is whether it returns only when the stream has finished.
#define UNPACK(...) __VA_ARGS__
#define DEFINE_ON_STREAM(name, stream, waits, asynchronous, arguments, ...)                        \
  CUresult name(__VA_ARGS__) {                                                                     \
    TRY(asynchronous(UNPACK arguments, stream));                                                   \
    return (waits) ? cuStreamSynchronize(stream) : CUDA_SUCCESS;                                   \
  }
#define DEFINE_STREAMLESS(name, ...)                                                               \
  DEFINE_ON_STREAM(name, nullptr, __VA_ARGS__)                                                     \
  DEFINE_ON_STREAM(name##_ptds, CU_STREAM_PER_THREAD, __VA_ARGS__)
#define DEFINE_STREAMLESS_MEMSETS(bits, type)                                                      \
  DEFINE_STREAMLESS(cuMemsetD##bits##_v2, false, cuMemsetD##bits##Async, (to, value, n),           \
                    CUdeviceptr to, type value, size_t n)                                          \
  DEFINE_STREAMLESS(cuMemsetD2D##bits##_v2, false, cuMemsetD2D##bits##Async,                       \
                    (to, pitch, value, width, height), CUdeviceptr to, size_t pitch, type value,   \
                    size_t width, size_t height)

// clang-format off
DEFINE_STREAMLESS(cuMemcpy, true, cuMemcpyAsync, (to, from, n), CUdeviceptr to, CUdeviceptr from, size_t n)
DEFINE_STREAMLESS(cuMemcpyHtoD_v2, true, cuMemcpyHtoDAsync_v2, (to, from, n), CUdeviceptr to, const void *from, size_t n)
DEFINE_STREAMLESS(cuMemcpyDtoH_v2, true, cuMemcpyDtoHAsync_v2, (to, from, n), void *to, CUdeviceptr from, size_t n)
DEFINE_STREAMLESS(cuMemcpyDtoD_v2, false, cuMemcpyDtoDAsync_v2, (to, from, n), CUdeviceptr to, CUdeviceptr from, size_t n)
DEFINE_STREAMLESS(cuMemcpyPeer, false, cuMemcpyPeerAsync, (to, to_context, from, from_context, n),
                  CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t n)
DEFINE_STREAMLESS(cuMemcpy2D_v2, true, cuMemcpy2DAsync_v2, (copy), const CUDA_MEMCPY2D *copy)
DEFINE_STREAMLESS(cuMemcpy2DUnaligned_v2, true, cuMemcpy2DAsync_v2, (copy), const CUDA_MEMCPY2D *copy)
DEFINE_STREAMLESS(cuMemcpy3D_v2, true, cuMemcpy3DAsync_v2, (copy), const CUDA_MEMCPY3D *copy)
DEFINE_STREAMLESS_MEMSETS(8, unsigned char)
DEFINE_STREAMLESS_MEMSETS(16, unsigned short)
DEFINE_STREAMLESS_MEMSETS(32, unsigned)
// clang-format on
