"""Records and counts survive each way in which a process can end."""

import json
import shutil
import signal

import pytest
from paths import COMMAND, make_command_line
from reporting import PROGRAMS, make_launcher_command, parse_records, run_process, sum_counts

EXITS = ["exit", "_exit", "_Exit", "quick_exit"]
INHERITING_EXECS = ["execl", "execlp", "execv", "execvp"]
OTHER_EXECS = ["execle", "execve", "execvpe", "fexecve"]


def run_launcher(steps, directory, status=0, **settings):
    log = directory / "log"
    log.unlink(missing_ok=True)
    done = run_process(make_launcher_command(steps, log=log, **settings), status, cwd=directory)
    return done.stdout, parse_records(log.read_text())


@pytest.mark.parametrize("method", [*EXITS, "abort", "assert"])
def test_count_and_summary_are_exact(method, tmp_path):
    status = 0 if method in EXITS else -signal.SIGABRT
    _, log = run_launcher(f"fail=9999 {method}", tmp_path, status)
    assert (sum_counts(log), log[-1]["failed"]) == (9999, 9999)


@pytest.mark.parametrize("method", INHERITING_EXECS + OTHER_EXECS)
def test_exec_writes_the_counts_and_passes_its_arguments(method, tmp_path):
    output, log = run_launcher(f"fail=9999 {method}", tmp_path)
    assert (sum_counts(log), log[-1]["failed"]) == (9999, 9999)
    assert output == f"argument {'inherited' if method in INHERITING_EXECS else 'given'}\n"


def test_counts_continue_after_a_failed_exec(tmp_path):
    _, log = run_launcher("fail=5 exec_missing exec_missing fail=200", tmp_path)
    assert sum_counts(log) == 205
    assert [r["failed"] for r in log if r["event"] == "summary"] == [5, 205]


@pytest.mark.parametrize("method", EXITS)
@pytest.mark.parametrize(("own_status", "expected"), [(0, 3), (5, 5)])
def test_exit_code_replaces_only_a_status_of_zero(method, own_status, expected, tmp_path):
    run_launcher(f"fail=1 {method}={own_status}", tmp_path, expected, exit_code=3)


def test_abort_on_error_writes_no_summary_that_omits_the_error(tmp_path):
    _, log = run_launcher("fail=1", tmp_path, -signal.SIGABRT, on_error="abort")
    assert [r["event"] for r in log] == ["finding"]


def test_no_thread_can_end_the_process_before_the_first_record(tmp_path):
    for _ in range(10):
        _, log = run_launcher("threads=signal", tmp_path, -signal.SIGKILL)
        assert [(r["rule"], r["site"]["function"]) for r in log] == [
            ("block-threads", "fail_at_first_site")
        ]


def test_failure_in_a_constructor_and_in_another_thread_do_not_deadlock(tmp_path):
    plugin = shutil.copy(PROGRAMS / "libplugin-sha1.so", tmp_path)
    _, log = run_launcher(f"arm_constructor load={plugin}", tmp_path)
    assert {r["series"] for r in log if r["event"] == "finding"} == {1}
    assert sum_counts(log) == 2


@pytest.mark.parametrize("level", ["info", "error"])
@pytest.mark.parametrize(
    ("ending", "status", "is_lower_bound"),
    [("_exit", 0, False), ("signal=15", -signal.SIGTERM, True)],
)
def test_report_marks_only_an_unfinished_count(level, ending, status, is_lower_bound, tmp_path):
    run_launcher(f"fail=1000 {ending}", tmp_path, status, level=level)
    report = run_process(
        make_command_line(COMMAND, "report", "--format", "json", tmp_path / "log")
    ).stdout
    (row,) = json.loads(report)["findings"]
    assert (row["count"], row.get("is_lower_bound", False)) == (1000, is_lower_bound)
