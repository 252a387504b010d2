// What test kernels are written in: the part of CUDA that also compiles as C, for the CPU oracle.
#pragma once

#include "trial.h"

// Kernels take the first four, five or six, so that their parameters end at different alignments.
#define PARAMETERS_4 uint32_t *out, const uint32_t *in, uint32_t *sums, uint32_t n
#define PARAMETERS_5 PARAMETERS_4, settings p
#define PARAMETERS_6 PARAMETERS_5, uint8_t tail

#define FULL 0xffffffffU
#define THREAD (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define THREADS (blockDim.x * blockDim.y * blockDim.z)
#define BLOCK (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z))
#define OUTPUT out[BLOCK * THREADS + THREAD]
#define INPUT in[(BLOCK * 61 + THREAD) % INPUT_WORDS]

#ifdef __CUDACC__
#define KERNEL(name, count) extern "C" __global__ void name(PARAMETERS_##count)
#define FUNCTION static __device__ __noinline__
#define AT(array, index) array[index]

// Not static, so that the compiler cannot assume their contents: the harness sets them.
__device__ uint32_t table[TABLE_WORDS], counters[TABLE_WORDS];
__constant__ uint32_t constants[TABLE_WORDS];
extern __shared__ uint32_t dynamic[];

static __device__ __forceinline__ uint32_t get_lane_id() {
  uint32_t lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
#else
#include <math.h>
#include <string.h>

#define KERNEL(name, count) static void name(PARAMETERS_6)
#define FUNCTION static
#define AT(array, index) array[check_index(index, CG_COUNT(array))]
#define __shared__ static // one block runs at a time

typedef struct {
  const char *name;
  void (*run)(PARAMETERS_6);
} oracle_kernel;

extern const oracle_kernel oracle_kernels[]; // generated; ends with a NULL name
extern cg_dim3 threadIdx, blockIdx, blockDim, gridDim;
extern uint32_t table[], counters[], constants[], dynamic[];

// What the threads that meet brought, by lane, and how many of them brought true.
typedef struct {
  uint32_t values[CG_WARP_SIZE];
  uint32_t lanes, arrived_count, true_count;
} rendezvous;

const rendezvous *wait_for_block(bool vote);
const rendezvous *wait_for_warp(uint32_t mask, uint32_t value);

// Notes an index that is out of bounds, and gives one that is not.
size_t check_index(int64_t index, size_t count);

static inline uint32_t fetch_and_add(uint32_t *address, uint32_t value) {
  return (*address += value) - value;
}
static inline uint32_t get_lane_id(void) { return THREAD % CG_WARP_SIZE; }

static inline uint32_t find_lanes_with(const rendezvous *group, uint32_t value) {
  uint32_t lanes = 0;
  for (unsigned lane = 0; lane < CG_WARP_SIZE; lane++)
    lanes |= (uint32_t)(group->values[lane] == value) << lane;
  return lanes & group->lanes;
}

// A source past the warp's end gives a thread its own value.
static inline uint32_t shuffle_value(uint32_t mask, uint32_t value, uint32_t source) {
  const rendezvous *group = wait_for_warp(mask, value);
  return source < CG_WARP_SIZE ? group->values[source] : value;
}

static inline bool is_unanimous(const rendezvous *group) {
  return group->true_count == group->arrived_count;
}

static inline uint32_t __float_as_uint(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

#define __syncthreads() ((void)wait_for_block(false))
#define __syncthreads_count(vote) (wait_for_block(vote)->true_count)
#define __syncthreads_or(vote) (wait_for_block(vote)->true_count != 0)
#define __syncthreads_and(vote) is_unanimous(wait_for_block(vote))
#define __syncwarp(mask) ((void)wait_for_warp(mask, 0))
#define __ballot_sync(mask, vote) find_lanes_with(wait_for_warp(mask, (bool)(vote)), 1)
#define __any_sync(mask, vote) (__ballot_sync(mask, vote) != 0)
#define __all_sync(mask, vote) (__ballot_sync(mask, !(vote)) == 0)
#define __match_any_sync(mask, value) find_lanes_with(wait_for_warp(mask, value), value)
#define __shfl_sync(mask, value, lane) shuffle_value(mask, value, (lane) % CG_WARP_SIZE)
#define __shfl_xor_sync(mask, value, bits) shuffle_value(mask, value, get_lane_id() ^ (bits))
#define __shfl_down_sync(mask, value, by) shuffle_value(mask, value, get_lane_id() + (by))
#define __shfl_up_sync(mask, value, by) shuffle_value(mask, value, get_lane_id() - (by))
#define __threadfence_block() ((void)0)
#define __fmul_rn(a, b) ((a) * (b))
#define __popc __builtin_popcount
#define atomicAdd fetch_and_add
#define atomicXor(address, value) ((void)(*(address) ^= (value)))
#define atomicMax(address, value) ((void)(*(address) = CG_MAX(*(address), value)))
#endif
