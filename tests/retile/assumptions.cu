// Kernels for a block of 2048 threads, or 64x64 if their name ends in _2d. The prefix of each name
// is its expected outcome. tests/differential/limit_generator.py has the reductions.
#define KERNEL(name) extern "C" __global__ void name(int *out, int n)

KERNEL(races_on_neighbor) {
  __shared__ int values[2048];
  values[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = values[blockDim.x - 1 - threadIdx.x];
}

KERNEL(races_after_barrier) {
  __shared__ int values[2049];
  values[threadIdx.x] = n;
  __syncthreads();
  values[threadIdx.x] += values[threadIdx.x + 1];
  __syncthreads();
  out[threadIdx.x] = values[threadIdx.x ^ 1];
}

KERNEL(overwrites_tile_2d) {
  __shared__ int tile[32][32];
  tile[threadIdx.y % 32][threadIdx.x % 32] = out[threadIdx.y * n + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * n + threadIdx.x] = tile[threadIdx.x % 32][threadIdx.y % 32];
}

KERNEL(drops_all_but_128) {
  __shared__ int values[2048];
  values[threadIdx.x] = out[threadIdx.x];
  for (int stride = 64; stride; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride)
      values[threadIdx.x] += values[threadIdx.x + stride];
  }
  if (threadIdx.x == 0)
    *out = values[0];
}

// Every warp adds up 32 partial sums, and all threads but the first then discard the result.
static __device__ __forceinline__ int add_first_partial_sums(int value) {
  __shared__ int partial[128];
  for (int by = 16; by; by /= 2)
    value += __shfl_down_sync(~0u, value, by);
  if (threadIdx.x % 32 == 0)
    partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = threadIdx.x < blockDim.x / 32 ? partial[threadIdx.x] : 0;
  for (int by = 16; by; by /= 2)
    value += __shfl_down_sync(~0u, value, by);
  return value;
}

KERNEL(discards_by_selection) {
  int sum = add_first_partial_sums(out[threadIdx.x]);
  atomicAdd(out, threadIdx.x == 0 ? sum : 0);
}

KERNEL(discards_by_assignment) {
  int sum = add_first_partial_sums(out[threadIdx.x]);
  if (threadIdx.x)
    sum = n;
  out[threadIdx.x] = sum;
}

KERNEL(discards_by_multiplication) {
  atomicAdd(out, add_first_partial_sums(out[threadIdx.x]) * (threadIdx.x == 0));
}

KERNEL(correct_selection_in_each_warp) {
  int sum = add_first_partial_sums(out[threadIdx.x]);
  atomicAdd(out, threadIdx.x % 32 == 0 ? sum : 0);
}

KERNEL(correct_selection_by_argument) {
  int sum = add_first_partial_sums(out[threadIdx.x]);
  atomicAdd(out, threadIdx.x % 32 == n ? sum : 0);
}

KERNEL(wide_shuffle) {
  out[threadIdx.x] = __shfl_up_sync(~0u, n + threadIdx.x, 1, blockDim.x / 32);
}

KERNEL(checked_shuffle) { out[threadIdx.x] = __shfl_up_sync(~0u, threadIdx.x, 1, n); }

KERNEL(correct_shuffle_segments) {
  for (int width = 2; width <= min(blockDim.x / 32, 32); width *= 2)
    out[threadIdx.x] += __shfl_up_sync(~0u, threadIdx.x, 1, width);
}

KERNEL(correct_within_warp) {
  __shared__ int values[2048];
  values[threadIdx.x] = out[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = values[threadIdx.x ^ 1];
}

KERNEL(correct_common_flag) {
  __shared__ int found;
  found = 0;
  __syncthreads();
  if (out[threadIdx.x] == n)
    found = 1;
  __syncthreads();
  out[threadIdx.x] = found;
}

KERNEL(correct_downsampling) {
  __shared__ int values[2048];
  values[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = values[threadIdx.x & ~1];
}

KERNEL(correct_row_broadcast_2d) {
  __shared__ int weights[64];
  weights[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[n + threadIdx.y * n + threadIdx.x] = weights[threadIdx.y];
}

// The corners of the tile are stored and never loaded.
KERNEL(correct_stencil_2d) {
  __shared__ int tile[64][64];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = out[y * n + x];
  __syncthreads();
  if (x > 0 && y > 0 && x < blockDim.x - 1 && y < blockDim.y - 1)
    out[y * n + x] = tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1];
}

KERNEL(correct_loop_bounds) {
  __shared__ int values[2048];
  values[threadIdx.x] = out[threadIdx.x];
  for (int stride = blockDim.x / 2; stride; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride)
      values[threadIdx.x] += values[threadIdx.x + stride];
  }
  if (threadIdx.x == 0)
    *out = values[0];
}

// The array has a fixed size, and a block of any size strides over it.
KERNEL(correct_fixed_size_tree) {
  __shared__ int values[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x)
    values[i] = out[i];
  for (int stride = 512; stride; stride /= 2) {
    __syncthreads();
    for (int i = threadIdx.x; i < stride; i += blockDim.x)
      values[i] += values[i + stride];
  }
  if (threadIdx.x == 0)
    *out = values[0];
}
