"""Each construct is carried over, in PTX that assembles, or refused with its cause."""

import re

import pytest
from ptxas import assemble_ptx
from retiling import TRANSFORMS, compile_source, list_kernels, retile_kernel

ALL = " ".join(TRANSFORMS)
# kernel: the transforms that must refuse it, and a word of the reason
REFUSALS = {
    "unfound_variable": (ALL, "missing_variable"),
    "full_parameters": (ALL, "parameters"),
    "function_pointer": (ALL, "function pointer"),
    "function_address": (ALL, "function pointer"),
    "virtual_object": (ALL, "virtual"),
    "grid_sync": (ALL, "whole grid"),
    "warp_id": ("oversize virtual", "%warpid"),
    "sm_id": ("oversize", "%smid"),
    "tensor_cores": ("virtual", "matrix"),
    "named_barrier": ("oversize virtual", "named"),
    "asynchronous_copy": ("oversize virtual", "asynchronous"),
    "wide_tiles": ("cap oversize virtual", "the kernel cannot be"),
    "stack_allocation": ("oversize virtual", "alloca"),
    "carry_over_barrier": ("oversize virtual", "carry"),
    "recursive_barrier": ("oversize virtual", "recursive"),
    "bounded": ("oversize", "__launch_bounds__"),
    "cluster_limit": ("oversize", "__launch_bounds__"),
    "clustered": ("fold oversize virtual", "cluster"),
}
DEBUG = "-fatbin -arch=compute_90 -G"


@pytest.mark.parametrize("kernel", list_kernels("constructs.cu"))
def test_construct(kernel, tmp_path):
    refusing, reason = REFUSALS.get(kernel, ("", ""))
    for transform, request in TRANSFORMS.items():
        ptx, refusal = retile_kernel(compile_source("constructs.cu"), kernel, request)
        assert bool(refusal) == (transform in refusing), (transform, refusal)
        assert ptx or reason in refusal
        debug_ptx, _ = retile_kernel(compile_source("constructs.cu", DEBUG), kernel, request)
        assert not (refusal and debug_ptx), transform
        for each in filter(None, (ptx, debug_ptx)):
            (tmp_path / "retiled.ptx").write_text(each)
            assemble_ptx(tmp_path / "retiled.ptx")


@pytest.mark.parametrize("kernel", list_kernels("loops.cu"))
def test_loop_that_may_wait_is_refused(kernel):
    builds = [compile_source("loops.cu", DEBUG)] * kernel.startswith("waits")
    builds += [compile_source("loops.cu")] * (kernel != "waits_on_plain_load")
    for image in builds:
        assert retile_kernel(image, kernel, TRANSFORMS["fold"])[0]
        for transform in ("oversize", "virtual"):
            refusal = retile_kernel(image, kernel, TRANSFORMS[transform])[1]
            assert "spin-wait" in refusal if kernel.startswith("waits") else not refusal


@pytest.mark.parametrize("kernel", list_kernels("arrays.cu"))
def test_shared_array_is_checked_unless_that_is_needless(kernel):
    ptx, refusal = retile_kernel(compile_source("arrays.cu"), kernel, "2048 shared=8192")
    kind = kernel.split("_")[0]
    assert ("shared array" in refusal) == (kind in ("leaves", "unclear"))
    assert ("trap;" in ptx) == (kind == "checked")


def test_too_little_dynamic_shared_memory_is_refused():
    assert (
        "8192"
        in retile_kernel(compile_source("arrays.cu"), "inside_dynamic", "2048 shared=8188")[1]
    )


def test_split_block_widens_its_fences_and_atomics():
    assert (
        ".cta"
        in retile_kernel(compile_source("constructs.cu"), "block_scope", TRANSFORMS["fold"])[0]
    )
    assert ".cta" not in retile_kernel(compile_source("constructs.cu"), "block_scope", "64,32")[0]


@pytest.mark.parametrize("method", ["virtual=2", "virtual=2 coroutines=1"])
@pytest.mark.parametrize("kernel", ["groups_sync", "uneven_barriers", "barrier_in_function"])
def test_virtual_threads_promise_no_alignment_at_barriers(kernel, method):
    ptx, _ = retile_kernel(compile_source("constructs.cu"), kernel, f"256 {method}")
    assert "barrier." in ptx and not re.search(r"\bbar\.(?!warp)|\.aligned", ptx)


def test_low_optimisation_level_is_not_passed_on():
    ptx, _ = retile_kernel(
        compile_source("ids.cu", "-fatbin -arch=compute_90 -Xptxas=-O1"), "fusible", "64,32"
    )
    assert ".entry" in ptx and " jit" not in ptx


