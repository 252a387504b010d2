"""instructions.py BUILD: the instructions that cudaguard adds to a legal launch, on the simulator.

The kernel has eight arguments. It fails if any link mode exceeds the target.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

TARGET = 150
BATCH_LAUNCHES = 1000
BATCHES = 20
LOAD = "find=proc_address_v2 device=0 image={build}/testkernels/kernels.fatbin load"
LINK_MODES = {
    "cuLaunchKernel": f"driver {LOAD}",
    "cuLaunchKernelEx": f"driver {LOAD} via=ex",
    "static runtime 13": "static13",
    "static runtime 12": "static12",
    "static runtime 12, waits": "static12 wait=device",
    "shared runtime 13": "shared13",
    "shared runtime 12, Ex": "shared12 via=ex",
    "shared runtime 10": "shared10",
}


def count_instructions(build: Path, command: str, env: dict[str, str], batch_count: int) -> int:
    program, *commands = command.format(build=build).split()
    waits = [word for word in commands if word.startswith("wait=")]  # after each batch
    script = [*commands, "checks=0", "kernel=eight_arguments", f"repeat={BATCH_LAUNCHES}"]
    script += [f"loop={batch_count}", "[", "launch", *waits, "]"]
    valgrind = [
        "valgrind",
        "--tool=cachegrind",
        "--cache-sim=no",
        "--cachegrind-out-file=/dev/null",
    ]
    process = subprocess.run(
        [*valgrind, f"{build}/testkernels/{program}", *script],
        env=os.environ | env | {"LD_LIBRARY_PATH": f"{build}/sim", "CUDASIM_EXECUTE": "0"},
        capture_output=True,
        text=True,
        check=True,
    )
    is_guarded = "summary" in process.stderr
    if process.stdout.count("launch error=0\n") != batch_count or is_guarded != bool(env):
        sys.exit(process.stdout + process.stderr)
    return int(re.findall(r"I +refs: +([\d,]+)", process.stderr)[0].replace(",", ""))


def count_per_launch(build: Path, command: str, env: dict[str, str]) -> float:
    short, long = (count_instructions(build, command, env, n) for n in (BATCHES, 2 * BATCHES))
    return (long - short) / (BATCHES * BATCH_LAUNCHES)


def main() -> bool:
    build = Path(sys.argv[1]).resolve()
    has_failed = False
    for name, command in LINK_MODES.items():
        guarded = count_per_launch(build, command, {"LD_PRELOAD": f"{build}/libcudaguard.so"})
        added = round(guarded - count_per_launch(build, command, {}))
        print(f"{name:26}{added:4} instructions added (target {TARGET})")
        has_failed |= added > TARGET
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
