"""Launch shapes and forced transforms, and running them through the harness."""

import math
import os
import re
import signal
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from paths import BUILD, ROOT, make_command_line
from tool_cache import run_tool

HERE = Path(__file__).resolve().parent
NVCC = os.environ.get("NVCC", "nvcc")


@dataclass(frozen=True)
class Trial:
    kernel: str
    grid: tuple
    block: tuple
    shared: int = 0
    fold: bool = False
    split: int = 0
    virtual: int = 0
    registers: int = 0
    coroutines: bool = False

    def format_line(self):
        forced = (int(self.fold), self.split, self.virtual, self.registers, int(self.coroutines))
        return " ".join(map(str, (self.kernel, *self.grid, *self.block, self.shared, *forced)))


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    verdict: str  # same, refused, stopped, wrong, error or hang
    detail: str
    ptx: Path  # what the retiler wrote, unless it refused

    @property
    def failed(self):
        return self.verdict not in ("same", "refused", "stopped")


LEGAL_BLOCKS = [(1024, 1, 1), (512, 1, 1), (260, 1, 1), (33, 1, 1), (32, 32, 1), (16, 16, 1)]
LEGAL_BLOCKS += [(5, 7, 1), (1, 96, 1), (8, 8, 8), (3, 5, 7), (2, 2, 64)]
ILLEGAL_BLOCKS = [(1025, 1, 1), (1500, 1, 1), (2048, 1, 1), (2304, 1, 1), (4096, 1, 1)]
ILLEGAL_BLOCKS += [(8192, 1, 1), (64, 64, 1), (48, 48, 1), (33, 33, 1), (1, 2000, 1), (64, 32, 1)]
ILLEGAL_BLOCKS += [(11, 11, 11), (16, 16, 16), (2, 1, 65), (4, 3, 100)]


def make_random_block(random, kernel, kind):
    legal = kind == "legal"
    while True:
        if random.random() < 0.5:
            block = random.choice(LEGAL_BLOCKS if legal else ILLEGAL_BLOCKS)
        else:
            rank = random.randint(1, kernel.rank)
            side = round(2 * (1024 if legal else kernel.capacity) ** (1 / rank))
            block = tuple(random.randint(1, side) if axis < rank else 1 for axis in range(3))
        threads = math.prod(block)
        fits = threads <= kernel.capacity and all(size == 1 for size in block[kernel.rank :])
        too_deep = block[2] > 64 and kind != "oversized"
        if fits and legal != (threads > 1024 or too_deep):
            return block


def make_random_force(random, kernel):
    virtual = {"virtual": random.choice([2, 3, 4, 8])}
    split = {"split": random.choice([32, 64, 96, 256])}
    registers = {"registers": random.choice([24, 32, 40])}
    blocks = [virtual] * 6 if kernel.cooperates else [split, split, split, virtual]
    force = random.choice([*blocks, registers, {"fold": True}])
    return force | random.choice([{}, {}, {"fold": True}, registers])


def make_random_trial(random, kernel, kind):
    """The block is legal, illegal or oversized (past 1,024 threads), or else the grid is tall."""
    if kind == "tall":
        tall = random.choice([65536, 65537, 70001])
        grid = random.choice([(1, tall, 1), (1, 1, tall), (2, tall, 1), (1, 2, tall)])
        block = (random.randint(1, 3), 1, 1)
    else:
        grid = tuple(random.choice([1, 1, 2, 3]) for _ in range(3))
        block = make_random_block(random, kernel, kind)
    force = (
        make_random_force(random, kernel) if kind == "legal" else {"fold": random.random() < 0.25}
    )
    if "virtual" in force or (kernel.cooperates and math.prod(block) > 1024):
        force["coroutines"] = random.random() < 1 / 3
    return Trial(kernel.name, grid, block, 4 * kernel.dynamic_words * math.prod(block), **force)


