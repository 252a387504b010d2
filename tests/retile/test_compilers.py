"""A dimension may pass its limit only in PTX from a compiler that did not assume the limit."""

import os
import re
import shutil

import pytest
from retiling import compile_source, inspect_kernel, retile_kernel

NVCCS = ["nvcc", *filter(None, [os.environ.get("NVCC12")])]
CLANGS = [name for name in ("clang++", "clang++-19", "clang++-20") if shutil.which(name)]
CLANG_FLAGS = "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_75 -O2 -S"
PAST_LIMIT = ["2048", "1,1,100", "64 grid=1,70000"]


def get_kernel_bodies(ptx):
    return dict(re.findall(r"\.entry (\w+)\(.*?\{(.*?)\n\}", ptx.read_text(), re.S))


def find_folded_expressions(ptx):
    """The expressions that compile differently when the ids are hidden."""
    bodies = get_kernel_bodies(ptx)
    steps = {
        k: sorted(re.findall(r"^\s*(?!mov)([a-z][\w.]+)\s", b, re.M)) for k, b in bodies.items()
    }
    return [k for k in steps if steps[k] != steps.get(f"{k}_hidden", steps[k])]


def check_refused(image):
    for request in PAST_LIMIT:
        assert "may have folded" in retile_kernel(image, "guard", request)[1]
    assert retile_kernel(image, "guard", "64,64")[0], "each dimension is in range"


@pytest.mark.parametrize("nvcc", NVCCS)
@pytest.mark.parametrize("target", ["compute_75", "compute_90"])
def test_nvcc_folds_nothing_and_is_trusted(nvcc, target):
    assert find_folded_expressions(compile_source("ids.cu", f"-ptx -arch={target}", nvcc)) == []
    for form in ("-ptx", "-fatbin", "-fatbin -O2 -lineinfo"):
        image = compile_source("ids.cu", f"{form} -arch={target}", nvcc)
        assert all(retile_kernel(image, "guard", request)[0] for request in PAST_LIMIT)


def test_nvcc_for_blackwell_folds_and_is_refused():
    assert "guard" in find_folded_expressions(compile_source("ids.cu", "-ptx -arch=compute_100"))
    check_refused(compile_source("ids.cu", "-fatbin -arch=compute_100"))
    assert retile_kernel(compile_source("ids.cu", "-fatbin -arch=compute_100 -G"), "guard", "2048")[
        0
    ]


@pytest.mark.parametrize("clang", CLANGS)
def test_clang_is_refused_with_or_without_its_banner(clang, tmp_path):
    ptx = compile_source("ids.cu", CLANG_FLAGS, clang)
    check_refused(ptx)
    (tmp_path / "bare.ptx").write_text(re.sub("//.*", "", ptx.read_text()))
    check_refused(tmp_path / "bare.ptx")


def test_no_ptx_for_thor_shows_that_its_grid_can_be_folded():
    """A guard on blockIdx.y leaves no trace, so any kernel's PTX may come from a guarded source."""
    bodies = get_kernel_bodies(compile_source("ids.cu", "-ptx -arch=compute_110"))
    assert bodies["row_guard"].replace("row_guard", "unguarded") == bodies["unguarded"]


def test_suggested_build_for_thor_is_retiled():
    refusal = retile_kernel(
        compile_source("ids.cu", "-fatbin -arch=sm_110"), "guard", PAST_LIMIT[2]
    )[1]
    flags = re.search(r"\((-gencode.*?)\)", refusal)[1]
    image = compile_source("ids.cu", f"-fatbin {flags}")
    kernel = inspect_kernel(image, "guard", "--device", "thor")
    assert kernel["runs_as"] == "sm_110"
    assert all(outcome["works"] for outcome in kernel["retile"].values())


def test_inspect_reports_every_architecture():
    flags = "-gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_120,code=compute_120"
    image = compile_source("ids.cu", f"-fatbin {flags}")
    outcomes = inspect_kernel(image, "guard")["retile"]
    assert outcomes["blocks"]["works"]
    for subject in ("grids", "block_dimensions"):
        assert outcomes[subject]["refusal"].startswith("for sm_120: ")
        assert inspect_kernel(image, "guard", "--device", "t4")["retile"][subject]["works"]


@pytest.mark.parametrize(("version", "is_trusted"), [("9.5", True), ("9.6", False)])
def test_newest_trusted_ptx_version(version, is_trusted, tmp_path):
    text = compile_source("ids.cu", "-ptx -arch=compute_90").read_text()
    (tmp_path / "k.ptx").write_text(re.sub(r"\.version \S+", f".version {version}", text))
    assert bool(retile_kernel(tmp_path / "k.ptx", "guard", "2048")[0]) == is_trusted
