"""Compiles kernels, and runs retile_kernel.c and `cudaguard inspect` on them."""

import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path

from paths import BUILD, COMMAND, make_command_line
from tool_cache import run_tool

HERE = Path(__file__).parent
TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
# A request that needs each transform.
TRANSFORMS = {
    "fold": "64 grid=1,70000",
    "cap": "256 cap=32",
    "oversize": "64,32",
    "virtual": "256 virtual=2",
}


def list_kernels(name):
    pattern = r'^KERNEL\((\w+)|^extern "C" __global__ void (?:__\w+\(.*?\) )?(\w+)'
    return ["".join(names) for names in re.findall(pattern, (HERE / name).read_text(), re.M)]


@functools.cache
def compile_source(source, flags="-fatbin -arch=compute_90", compiler="nvcc"):
    image = Path(tempfile.mkdtemp(dir=TEMPORARY_DIRECTORY.name), "image")
    run_tool(compiler, "-w", *flags.split(), HERE / source, output=image)
    return image


def inspect_kernel(image, kernel, *options):
    argv = make_command_line(
        COMMAND, "inspect", image, "--format=json", "--kernel", kernel, *options
    )
    return json.loads(subprocess.check_output(argv))["kernels"][0]


def retile_kernel(image, kernel, request):
    """The new PTX and the refusal, of which one is empty."""
    argv = make_command_line(BUILD / "tests/retile_kernel", image, kernel, *request.split())
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert (done.returncode, bool(done.stdout)) == (bool(done.stderr), not done.stderr), done.stderr
    return done.stdout, done.stderr
