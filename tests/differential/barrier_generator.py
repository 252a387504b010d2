"""Adds barriers and shared memory to the random kernels.

Between statements no shared word is being read or written, and `u` is the same in a whole block.
"""

from kernel_generator import Convergence, Generator, Statement


class BarrierGenerator(Generator):
    convergence = Convergence.BLOCK

    def __init__(self, seed):
        super().__init__(seed)
        self.uses_warps = self.draw_bool(0.5)
        self.arrays = self.pick([["words"], ["words"], ["dynamic"], ["words", "dynamic"], []])
        self.dynamic_words = self.pick([1, 1, 2]) if "dynamic" in self.arrays else 0
        self.has_small_arrays = self.draw_bool(0.5)
        self.barriers_in_functions = self.draw_bool(0.08)

    def make_barrier(self, _convergence, _depth):
        vote = self.make_condition()
        choices = [
            "__syncthreads();",
            f"u = u * 3U + (uint32_t)__syncthreads_count({vote});",
            f"u += (uint32_t)(__syncthreads_or({vote} && t % 97U == 5U) != 0);",
            f"u += (uint32_t)(__syncthreads_and({vote} || t % 97U != 5U) != 0);",
        ]
        if self.barriers_in_functions:
            choices += [f"u += @_count({vote});"] * 4
        return Statement(f"{self.pick(choices)} c += u;")

    def make_neighbor_index(self):
        return self.pick(
            [
                "threads - 1U - t",
                "0",
                "t / 2U",
                "t & ~31U",
                f"(t + {self.pick([1, 32, 1025])}U) % threads",
                f"{self.make_value(1)} % threads",
            ]
        )

    def make_exchange(self, _convergence, depth):
        array, mine = self.pick(self.arrays), self.pick(["t", "t", "threads - 1U - t"])
        write = f"{array}[{mine}] = {self.make_value(1)};"
        if self.draw_bool(0.15):
            write = f"b += @_swap({array}, {mine}, {self.make_leaf()});"
        elif self.draw_bool(0.2):
            write = f"if {self.make_condition()} {write}"
        return Statement(
            f"{write} __syncthreads();",
            self.make_statements(Convergence.WARP, 0) if depth > 0 and self.draw_bool(0.3) else (),
            f"{self.pick_variable()} += {array}[{self.make_neighbor_index()}]; __syncthreads();",
        )

    def make_tree(self, _convergence, _depth):
        array = self.pick(self.arrays)
        return Statement(
            self.pick(
                [
                    f"for (uint32_t s = {self.pick([4, 64, 2048])}U; s; s /= 4U) {{ "
                    f"if (t < s && t + s < threads) {array}[t] += {array}[t + s]; "
                    f"__syncthreads(); }} a += {array}[0]; __syncthreads();",
                    "for (uint32_t s = 1; s < threads; s *= 8U) { "
                    f"uint32_t left = t >= s ? {array}[t - s] : b; __syncthreads(); "
                    f"{array}[t] += left; __syncthreads(); }} d += {array}[t]; __syncthreads();",
                ]
            )
        )

    def make_small_array(self, _convergence, _depth):
        add = self.pick(["atomicAdd", "atomicMax", "atomicXor"])
        write, read = self.pick(
            [
                (
                    f"{add}(&bins[{self.make_leaf()} % 8U], {self.make_leaf()});",
                    f"bins[{self.make_leaf()} % 8U]",
                ),
                (
                    f"if (t < 8U) bytes[t] = (uint8_t){self.make_leaf()};",
                    f"bytes[{self.make_leaf()} & 7U]",
                ),
                ("if (t == threads / 2U) single = w + a;", "(uint32_t)(single >> 3)"),
            ]
        )
        # A block agrees on `single`, though no analysis of the code alone could tell.
        target = "u" if "single" in read else self.pick_variable()
        return Statement(f"{write} __syncthreads(); {target} += {read}; __syncthreads();")

    def make_uniform_value(self):
        return self.pick(["u", "n", "(u + blockIdx.x)", "(blockIdx.y + n)", "BLOCK", "threads"])

    def make_uniform_branch(self, convergence, depth):
        other = self.make_barrier(convergence, 0).head
        return Statement(
            f"if ({self.make_uniform_value()} % {self.pick([2, 3])}U) {{",
            self.make_statements(convergence, depth),
            self.pick(["}", f"}} else {{ {other} }}"]),
        )

    def make_uniform_loop(self, convergence, depth):
        last = self.pick(
            ["", "", "if (u % 3U == 1U) break; ", "if (!__syncthreads_or(a % 64U == 0)) break; "]
        )
        count = self.pick([f"{self.make_uniform_value()} % 4U", "n - 2U", "2U"])
        return self.make_counted_loop(count, convergence, depth, last)

    def get_statement_weights(self, convergence, depth):
        get_statement_weights = super().get_statement_weights(convergence, depth)
        if convergence == Convergence.BLOCK:
            get_statement_weights |= {
                self.make_barrier: 3,
                self.make_exchange: 6 * bool(self.arrays),
                self.make_tree: bool(self.arrays),
                self.make_small_array: 3 * self.has_small_arrays,
                self.make_uniform_branch: 2 * (depth > 0),
                self.make_uniform_loop: 4 * (depth > 0),
            }
        return get_statement_weights

    def make_declarations(self):
        # Shared memory is filled before any thread can leave.
        lines = [super().make_declarations(), "uint32_t u = n;"]
        if "words" in self.arrays:
            lines.append(f"__shared__ uint32_t words[{self.capacity}];")
        lines += [f"{array}[t] = t * 7U + n;" for array in self.arrays]
        if self.has_small_arrays:
            lines += [
                "__shared__ uint32_t bins[8]; __shared__ uint8_t bytes[8];",
                "__shared__ uint64_t single;",
                "for (uint32_t i = t; i < 8U; i += threads) { bins[i] = i; bytes[i] = 9; }",
                "if (t == 0) single = n;",
            ]
        return "\n  ".join([*lines, "__syncthreads();"])

    def make_kernel(self, name):
        if self.barriers_in_functions:
            self.functions.append(
                "FUNCTION uint32_t @_count(bool vote) { return __syncthreads_count(vote); }\n"
            )
        return super().make_kernel(name)