def test_only_what_the_kernel_reaches_is_compiled():
    ptx, _ = retile_kernel(compile_source("constructs.cu"), "plain", "64,32")
    assert (ptx.count(".entry"), ptx.count(".func")) == (1, 0)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-Xptxas=-dlcm=cg", "jit14=1"),
        ("-Xptxas=--fmad=false", "sub.rn"),
    ],
)
def test_ptxas_options_are_kept(flags, expected):
    image = compile_source("ids.cu", f"-fatbin -arch=compute_90 {flags}")
    assert expected in retile_kernel(image, "fusible", "64,32")[0]


@pytest.mark.parametrize(
    ("instruction", "reason"),
    [("frobnicate.b32 %r1, %r1;", "frobnicate"), ("mov.u32 %r1, %novel;", "%novel")],
)
def test_what_is_unknown_is_refused(instruction, reason, tmp_path):
    header = ".version 8.0\n.target sm_75\n.address_size 64\n"
    (tmp_path / "k.ptx").write_text(f"{header}.entry k() {{ .reg .b32 %r1; {instruction} ret; }}")
    assert reason in retile_kernel(tmp_path / "k.ptx", "k", "64,32")[1]


def test_cluster_size_limit_is_not_a_cluster_launch():
    ptx, _ = retile_kernel(compile_source("constructs.cu"), "cluster_limit", TRANSFORMS["fold"])
    assert ".maxclusterrank 4" in ptx


@pytest.mark.parametrize("kernel", ["groups_sync", "groups_free_sync", "grid_rank"])
def test_debug_build_of_cooperative_groups_is_retiled(kernel):
    assert retile_kernel(compile_source("constructs.cu", DEBUG), kernel, "64,32")[1] == ""


def get_frame_size(ptx, function, directory):
    (directory / "frames.ptx").write_text(ptx)
    log = assemble_ptx(directory / "frames.ptx", "-v")
    return int(re.search(rf"properties for \w*{function}\w*\s+(\d+) bytes stack frame", log)[1])


@pytest.mark.parametrize(
    "request_text", ["64,32", "64 grid=1,70000", "256 virtual=4", "256 split=64"]
)
def test_frame_of_a_recursive_function_does_not_grow(request_text, tmp_path):
    original = compile_source("recursion.cu", "-ptx -arch=compute_90")
    ptx, _ = retile_kernel(original, "recurses", request_text)
    before = get_frame_size(original.read_text(), "sum_ids", tmp_path)
    assert 0 < get_frame_size(ptx, "sum_ids", tmp_path) <= before


def test_recursive_kernel_keeps_its_registers():
    refusal = retile_kernel(
        compile_source("constructs.cu"), "recursive_ids", "1024 virtual=1 registers=80"
    )
    assert "overflow its stack" in refusal[1]


@pytest.mark.parametrize(
    ("source", "kernel", "request_text"),
    [
        ("assumptions.cu", "checked_shuffle", "2048"),
        ("assumptions.cu", "checked_shuffle", "2048 virtual=2"),
        ("assumptions.cu", "checked_shuffle", "2048 virtual=2 coroutines=1"),
        ("arrays.cu", "checked_dynamic", "2048"),
        ("arrays.cu", "checked_through_memory", "2048 grid=1,70000 coroutines=1"),
    ],
)
def test_ptx_for_cuda_10_keeps_its_version_and_target(source, kernel, request_text, tmp_path):
    """A higher target would replace the warp-synchronous scheduling that the code was built for.

    ptxas rejects any inserted instruction that is newer than the declared version or target.
    """
    header = ".version 6.5\n.target sm_53\n"
    text = compile_source(source, "-ptx -arch=compute_75").read_text()
    (tmp_path / "old.ptx").write_text(re.sub(r"\.version .*\n\.target .*\n", header, text))
    ptx, _ = retile_kernel(tmp_path / "old.ptx", kernel, request_text)
    assert header in ptx and "trap;" in ptx
    (tmp_path / "retiled.ptx").write_text(ptx)
    assemble_ptx(tmp_path / "retiled.ptx")


@pytest.mark.parametrize(
    ("kernel", "request_text", "block"),
    [
        ("plain", "64,64 grid=64,64", "64,4,1"),
        ("plain", "32 grid=1,70000", "32,8,1"),
        ("transposes", "64,64 grid=64,64", "8,32,1"),
        ("reads_lane", "64,64 grid=64,64", "256,1,1"),
        ("reads_volatile", "64,64 grid=64,64", "256,1,1"),
        ("reads_lane", "32 grid=1,70000", "32,1,1"),
    ],
)
def test_warps_are_regrouped_only_if_the_kernel_cannot_observe_them(kernel, request_text, block):
    assert (
        f" block={block} "
        in retile_kernel(compile_source("constructs.cu"), kernel, request_text)[0]
    )
