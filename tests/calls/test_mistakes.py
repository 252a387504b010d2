"""Each mistake of mistakes.c gives one record, with the user's call name, line and cause."""

import re

import pytest
from guard.guarding import BOARDS, ON_GPU, PROGRAMS, Target, parametrize_targets
from paths import EMULATOR

SIMULATED = [
    Target(f"sim-{name}", f"calls/mistakes-{name}", int(name[-2:]), BOARDS[13], is_portable=True)
    for name in ("shared12", "shared13", "static12", "static13")
]
SHARED = SIMULATED[1]
NVIDIA_RUNTIME = Target("gpu-static13", "calls/mistakes-static-nvidia", 13)
TARGETS = SIMULATED + [NVIDIA_RUNTIME] * bool(ON_GPU)

# case: call, regular expression for the cause, text in the fix
ERRORS = {
    "swapped_upload": (
        "cudaMemcpy",
        "destination is host memory and the source is device .* cudaMemcpyHostToDevice",
        "use cudaMemcpyDeviceToHost",
    ),
    "swapped_download": (
        "cudaMemcpy",
        "source is host memory and the destination is device .* cudaMemcpyDeviceToHost",
        "use cudaMemcpyHostToDevice",
    ),
    "both_host": ("cudaMemcpy", "destination is host memory and the source is host", "cudaMalloc"),
    "invalid_direction": ("cudaMemcpy", "direction 9 is not", "cudaMemcpyDefault"),
    "null_source": ("cudaMemcpy", "source is null$", "allocate"),
    "null_destination": ("cudaMemcpyAsync", "destination is null$", "allocate"),
    "wild_source": ("cudaMemcpy", "source, 0x1230, is not allocated", "allocate"),
    "freed_destination": ("cudaMemcpy", "destination .* 65536 bytes that cudaFree", "last use"),
    "small_destination": ("cudaMemcpy", "destination has only 65536 bytes, 1 too few$", "size"),
    "small_source": ("cudaMemcpy", "source has only 64536 bytes, 1000 too few; it starts", "size"),
    "negative_size": ("cudaMemcpy", "size looks like -4$", "overflow"),
    "memset_host": ("cudaMemset", "destination is host memory, and must be device", "cudaMalloc"),
    "memset_rows": ("cudaMemset2D", "512 too few; with a pitch of 1024, .* 66048", "size"),
    "small_pitch": ("cudaMemcpy2D", "destination pitch is 64 bytes, 192 less", "in bytes"),
    "small_source_pitch": ("cudaMemcpy2D", "source pitch is 64 bytes, 192 less", "in bytes"),
    "too_many_slices": ("cudaMemcpy3D", "destination has only 65536 bytes, 4096 too few", "size"),
    "small_symbol": ("cudaMemcpyToSymbol", "factors has only 8 bytes, 8 too few$", "sizeof"),
    "symbol_offset": ("cudaMemcpyFromSymbol", "4 too few for an offset of 4$", "offset"),
    "symbol_direction": ("cudaMemcpyToSymbol", "destination is a device symbol", "HostToDevice"),
    "symbol_string": ("cudaMemcpyToSymbol", "not a __device__ or __constant__", "not a string"),
    "invalid_device": ("cudaSetDevice", "there is no device 99; this process has", "device"),
    "double_free": ("cudaFree", "double free: cudaFree already freed these 65536", "once"),
    "free_interior": ("cudaFree", "8 bytes into an allocation of 65536", "returned"),
    "free_host": ("cudaFree", "host memory that CUDA has not allocated", "delete"),
    "free_pinned": ("cudaFree", "pinned host memory", "cudaFreeHost"),
    "free_host_of_device": ("cudaFreeHost", "pointer is device memory", "cudaFree"),
    "free_after_reset": ("cudaFree", "a context was reset", "before cudaDeviceReset"),
    "null_event": ("cudaEventRecord", "the event is null", "cudaEventCreate"),
    "unrecorded_event": ("cudaEventElapsedTime", "never recorded", "cudaEventRecord"),
    "texture_on_host": ("cudaCreateTextureObject", "memory is host memory", "cudaMalloc"),
    "texture_address": ("cudaCreateTextureObject", "address must be .* remainder is 4$", "start"),
    "texture_pitch": ("cudaCreateTextureObject", "pitch of 20 .* of 32 bytes", "cudaMallocPitch"),
    "synchronize_in_capture": ("cudaStreamSynchronize", "has invalidated the capture", "before"),
    "allocate_in_capture": ("cudaMalloc", "has invalidated the capture", "cudaMallocAsync"),
    "copy_in_capture": ("cudaMemcpyAsync", "destination is null", "allocate"),
    "unjoined_capture": ("cudaStreamEndCapture", "not joined back", "cudaStreamWaitEvent"),
    "capture_ended_elsewhere": ("cudaStreamEndCapture", "did not begin in this", "end the"),
    "capture_not_begun": ("cudaStreamEndCapture", "not being captured", "BeginCapture"),
    "capture_begun_twice": ("cudaStreamBeginCapture", "already being captured", "EndCapture"),
    "capture_default_stream": ("cudaStreamBeginCapture", "default stream", "cudaStreamCreate"),
    "null_graph": ("cudaGraphLaunch", "the graph is null", "create"),
    "driver_direction": (
        "cuMemcpyHtoD_v2",
        "destination is host .* is cuMemcpyHtoD",
        "cuMemcpyDtoH",
    ),
    "driver_memset": ("cuMemsetD32_v2", "of 262144 bytes .* 196608 too few", "size"),
    "driver_rows": ("cuMemcpy2D_v2", "source has only 65536 bytes, 1024 too few", "size"),
}
NOTES = {
    "register_twice": ("cudaHostRegister", "already pinned", "once"),
    "negative_allocation": ("cudaMalloc", "size looks like -4$", "overflow"),
    "driver_kernel_name": ("cuModuleGetFunction", 'no symbol "kernel"', "mangled"),
    "driver_module_path": ("cuModuleLoad", '"/nonexistent.cubin" cannot be opened', "path"),
}


