"""`inspect`."""

import os
import pty
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from command_runner import get_json_output, get_usage_error, run_command
from paths import BUILD, COMMAND, make_command_line
from tool_cache import run_tool

SAMPLES = BUILD / "tests/cli/samples"
TOOLKIT = Path(os.path.realpath(shutil.which("nvcc") or "/")).parent.parent
CUOBJDUMP = os.environ.get("CUOBJDUMP") or shutil.which("cuobjdump")


def get_kernels(sample, *options, **expected):
    listing = get_json_output("inspect", SAMPLES / sample, *options, **expected)
    return {re.search(r"(\w+)(<|\(|$)", k["name"])[1]: k for k in listing["kernels"]}


def get_inspect_resources(path):
    return Counter(
        (kernel["symbol"], code["architecture"].rstrip("af"), code["registers"])
        + (code["stack_bytes"], code["shared_bytes"] + code["reserved_shared_bytes"])
        for kernel in get_json_output("inspect", path, "--retile", "off")["kernels"]
        for code in kernel["code"]
        if "registers" in code
    )


def get_cuobjdump_resources(path, architecture):
    dump = run_tool(CUOBJDUMP, "--dump-resource-usage", path)
    found = Counter()
    pattern = r"^arch = (sm_\d+)|^ Function (\S+):\n +REG:(\d+) STACK:(\w+) SHARED:(\d+)(.*)"
    for named, symbol, registers, stack, shared, rest in re.findall(pattern, dump, re.M):
        architecture = named or architecture
        if "CONSTANT[0]" in rest:  # the parameters' bank, which device functions lack
            size = int(stack) if stack.isdigit() else 0
            found[symbol, architecture, int(registers), size, int(shared)] += 1
    return found


@pytest.mark.skipif(not CUOBJDUMP, reason="cuobjdump is neither on PATH nor in $CUOBJDUMP")
@pytest.mark.parametrize(
    "path",
    [SAMPLES / name for name in ("program", "no-ptx.so", "two.fatbin", "one.cubin")]
    + [TOOLKIT / "lib64" / name for name in ("libcublas.so", "libcublasLt.so")],
    ids=lambda path: path.name,
)
def test_agrees_with_cuobjdump(path):
    if path.parent != SAMPLES and not path.exists():
        pytest.skip(f"the toolkit has no {path.name}")
    expected = get_cuobjdump_resources(path, "sm_87")
    assert len(expected) >= 4
    assert get_inspect_resources(path) == expected


def test_limits_of_each_kernel():
    found = get_kernels("one.cubin")
    assert found["bounded"]["name"] == "void bounded<1000>(int*)"
    plain, bounded, high_register_kernel = (
        found[name]["code"][0] for name in ("plain", "bounded", "high_register_kernel")
    )
    assert (plain["architecture"], plain["largest_block"]) == ("sm_87", 1024)
    assert (bounded["shared_bytes"], bounded["largest_block"]) == (4000, 128)
    assert high_register_kernel["registers"] > 100
    launch = (
        "check",
        "--device",
        "orin",
        "--grid",
        1,
        "--registers",
        high_register_kernel["registers"],
    )
    run_command(*launch, "--block", high_register_kernel["largest_block"])
    run_command(*launch, "--block", high_register_kernel["largest_block"] + 1, status=1)


@pytest.mark.parametrize(
    ("sample", "device", "code"),
    [
        ("program", "t4", "sm_75"),
        ("program", "orin", "compute_75"),
        ("program", "xavier", None),
        ("no-ptx.so", "rtx-40", "sm_80"),
        ("no-ptx.so", "orin", "sm_87"),
        ("no-ptx.so", "h100", None),
        ("two.fatbin", "h100", "sm_90"),
        ("one.ptx", "b200", "compute_75"),
    ],
)
def test_which_code_a_device_runs(sample, device, code):
    found = get_kernels(sample, "--device", device, status=0 if code else 1)
    assert [kernel["runs_as"] for kernel in found.values()] == [code] * 4


