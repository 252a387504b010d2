"""Source that assumes a small block is refused or checked, and other source is left alone."""

import pytest
from retiling import compile_source, list_kernels, retile_kernel

REASONS = {
    "races": "data race",
    "overwrites": "same element",
    "drops": "at most 128 threads",
    "discards": "at most 1024 threads",
    "wide": "width of 64",
}
# nvcc turns these into a selection only when it optimizes. docs/retiling.md lists the limit.
OPTIMIZED_ONLY = {"discards_by_assignment", "discards_by_multiplication"}
BUILDS = [(kernel, "") for kernel in list_kernels("assumptions.cu")]
BUILDS += [(kernel, "-G") for kernel, _ in BUILDS if kernel not in OPTIMIZED_ONLY]


@pytest.mark.parametrize(("kernel", "flags"), BUILDS)
def test_outcome_matches_the_prefix(kernel, flags):
    image = compile_source("assumptions.cu", f"-fatbin -arch=compute_90 {flags}")
    ptx, refusal = retile_kernel(image, kernel, "64,64" if kernel.endswith("_2d") else "2048")
    prefix = kernel.split("_")[0]
    assert REASONS[prefix] in refusal if prefix in REASONS else not refusal
    if not flags:
        assert ("trap;" in ptx) == (prefix == "checked")


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("correct_loop_bounds", "possible"),
        ("checked_shuffle", "unknown"),
        ("wide_shuffle", "never"),
    ],
)
def test_prediction(kernel, expected):
    assert (
        retile_kernel(compile_source("assumptions.cu"), kernel, "2048 predict")[0].strip()
        == expected
    )


def test_prediction_gives_up_on_a_large_kernel(tmp_path):
    header = ".version 8.0\n.target sm_75\n.address_size 64\n"
    body = "add.u32 %r1, %r1, 1;\n" * 50000
    (tmp_path / "k.ptx").write_text(f"{header}.entry k() {{ .reg .b32 %r1; {body} ret; }}")
    assert retile_kernel(tmp_path / "k.ptx", "k", "64,32 predict")[0] == "unknown\n"
    assert ".entry" in retile_kernel(tmp_path / "k.ptx", "k", "64,32")[0]