def check_finding(run, call, cause, fix):
    finding = run.finding
    assert (finding["rule"], finding["call"].removesuffix("_ptds")) == ("call-failed", call)
    assert re.search(cause, finding["cause"]) and fix in finding["fix"], finding
    assert finding["error_code"] == run["call"]["error"]
    assert finding["error_name"].startswith(
        "cudaError" if call.startswith("cuda") else "CUDA_ERROR"
    )
    site = finding["site"]
    assert (site["file"].rpartition("/")[2], site["line"]) == ("mistakes.c", run["call"]["line"])


@parametrize_targets(TARGETS)
@pytest.mark.parametrize("case", ERRORS | NOTES)
def test_mistake_has_its_own_cause(target, case):
    run = target.run_and_compare(case)
    check_finding(run, *(ERRORS | NOTES)[case])
    assert run.finding["level"] == ("error" if case in ERRORS else "info")


@pytest.mark.parametrize(
    "case",
    ["swapped_upload", "too_many_slices", "double_free", "texture_pitch", "unjoined_capture"],
)
def test_driver_hooks_explain_a_runtime_that_is_not_redirected(case):
    run = SIMULATED[3].run(case, redirect="off")
    check_finding(run, *ERRORS[case])


@parametrize_targets(TARGETS)
@pytest.mark.parametrize("case", ["none", "driver_probe"])
def test_success_and_probe_have_no_record(target, case):
    run = target.run_and_compare(case)
    assert (run.findings, run["call"]["error"]) == ([], case == "driver_probe")


@parametrize_targets(TARGETS)
def test_null_operand_names_the_failed_allocation(target):
    allocation, copy = target.run("unchecked_allocation").findings
    assert (allocation["level"], copy["level"]) == ("info", "error")
    assert f"destination is null. Earlier, cudaMalloc of {2**50} bytes failed" in copy["cause"]


@parametrize_targets(TARGETS)
def test_bad_launch_in_a_capture_is_the_only_finding(target):
    assert target.run_and_compare("bad_launch_in_capture").rules == ["block-dim"]


@parametrize_targets(SIMULATED)
def test_later_error_names_the_unreported_call_that_invalidated_the_capture(target):
    finding = target.run(
        "synchronize_in_capture", ignore="call-failed:cudaStreamSynchronize"
    ).finding
    assert (finding["error_code"], finding["kernel"]) == (901, "store_factor(float*)")
    assert "cudaStreamSynchronize invalidated the stream capture" in finding["cause"]


def test_range_that_was_allocated_again_is_not_freed():
    run = SHARED.run("reused_destination")
    assert run["allocation"] == {"is_reused": 1}
    check_finding(run, *ERRORS["small_destination"])


def test_driver_log_belongs_to_the_failed_call():
    assert SHARED.run("double_free").finding["driver_log"] == (
        "The address is not the start of an allocation"
    )
    assert "driver_log" not in SHARED.run("unchecked_allocation").findings[1]
    assert "driver_log" not in SIMULATED[0].derive(CUDASIM_VERSION=12060).run("double_free").finding


@parametrize_targets(SIMULATED + [NVIDIA_RUNTIME] * (not EMULATOR), "13")
def test_runtime_newer_than_the_driver_is_reported_once(target):
    nvidia_env = {"LD_LIBRARY_PATH": PROGRAMS / "calls/old-driver"}
    env = {"CUDASIM_VERSION": 12020} if target.is_simulated else nvidia_env
    finding = target.derive(**env).run_and_compare("none").finding
    assert (finding["call"], finding["level"], finding["error_code"]) == ("cudaMalloc", "error", 35)
    assert re.search(
        r"driver supports CUDA 12\.2, and the program's runtime is 13\.\d$", finding["cause"]
    )