def test_file_that_does_not_run_gets_the_fix():
    text = run_command("inspect", SAMPLES / "program", "--device", "nano", status=1).stdout
    assert "On Jetson Nano (sm_53), no kernel runs; 4 without code for sm_53." in text
    assert "with the toolkit of CUDA 10.2 or older, rebuild with nvcc -arch=sm_53" in text
    assert "the device's last JetPack has CUDA 10.2" in text


def test_ptx_too_new_for_a_profile_does_not_advise_a_driver(tmp_path):
    (tmp_path / "k.ptx").write_text(".version 8.5\n.target sm_52\n.entry k() { ret; }\n")
    device = get_json_output("inspect", tmp_path / "k.ptx", "--device", "xavier", status=1)[
        "device"
    ]
    assert "too new for CUDA 11.4" in device["summary"]
    assert "-arch=sm_72" in device["fix"] and "driver" not in device["fix"]


def test_retiling_dry_run():
    found = get_kernels("program", "--device", "t4")
    assert found["plain"]["retile"] == dict.fromkeys(
        ("blocks", "block_dimensions", "grids"), {"works": True}
    )
    assert "__launch_bounds__" in found["bounded"]["retile"]["blocks"]["refusal"]
    assert found["bounded"]["retile"]["grids"]["works"]
    assert "pointer" in found["indirect"]["retile"]["grids"]["refusal"]
    assert "code=compute_87" in get_kernels("no-ptx.so")["plain"]["retile"]["blocks"]["refusal"]


def test_retiling_of_a_large_file_is_tried_on_request(tmp_path):
    large = tmp_path / "large.fatbin"
    large.write_bytes((SAMPLES / "two.fatbin").read_bytes() * 251)
    assert "Retiling was not tried" in run_command("inspect", large).stdout
    for options in (("--retile", "on"), ("--kernel", "plain")):
        assert all("retile" in k for k in get_json_output("inspect", large, *options)["kernels"])


def test_one_kernel_as_text():
    lines = run_command(
        "inspect", SAMPLES / "program", "--kernel", "plain", "--device", "t4"
    ).stdout
    assert re.search(
        r"\n\nplain\(int\*\)\n"
        r"\* sm_75 +\d+ registers, 0 bytes shared, 0 bytes stack, largest block 1024\n"
        r"  compute_75   PTX \d+\.\d\n"
        r"  retile       yes\n$",
        lines,
    )
    assert "no kernel matches" in get_usage_error(
        "inspect", SAMPLES / "program", "--kernel", "none"
    )


@pytest.mark.parametrize("sample", ["program", "two.fatbin", "one.cubin"])
@pytest.mark.parametrize("fraction", [0.001, 0.5, 0.9])
def test_truncated_file(sample, fraction, tmp_path):
    data = (SAMPLES / sample).read_bytes()
    (tmp_path / "cut").write_bytes(data[: max(int(len(data) * fraction), 20)])
    assert re.search("cut short|damaged", get_usage_error("inspect", tmp_path / "cut"))


def test_unsupported_files(tmp_path):
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    assert "it is not an executable" in get_usage_error("inspect", __file__)
    assert "no CUDA code" in get_usage_error("inspect", "/bin/sh")
    assert "empty" in get_usage_error("inspect", tmp_path / "empty")
    assert "not a regular file" in get_usage_error("inspect", tmp_path / "pipe")
    assert "no CUDA code" in get_usage_error("inspect", tmp_path)
    assert "No such file" in get_usage_error("inspect", tmp_path / "absent")


def test_progress_shows_only_on_a_terminal(tmp_path):
    large = tmp_path / "large.fatbin"
    large.write_bytes((SAMPLES / "two.fatbin").read_bytes() * 2000)
    assert run_command("inspect", large).stderr == ""
    controller, terminal = pty.openpty()
    argv = make_command_line(COMMAND, "inspect", large)
    subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=terminal, timeout=300, check=True)
    os.close(terminal)
    assert re.fullmatch(rb"(\rread \d+ of 2000 modules)+\r +\r", os.read(controller, 65536))
    os.close(controller)
