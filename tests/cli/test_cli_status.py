"""`status`."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from command_runner import get_json_output, get_usage_error, run_command
from guarded_host import get_host_argv
from paths import COMMAND, EMULATOR


@contextlib.contextmanager
def start_host(*steps, **settings):
    """Yields the process when it has reached its first `wait`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(get_host_argv(*steps, **settings), bufsize=0, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process


def resume_process(process):
    process.stdin.write(b"\n")
    assert process.stdout.readline() == b"ready\n"


def test_counts_are_exact_while_the_process_runs():
    with start_host("legal=7", "fail=99", "wait", "fail=2", "wait") as process:
        status = get_json_output("status", process.pid)
        (row,) = status["findings"]
        assert (row["rule"], row["kernel"], row["count"]) == ("block-threads", "fill", 99)
        assert "host.c:" in row["site"] and "is_lower_bound" not in row
        assert (status["launches"], status["failed"], status["repaired"]) == (106, 99, 0)
        resume_process(process)
        text = run_command("status", f" {process.pid}\r").stdout
        assert re.search(r"^ +101 +0 +block-threads +fill ", text, re.M)
        assert text.endswith("\n108 launches: 101 failed, 0 repaired.\n")
    assert process.returncode == 0


def test_prometheus_counters_do_not_depend_on_the_log(tmp_path):
    with start_host("fail=12", "wait", "fail=1", "wait", log=tmp_path / "log") as process:
        (tmp_path / "log").unlink()
        resume_process(process)
        metrics = run_command("status", "--format", "prometheus", process.pid).stdout
    assert re.search(r'^cudaguard_findings_total\{rule="block-threads",.*\} 13$', metrics, re.M)
    assert "\ncudaguard_launches_total 13\n" in metrics


@pytest.mark.skipif(bool(EMULATOR), reason="qemu has threads of its own")
def test_host_has_no_additional_thread_or_socket():
    with start_host("fail=1", "wait") as process:
        run_command("status", process.pid)
        directory = Path(f"/proc/{process.pid}")
        assert len(list((directory / "task").iterdir())) == 1
        assert not any("socket" in os.readlink(path) for path in (directory / "fd").iterdir())


@pytest.mark.skipif(bool(EMULATOR) or os.getuid() != 0, reason="it runs the command as nobody")
def test_another_user_is_refused():
    with start_host("fail=1", "wait") as process, tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        options = {"program": shutil.copy(COMMAND, directory), "user": 65534, "group": 65534}
        assert "permission" in get_usage_error("status", process.pid, **options).lower()


def test_process_without_a_status():
    assert "not a process id" in get_usage_error("status", "robot")
    assert re.search("no (such )?process", get_usage_error("status", 2**31 - 1))
    assert "not loaded" in get_usage_error("status", os.getpid())
    with start_host("wait") as process:
        assert "not used CUDA" in get_usage_error("status", process.pid)
