"""Separately compiled programs. tests/differential checks the results of their kernels."""

import json
import subprocess

import pytest
from paths import BUILD, EMULATOR, LIBRARY, make_command_line
from retiling import inspect_kernel, retile_kernel

CALLER = """
__device__ int get_value();
extern "C" __global__ void calls(int *out) { out[threadIdx.x] = get_value(); }
extern "C" __global__ void plain(int *out) { out[threadIdx.x] = 1; }
"""
CALLEE = "__device__ int get_value() { return threadIdx.y; }"
SASS_ONLY = "-gencode=arch=compute_90,code=sm_90"


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    """Returns a function that links the caller with a callee compiled with `flags`."""
    directory = tmp_path_factory.mktemp("linking")

    def run_nvcc(arguments):
        subprocess.run(["nvcc", "-rdc=true", *arguments.split()], cwd=directory, check=True)

    def link_with(flags):
        run_nvcc(f"-c {flags} callee.cu")
        run_nvcc(
            "-shared -cudart=shared -arch=sm_90 -Xcompiler=-fPIC caller.o callee.o -o linked.so"
        )
        return directory / "linked.so"

    (directory / "caller.cu").write_text(CALLER)
    (directory / "callee.cu").write_text(CALLEE)
    run_nvcc("-c -arch=sm_90 -Xcompiler=-fPIC caller.cu")
    return lambda flags: link_with(f"{flags} -Xcompiler=-fPIC")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("-arch=sm_90", None),
        (SASS_ONLY, "whose PTX was not found"),
        ("-arch=sm_90 -Xptxas=--fmad=false", "different -fmad"),
    ],
)
def test_inspect_agrees_with_the_retiler(link, flags, reason):
    library = link(flags)
    outcomes = {
        name: inspect_kernel(library, name)["retile"]["blocks"] for name in ("calls", "plain")
    }
    ptx, refusal = retile_kernel(library, "calls", "2048")
    assert reason in refusal if reason else ".func" in ptx
    assert outcomes["calls"]["works"] == (not reason)
    assert outcomes["plain"]["works"], "it uses nothing of the other file"


MAIN = """
int main() {
  calls<<<1, dim3(64, 64)>>>(nullptr);
  return cudaGetLastError();
}
"""


@pytest.fixture(scope="module")
def linked_objects(tmp_path_factory):
    directory = tmp_path_factory.mktemp("program")
    (directory / "main.cu").write_text(CALLER + MAIN)
    (directory / "callee.cu").write_text(CALLEE)
    for arguments in ("-dc main.cu callee.cu", "-dlink main.o callee.o -o link.o"):
        argv = ["nvcc", "-arch=sm_90", "-Xcompiler=-D__NV_LEGACY_LAUNCH", *arguments.split()]
        subprocess.run(argv, cwd=directory, check=True)
    return [directory / name for name in ("main.o", "callee.o", "link.o")]


@pytest.mark.skipif(bool(EMULATOR), reason="nvcc builds objects only for this processor")
@pytest.mark.parametrize("runtime", [11, 13])
def test_library_finds_the_ptx_of_a_linked_program(linked_objects, runtime, tmp_path):
    """Runtime 11 loads its images by a private call, so the library searches for them."""
    program, simulator = tmp_path / "program", BUILD / "sim"
    libraries = [f"-L{simulator}", f"-lcudart{runtime}", "-lstdc++"]
    subprocess.run(["cc", *linked_objects, *libraries, "-o", program], check=True)
    env = {"LD_PRELOAD": LIBRARY, "LD_LIBRARY_PATH": simulator, "CUDASIM_EXECUTE": 0}
    env |= {"CUDAGUARD_REPAIR": "retile", "CUDAGUARD_FORMAT": "json"}
    process = subprocess.run(make_command_line(program, env=env), capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stderr.splitlines()[0])["action"] == "retiled"
