"""Retiled kernels against untouched ones and the CPU oracle, on the simulator and on any GPU."""

import ctypes
import functools
import math

import edge_cases
import pytest
from paths import BUILD, EMULATOR
from ptxas import assemble_ptx
from sweep import Sweep, describe_outcome, summarize_outcomes
from trials import HERE, NVCC, Trial, compile_module, run_command, run_harness

SIMULATOR = {"LD_LIBRARY_PATH": BUILD / "sim"}
# The simulator cannot run these, so there they are only retiled and assembled.
NEED_HARDWARE = {"library_math", "tensor_cores", "stack_allocation", "reads_clock", "cub_sort"}
NEED_HARDWARE |= {"every_type_lives_on", "asynchronous_copy", "wide_tiles"}


@functools.cache
def has_gpu():
    try:
        return not EMULATOR and ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


DRIVERS = [pytest.param(SIMULATOR, id="simulator"), *[pytest.param({}, id="gpu")] * has_gpu()]


def assemble_retiled(outcomes):
    for outcome in outcomes:
        if outcome.verdict == "same":
            assemble_ptx(outcome.ptx)


@pytest.mark.parametrize("env", DRIVERS)
@pytest.mark.parametrize("family", ["plain", "barrier"])
def test_generated_kernels_compute_the_same(family, env, tmp_path):
    outcomes = Sweep(family, tmp_path, env, seconds=120).run(range(24), jobs=2)
    assert not any(outcome.failed for outcome in outcomes), summarize_outcomes(outcomes)
    assert sum(outcome.verdict == "refused" for outcome in outcomes) <= 6, summarize_outcomes(
        outcomes
    )
    assemble_retiled(outcomes)


@pytest.mark.parametrize("env", DRIVERS)
@pytest.mark.parametrize("seed", [168, 490, 581, 751, 957])
def test_kernels_that_ptxas_has_got_wrong(seed, env, tmp_path):
    """Their warps reach a barrier in parts, or they are short of registers at -O1."""
    outcomes = Sweep("barrier", tmp_path, env, seconds=120).run([seed], jobs=1)
    assert [outcome.verdict for outcome in outcomes] == ["same"] * 3, summarize_outcomes(outcomes)


@pytest.mark.parametrize("env", DRIVERS)
def test_leaving_a_shared_array_never_passes_quietly(env, tmp_path):
    outcomes = Sweep("overflow", tmp_path, env, seconds=120).run(range(24), jobs=2)
    assert not any(outcome.failed for outcome in outcomes), summarize_outcomes(outcomes)
    assert {outcome.verdict for outcome in outcomes} == {"same", "refused", "stopped"}
    for outcome in outcomes:
        overflows = outcome.ptx.with_suffix(".overflow").exists()
        drops_stores = "would never be used" in outcome.detail  # as a tree with a fixed stride does
        assert drops_stores or overflows == (outcome.verdict != "same"), describe_outcome(outcome)


@pytest.mark.parametrize("env", DRIVERS)
@pytest.mark.parametrize("file", edge_cases.FILES)
def test_edge_cases_run_correctly_or_are_refused(file, env, tmp_path):
    module = edge_cases.compile_file(file, "compute_80", tmp_path)
    kernels = set(edge_cases.list_kernels(file))
    not_executed = kernels & NEED_HARDWARE if env else set()
    results = edge_cases.run_kernels(module, file, kernels - not_executed, env)
    results += edge_cases.run_kernels(module, file, not_executed, env | {"CUDASIM_EXECUTE": 0})
    assert not [describe_outcome(outcome) for outcome in edge_cases.find_unexpected(results)]
    assemble_retiled(outcome for _, outcome in results)


@pytest.mark.parametrize("env", DRIVERS)
def test_reduction_that_assumes_the_limit_never_passes_quietly(env, tmp_path):
    sweep = Sweep("limit", tmp_path, env, ("compute_75", "compute_90", "compute_90 -G"), 120)
    for outcome in sweep.run(range(42), jobs=2):
        kernel, _ = sweep.make_case(int(outcome.trial.kernel[1:]))
        is_incorrect = kernel.assumes_limit and math.prod(outcome.trial.block) > 1024
        expected = ("refused", "stopped") if is_incorrect else ("same",)
        assert outcome.verdict in expected, describe_outcome(outcome)


@pytest.mark.parametrize("env", DRIVERS)
@pytest.mark.parametrize("flags", ["", "-G"])
def test_separately_compiled_kernels_compute_the_same(flags, env, tmp_path):
    sources = [HERE / "linked_kernels.cu", HERE / "linked_functions.cu"]
    module = compile_module(sources[0], tmp_path / "whole.fatbin", "compute_90 -DWHOLE_PROGRAM")
    library = tmp_path / "linked.a"
    run_command(NVCC, "-lib", "-rdc=true", "-arch=sm_90", *flags.split(), *sources, "-o", library)
    forces = [{"virtual": 3, "fold": True}, {"virtual": 2, "coroutines": True}, {"fold": True}]
    trials = [
        Trial(kernel, (2, 3, 1), (24, 12, 1), **force)
        for kernel in edge_cases.list_kernels("linked_kernels")
        for force in forces + [{"split": 64}] * ("synchronizes" not in kernel)
    ]
    outcomes = run_harness(module, trials, tmp_path, env, 120, library)
    assert [describe_outcome(outcome) for outcome in outcomes if outcome.verdict != "same"] == []
    assemble_retiled(outcomes)
