// The few CUDA types and numbers that we need, so that one binary serves CUDA 10.2 to 13.
// tests/unit/test_abi.c compares each with the toolkit's headers. All handles are void *.
#pragma once

#include "base/shape.h"

// Driver and runtime errors share their numbers.
enum {
  CG_SUCCESS = 0,
  CG_INVALID_VALUE = 1,
  CG_OUT_OF_MEMORY = 2,
  CG_NOT_INITIALIZED = 3,
  CG_DEINITIALIZED = 4,
  CG_INVALID_CONFIGURATION = 9,
  CG_STUB_LIBRARY = 34,
  CG_INSUFFICIENT_DRIVER = 35,
  CG_INVALID_DEVICE_FUNCTION = 98,
  CG_NO_DEVICE = 100,
  CG_INVALID_CONTEXT = 201,
  CG_NO_BINARY_FOR_GPU = 209,
  CG_INVALID_PTX = 218,
  CG_UNSUPPORTED_PTX_VERSION = 222,
  CG_INVALID_HANDLE = 400,
  CG_NOT_FOUND = 500,
  CG_NOT_READY = 600,
  CG_ILLEGAL_ADDRESS = 700,
  CG_OUT_OF_RESOURCES = 701,
  CG_ASSERT = 710,
  CG_ILLEGAL_INSTRUCTION = 715,
  CG_MISALIGNED_ADDRESS = 716,
  CG_LAUNCH_FAILED = 719,
  CG_COOPERATIVE_TOO_LARGE = 720,
  CG_NOT_SUPPORTED = 801,
  CG_CAPTURE_IMPLICIT = 906,
};

enum {
  CG_DEVICE_MAX_THREADS_PER_BLOCK = 1,
  CG_DEVICE_MAX_BLOCK_DIM_X = 2,
  CG_DEVICE_MAX_BLOCK_DIM_Y = 3,
  CG_DEVICE_MAX_BLOCK_DIM_Z = 4,
  CG_DEVICE_MAX_GRID_DIM_X = 5,
  CG_DEVICE_MAX_GRID_DIM_Y = 6,
  CG_DEVICE_MAX_GRID_DIM_Z = 7,
  CG_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
  CG_DEVICE_MAX_REGISTERS_PER_BLOCK = 12,
  CG_DEVICE_MULTIPROCESSOR_COUNT = 16,
  CG_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
  CG_DEVICE_COMPUTE_CAPABILITY_MAJOR = 75,
  CG_DEVICE_COMPUTE_CAPABILITY_MINOR = 76,
  CG_DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
  CG_DEVICE_MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
  CG_DEVICE_PAGEABLE_MEMORY_ACCESS = 88,
  CG_DEVICE_COOPERATIVE_LAUNCH = 95,
  CG_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
  CG_DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR = 106,
  CG_DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK = 111,
  CG_DEVICE_CLUSTER_LAUNCH = 120,
  CG_DEVICE_MAX_OVERSIZED_SHARED_MEMORY_PER_BLOCK = 150,
};

enum {
  CG_FUNCTION_MAX_THREADS = 0,
  CG_FUNCTION_STATIC_SHARED = 1,
  CG_FUNCTION_REGISTERS = 4,
  CG_FUNCTION_PTX_TARGET = 5,
  CG_FUNCTION_MAX_DYNAMIC_SHARED = 8,
  CG_FUNCTION_CARVEOUT = 9,
  CG_FUNCTION_CLUSTER_MUST_BE_SET = 10,
  CG_FUNCTION_CLUSTER_X = 11,
  CG_FUNCTION_CLUSTER_Y = 12,
  CG_FUNCTION_CLUSTER_Z = 13,
  CG_FUNCTION_NON_PORTABLE_CLUSTER = 14,
  CG_FUNCTION_CLUSTER_POLICY = 15,
};