class OverflowGenerator(BarrierGenerator):
    """Reads a shared array at an index that, in a large block, is near its end or past it."""

    SIZES = (32, 33, 36, 47, 48, 63, 64, 65, 72, 127, 128, 129, 1023, 1024, 1025, 2048, 4096)

    def __init__(self, seed):
        super().__init__(seed)
        self.size = self.pick(self.SIZES)
        self.capacity = 4096
        self.wide = False

    def pick_near_size(self):
        return self.size + self.pick([-1, 0, 0, 0, 1, 1])

    def make_index(self):
        near, axis = self.pick_near_size(), self.pick(["t", "t", "threadIdx.x", "threadIdx.y"])
        return self.pick(
            [
                axis,
                f"{axis} / {self.pick([2, 32, 33, 64])}U",
                f"{self.make_leaf()} % {near}U",
                f"{self.make_leaf()} & {near - 1}U",
                f"{axis} < {near}U ? {axis} : {self.pick([0, near - 1])}U",
                f"({axis} ^ {self.pick([1, 31, 64])}U) / {self.pick([1, 32])}U",
                f"(int)({axis} % {near}U) - {self.pick([0, 1])}",
                f"((int){axis} - {self.pick([0, 5])}) % {near}",
                f"{near - 1} - (int){axis} / {self.pick([1, 32])}",
                f"(uint8_t){axis} / 2U",
                f"{axis} * 2654435761U >> {self.pick([22, 25, 26, 27])}",
                "threadIdx.y * 32U + threadIdx.x",
                "get_lane_id() + n / 4U",
            ]
        )

    def make_probe(self):
        near, by = self.pick_near_size(), self.pick([1, 4])
        loop = "for (uint32_t i = {}; i {}; i {}) {{"
        head, index = self.pick(
            [
                ("{", self.make_index()),
                ("{", self.make_index()),
                (
                    f"if (t {self.pick(['<', '<='])} {near}U) {{",
                    self.pick(["t", self.make_index()]),
                ),
                (f"if (t < {near}U || {self.make_condition()}) {{", "t"),
                (f"if ((int)t - {by} < {near}) {{", f"(int)t - {self.pick([0, by])}"),
                (f"if (t >= {by}U && t < {near + by}U) {{", f"t - {by}U"),
                (loop.format("t", f"< {near}U", "+= threads"), "i"),
                (loop.format(f"{(near + 1) // 2}U", "> 0", "/= 2U") + " if (t < i)", "t + i"),
                (loop.format("0", "< n", "++"), f"t % {near - 4}U + i"),
            ]
        )
        # The value goes straight to memory, so that the compiler cannot drop the read.
        return Statement(f"{head} atomicXor(&sums[16], AT(probed, {index})); }}")

    def make_statements(self, convergence, depth, most=3):
        body = list(super().make_statements(convergence, depth, min(most, 4)))
        if depth == 2:
            body.insert(self.random.randint(0, len(body)), self.make_probe())
        return tuple(body)

    def make_declarations(self):
        fill = f"for (uint32_t i = t; i < {self.size}U; i += threads) probed[i] = i * n;"
        array = f"__shared__ uint32_t probed[{self.size}];"
        return f"{super().make_declarations()}\n  {array} {fill} __syncthreads();"
