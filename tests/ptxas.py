"""Checks that NVIDIA's assembler accepts the PTX that the retiler wrote."""

import os
import re

from tool_cache import run_tool

# The path of ptxas 11.7, which then assembles the same PTX if it supports the target.
OLD_PTXAS = os.environ.get("OLD_PTXAS")
OLD_VERSION, OLD_MAX_TARGET = "7.7", 80


def run_ptxas(program, file, architecture, options):
    return run_tool(
        program, f"-arch={architecture}", *options, file, output=file.with_suffix(".cubin")
    )


def assemble_ptx(file, *options):
    """Returns the log of the default ptxas."""
    text = file.read_text()
    target, number = re.search(r"\.target (sm_(\d+)\w?)", text).groups()
    if OLD_PTXAS and int(number) <= OLD_MAX_TARGET:
        old_file = file.with_suffix(".old.ptx")
        old_file.write_text(re.sub(r"\.version [89]\S+", f".version {OLD_VERSION}", text))
        run_ptxas(OLD_PTXAS, old_file, target, options)
    return run_ptxas("ptxas", file, target if int(number) >= 75 else "sm_75", options)
