// Hand-written kernels with constructs that the generator lacks, whose threads share at most a
// warp. edge_cases.py says what each transform must make of each. Blocks are whole warps.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cuda_fp16.h>
#include <mma.h>

#include "dialect.h"

namespace cg = cooperative_groups;

KERNEL(library_math, 4) {
  double x = INPUT * 1e-3;
  float y = __half2float(__float2half(erff(THREAD * 0.01f))) + sinf(INPUT);
  OUTPUT = __double2loint(sin(x) + pow(1.0 + THREAD, 1.7)) + __float_as_uint(y);
}

// Whether these products are fused with the subtraction is up to ptxas.
KERNEL(unrounded_products, 5) {
  float a = INPUT * 1e-7f, b = THREAD * p.scale + 0.1f;
  OUTPUT = __float_as_uint(a * b - p.scale) ^ __float_as_uint(a * a - b * b);
}

__managed__ uint32_t managed_word;
__device__ uint32_t *into_table = table + 3;
__device__ const char *const names[] = {"zero", "one", "three"};
__constant__ uint4 constant_rows[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};

FUNCTION uint32_t read_anywhere(const uint32_t *at) { return *at + threadIdx.y; }

// A copy of a variable would have another address.
KERNEL(variable_addresses, 4) {
  static uint32_t inside[4] = {9, 8, 7, 6};
  OUTPUT =
      (uintptr_t)inside + 3 * (uintptr_t)&table[THREAD % 8] + read_anywhere(inside + THREAD % 4);
}

KERNEL(managed_variable, 4) { OUTPUT = (uintptr_t)&managed_word + managed_word + THREAD; }

KERNEL(pointers_in_variables, 4) {
  OUTPUT = into_table[THREAD % 8] + names[THREAD % 3][blockIdx.x] + "literal"[THREAD % 7];
}

KERNEL(constant_by_generic_pointer, 4) {
  uint4 row = constant_rows[THREAD % 2];
  OUTPUT = read_anywhere(THREAD % 3 ? &constants[THREAD % 64] : &in[THREAD]) + row.x * row.w;
}

FUNCTION uint32_t descend(uint32_t depth) {
  return depth < 2 ? threadIdx.y + blockIdx.y
                   : descend(depth - 1) * 3 + descend(depth - 2) + blockDim.x;
}

KERNEL(recursion, 4) { OUTPUT = descend(THREAD % 6); }

KERNEL(ids_in_assembly, 4) {
  uint32_t x, y, z, unused, below;
  uint16_t narrow;
  uint64_t wide;
  asm("mov.v4.u32 {%0, %1, %2, %3}, %%tid;" : "=r"(x), "=r"(y), "=r"(z), "=r"(unused));
  asm("mov.u16 %0, %%ntid.x;" : "=h"(narrow));
  asm("cvt.u64.u32 %0, %%ctaid.y;" : "=l"(wide));
  asm("{ .reg .b32 t; mov.u32 t, %%lanemask_lt; popc.b32 %0, t; }" : "=r"(below));
  OUTPUT = x + 31 * y + 997 * z + 5 * narrow + 4099 * wide + 70001 * below;
}

KERNEL(grid_stride, 4) {
  uint32_t all = gridDim.x * gridDim.y * gridDim.z * THREADS;
  for (uint32_t i = BLOCK * THREADS + THREAD; i < all + 3000; i += all)
    out[i] = i * n + blockIdx.x;
}

KERNEL(print_assert_and_trap, 4) {
  if (n == 99)
    printf("%u of %s\n", threadIdx.y, "many");
  assert(threadIdx.x < blockDim.x + n);
  if (n == 98)
    __trap();
  OUTPUT = THREAD;
}

KERNEL(heap, 4) {
  volatile uint32_t *cell = (uint32_t *)malloc(sizeof *cell);
  *cell = THREAD;
  OUTPUT = *cell + 1;
  free((void *)cell);
}

FUNCTION uint32_t step_of(const settings &p) { return p.steps[threadIdx.y % 5] + p.small; }

extern "C" __global__ void grid_constant(PARAMETERS_4, const __grid_constant__ settings p) {
  OUTPUT = step_of(p);
}

extern "C" __global__ void __launch_bounds__(512, 2) bounded(PARAMETERS_4) {
  OUTPUT = INPUT * threadIdx.y;
}

extern "C" __global__ void __maxnreg__(200) register_hint(PARAMETERS_4) {
  OUTPUT = INPUT + threadIdx.z;
}

KERNEL(vector_loads, 4) {
  uint4 four = __ldg((const uint4 *)in + THREAD % 256);
  OUTPUT =
      __byte_perm(four.x, four.y, 0x5140) + __funnelshift_l(four.z, four.w, THREAD) + __brev(n);
}

