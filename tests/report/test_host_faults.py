"""A failure of the log neither harms nor blocks the host."""

import contextlib
import os
import pty
import socket

import pytest
from paths import EMULATOR
from reporting import (
    PROGRAMS,
    PausedHost,
    collect_records,
    make_host_command,
    parse_records,
    run_host,
    run_process,
    sum_counts,
)

STREAMS = {
    "pipe": os.pipe,
    "terminal": pty.openpty,
    "socket": lambda: [end.detach() for end in socket.socketpair()],
}


def drain_pipe(reader):
    os.set_blocking(reader, False)
    data = b""
    with contextlib.suppress(OSError):
        while piece := os.read(reader, 1 << 20):
            data += piece
    return data.decode()


@pytest.mark.parametrize("kind", STREAMS)
def test_broken_stream(kind):
    reader, writer = STREAMS[kind]()
    os.close(reader)
    assert (
        run_process(
            make_host_command("fail finish check_untouched print_has_error"), stderr=writer
        ).stdout
        == "1\n"
    )
    os.close(writer)


@pytest.mark.parametrize(
    ("kind", "before"), [*((kind, "start") for kind in STREAMS), ("pipe", "limit_descriptors")]
)
def test_stalled_stream_loses_records_and_says_how_many(kind, before):
    reader, writer = STREAMS[kind]()
    steps = f"{before} trace=3000 check_untouched pause_for_test finish"
    paused = PausedHost(make_host_command(steps, level="trace", format="json"), stderr=writer)
    text = drain_pipe(reader)
    paused.finish()
    os.close(writer)
    *lines, summary = (text + drain_pipe(reader)).splitlines()
    os.close(reader)
    whole = sum(line.endswith('"error_code":0}') for line in lines)
    lost = parse_records(summary)[0]["lost"]
    assert lost > 1000 and whole + lost == 3000