def make_limit_trials(random, kernel):
    """Returns a legal launch and two oversized ones, all of a power of two of threads."""
    for threads in (random.choice([256, 1024]), 2048, 4096):
        block = (threads, 1, 1) if kernel.rank == 1 else (64, threads // 64, 1)
        force = {"virtual": 2} if threads <= 1024 else {"coroutines": random.random() < 1 / 3}
        yield Trial(kernel.name, (2, 1, 1), block, 4 * kernel.dynamic_words * threads, **force)


def run_command(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{' '.join(map(str, argv))}\n{done.stdout}{done.stderr}"


def compile_module(source, module, flags):
    """A fatbin with PTX only, so that one JIT compiles both the untouched and the new kernel."""
    target, *others = flags.split()
    code = f"-gencode=arch={target},code={target}"
    run_tool(NVCC, "-fatbin", "-w", code, *others, f"-I{HERE}", "-x", "cu", source, output=module)
    return module


def format_script(trials, directory, first=0):
    return "".join(
        f"{t.format_line()} {directory / str(i)}\n" for i, t in enumerate(trials) if i >= first
    )


def run_oracle(source, trials, directory):
    """The oracle is built for this machine even when the harness is not."""
    program, own = directory / "oracle", [HERE / "oracle.c", HERE / "trial.c"]
    options = ["-w", "-ffp-contract=off", "-D_GNU_SOURCE", f"-I{ROOT / 'shim'}", f"-I{HERE}"]
    run_command("cc", *options, source, *own, "-lm", "-o", program)
    run_command(program, input=format_script(trials, directory))


def run_harness(module, trials, directory, env, seconds, linked_program=None):
    """Starts again after each trial that takes the harness down."""
    argv = make_command_line(
        BUILD / "tests/compare", module, seconds, *filter(None, [linked_program]), env=env
    )
    lines = []
    while len(lines) < len(trials):
        remaining = format_script(trials, directory, len(lines))
        done = subprocess.run(argv, input=remaining, capture_output=True, text=True, check=False)
        assert done.stdout.startswith("ready"), done.stdout + done.stderr
        printed = done.stdout.splitlines()[1:]
        error_text = " ".join(done.stderr.split())[:300]
        if done.returncode == -signal.SIGALRM:
            printed.append(f"hang past {seconds} s")
        elif printed and printed[-1].startswith("error"):
            printed[-1] += f" {error_text}"
        elif len(lines) + len(printed) < len(trials):
            printed.append(f"error exit status {done.returncode} {error_text}")
        lines += printed
    return [
        Outcome(trial, *line.split(" ", 1), directory / f"{i}.ptx")
        for i, (trial, line) in enumerate(zip(trials, lines, strict=True))
    ]


def allow_stop(outcome, assumes_limit):
    """A kernel that fails a run-time check has to trap, which ends the context."""
    trapped = re.match("(715|719) from the repaired kernel", outcome.detail)
    if trapped and (assumes_limit or outcome.ptx.with_suffix(".overflow").exists()):
        return replace(outcome, verdict="stopped")
    return outcome


def run_generated(kernels, trials, directory, flags, env, seconds):
    directory.mkdir(parents=True, exist_ok=True)
    source = directory / "kernels.c"
    listing = "".join(f'{{"{k.name}", {k.name}}}, ' for k in kernels)
    source.write_text(
        '#include "dialect.h"\n\n'
        + "\n".join(kernel.format_source() for kernel in kernels)
        + "\n#ifndef __CUDACC__\n"
        + f"const oracle_kernel oracle_kernels[] = {{{listing}{{0}}}};\n#endif\n"
    )
    run_oracle(source, trials, directory)
    module = compile_module(source, directory / "kernels.fatbin", flags)
    limited = {kernel.name for kernel in kernels if kernel.assumes_limit}
    return [
        allow_stop(
            outcome, outcome.trial.kernel in limited and math.prod(outcome.trial.block) > 1024
        )
        for outcome in run_harness(module, trials, directory, env, seconds)
    ]
