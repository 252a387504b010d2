"""Another process reads exact counters while the host runs."""

import os
from pathlib import Path

import pytest
from reporting import (
    PausedHost,
    make_host_command,
    make_launcher_command,
    parse_records,
    run_host,
    sum_counts,
)


def read_status(paused):
    return run_host(f"print_status={paused.process.pid}").stdout


def test_series_and_totals_are_exact():
    paused = PausedHost(
        make_launcher_command("fail=99 pause fail_elsewhere=7 pause", level="error")
    )
    finding, summary = parse_records(read_status(paused))
    assert (finding["count"], finding["site"]["function"]) == (99, "fail_at_first_site")
    assert (summary["launches"], summary["failed"], summary["pid"]) == (99, 99, paused.process.pid)
    assert finding["time"] < summary["time"] and "last_seen" in finding
    paused.resume()
    assert [r.get("count", r.get("failed")) for r in parse_records(read_status(paused))] == [
        99,
        7,
        106,
    ]
    paused.finish()


def test_flood_is_counted_and_a_forked_child_changes_nothing():
    steps = "start shapes=100 kernels=2000 fail=5 forks=2 pause_for_test"
    paused = PausedHost(make_host_command(steps, log=os.devnull))
    log = parse_records(read_status(paused))
    paused.finish()
    assert sum_counts(log) == 2105 and any(record.get("merged") for record in log)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [("start close_descriptors=3", "has closed the descriptor"), ("", "has not loaded")],
)
def test_unavailable_status_has_a_reason(steps, reason):
    paused = PausedHost(make_host_command(f"{steps} pause_for_test"))
    assert reason in read_status(paused)
    paused.finish()


def test_missing_process():
    assert run_host("print_status=2147483647").stdout == "there is no process 2147483647\n"


def test_file_size_limit_does_not_harm_the_host():
    assert "block-threads" in run_host("limit_files=100 start fail check_untouched").stderr


def test_reader_cannot_truncate_the_file():
    paused = PausedHost(make_host_command("start fail pause_for_test fail"))
    descriptors = Path(f"/proc/{paused.process.pid}/fd").iterdir()
    (file,) = [path for path in descriptors if "cudaguard-status" in os.readlink(path)]
    with pytest.raises(PermissionError):
        os.truncate(file, 0)
    paused.finish()
