"""Seeded random CUDA kernels, in the dialect that also compiles as C.

Every kernel ends and has no data race, in any shape of its rank. Each statement keeps that true by
itself, barriers included, so a failing kernel can be reduced by dropping statements.
"""

import random
from dataclasses import dataclass, replace
from enum import IntEnum

IDS = [f"{n}.{axis}" for n in ("threadIdx", "blockDim", "blockIdx", "gridDim") for axis in "xyz"]
LINEAR_THREAD = {1: "threadIdx.x", 2: "threadIdx.y * blockDim.x + threadIdx.x", 3: "THREAD"}
BLOCK_THREADS = {1: "blockDim.x", 2: "blockDim.x * blockDim.y", 3: "THREADS"}
# Values at which a compiler that knew the limits of the ids would fold a compare or a division.
EDGES = [1, 2, 3, 7, 31, 32, 33, 63, 64, 65, 100, 255, 1000, 1023, 1024, 1025, 2000, 65535, 65536]


class Convergence(IntEnum):
    """Which threads are certain to reach a statement together."""

    THREAD = 0
    WARP = 1
    BLOCK = 2


@dataclass(frozen=True)
class Statement:
    head: str
    body: tuple = ()
    tail: str = ""

    def format_lines(self, indent):
        yield indent + self.head
        for statement in self.body:
            yield from statement.format_lines(indent + "  ")
        if self.tail:
            yield indent + self.tail


@dataclass(frozen=True)
class Kernel:
    name: str
    functions: str
    code: Statement
    rank: int  # the most dimensions that its block may have
    capacity: int  # the most threads
    cooperates: bool
    dynamic_words: int  # a thread
    assumes_limit: bool = False  # it is incorrect with more than 1,024 threads

    def format_source(self):
        text = self.functions + "\n".join(self.code.format_lines("")) + "\n"
        return text.replace("@", self.name)


def get_reductions(statement):
    """Each statement that has one part fewer."""
    for i, part in enumerate(statement.body):
        before, after = statement.body[:i], statement.body[i + 1 :]
        yield replace(statement, body=before + after)
        for smaller in get_reductions(part):
            yield replace(statement, body=(*before, smaller, *after))


