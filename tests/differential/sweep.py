"""Retiles seeded random kernels and compares the results, on whichever libcuda.so.1 is found.

Each kernel runs in three shapes: two legal ones with a transform forced, checked against the
untouched kernel, and one illegal one, checked against the CPU oracle. In the overflow
family all three have too many threads, and one that leaves a shared array must not run to its end.
In the limit family, a reduction that is correct only up to 1,024 threads must not return
a wrong sum.
"""

import argparse
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from barrier_generator import BarrierGenerator, OverflowGenerator
from kernel_generator import Generator, get_reductions
from limit_generator import LimitGenerator
from trials import make_limit_trials, make_random_trial, run_generated

FAMILIES = {
    "plain": Generator,
    "barrier": BarrierGenerator,
    "overflow": OverflowGenerator,
    "limit": LimitGenerator,
}
# A kernel's seed picks its build, so that it can be run again alone.
BUILDS = ["compute_75", "compute_90", "compute_80 -lineinfo", "compute_75", "compute_90"]
BUILDS += ["compute_75 -Xptxas=-O1", "compute_86", "compute_75 -G"]


@dataclass
class Sweep:
    family: str
    directory: Path
    env: dict = field(default_factory=dict)
    builds: tuple = tuple(BUILDS)
    seconds: int = 10  # a trial

    def make_case(self, seed):
        kernel = FAMILIES[self.family](seed).make_kernel(f"k{seed}")
        shapes = random.Random(f"{self.family} {seed}")
        if self.family == "limit":
            return kernel, list(make_limit_trials(shapes, kernel))
        if self.family == "overflow":
            return kernel, [make_random_trial(shapes, kernel, "oversized") for _ in range(3)]
        last = "tall" if seed % 10 == 9 else "illegal"
        return kernel, [
            make_random_trial(shapes, kernel, kind) for kind in ("legal", "legal", last)
        ]

    def get_build(self, seed):
        return self.builds[seed % len(self.builds)]

    def run_batch(self, seeds):
        kernels, trials = zip(*map(self.make_case, seeds), strict=True)
        directory, build = self.directory / str(seeds[0]), self.get_build(seeds[0])
        return run_generated(kernels, sum(trials, []), directory, build, self.env, self.seconds)

    def run(self, seeds, jobs):
        stride = len(self.builds) * max(1, jobs // len(self.builds), len(seeds) // 800)
        batches = [seeds[i::stride] for i in range(min(stride, len(seeds)))]
        with ThreadPoolExecutor(jobs) as pool:
            return sum(pool.map(self.run_batch, batches), [])

    def reduce_failure(self, failure):
        """Drops statements for as long as the kernel fails in the same way."""
        seed = int(failure.trial.kernel[1:])
        kernel, _ = self.make_case(seed)
        for step in range(100):
            smaller = sorted(get_reductions(kernel.code), key=lambda code: len(str(code)))
            kernels = [replace(kernel, name=f"r{i}", code=code) for i, code in enumerate(smaller)]
            trials = [replace(failure.trial, kernel=k.name) for k in kernels]
            directory = self.directory / f"reduce-{seed}-{step}"
            outcomes = run_generated(
                kernels, trials, directory, self.get_build(seed), self.env, self.seconds
            )
            failing = [i for i, o in enumerate(outcomes) if o.verdict == failure.verdict]
            if not failing:
                break
            kernel, failure = kernels[failing[0]], outcomes[failing[0]]
        return f"{kernel.format_source()}{describe_outcome(failure)}"


def describe_outcome(outcome):
    settings = " ".join(f"{name}={value}" for name, value in vars(outcome.trial).items() if value)
    return f"{outcome.verdict}: {settings}: {outcome.detail} ({outcome.ptx})"


def summarize_outcomes(outcomes):
    verdicts = Counter(o.verdict for o in outcomes)
    illegal = sum(o.detail == "illegal" for o in outcomes)
    refusals = Counter(
        re.sub(r"\w*\d\w*", "N", o.detail)[:150] for o in outcomes if o.verdict == "refused"
    )
    return "\n".join(
        [
            *[describe_outcome(o) for o in outcomes if o.failed][:40],
            *[f"{count:6} refused: {reason}" for reason, count in refusals.most_common(12)],
            f"{len({o.trial.kernel for o in outcomes})} kernels, {len(outcomes)} launches: "
            f"{verdicts['same']} same ({illegal} of them illegal), {verdicts['wrong']} wrong, "
            f"{verdicts['error']} errors, {verdicts['hang']} hangs, "
            f"{verdicts['stopped']} rightly stopped, "
            f"{verdicts['refused']} refused ({verdicts['refused'] / len(outcomes):.1%})",
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("--kernels", type=int, default=700)
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=int, default=10, help="a launch that takes longer hangs")
    parser.add_argument("--build", help="one target and nvcc flags for all, as in 'compute_75 -G'")
    parser.add_argument("--keep", type=Path, help="a directory for the sources and the new PTX")
    parser.add_argument("--reduce", action="store_true", help="shrink the first failing kernel")
    options = parser.parse_args()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as temporary_directory:
        sweep = Sweep(
            options.family,
            options.keep or Path(temporary_directory),
            env={"CUDA_CACHE_DISABLE": 1},
            builds=(options.build,) if options.build else tuple(BUILDS),
            seconds=options.seconds,
        )
        outcomes = sweep.run(range(options.seed, options.seed + options.kernels), options.jobs)
        print(f"{summarize_outcomes(outcomes)} in {time.monotonic() - started:.0f} s", flush=True)
        failures = [outcome for outcome in outcomes if outcome.failed]
        if failures and options.reduce:
            print(sweep.reduce_failure(failures[0]))
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
