"""The image readers on what nvcc really writes, with ptxas's own report as the reference.

OTHER_NVCC adds compilers, separated by spaces.
"""

import functools
import os
import re
import subprocess

import pytest
from paths import BUILD, ROOT, make_command_line
from tool_cache import run_tool

NVCC = os.environ.get("NVCC", "nvcc")
KERNELS = {"plain", "bounded", "dynamic", "calling", "clustered"}
SASS_ONLY = "-gencode=arch=compute_90,code=sm_90"
PTX_ONLY = "-gencode=arch=compute_90,code=compute_90"


@pytest.fixture(scope="module", params=[NVCC, *os.environ.get("OTHER_NVCC", "").split()])
def build(request, tmp_path_factory):
    """Compiles the sample once for each set of flags. ptxas's report lies beside the result."""

    @functools.cache
    def compile_sample(flags):
        output = tmp_path_factory.mktemp("image") / "sample"
        source = ROOT / "tests/image/sample.cu"
        log = run_tool(request.param, *flags.split(), "--resource-usage", source, output=output)
        output.with_suffix(".log").write_text(log)
        return output

    return compile_sample


def run_dump_image(*arguments):
    argv = make_command_line(BUILD / "tests/dump_image", *arguments)
    return subprocess.run(argv, capture_output=True, text=True, check=False)