class Generator:
    """Writes kernels whose threads share at most a warp."""

    convergence = Convergence.WARP

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.rank = self.pick([1, 2, 3, 3])
        self.capacity = self.pick([2304, 4096, 4096, 8192])
        self.parameters = self.pick([4, 5, 6])
        self.ids = self.random.sample(IDS, self.pick([2, 4, 12]))
        self.uses_warps = self.draw_bool(0.4)
        self.exits = self.draw_bool(0.5)
        self.dynamic_words = 0
        self.functions = []
        self.callable = []
        self.loops = 0
        self.wide = self.draw_bool(0.15)

    def draw_bool(self, probability):
        return self.random.random() < probability

    def make_number(self):
        return f"{self.pick([self.pick(EDGES), self.random.getrandbits(32)])}U"

    def pick_variable(self):
        return self.pick("abcd")

    def make_id_expression(self):
        first, second, edge = self.pick(self.ids), self.pick(self.ids), self.pick(EDGES)
        return self.pick(
            [
                first,
                first,
                f"({first} / {edge}U)",
                f"({first} % {edge}U)",
                f"(uint32_t)((int){first} / {edge})",
                f"({first} >> {self.pick([1, 5, 6, 10, 16])})",
                f"(uint32_t)({first} {self.pick(['<', '>=', '=='])} {edge}U)",
                f"({first} * 1024U + {second})",
                f"({first} / ({second} + 1U))",
                f"(uint32_t)((uint64_t){first} * 2654435761U >> 20)",
                f"(uint32_t)(uint16_t){first}",
            ]
        )

    def make_leaf(self):
        choices = [
            self.pick_variable(),
            self.pick_variable(),
            self.make_id_expression(),
            self.make_id_expression(),
        ]
        choices += [self.make_number(), "n", "t", "get_lane_id()"]
        if self.parameters > 4:
            choices.append(self.pick(["p.small", "(p.wide >> 29)", "p.steps[3]", "p.steps[a % 5]"]))
        if self.parameters > 5:
            choices.append("tail")
        return f"(uint32_t){self.pick(choices)}"

    def make_value(self, depth=2):
        if not depth or self.draw_bool(0.25):
            return self.make_leaf()
        x, y = self.make_value(depth - 1), self.make_value(depth - 1)
        choices = [f"({x} {operator} {y})" for operator in "+-*^|"]
        choices += [f"({x} {self.pick('/%')} ({y} | 1U))", f"({x} >> ({y} & 15U))"]
        choices += [f"({self.make_condition()} ? {x} : {y})", f"in[{x} % INPUT_WORDS]"]
        choices += [f"{self.pick(['table', 'constants'])}[{self.pick([x, '9U'])} % TABLE_WORDS]"]
        choices += [f"{name}({x}, {y})" for name in self.callable]
        return self.pick(choices)

    def make_condition(self):
        return self.pick(
            [
                f"({self.make_leaf()} % {self.pick([2, 3, 5, 7])}U == 1U)",
                f"({self.pick(self.ids)} {self.pick(['<', '>='])} {self.pick(EDGES)}U)",
                f"((int){self.pick_variable()} < (int){self.make_leaf()})",
            ]
        )

    def add_function(self):
        name = f"@_f{len(self.functions)}"
        inner = f"{self.pick(self.callable)}(y, x)" if self.callable else "y"
        read = self.pick(["constants[x % 7]", "table[y % 5]", self.make_id_expression()])
        self.functions.append(
            f"FUNCTION uint32_t {name}(uint32_t x, uint32_t y) {{\n"
            f"  return x * 33U + ({inner} ^ {self.make_id_expression()}) + {read};\n}}\n"
        )
        self.callable.append(name)

    def make_assignment(self, _convergence, _depth):
        target = self.pick_variable()
        return Statement(f"{target} = {target} * 31U + {self.make_value()};")

    def make_arithmetic(self, _convergence, _depth):
        x = self.make_value(1)
        # No product here can be fused with a sum, so the bits are the same everywhere.
        return Statement(
            self.pick(
                [
                    f"f = fmaf(f, 0.5F, (float)({x} & 1023U));",
                    f"f = __fmul_rn(f, 0.37F) - (float){self.pick(self.ids)};",
                    f"f = sqrtf(fabsf(f)) + f / (float)(2U + {x} % 9U);",
                    f"w = w * 6364136223846793005ULL + {x};",
                    f"w ^= w >> 17; {self.pick_variable()} += (uint32_t)(w % 1000003U);",
                    f"flag = flag != {self.make_condition()};",
                    f"half = (uint16_t)(half * 3U + {x});",
                ]
            )
        )

    def make_local_array(self, _convergence, _depth):
        write, read = self.make_value(1), self.make_value(1)
        if self.draw_bool(0.2):
            return Statement(f"{self.pick_variable()} += @_swap(own, {write} % 6U, {read});")
        return Statement(f"own[{write} % 6U] += {self.make_leaf()}; a ^= own[{read} % 6U];")

    def make_atomic(self, _convergence, _depth):
        # Each operation has its own words, since different ones do not commute.
        part, operation = self.pick(list(enumerate(["atomicAdd", "atomicXor", "atomicMax"])))
        array = self.pick(["sums", "counters"])
        fence = self.pick(["", "", " __threadfence_block();"])
        return Statement(
            f"{operation}(&{array}[{part * 16}U + {self.make_leaf()} % 16U], "
            f"{self.make_value(1)});{fence}"
        )

    def make_ticket(self, _convergence, _depth):
        """Who gets which ticket varies, but each is drawn once."""
        return Statement("atomicAdd(&sums[48], atomicAdd(&counters[48], 1U) % 1021U);")

    def make_early_return(self, _convergence, _depth):
        rarely = self.pick(
            [
                f"{self.make_leaf()} % {self.pick([3, 5, 11])}U == 2U",
                f"t >= {self.pick([33, 260, 1000, 2080])}U",
                f"t / 32U % {self.pick([2, 3])}U == 1U",
                f"t < {self.pick([1, 32, 40])}U",
            ]
        )
        return Statement(f"if ({rarely}) {{ {self.pick(['@_FINISH; ', ''])}return; }}")

    def make_branch(self, _convergence, depth):
        other = self.make_assignment(Convergence.THREAD, 0).head
        return Statement(
            f"if {self.make_condition()} {{",
            self.make_statements(Convergence.THREAD, depth),
            self.pick(["}", f"}} else {{ {other} }}"]),
        )

    def make_switch(self, _convergence, _depth):
        cases = [
            f"case {i}: {self.make_assignment(None, 0).head}{self.pick(['', ' break;'])}"
            for i in range(6)
        ]
        return Statement(f"switch ({self.make_leaf()} % 7U) {{ {' '.join(cases)} }}")

    def make_counted_loop(self, count, convergence, depth, last=""):
        self.loops += 1
        i = f"i{self.loops}"
        head = f"for (uint32_t {i} = 0, {i}_end = {count}; {i} < {i}_end; {i}++) {{ b += {i};"
        return Statement(head, self.make_statements(convergence, depth), f"{last}}}")

    def make_loop(self, _convergence, depth):
        last = self.pick(["", f"if {self.make_condition()} break; "])
        return self.make_counted_loop(f"{self.make_value(1)} % 4U", Convergence.THREAD, depth, last)

    def make_register_pressure(self, convergence, depth):
        """Keeps many values live across other statements."""
        self.wide = False
        names = [f"v{i}" for i in range(self.pick([12, 40, 90]))]
        start = ", ".join(f"{v} = in[(a + {i * 7}U) % INPUT_WORDS]" for i, v in enumerate(names))
        update = " ".join(f"{v} = {v} * c + {names[i - 1]};" for i, v in enumerate(names))
        return Statement(
            f"{{ uint32_t {start};",
            self.make_statements(convergence, depth),
            f"for (uint32_t k = 3; k < n; k++) {{ {update} }} d += {' ^ '.join(names)}; }}",
        )

    def make_warp_exchange(self, mask):
        """`live` names the lanes that take part; what any other would give is undefined."""
        target, given, by = self.pick_variable(), self.pick_variable(), self.pick([1, 2, 5, 16])
        function, argument, source = self.pick(
            [
                ("__shfl_sync", "from", f"{self.make_leaf()} % 32U"),
                ("__shfl_xor_sync", by, f"get_lane_id() ^ {by}U"),
                ("__shfl_down_sync", by, f"get_lane_id() + {by}U"),
                ("__shfl_up_sync", by, f"get_lane_id() - {by}U"),
            ]
        )
        return (
            f"uint32_t from = {source}, got = {function}({mask}, {given}, {argument}); "
            f"if (from >= 32U || (live >> from & 1U)) {target} += got;"
        )

    def make_warp_operation(self, _convergence, _depth):
        target, vote = self.pick_variable(), self.make_condition()
        return Statement(
            self.pick(
                [
                    f"{target} += __ballot_sync(FULL, {vote});",
                    f"{target} += __{self.pick(['any', 'all'])}_sync(FULL, {vote}) != 0;",
                    f"{target} += __match_any_sync(FULL, {self.make_leaf()} % 3U);",
                    "__syncwarp(FULL);",
                    "{ uint32_t live = __ballot_sync(FULL, 1); "
                    f"{self.make_warp_exchange(self.pick(['FULL', 'live']))} }}",
                    f"{{ bool joins = {vote}; uint32_t live = __ballot_sync(FULL, joins); "
                    f"if (joins) {{ {self.make_warp_exchange('live')} }} }}",
                ]
            )
        )

    def make_warp_uniform_block(self, _convergence, depth):
        if self.draw_bool(0.5):
            return self.make_counted_loop("(t / 32U + n) % 3U", Convergence.WARP, depth)
        which = self.pick(["t < 32U", "t / 32U % 2U", "t >= 64U"])
        return Statement(f"if ({which}) {{", self.make_statements(Convergence.WARP, depth), "}")

    def get_statement_weights(self, convergence, depth):
        """The kinds of statement that may come here, with their weights."""
        warps = self.uses_warps and convergence >= Convergence.WARP
        nests = depth > 0
        return {
            self.make_assignment: 5,
            self.make_arithmetic: 3,
            self.make_local_array: 1,
            self.make_atomic: 1,
            self.make_switch: 0.3,
            self.make_ticket: 0.3,
            self.make_early_return: self.exits,
            self.make_branch: 1.5 * nests,
            self.make_loop: nests,
            self.make_register_pressure: 8 * (self.wide and depth > 1),
            self.make_warp_operation: 4 * warps,
            self.make_warp_uniform_block: warps and nests,
        }

    def make_statement(self, convergence, depth):
        get_statement_weights = self.get_statement_weights(convergence, depth)
        return self.random.choices(
            list(get_statement_weights), list(get_statement_weights.values())
        )[0](convergence, depth - 1)

    def make_statements(self, convergence, depth, most=3):
        count = self.random.randint(1 + most // 3, most)
        return tuple(self.make_statement(convergence, depth) for _ in range(count))

    def make_declarations(self):
        return (
            f"  const uint32_t t = {LINEAR_THREAD[self.rank]};\n"
            f"  const uint32_t threads = {BLOCK_THREADS[self.rank]};\n"
            f"  uint32_t a = t, b = n, c = {self.make_id_expression()}, d = 1;\n"
            "  uint32_t own[6] = {1, 2, 3, 4, 5, t};\n"
            "  uint64_t w = t; float f = 1.5F; bool flag = false; uint16_t half = 7;"
        )

    def make_result_store(self):
        block = self.pick(["BLOCK", "BLOCK", "blockIdx.x"])
        digest = "(a + 3U * b + 5U * c + 7U * d + (uint32_t)(w >> 9) + __float_as_uint(f) + half)"
        digest = f"({digest} * 4U + 2U * flag + 1U)"
        # Threads whose ids differ only where the kernel does not look share a word.
        destination = f"out[{block} * threads + t]"
        if self.rank == 3 and block == "BLOCK":
            return f"{destination} += {digest}"
        return f"atomicAdd(&{destination}, {digest})"

    def make_kernel(self, name):
        for _ in range(self.pick([0, 0, 1, 3])):
            self.add_function()
        body = self.make_statements(self.convergence, 2, most=9)
        helpers = (
            f"#define @_FINISH {self.make_result_store()}\n"
            "FUNCTION uint32_t @_swap(uint32_t *array, uint32_t i, uint32_t value) {\n"
            "  uint32_t old = array[i]; array[i] = value; return old;\n}\n"
        )
        head = f"KERNEL(@, {self.parameters}) {{\n{self.make_declarations()}"
        cooperates = self.convergence == Convergence.BLOCK
        return Kernel(
            name,
            helpers + "".join(self.functions),
            Statement(head, body, "  @_FINISH;\n}"),
            rank=self.rank if cooperates or self.uses_warps else 3,
            capacity=self.capacity,
            cooperates=cooperates,
            dynamic_words=self.dynamic_words,
        )
