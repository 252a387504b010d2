"""Runs tests/audit/script.c under the audit, on the simulator and on any GPU."""

import functools
import re

import pytest
from guarding import BOARDS, ON_GPU, PROGRAMS, Target

IMAGES = PROGRAMS / "audit"
IMAGE_PATHS = {"ptx": "-", "debug": IMAGES / "debug.fatbin"}
SIMULATOR = Target("sim", "audit/script", 0, BOARDS[13], is_portable=True)
GPUS = [Target("gpu", "audit/script", 0)] if ON_GPU else []
each_target = pytest.mark.parametrize("target", [SIMULATOR, *GPUS], ids=lambda target: target.name)


@functools.cache
def get_mangled_names():
    names = re.findall(r"\.entry (_Z(\d+)(\w+))", (IMAGES / "kernels.ptx").read_text())
    return {rest[: int(length)]: mangled for mangled, length, rest in names}


@functools.cache
def get_image_without_ptx(target):
    """The simulator needs PTX, so it gets an image that is too large for the audit to read."""
    if not target.is_simulated:
        return IMAGES / "no-ptx.fatbin"
    path = IMAGES / "oversized.ptx"
    text = (IMAGES / "kernels.ptx").read_bytes()
    with path.open("r+b" if path.exists() else "wb") as file:  # parallel workers write equal bytes
        file.write(text + b"//" + b" " * (16 << 20) + b"\n")
    return path


def run_script(target, script, build="ptx", **settings):
    """`script` has one command on each line or between semicolons, with spaces between words."""
    script = re.sub(
        r"launch (\w+)", lambda match: "launch " + get_mangled_names()[match[1]], script
    )
    commands = [",".join(command.split()) for command in re.split(r"[;\n]", script)]
    image = get_image_without_ptx(target) if build == "no-ptx" else IMAGE_PATHS[build]
    return target.run(f"{image} {' '.join(commands)}", **{"audit": "1"} | settings)


@functools.cache
def get_unguarded_output(target, script):
    return run_script(target, script, guarded=False).stdout


def assert_correct(target, script, build="ptx"):
    """Asserts that the audit reports nothing, and changes nothing that the program prints."""
    run = run_script(target, script, build)
    assert run.findings == []
    assert "failed" not in run.stdout
    assert run.stdout == get_unguarded_output(target, script)
