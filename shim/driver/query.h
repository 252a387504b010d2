// The limits of a live GPU and of a loaded kernel.
#pragma once

#include "check/limits.h"

enum { CG_MAX_DEVICES = 128 };

// NULL if there is no such GPU. Queries the driver once; the result lives as long as the process.
const cg_device *cg_get_device(int ordinal);

// The GPU of the thread's current context; NULL if there is none.
const cg_device *cg_get_current_device(void);

// For the launch modes that allow more than `shared_opt_in`; 0 if the driver or the GPU has none.
uint32_t cg_query_oversized_shared(const cg_device *device);

// 0 if the driver does not know the attribute.
uint32_t cg_get_function_attribute(void *function, int number);

// Queries a CUfunction, which loads it. Returns false if the driver rejects `function`.
bool cg_query_function_limits(void *function, const cg_device *device, const cg_shape *shape,
                              cg_kernel_limits *limits);
