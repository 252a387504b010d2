// Access to x, y and z by index, and derived sizes that the rules and their explanations share.
#pragma once

#include "check/limits.h"

enum { CG_AXES = 3, CG_PORTABLE_CLUSTER = 8 };

// printf("block " CG_DIM3, CG_XYZ(block))
#define CG_DIM3 "(%u,%u,%u)"
#define CG_XYZ(d) (d).x, (d).y, (d).z

static inline uint32_t cg_get_axis(cg_dim3 d, int axis) {
  return axis == 0 ? d.x : axis == 1 ? d.y : d.z;
}

// An axis to divide by: one that was left at 0 counts as 1.
static inline uint32_t cg_get_nonzero_axis(cg_dim3 d, int axis) {
  uint32_t size = cg_get_axis(d, axis);
  return size ? size : 1;
}

static inline cg_dim3 cg_replace_axis(cg_dim3 d, int axis, uint32_t value) {
  *(axis == 0 ? &d.x : axis == 1 ? &d.y : &d.z) = value;
  return d;
}

static inline char cg_get_axis_name(int axis) { return "xyz"[axis]; }

static inline bool cg_dim3_is_set(cg_dim3 d) { return d.x || d.y || d.z; }

static inline bool cg_dim3_is_within(cg_dim3 d, cg_dim3 limit) {
  return d.x <= limit.x && d.y <= limit.y && d.z <= limit.z;
}

static inline cg_dim3 cg_get_min_dim3(cg_dim3 a, cg_dim3 b) {
  return (cg_dim3){CG_MIN(a.x, b.x), CG_MIN(a.y, b.y), CG_MIN(a.z, b.z)};
}

// As much of `size` on one axis as fits in a volume of `max_volume`, beside the other axes of
// `fit`.
static inline cg_dim3 cg_grow_axis(cg_dim3 fit, int axis, cg_dim3 size, uint64_t max_volume) {
  uint64_t max_size = max_volume / cg_get_nonzero_axis(fit, (axis + 1) % CG_AXES) /
                      cg_get_nonzero_axis(fit, (axis + 2) % CG_AXES);
  return cg_replace_axis(fit, axis, (uint32_t)CG_MIN(cg_get_nonzero_axis(size, axis), max_size));
}

// Static plus dynamic, saturating.
static inline uint64_t cg_get_total_shared_bytes(const cg_shape *shape,
                                                 const cg_kernel_limits *kernel) {
  uint64_t total;
  return ckd_add(&total, shape->shared_bytes, kernel->static_shared) ? UINT64_MAX : total;
}

// The cluster that the launch would run with; zeros if none.
static inline cg_dim3 cg_get_cluster(const cg_shape *shape, const cg_kernel_limits *kernel) {
  return cg_dim3_is_set(shape->cluster) ? shape->cluster : kernel->required_cluster;
}

static inline uint32_t cg_get_max_cluster_size(const cg_kernel_limits *kernel) {
  return kernel->max_cluster_size ? kernel->max_cluster_size : CG_PORTABLE_CLUSTER;
}
