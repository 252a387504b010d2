"""Calls to a static runtime are redirected where that is certain, and fall back where it is not."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from paths import BUILD, COMMAND, EMULATOR, LIBRARY, ROOT, make_command_line

sys.path.insert(0, str(ROOT / "tests/guard"))

from guarding import CLEAN, INHERITED_ENV, SIMULATED

PROGRAMS = BUILD / "tests/redirect"
STRIP = "aarch64-linux-gnu-strip" if EMULATOR else "strip"
STATIC12 = SIMULATED["static12"]
ILLEGAL_LAUNCH = "kernel=ids block=64,64 launch"
DIRECT_VARIANTS = ["O2", "O0", "lto", "no-pie", "no-unwind", "decoys"]
POINTER_VARIANTS = ["variable", "variable-no-pie", "table", "table-no-pie"]
# Only x86-64 linkers relax a call through the GOT to a direct call.
(POINTER_VARIANTS if EMULATOR else DIRECT_VARIANTS).append("no-plt")
native = pytest.mark.skipif(bool(EMULATOR), reason="does not run under emulation")


def get_launcher(variant):
    return STATIC12.derive(program=PROGRAMS / f"launcher-{variant}")


def strip_copy(path, directory):
    subprocess.run([STRIP, path, "-o", directory / path.name], check=True)
    return directory / path.name


def run_doctor(program, **env):
    argv = make_command_line(COMMAND, "doctor", "--format", "json", program, env=STATIC12.env | env)
    process = subprocess.run(argv, env=INHERITED_ENV, capture_output=True, check=False)
    return {check["topic"]: check for check in json.loads(process.stdout)["checks"]}


def check_fallback(target, reason, script=""):
    """CUPTI reports the launch; without CUPTI, a blind spot gives `reason`."""
    run = target.run_and_compare(script)
    assert (run.rules, run.totals) == (["block-threads"], (1, 1, 0))
    assert "writable_code=0 has_cupti=1" in run.stderr
    finding = target.run_and_compare(script, cupti="off").finding
    assert finding["rule"] == "blind-spot" and reason in finding["cause"]


@pytest.mark.parametrize("variant", DIRECT_VARIANTS)
def test_launch_is_reported_and_repaired_without_cupti(variant):
    run = get_launcher(variant).run_and_compare("")
    assert (run.rules, run.totals, run["launch"]["error"]) == (["block-threads"], (1, 1, 0), 9)
    assert run.stderr == "writable_code=0 has_cupti=0\n"
    assert variant == "no-unwind" or run.finding["site"]["file"].endswith("launcher.c")
    assert get_launcher(variant).run("", repair="retile")["launch"]["error"] == 0


@pytest.mark.parametrize("variant", POINTER_VARIANTS)
def test_launch_through_a_pointer_falls_back(variant):
    check_fallback(get_launcher(variant), "through a pointer")


def test_unidentified_runtime_falls_back(tmp_path):
    """The simulated runtime has no name strings."""
    stripped = strip_copy(PROGRAMS / "launcher-O2", tmp_path)
    check_fallback(STATIC12.derive(program=stripped), "not identified")


def test_call_outside_every_known_function_falls_back(tmp_path):
    objcopy = STRIP.replace("strip", "objcopy")
    options = ["--wildcard", "--strip-symbol=make_user_launch*", PROGRAMS / "launcher-no-unwind"]
    subprocess.run([objcopy, *options, tmp_path / "app"], check=True)
    check_fallback(STATIC12.derive(program=tmp_path / "app"), "boundaries are unknown")


@pytest.mark.parametrize("value", ["off", " OFF\r"])
def test_setting_disables_redirection(value):
    check_fallback(get_launcher("O2").derive(CUDAGUARD_REDIRECT=value), "CUDAGUARD_REDIRECT is off")


@native
@pytest.mark.parametrize(
    ("mode", "reason"), [("all", "executable memory"), ("writable", "writing")]
)
def test_denied_write_falls_back(mode, reason):
    target = STATIC12.derive(program=PROGRAMS / "deny_code_writes")
    check_fallback(target, f"denies {reason}", f"{mode} {PROGRAMS}/launcher-O2")


@native
def test_runtime_13_reports_a_blind_spot_if_redirection_is_denied():
    target = SIMULATED["static13"].derive(program=PROGRAMS / "deny_code_writes")
    run = target.run_and_compare(f"all {BUILD}/testkernels/static13 {ILLEGAL_LAUNCH}")
    assert run.rules == ["blind-spot", "block-threads"]
    assert run.findings[0]["level"] == "info" and "denies" in run.findings[0]["cause"]


@native
def test_missing_decoder_falls_back(tmp_path):
    for soname in ("libZydis.so.4.0", "libZydis.so.4.1"):
        (tmp_path / soname).touch()
    library_path = f"{tmp_path}:{STATIC12.env['LD_LIBRARY_PATH']}"
    target = get_launcher("O2").derive(
        LD_PRELOAD=shutil.copy(LIBRARY, tmp_path), LD_LIBRARY_PATH=library_path
    )
    finding = target.run("", cupti="off").finding
    assert finding["rule"] == "blind-spot" and "libZydis" in finding["cause"]
    assert target.run("").rules == ["block-threads"]


@pytest.mark.parametrize("is_stripped", [False, True])
@pytest.mark.parametrize(
    "variant",
    ["O2", "lto", "no-pie", "plugin.so", *([] if EMULATOR else ["no-plt", "gold", "lld"])],
)
def test_call_into_nvidias_runtime(variant, is_stripped, tmp_path):
    """Without a usable driver, the runtime fails the call by itself."""
    (tmp_path / "libcuda.so.1").touch()
    program = PROGRAMS / f"nvidia-{variant}"
    program = strip_copy(program, tmp_path) if is_stripped else program
    program, script = ("host", f"local {program}") if variant == "plugin.so" else (program, "")
    target = STATIC12.derive(program=program, LD_LIBRARY_PATH=tmp_path)
    run = target.run_and_compare(script)
    assert (run.finding["call"], run.finding["error_code"], run["call"]["error"]) == (
        ("cudaSetDevice", 35, 35)
    )
    assert run.finding["site"]["module"] == f"nvidia-{variant}"
    assert is_stripped or run.finding["site"]["line"] == 10
    assert not target.run(script, redirect="off").findings


def test_each_plugin_keeps_its_own_runtime(tmp_path):
    plugins = [shutil.copy(BUILD / "testkernels/static12.so", tmp_path / f"{i}.so") for i in "ab"]
    script = " -- ".join(f"local {plugin} {ILLEGAL_LAUNCH}" for plugin in plugins * 2)
    run = STATIC12.derive(program="host").run(script, cupti="off", repair="retile")
    assert (run.parse_lines("launch"), run.totals) == ([CLEAN] * 4, (4, 0, 4))


@native
def test_program_started_through_the_loader():
    target = STATIC12.derive(program="/lib64/ld-linux-x86-64.so.2")
    assert target.run(f"{PROGRAMS}/launcher-O2", cupti="off").rules == ["block-threads"]


def test_library_that_is_initialized_before_cudaguard():
    plugin = BUILD / "testkernels/static12.so"
    host = STATIC12.derive(program="host", LD_PRELOAD=f"{LIBRARY}:{plugin}")
    assert host.run(f"local {plugin} {ILLEGAL_LAUNCH}", cupti="off").rules == ["block-threads"]


def test_deep_bound_plugin_keeps_its_error():
    script = f"deep {BUILD}/testkernels/static12.so {ILLEGAL_LAUNCH} last"
    run = STATIC12.derive(program="host").run_and_compare(script)
    assert (run.rules, run["last"]["error"]) == (["block-threads"], 9)


def get_growth_kib(run):
    before, after = run.parse_lines("process")
    return after["resident_kib"] - before["resident_kib"]


@native
def test_reloading_a_plugin_frees_its_trampolines():
    load = f"transient {BUILD}/testkernels/static12.so"
    script = " -- ".join([f"{load} process", *[load] * 300, f"{load} process {ILLEGAL_LAUNCH}"])
    host = STATIC12.derive(program="host")
    guarded, plain = host.run(script, cupti="off"), host.run(script, guarded=False)
    assert guarded.rules == ["block-threads"]
    assert get_growth_kib(guarded) - get_growth_kib(plain) < 600  # a page each would be 1,200


@native
def test_gprof(tmp_path):
    run = get_launcher("gprof").derive(GMON_OUT_PREFIX=tmp_path / "gmon").run("", cupti="off")
    argv = ["gprof", "--brief", PROGRAMS / "launcher-gprof", *tmp_path.glob("gmon.*")]
    assert run.rules == ["block-threads"]
    assert "make_user_launch" in subprocess.check_output(argv, text=True)


@native
def test_valgrind():
    target = STATIC12.derive(program="/usr/bin/valgrind")
    script = f"--quiet --error-exitcode=1 {PROGRAMS}/launcher-O2"
    assert target.run(script, cupti="off").rules == ["block-threads"]


def run_gdb(*commands):
    settings = STATIC12.env | {"LD_PRELOAD": LIBRARY, "CUDAGUARD_CUPTI": "off"}
    wrapper = "set exec-wrapper env " + " ".join(f"{k}={v}" for k, v in settings.items())
    options = [word for command in (wrapper, *commands) for word in ("-ex", command)]
    argv = ["gdb", "--nx", "--batch", *options, PROGRAMS / "launcher-O0"]
    return subprocess.check_output(argv, env=INHERITED_ENV, stderr=subprocess.STDOUT, text=True)


@native
def test_gdb_unwinds_through_the_hook():
    output = run_gdb(
        "break main", "run", "break cuMemAlloc_v2", "continue", "backtrace", "delete", "continue"
    )
    assert re.search(r"#\d+ .* in cudaMalloc .*#\d+ .* in main ", output, re.DOTALL)
    assert "error[block-threads]" in output


@native
def test_breakpoint_on_a_call_site_is_left_alone():
    listing = subprocess.check_output(["objdump", "-d", PROGRAMS / "launcher-O0"], text=True)
    start, site = re.search(
        r"(?s)(\w+) <make_user_launch>:.*?(\w+):[^\n]*call[^\n]*<cudaLaunchKernel>", listing
    ).groups()
    output = run_gdb(f"break *make_user_launch+{int(site, 16) - int(start, 16)}", "run", "continue")
    assert "Breakpoint 1, " in output and "launch error=9" in output
    assert "holds a breakpoint" in output


def test_doctor_predicts_the_method():
    program = PROGRAMS / "nvidia-O2"
    checks = run_doctor(program, CUDAGUARD_CUPTI="off")
    assert "by redirecting its calls" in checks["launches"]["detail"] and "redirect" not in checks
    checks = run_doctor(program, CUDAGUARD_REDIRECT="off")
    assert re.search("through (CUPTI|the driver)", checks["launches"]["detail"])
    assert "CUDAGUARD_REDIRECT is off" in checks["redirect"]["detail"]
