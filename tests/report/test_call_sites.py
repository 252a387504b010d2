"""The user's line, found on stacks that nvcc, NVIDIA's static runtime and Python really make."""

import os
import re
import sys

import pytest
from paths import EMULATOR, ROOT
from reporting import HOST, PROGRAMS, collect_findings, parse_records, run_host, run_process

native = pytest.mark.skipif(bool(EMULATOR), reason="needs nvcc and Python for this processor")
SOURCE = (ROOT / "tests/report/sites.cu").read_text().splitlines()
KERNELS = {
    "run_plain": "_Z5plainPf",
    "run_unmangled": "unmangled",
    "run_file_local": "_Z10file_localPf",
    "run_generic": "_ZN5maths7genericIfLi3EEEvPT_",
    "run_anonymous": "_ZN40_GLOBAL__N__0123abcd_8_sites_cu_0123abcd9anonymousEPf",
    "overloaded": "_Z10overloadedPf",
    "cudaAddVectors": "_Z5plainPf",
    "run_api": "_Z5plainPf",
    "run_extended": "_Z5plainPf",
    "run_allocation": "",
}
# More interpreters to try, separated by colons.
PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]


def get_site(program, function):
    return collect_findings([function], program=program, env={"PROBE_KERNEL": KERNELS[function]})[
        0
    ]["site"]


@native
@pytest.mark.parametrize("build", ["O0", "O0-g", "O2", "O2-g"])
@pytest.mark.parametrize("function", KERNELS)
def test_site_is_the_users_call(build, function):
    site = get_site(PROGRAMS / f"sites-{build}", function)
    assert (site["function"], site["module"]) == (f"{function}()", f"sites-{build}")
    if build.endswith("g"):
        assert site["file"].endswith("sites.cu")
        assert SOURCE[site["line"] - 1].startswith(f"LAUNCH({function},")
    else:
        assert "file" not in site


@native
@pytest.mark.parametrize("build", ["O0-g", "O2-g"])
@pytest.mark.parametrize("function", ["run_plain", "run_generic", "run_allocation"])
def test_stripped_program_lists_offsets_that_include_the_users(build, function, tmp_path):
    program = PROGRAMS / f"sites-{build}"
    run_process(["strip", program, "-o", tmp_path / "app"])
    site = get_site(tmp_path / "app", function)
    assert "function" not in site
    assert f"app+{get_site(program, function)['offset']}" in [
        f"app+{site['offset']}",
        *site["callers"],
    ]


@native
@pytest.mark.parametrize("build", ["O0", "O2"])
@pytest.mark.parametrize("function", KERNELS)
def test_site_in_a_stripped_program_is_the_users_frame(build, function, tmp_path):
    program = PROGRAMS / f"sites-{build}"
    run_process(["strip", program, "-o", tmp_path / "app"])
    site, expected = get_site(tmp_path / "app", function), get_site(program, function)
    assert site["build_id"] == expected["build_id"]
    if build == "O0" and function in ("run_api", "run_extended", "run_allocation"):
        # A template from cuda_runtime.h that is not inlined looks like the user's own wrapper.
        assert f"app+{expected['offset']}" in site["callers"][:2]
    else:
        assert site["offset"] == expected["offset"]


@native
@pytest.mark.parametrize("build", ["O0", "O0-g", "O2", "O2-g"])
def test_stub_is_skipped_in_a_finding_about_another_kernel(build):
    program = PROGRAMS / f"sites-{build}"
    (finding,) = collect_findings(["run_plain"], program=program, env={"PROBE_KERNEL": "earlier"})
    assert finding["site"]["function"] == "run_plain()"


def test_offset_is_what_addr2line_takes():
    site = collect_findings("fail")[0]["site"]
    assert (
        f"sample.h:{site['line']}" in run_process(["addr2line", "-e", HOST, site["offset"]]).stdout
    )


@native
def test_text_without_lines_and_without_symbols(tmp_path):
    run_process(["strip", "--strip-debug", HOST, "-o", tmp_path / "named"])
    run_process(["strip", HOST, "-o", tmp_path / "stripped"])
    assert re.search(
        r"at      \w+ \(named\+0x\w+\)\n", run_host("fail", program=tmp_path / "named").stderr
    )
    assert re.search(
        r"at      stripped\+0x\w+\n  from    stripped\+0x",
        run_host("fail", program=tmp_path / "stripped").stderr,
    )


def get_python_sites(python, directory, script, name="train.py"):
    """Runs a script whose `framework.launch()` fails with the GIL released, as ctypes does it."""
    packages = directory / "site-packages"
    packages.mkdir()
    (packages / "framework.py").write_text(
        f"import ctypes\nprobe = ctypes.CDLL({str(PROGRAMS / 'libprobe.so')!r})\n"
        "def launch():\n    probe.probe_fail()\n"
        "def repeat():\n    probe.probe_repeat()\n"
    )
    (directory / name).write_text("import framework\n" + script)
    settings = ["CUDAGUARD_FORMAT=json", f"PYTHONPATH={packages}", "LC_ALL=C.UTF-8"]
    return [
        r.get("site", {}).get("python")
        for r in parse_records(run_process(["env", *settings, python, directory / name]).stderr)
    ]


@native
@pytest.mark.parametrize("python", PYTHONS)
def test_python_line_is_the_users(python, tmp_path):
    name = 'mod\u00e8le \u6a21\U0001f600 "a".py'
    script = (
        "def step():\n    yield framework.launch()\nlist(map(list, [step()]))\nframework.launch()\n"
    )
    assert get_python_sites(python, tmp_path, script, name) == [
        {"function": "step", "file": str(tmp_path / name), "line": 3},
        {"function": "<module>", "file": str(tmp_path / name), "line": 5},
    ]


@native
@pytest.mark.parametrize("python", PYTHONS)
def test_python_line_is_right_when_code_objects_reuse_addresses(python, tmp_path):
    script = "for i in range(12):\n    exec('0\\n' * (i % 2) + '\\n' * i + 'framework.launch()')\n"
    lines = [site["line"] for site in get_python_sites(python, tmp_path, script)]
    assert lines == [i % 2 + i + 1 for i in range(12)]


@native
@pytest.mark.parametrize("python", PYTHONS)
def test_each_python_line_has_its_own_series(python, tmp_path):
    script = "for _ in range(100):\n    framework.repeat()\n    framework.repeat()\n"
    lines = [site["line"] for site in get_python_sites(python, tmp_path, script)]
    assert lines == [3, 4] * 3  # at counts of 1, 10 and 100


@native
@pytest.mark.parametrize("python", PYTHONS)
def test_python_line_while_other_threads_hold_the_gil(python, tmp_path):
    script = (
        "import gc, threading\n"
        "def work():\n    gc.collect(); framework.launch(); [[i] for i in range(99999)]\n"
        "threads = [threading.Thread(target=work) for _ in range(8)]\n"
        "[t.start() for t in threads]\n"
    )
    assert {site["line"] for site in get_python_sites(python, tmp_path, script)} == {4}


@native
@pytest.mark.parametrize("python", PYTHONS)
def test_no_python_line_outside_the_interpreter(python, tmp_path):
    script = (
        "import ctypes\nlibc, thread = ctypes.CDLL(None), ctypes.c_ulong()\n"
        "libc.pthread_create(ctypes.byref(thread), None, framework.probe.probe_fail, None)\n"
        "libc.pthread_join(thread, None)\n"
        "libc.on_exit(framework.probe.probe_fail, None)\n"
    )
    assert get_python_sites(python, tmp_path, script) == [None, None]
