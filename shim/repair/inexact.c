#include "repair/inexact.h"

#include "check/axes.h"
#include "check/check.h"

// The next size above `size` that cuts the axis into equal blocks and a legal grid; 0 if none.
// An unequal cut would add threads that the program never asked for.
static uint32_t find_next_divisor(const cg_shape *requested, const cg_device *device, int axis,
                                  uint32_t size, uint32_t maximum) {
  uint32_t extent = cg_get_axis(requested->block, axis);
  maximum = CG_MIN(maximum, CG_MIN(extent, cg_get_axis(device->max_block, axis)));
  while (++size <= maximum)
    if (extent % size == 0 && (uint64_t)(extent / size) * cg_get_axis(requested->grid, axis) <=
                                  cg_get_axis(device->max_grid, axis))
      return size;
  return 0;
}

// More threads first, then rows of whole warps.
static uint64_t score_block(cg_dim3 block) {
  return 2 * cg_get_volume(block) + (block.x % CG_WARP_SIZE == 0);
}

bool cg_reshape_launch(const cg_shape *requested, const cg_device *device,
                       const cg_kernel_limits *kernel, cg_shape *shape, cg_message *why) {
  uint32_t maximum = cg_get_max_block_threads(device, kernel);
  cg_dim3 best = {0}, b;
  for (b.x = 0; (b.x = find_next_divisor(requested, device, 0, b.x, maximum));)
    for (b.y = 0; (b.y = find_next_divisor(requested, device, 1, b.y, maximum / b.x));)
      for (b.z = 0; (b.z = find_next_divisor(requested, device, 2, b.z, maximum / b.x / b.y));)
        if (score_block(b) > score_block(best))
          best = b;
  if (!best.x || !best.y || !best.z)
    return CG_REFUSE(why, "smaller blocks would need a grid past its limit; "
                          "CUDAGUARD_REPAIR=retile can fold a grid");
  *shape = *requested;
  shape->block = best;
  shape->grid = (cg_dim3){requested->grid.x * (requested->block.x / best.x),
                          requested->grid.y * (requested->block.y / best.y),
                          requested->grid.z * (requested->block.z / best.z)};
  return true;
}

cg_shape cg_clamp_launch(const cg_shape *requested, const cg_device *device,
                         const cg_kernel_limits *kernel) {
  cg_shape shape = *requested;
  shape.block = cg_fit_block(requested->block, device, kernel);
  shape.grid = cg_get_min_dim3(requested->grid, device->max_grid);
  return shape;
}

static uint64_t count_threads(const cg_shape *shape) {
  return cg_multiply_saturating(cg_get_volume(shape->grid), cg_get_volume(shape->block));
}

uint64_t cg_count_dropped_threads(const cg_shape *requested, const cg_shape *executed) {
  return count_threads(requested) - CG_MIN(count_threads(requested), count_threads(executed));
}