KERNEL(compare_and_swap_loop, 4) {
  uint32_t *at = &sums[THREAD % 4], seen = *at, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(at, assumed, max(assumed, INPUT));
  } while (seen != assumed);
}

KERNEL(block_scoped_atomics, 4) {
  atomicAdd_block(&sums[BLOCK], INPUT);
  __threadfence_block();
}

KERNEL(warp_tiles, 4) {
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  OUTPUT =
      cg::reduce(tile, INPUT, cg::plus<uint32_t>()) + tile.meta_group_rank() + tile.shfl(INPUT, 3);
}

KERNEL(warp_reduce_and_match, 4) {
  int same;
  OUTPUT = __reduce_max_sync(FULL, INPUT) + __match_all_sync(FULL, threadIdx.z, &same) + same;
}

// The sum is the same however the lanes happen to be grouped.
KERNEL(aggregated_atomic, 4) {
  if (INPUT % 3)
    return;
  uint32_t active = __activemask();
  if (get_lane_id() == __ffs(active) - 1)
    atomicAdd(sums, __popc(active));
}

KERNEL(tensor_cores, 4) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(a, THREAD % 7);
  fill_fragment(b, threadIdx.y % 5);
  fill_fragment(c, 1);
  mma_sync(c, a, b, c);
  OUTPUT = c.x[0] + c.x[5];
}

FUNCTION void leave_if(bool leaves) {
  if (leaves)
    asm volatile("exit;");
}

KERNEL(exit_in_function, 4) {
  leave_if(THREAD % 3 == 1);
  OUTPUT = THREAD + 1;
}

KERNEL(stack_allocation, 4) {
  uint32_t *cells = (uint32_t *)alloca(4 * (n + THREAD % 4));
  for (uint32_t i = 0; i < n; i++)
    cells[i] = THREAD * i;
  OUTPUT = read_anywhere(cells + INPUT % n);
}

KERNEL(reads_clock, 4) {
  long long before = clock64();
  OUTPUT = THREAD + (clock64() < before);
}

KERNEL(reads_warp_slot, 4) {
  uint32_t slot;
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(slot));
  OUTPUT = slot < 4096;
}

FUNCTION uint32_t twice(uint32_t x) { return 2 * x + threadIdx.y; }
FUNCTION uint32_t thrice(uint32_t x) { return 3 * x; }
__device__ uint32_t (*operations[])(uint32_t) = {twice, thrice};

KERNEL(function_pointer, 4) { OUTPUT = operations[THREAD % 2](INPUT); }
KERNEL(function_address, 4) { OUTPUT = (uintptr_t)(THREAD % 2 ? twice : thrice); }

struct shape {
  virtual __device__ uint32_t area() { return 1; }
};

KERNEL(virtual_object, 4) {
  if (!BLOCK && !THREAD)
    new (sums) shape;
}

// The waits give up in the end, so that a wrong repair cannot hang the GPU.
static __device__ uint32_t wait_for(uint32_t *flag) {
  for (uint32_t tries = 0; tries < 1 << 20 && !*(volatile uint32_t *)flag; tries++)
    ;
  return *(volatile uint32_t *)flag;
}

KERNEL(waits_for_last_warp, 4) {
  if (THREAD == THREADS - 1)
    atomicExch(&sums[BLOCK], 7);
  if (THREAD == 0)
    OUTPUT = wait_for(&sums[BLOCK]);
}

KERNEL(waits_for_earlier_block, 4) {
  if (THREAD == 0)
    atomicExch(&sums[BLOCK], BLOCK ? wait_for(&sums[BLOCK - 1]) + 1 : 1);
}

// Here the read is in a function, and the loop's exit depends on it only through a branch.
FUNCTION bool is_set(uint32_t *flag) { return atomicAdd(flag, 0); }

KERNEL(waits_through_call, 4) {
  if (THREAD == THREADS - 1)
    atomicExch(&sums[BLOCK], 7);
  uint32_t tries = THREAD ? 0 : 1 << 20;
  for (; tries > 1; tries--)
    if (is_set(&sums[BLOCK]))
      tries = 1;
  OUTPUT = tries;
}

// It looks like a retry loop, but only another warp can end it.
KERNEL(waits_by_compare_and_swap, 4) {
  if (THREAD == THREADS - 1)
    atomicExch(&sums[BLOCK], 7);
  for (uint32_t tries = 0; !THREAD && tries < 1 << 20 && atomicCAS(&sums[BLOCK], 7, 8) != 7;
       tries++)
    ;
}
