"""A short, seeded run of each fuzzer, from real compiler output.

With FUZZ_SECONDS it runs that long instead, from a random seed. An input that fails is left in the
build's fuzz directory; give it to the fuzzer as an argument to see the failure again.
"""

import os
import random
import re
import subprocess
import sys

import pytest
from paths import BUILD, EMULATOR, ROOT

sys.path.insert(0, str(ROOT / "tests/differential"))

from barrier_generator import BarrierGenerator
from kernel_generator import Generator
from trials import HERE, NVCC, run_command

pytestmark = pytest.mark.skipif(bool(EMULATOR), reason="the fuzzers are built for this processor")

LOCATED_PROGRAM = BUILD / "tests/redirect/nvidia-lld"
IMAGE_FLAGS = [
    "-cubin -arch=sm_75",
    "-cubin -arch=sm_90a -lineinfo",
    "-ptx -arch=sm_90",
    "-fatbin -arch=sm_90 --compress-mode=none",
    "-fatbin -arch=sm_90 --compress-mode=speed",
    "-lib -arch=sm_80 -rdc=true",
]


def seed_images(corpus, _work_directory):
    for i, flags in enumerate(IMAGE_FLAGS):
        run_command(
            NVCC, *flags.split(), ROOT / "tests/image/sample.cu", "-o", corpus / f"image{i}"
        )


def split_by_kernel(ptx):
    """Small inputs fuzz better, so each kernel comes with only the functions that it names."""
    head, *functions = re.split(r"(?m)^(?=(?:\.visible |\.extern )?\.(?:entry|func))", ptx)
    names = {f: re.search(r"(\w+)\s*\((?![^(]*func_retval)", f) for f in functions}
    helpers = {f: name[1] for f, name in names.items() if name and ".entry" not in f}
    for kernel in (f for f in functions if ".entry" in f):
        needed = kernel
        for _depth in range(3):
            needed = "".join(f for f, name in helpers.items() if name in needed) + kernel
        yield head + needed


def seed_ptx(corpus, work_directory):
    generated = work_directory / "generated.cu"
    kernels = [
        family(i).make_kernel(f"k{i}") for i, family in enumerate([Generator, BarrierGenerator] * 6)
    ]
    generated.write_text('#include "dialect.h"\n' + "".join(k.format_source() for k in kernels))
    for source in (generated, *HERE.glob("edge_cases_*.cu")):
        ptx_path = work_directory / "whole.ptx"
        run_command(NVCC, "-ptx", "-w", "-arch=compute_80", f"-I{HERE}", source, "-o", ptx_path)
        for i, module in enumerate(split_by_kernel(re.sub("//.*", "", ptx_path.read_text()))):
            (corpus / f"{source.stem}{i}").write_text(module)


def seed_edits(corpus, work_directory):
    """Each seed is one edit of a program with NVIDIA's static runtime; see fuzz_locate.c."""
    run_command("strip", LOCATED_PROGRAM, "-o", work_directory / "stripped")
    generator = random.Random(1)
    for region in [*range(80), 0xFF]:
        for padding in (0, 1):
            (corpus / f"{region}-{padding}").write_bytes(
                bytes([region]) + generator.randbytes(15 + padding)
            )


@pytest.mark.parametrize(
    ("fuzzer", "seed_corpus", "runs"),
    [
        ("fuzz_image", seed_images, 30000),
        ("fuzz_ptx", seed_ptx, 5000),
        ("fuzz_locate", seed_edits, 600),
    ],
)
def test_fuzzer_finds_no_crash(fuzzer, seed_corpus, runs, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    seed_corpus(corpus, tmp_path)
    seconds = os.environ.get("FUZZ_SECONDS")
    budget = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={runs}"]
    options = ["-max_len=40000", "-timeout=20", f"-artifact_prefix={BUILD}/fuzz/"]
    argv = [BUILD / "fuzz" / fuzzer, *budget, *options, corpus]
    programs = {"FUZZ_PROGRAM": LOCATED_PROGRAM, "FUZZ_STRIPPED_PROGRAM": tmp_path / "stripped"}
    process = subprocess.run(
        argv,
        env=os.environ | programs,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert process.returncode == 0, process.stderr[-6000:]
    print(*process.stderr.splitlines()[-2:], sep="\n")