def test_fifo_without_a_reader(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "error[block-threads]" in run_host("fail", log=tmp_path / "fifo").stderr


def test_full_disk(tmp_path):
    script = 'mount -t tmpfs -o size=4k none "$0" && "$@" && cat "$0/log"'
    argv = make_host_command("shapes=16 finish", log=tmp_path / "log", format="json")
    done = run_process(["unshare", "-Urm", "sh", "-c", script, tmp_path, *argv])
    message, rest = done.stderr.split("\n", 1)
    assert "No space left on device" in message
    assert done.stdout and sum_counts(parse_records(done.stdout) + parse_records(rest)) == 16


def test_file_size_limit(tmp_path):
    done = run_host(
        "limit_files=2000 shapes=5 check_untouched", log=tmp_path / "log", format="json"
    )
    assert "File too large" in done.stderr
    assert len(parse_records((tmp_path / "log").read_text())) == 2


def test_file_size_limit_on_stderr(tmp_path):
    with open(tmp_path / "errors", "w") as errors:
        run_process(
            make_host_command("limit_files=500 shapes=5 finish check_untouched"), stderr=errors
        )
    assert (tmp_path / "errors").stat().st_size == 500


def test_closed_stderr():
    assert run_host("close_descriptors=2 start fail finish print_has_error").stdout == "1\n"


@pytest.mark.parametrize(
    "steps",
    [
        "start fail close_descriptors=2 open_files",
        "start fail close_descriptors=0 open_files",
        "close_descriptors=2 start open_files",
        "close_descriptors=0 open_files start",
        "close_descriptors=2 open_files start",
        "close_descriptors=2 open_files=cloexec start",
    ],
)
@pytest.mark.parametrize("log", ["stderr", "/dev/stderr", "log", "missing/log"])
def test_hosts_own_files_get_none_of_our_text(steps, log, tmp_path):
    run_process(make_host_command(f"{steps} shapes=3 finish", log=log, format="json"), cwd=tmp_path)
    assert [path.stat().st_size for path in tmp_path.glob("own*")] == [0] * 8
    if log == "log":
        assert sum_counts(parse_records((tmp_path / "log").read_text())) == 3 + ("fail" in steps)


@pytest.mark.parametrize(
    "how", ["redirect", "reopen", "redirect_dup2", "redirect_dup3", "redirect_dup"]
)
def test_stderr_that_the_host_redirects_is_followed(how, tmp_path):
    assert run_host(f"start {how}={tmp_path}/errors fail").stderr == ""
    assert "error[block-threads]" in (tmp_path / "errors").read_text()


def test_forked_child_follows_its_own_redirection(tmp_path):
    run_host(f"start redirect_dup2={tmp_path}/errors forks=1")
    assert "error[block-threads]" in (tmp_path / "errors").read_text()


def test_vfork_child_does_not_change_the_parents_stderr_or_write_its_counts(tmp_path):
    steps = f"start enable_exit_report fail=2 redirect_in_vfork_child={tmp_path}/errors fail"
    assert [r.get("count") for r in collect_records(steps)] == [1, 3, None]
    assert (tmp_path / "errors").read_text() == ""


@pytest.mark.parametrize("log", ["stderr", "log", "missing/log"])
def test_exit_from_a_handler_that_interrupts_malloc(log, tmp_path):
    steps = "start enable_exit_report small_stack=1000000 fail=98 exit_during_malloc"
    errors = run_process(
        make_host_command(steps, log=log, exit_code=7), status=7, cwd=tmp_path
    ).stderr
    assert "count   99 in all" in ((tmp_path / log).read_text() if log == "log" else errors)


def test_exit_callback_runs_once_and_only_in_a_process_that_used_cuda():
    assert run_host("enable_exit_report exit_callback exit_callback").stdout == "exit callback\n"
    assert run_host("exit_callback").stdout == ""


def test_host_that_makes_all_its_streams_close_on_exec():
    assert "error[block-threads]" in run_host("keep_streams_from_children start fail").stderr


def test_without_memory_counts_are_kept_and_losses_reported():
    log = collect_records("start refuse_allocations=0 fail=5 allow_allocations finish")
    assert sum_counts(log) == 5 and log[-1]["lost"] == 1
    final, summary = collect_records("start refuse_allocations=0 fail=5 finish")
    assert (final["count"], final["rule"], summary["lost"]) == (5, "block-threads", 1)


def test_losses_that_no_record_gives_get_a_line_of_their_own():
    errors = run_host("start refuse_allocations=0 clamp finish", level="error").stderr
    assert errors == "cudaguard: lost records that could not be written: 1\n"


def test_each_allocation_may_fail():
    name, steps = ("host" if EMULATOR else "host-address"), "fail=2 fault"
    settings = {"program": PROGRAMS / name, "ignore": "*:other<int>"}
    allocation_count = int(run_host(f"{steps} allocations", format="json", **settings).stdout)
    for allowed in range(0, allocation_count, 7 if EMULATOR else 1):
        assert (
            sum_counts(
                collect_records(
                    f"refuse_one_allocation={allowed} {steps} allow_allocations finish", **settings
                )
            )
            == 3
        )


def test_fork_while_another_thread_logs(tmp_path):
    run_host(
        "start busy_forks=40", log=tmp_path / "log", format="json", level="trace", log_size="off"
    )
    log = parse_records((tmp_path / "log").read_text())
    children = [r["process"] for r in log if r["event"] == "summary"]
    assert [sum_counts([r for r in log if r["process"] == child]) for child in children] == [3] * 40


@pytest.mark.parametrize("microseconds", range(1000, 9000, 1000))
def test_exit_from_a_signal_handler_while_logging(microseconds):
    assert (
        collect_records(f"start exit_on_alarm={microseconds}", level="trace")[-1]["event"]
        == "summary"
    )


@pytest.mark.skipif(bool(EMULATOR), reason="the emulated system has no libgcc_s to cancel with")
def test_thread_cancelled_while_it_logs():
    assert sum_counts(collect_records("cancelled shapes=2 finish")) == 3


@pytest.mark.parametrize("size", [16, 24, 64, 128, 256, 512])
@pytest.mark.parametrize(
    "name",
    ["_Z5scalePf", *(f"_Z5scale{'P' * n}f" for n in (20, 100, 200, 1000)), "_Z5scale" + "i" * 1000],
    ids=len,
)
def test_small_stack(size, name):
    (record,) = collect_records(f"set_kernel={name} small_stack={size * 1024}", ignore="*:other")
    assert record["kernel"].startswith("scale(")