enum { CG_ATTRIBUTE_COOPERATIVE = 2, CG_ATTRIBUTE_CLUSTER = 4, CG_ATTRIBUTE_DEPENDENT_LAUNCH = 6 };
// Modes above CG_MODE_NON_PORTABLE allow oversized shared memory.
enum { CG_ATTRIBUTE_CLUSTER_MODE = 17, CG_ATTRIBUTE_SHARED_MODE = 18 };
enum { CG_MODE_PORTABLE = 1, CG_MODE_NON_PORTABLE = 2 };
enum {
  CG_JIT_ERROR_LOG = 5,
  CG_JIT_ERROR_LOG_SIZE = 6,
  CG_JIT_OPTIMIZATION = 7,
  CG_JIT_DEBUG = 11
};
enum { CG_EXTRA_END = 0, CG_EXTRA_BUFFER = 1, CG_EXTRA_SIZE = 2 };
enum { CG_NODE_KERNEL = 0, CG_NODE_GRAPH = 4, CG_NODE_CONDITIONAL = 13 };
enum { CG_CAPTURE_RELAXED = 2, CG_LOADING_LAZY = 2, CG_HOST_PORTABLE = 1, CG_HOST_MAPPED = 2 };

#define CG_STREAM_LEGACY ((void *)1)
#define CG_STREAM_PER_THREAD ((void *)2)

// CUlaunchAttribute and cudaLaunchAttribute.
typedef struct {
  int id;
  union {
    uint64_t size[8];
    int flag, mode;
    cg_dim3 cluster;
  } value;
} cg_launch_attribute;

// CUlaunchConfig.
typedef struct {
  cg_dim3 grid, block;
  unsigned shared_bytes;
  void *stream;
  const cg_launch_attribute *attributes;
  unsigned attribute_count;
} cg_driver_config;

// cudaLaunchConfig_t.
typedef struct {
  cg_dim3 grid, block;
  size_t shared_bytes;
  void *stream;
  const cg_launch_attribute *attributes;
  unsigned attribute_count;
} cg_runtime_config;

// CUDA_KERNEL_NODE_PARAMS. Before CUDA 12 it ends ahead of `kernel`.
typedef struct {
  void *function;
  cg_dim3 grid, block;
  unsigned shared_bytes;
  void **parameters, **extra;
  void *kernel, *context; // used when `function` is NULL
} cg_kernel_node;

#define CG_KERNEL_NODE_V1_SIZE offsetof(cg_kernel_node, kernel)

// CUgraphNodeParams.
typedef struct {
  int type, reserved[3];
  union {
    long long size[30];
    cg_kernel_node kernel;
  } as;
} cg_any_node;

// CUDA_LAUNCH_PARAMS.
typedef struct {
  void *function;
  cg_dim3 grid, block;
  unsigned shared_bytes;
  void *stream;
  void **parameters;
} cg_device_launch;

// CUpti_CallbackData.
typedef struct {
  int is_exit;
  const char *call_name;
  const void *parameters;
  int *result;
  const char *kernel_name;
  void *context;
} cg_cupti_call;

// cudaLaunchKernel_v7000_params, which the cooperative launch shares.
typedef struct {
  const void *function;
  cg_dim3 grid, block;
  void **parameters;
  size_t shared_bytes;
  void *stream;
} cg_cupti_launch;

// cudaLaunchKernelExC_v11060_params.
typedef struct {
  const cg_runtime_config *config;
  const void *function;
  void **parameters;
} cg_cupti_launch_ex;

enum { CG_CUPTI_RUNTIME_DOMAIN = 2, CG_CUPTI_MULTIPLE_SUBSCRIBERS = 39 };

enum {
  CG_CUPTI_CREATE_CHANNEL = 7,
  CG_CUPTI_GET_LAST_ERROR = 10,
  CG_CUPTI_PEEK_LAST_ERROR = 11,
  CG_CUPTI_ERROR_STRING = 12,
  CG_CUPTI_ERROR_NAME = 209,
  CG_CUPTI_LAUNCH = 211,
  CG_CUPTI_LAUNCH_PTSZ = 214,
  CG_CUPTI_COOPERATIVE = 269,
  CG_CUPTI_COOPERATIVE_PTSZ = 270,
  CG_CUPTI_LAUNCH_EX = 430,
  CG_CUPTI_LAUNCH_EX_PTSZ = 431,
};
