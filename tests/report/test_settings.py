"""The variables, as a process meets them."""

import os
import re
import shutil

import pytest
from paths import EMULATOR, ROOT
from reporting import (
    HOST,
    collect_findings,
    make_host_command,
    parse_records,
    run_host,
    run_process,
)


def test_values_as_people_type_them():
    done = run_host("start clamp finish", format=' "JSON"\r', level="Warn ", sync="Yes", repair="")
    assert [r["level"] for r in parse_records(done.stderr) if r["event"] != "exit"] == ["warning"]


def test_bad_value_gets_one_message_and_the_default():
    assert run_host("start finish", level="loud\x1b").stderr == (
        'cudaguard: ignoring CUDAGUARD_LEVEL="loud\\x1b": '
        "the choices are error, warning, info, trace (using info)\n"
        "cudaguard: summary: 2 launches, 0 failed, 0 repaired\n"
    )


@pytest.mark.parametrize("name", ["CUDAGUARD_REPIAR", "cudaguard_repair", "CUDA_GUARD_REPAIR"])
def test_misspelt_name_gets_one_message(name):
    (line,) = run_host("start", env={name: "retile"}).stderr.splitlines()
    assert f"ignoring {name}: no such setting (did you mean CUDAGUARD_REPAIR?)" in line


def test_every_setting_is_documented():
    names = set(re.findall(r"CUDAGUARD_\w+", run_host("start", x="1").stderr)) - {"CUDAGUARD_X"}
    table = re.findall(r"(?m)^\| `(CUDAGUARD_\w+)`", (ROOT / "docs/settings.md").read_text())
    assert names == set(table)


@pytest.mark.parametrize(
    ("ignore", "left"),
    [
        ("Block_Threads", ["call-failed", "kernel-fault"]),
        ("block-threads:matrix*, call-failed:cudaMalloc", ["kernel-fault"]),
        ("*:matrixMultiply(float *, float *, float *, int),kernel-fault", ["call-failed"]),
        (
            "block-threads:other,call-failed:cudaMemcpy",
            ["block-threads", "call-failed", "kernel-fault"],
        ),
    ],
)
def test_ignore(ignore, left):
    assert [
        r["rule"] for r in collect_findings("start fail allocation fault finish", ignore=ignore)
    ] == left


@pytest.mark.skipif(bool(EMULATOR) or os.getuid() != 0, reason="needs root, and no emulator")
def test_set_uid_host_ignores_the_settings(tmp_path):
    program = shutil.copy(HOST, tmp_path)
    shutil.chown(program, "nobody")
    os.chmod(program, 0o4755)
    settings = {"log": tmp_path / "log", "format": "json", "on_error": "abort", "typo": "1"}
    done = run_process(make_host_command("secure start fail", program, **settings))
    assert done.stdout == "1\n"
    assert done.stderr.startswith("cudaguard: error[block-threads]")
