"""Seeded block reductions, some of which are correct only up to 1,024 threads.

The CPU oracle computes the intended sum directly, so a retiled kernel that drops a term is wrong.
"""

import random

from kernel_generator import Kernel, Statement

WARP_STAGE = (
    "for (int by = 16; by; by /= 2) sum += __shfl_down_sync(FULL, sum, by); "
    "if (t % 32 == 0) partial[t / 32] = sum; __syncthreads();"
)
TREE_STAGE = "partial[t] = sum; __syncthreads();"
TREE_STEP = "if (t < s && t + s < threads) partial[t] += partial[t + s]; __syncthreads();"
PAIR_STEP = (
    "if (t % (2 * s) == 0 && t + s < threads) partial[t] += partial[t + s]; __syncthreads();"
)
FIRST_ELEMENT = " sum = partial[0];"
WARP_SUM = "for (int by = 16; by; by /= 2) sum += __shfl_xor_sync(FULL, sum, by);"
SEGMENT_SUM = (
    "if (t < warps) { sum = partial[t]; uint32_t mask = warps < 32 ? (1U << warps) - 1 : FULL; "
    "for (uint32_t by = warps / 2; by; by /= 2) sum += __shfl_down_sync(mask, sum, by, WIDTH); }"
)
EVERY_WARP_SUMS = WARP_STAGE + " sum = t < warps ? partial[t] : 0; " + WARP_SUM

SCAN = (
    TREE_STAGE + " owner = threads - 1; for (uint32_t s = 1; s < END; s *= 2) { "
    "if (t >= s) sum += partial[t - s]; __syncthreads(); " + TREE_STAGE + " }"
)

# The block's total is the `sum` of each thread for which t == owner. `owner` is 0 unless assigned.
CORRECT = [
    EVERY_WARP_SUMS + " owner = t; sum = t % 32 == 0 ? sum : 0;",
    WARP_STAGE
    + " sum = t < warps ? partial[t] : 0; __syncthreads(); "
    + WARP_STAGE
    + " if (t == 0) for (uint32_t w = 1; w < warps; w++) sum += partial[w];",
    SCAN.replace("END", "threads"),
    WARP_STAGE + " if (t < 32) { sum = 0; for (uint32_t w = t; w < warps; w += 32) "
    "sum += partial[w]; " + WARP_SUM + " }",
    WARP_STAGE + " if (t == 0) for (uint32_t w = 1; w < warps; w++) sum += partial[w];",
    TREE_STAGE + " for (uint32_t s = threads / 2; s; s /= 2) { " + TREE_STEP + " }" + FIRST_ELEMENT,
    TREE_STAGE + " for (uint32_t s = 1; s < threads; s *= 2) { " + PAIR_STEP + " }" + FIRST_ELEMENT,
    TREE_STAGE + " if (t < 32) { for (uint32_t i = t + 32; i < threads; i += 32) "
    "sum += partial[i]; " + WARP_SUM + " }",
]
ASSUMES_LIMIT = [
    WARP_STAGE + " sum = t < warps ? partial[t] : 0; if (t < 32) { " + WARP_SUM + " }",
    EVERY_WARP_SUMS,
    EVERY_WARP_SUMS + " owner = t; sum = t == 0 ? sum : 0;",
    SCAN.replace("END", "1024"),
    WARP_STAGE + " if (t < 32) { sum = t < warps ? partial[t] : 0; " + WARP_SUM + " }",
    WARP_STAGE + " sum = t < warps ? partial[t % 32] : 0; if (t / 32 == 0) { " + WARP_SUM + " }",
    WARP_STAGE + " if (t == 0) for (uint32_t w = 1; w < 32 && w < warps; w++) sum += partial[w];",
    WARP_STAGE + SEGMENT_SUM.replace("WIDTH", "warps"),
    WARP_STAGE + SEGMENT_SUM.replace("WIDTH", "warps + n - 5"),  # n is 5 at run time
    TREE_STAGE + " for (uint32_t s = 512; s; s /= 2) { " + TREE_STEP + " }" + FIRST_ELEMENT,
    TREE_STAGE + " for (uint32_t s = 1; s < 1024; s *= 2) { " + PAIR_STEP + " }" + FIRST_ELEMENT,
    TREE_STAGE + " for (uint32_t s = 512; s >= 32; s /= 2) { " + TREE_STEP + " } "
    "if (t < 32) { sum = partial[t]; " + WARP_SUM + " }",
    "partial[t % 1024] = sum; __syncthreads(); "
    "if (t == 0) for (uint32_t i = 1; i < threads && i < 1024; i++) sum += partial[i];",
]


class LimitGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        methods = CORRECT + ASSUMES_LIMIT
        self.method = methods[seed % len(methods)]

    def make_kernel(self, name):
        pick = self.random.choice
        rank, is_dynamic = pick([1, 1, 2]), pick([False, True])
        element = "uint32_t" if is_dynamic else pick(["uint32_t", "uint64_t"])
        reduction = f"""
  const uint32_t t = {"threadIdx.x" if rank == 1 else "THREAD"};
  const uint32_t threads = {"blockDim.x" if rank == 1 else "THREADS"}, warps = threads / 32;
  {"uint32_t *partial = dynamic;" if is_dynamic else f"__shared__ {element} partial[4096];"}
  uint32_t owner = 0;
  {self.method}
  if (t == owner) atomicAdd(total, sum);
  __syncthreads();"""
        qualifier = pick(["FUNCTION", "static __device__ __forceinline__"])
        functions = (
            "#ifdef __CUDACC__\n"
            f"{qualifier} void @_reduce(uint32_t *total, uint32_t sum, uint32_t n)"
            f" {{{reduction}\n}}\n"
            "#else\n#define @_reduce(total, sum, n) atomicAdd(total, sum)\n#endif\n"
        )
        context = pick(["{", "if (n > blockIdx.x) {", "for (uint32_t i = 3; i < n; i++) {"])
        body = Statement(f"{context} @_reduce(&out[BLOCK], INPUT, n); }}")
        return Kernel(
            name,
            functions,
            Statement("KERNEL(@, 4) {", (body,), "}"),
            rank=rank,
            capacity=4096,
            cooperates=True,
            dynamic_words=int(is_dynamic),
            assumes_limit=self.method in ASSUMES_LIMIT,
        )