def dump_image(*arguments):
    done = run_dump_image(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def get_refusal(*arguments):
    done = run_dump_image(*arguments)
    assert done.returncode == 1, done.stdout
    return done.stderr


def list_entries(path):
    return re.findall(r"^entry (.*)", dump_image("list", path), re.M)


def read_limits(path, kernel, sm):
    return dict(word.split("=") for word in dump_image("limits", path, kernel, sm).split())


@pytest.mark.parametrize(
    ("flags", "sm"),
    [
        ("-cubin -arch=sm_75", 75),
        ("-cubin -arch=sm_87", 87),
        ("-cubin -arch=sm_90 -lineinfo", 90),
        ("-cubin -arch=sm_90 -G", 90),
        ("-fatbin -arch=sm_90a", 90),
        ("-fatbin -arch=sm_80 -Xfatbin=-compress-all", 86),
        ("-shared -Xcompiler=-fPIC -cudart=none -arch=sm_90", 90),
    ],
)
def test_resources_are_what_ptxas_reports(build, flags, sm):
    path = build(flags)
    reported = re.findall(
        r"entry function '(\w+)'.*?Used (\d+) registers([^\n]*)",
        path.with_suffix(".log").read_text(),
        re.S,
    )
    assert {name for name, _, _ in reported} == KERNELS
    assert set(re.findall(r"^kernel (\w+)", dump_image("list", path), re.M)) == KERNELS
    for name, registers, rest in reported:
        shared = re.search(r"(\d+) bytes smem", rest)
        found = read_limits(path, name, sm)
        assert found["registers"] == registers
        assert found["shared"] == (shared[1] if shared else "0")
        assert found["bounds"] == ("256" if name == "bounded" else "0")
        assert found["cluster"] == ("2,1,1" if name == "clustered" and sm >= 90 else "0,0,0")


@pytest.mark.parametrize("flags", ["", "-Xfatbin=-compress=false", "-Xfatbin=-compress-all"])
def test_ptx_is_what_the_compiler_wrote(build, flags):
    def split_words(text):
        return re.sub(r"//.*", "", text).split()

    found = dump_image("ptx", build(f"-fatbin -arch=sm_90 {flags}"), "calling", 90, 90)
    assert split_words(found) == split_words(build("-ptx -arch=sm_90").read_text())


@pytest.mark.parametrize("build", [NVCC], indirect=True)
@pytest.mark.parametrize(
    ("mode", "compression"), [("none", "plain"), ("speed", "lz4"), ("size", "zstd")]
)
def test_each_compression(build, mode, compression):
    path = build(f"-fatbin -arch=sm_100f --compress-mode={mode} -Xfatbin=-compress-all")
    assert "sm_100f" in {entry.split()[0] for entry in list_entries(path)}
    assert f"compute_100f {compression}" in list_entries(path)
    assert ".target sm_100f\n" in dump_image("ptx", path, "plain", 100, 103)
    assert read_limits(path, "bounded", 103)["shared"] == "1200"


@pytest.mark.parametrize(
    ("flags", "target", "sm", "expected"),
    [
        ("-arch=sm_90a", 90, 90, "sm_90a"),
        ("-arch=sm_90a", 90, 100, "sm_90"),
        ("-arch=sm_75", 75, 90, "sm_75"),
        ("-arch=sm_75", 0, 90, "sm_75"),
        (f"{PTX_ONLY} -gencode=arch=compute_75,code=[sm_90,compute_75]", 0, 90, "sm_75"),
        (f"{PTX_ONLY} -gencode=arch=compute_75,code=[sm_90,compute_75]", 0, 100, "sm_90"),
    ],
)
def test_ptx_matches_the_code_that_runs(build, flags, target, sm, expected):
    assert f".target {expected}\n" in dump_image(
        "ptx", build(f"-fatbin {flags}"), "plain", target, sm
    )


def test_ptxas_options_come_with_the_ptx(build):
    path = build("-fatbin -arch=sm_90 -fmad=false -Xptxas=-O1")
    options = dump_image("ptx", path, "plain", 90, 90).splitlines()[0]
    assert "-O1" in options
    assert "--fmad false" in options


@pytest.mark.parametrize("flag", ["-lineinfo", "-G"])
def test_ptx_recovered_from_a_cubin_assembles_to_the_same_kernels(build, flag, tmp_path):
    cubin = build(f"-cubin -arch=sm_90 {flag}")
    recovered, again = tmp_path / "recovered.ptx", tmp_path / "again.cubin"
    recovered.write_text(dump_image("ptx", cubin, "calling", 90, 90))
    assert recovered.read_text().startswith("// cubin:")
    assert "-arch" not in recovered.read_text().splitlines()[0]
    ptxas = ["ptxas", "-arch=sm_90", recovered, "-o", again]
    # Any assembler reads an old enough version number, and the sample needs nothing newer.
    recovered.write_text(re.sub(r"\.version \S+", ".version 8.0", recovered.read_text()))
    subprocess.run(ptxas, check=True)
    assert set(re.findall(r"^kernel (\w+)", dump_image("list", again), re.M)) == KERNELS
    assert read_limits(again, "bounded", 90)["bounds"] == "256"


@pytest.mark.parametrize(
    ("flags", "kernel", "remedy"),
    [
        ("-cubin -arch=sm_90a", "plain", "CUPY_COMPILE_WITH_PTX=1"),
        (f"-fatbin {SASS_ONLY}", "plain", "-gencode arch=compute_90,code=compute_90"),
        (
            f"-fatbin {SASS_ONLY} -gencode=arch=compute_75,code=compute_75",
            "plain",
            "for compute_75",
        ),
        ("-dlink -arch=sm_90 -rdc=true", "plain", "device linker"),
        ("-fatbin -arch=sm_90a", "helper", "does not define the kernel helper"),
        ("-fatbin -arch=sm_90a", "plai", "does not define the kernel plai"),
    ],
)
def test_refusal_names_the_remedy(build, flags, kernel, remedy):
    assert remedy in get_refusal("ptx", build(flags), kernel, 90, 90)


def test_relocatable_code_is_marked_in_objects_and_static_libraries(build):
    for kind in ("-c", "-lib"):
        found = list_entries(build(f"{kind} -arch=sm_90 -rdc=true"))
        assert {(e.split()[0], e.split()[-1]) for e in found} == {
            ("sm_90", "rdc"),
            ("compute_90", "rdc"),
        }


def test_bare_cubin_knows_its_architecture(build):
    assert list_entries(build("-cubin -arch=sm_90a")) == ["sm_90a plain"]
    assert list_entries(build("-cubin -arch=sm_90 -lineinfo")) == ["sm_90 plain"]


def test_compatibility_and_its_fix(build):
    path = build("-fatbin -arch=sm_80 -Xfatbin=-compress-all")
    verdicts = [dump_image("compatibility", path, sm, 0).split()[0] for sm in (75, 80, 86, 87, 90)]
    assert verdicts == ["no-code", "runs", "runs", "jit", "jit"]
    verdict, contents, fix = dump_image("compatibility", path, 87, 11040).splitlines()
    assert verdict == "too-new"
    assert re.fullmatch(r"machine code for sm_80; PTX \d\.\d for compute_80", contents)
    assert "-arch=sm_87" in fix
    assert "CMAKE_CUDA_ARCHITECTURES=87" in fix
    assert "CUDA 11.4 or older" in fix


@pytest.mark.parametrize(
    "flags", ["-cubin -arch=sm_75", "-fatbin -arch=sm_90a", "-ptx -arch=sm_90"]
)
def test_extent_is_the_whole_file(build, flags):
    path = build(flags)
    assert int(dump_image("extent", path)) == path.stat().st_size + flags.startswith("-ptx")


@pytest.mark.parametrize(
    "flags",
    [
        "-cubin -arch=sm_75",
        "-fatbin -arch=sm_90a",
        "-shared -Xcompiler=-fPIC -cudart=none -arch=sm_90",
    ],
)
@pytest.mark.parametrize("keep", [10, 100, 3000])
def test_truncated_file_gets_one_clear_line(build, flags, keep, tmp_path):
    cut = tmp_path / "cut"
    cut.write_bytes(build(flags).read_bytes()[:keep])
    assert re.fullmatch(r".*cut short.*\n", get_refusal("list", cut))


def test_foreign_file_gets_one_clear_line():
    assert get_refusal("list", __file__).startswith("it is not an executable")
    assert dump_image("list", BUILD / "tests/dump_image") == ""
