"""What a record says, and when one is written."""

import json
import os
import pty
import re
import signal
from datetime import UTC, datetime

import pytest
from paths import EMULATOR
from reporting import (
    KERNEL,
    PROGRAMS,
    collect_findings,
    collect_records,
    make_host_command,
    parse_records,
    run_host,
    run_process,
    sum_counts,
)

UNPRINTABLE_NAME = b'a"b\\c\nd\x1b[31m\xff\xc2\x9b\xe2\x80\xae \xc3\xa9 %s%n'


def mask_sites(text):
    return re.sub(r"(?m)^  at      \w+ \(sample\.h:\d+\)$", "  at      SITE", text)


def test_text_of_a_failure_and_its_repeats():
    heading = (
        f"cudaguard: error[block-threads]: kernel did not run: {KERNEL}\n"
        "  launch  <<<(1,1,1), (64,64,1), 0>>> on GPU 0 (Xavier, sm_72)\n"
    )
    assert mask_sites(run_host("start fail=12 finish").stderr) == (
        f"{heading}"
        "  cause   64 x 64 = 4096 threads per block; the limit is 1024\n"
        "  cuda    cudaErrorInvalidConfiguration (9): invalid configuration argument\n"
        "  at      SITE\n"
        "  fix     use block (32,32,1) with grid (2,2,1), or rerun with CUDAGUARD_REPAIR=retile\n"
        f"{heading}  at      SITE\n  count   10 so far\n"
        f"{heading}  at      SITE\n  count   12 in all\n"
        "cudaguard: summary: 14 launches, 12 failed, 0 repaired\n"
    )


def test_text_of_a_fault_names_no_suspect():
    assert mask_sites(run_host("fault").stderr) == (
        "cudaguard: error[kernel-fault]: a kernel died on the GPU\n"
        "  suspect scale(float*) <<<(8,1,1), (256,1,1)>>> in a graph\n"
        "  suspect fill <<<(1,1,1), (32,1,1)>>>\n"
        "  cuda    error 700, from cudaMemcpy\n"
        "  at      SITE\n"
    )


def test_fault_without_a_kernel_names_none():
    (record,) = collect_records("fault")
    assert "kernel" not in record and not record["certain"]


def test_suspect_has_its_site_and_evidence():
    (record,) = collect_records("likely_fault")
    (suspect,) = record["suspects"]
    assert (suspect["site"]["function"], suspect["evidence"]) == ("save_site", "argument 1 is null")
    assert record["argument"] == {"index": 1, "problem": "null"}
    assert (record["driver_log"], record["elapsed_milliseconds"]) == ("bad address", 1500)
    launch = f"fill <<<(1,1,1), (32,1,1)>>>, at save_site (host.c:{suspect['site']['line']})"
    assert mask_sites(run_host("likely_fault").stderr) == (
        "cudaguard: error[kernel-fault]: a kernel died on the GPU; it may be fill\n"
        "  elapsed 1500 ms\n"
        "  arg     index 1: null pointer\n"
        f"  suspect {launch}: argument 1 is null\n"
        "  driver  bad address\n"
        "  at      SITE\n"
    )
    certain = run_host("likely_fault=certain").stderr
    assert "on the GPU: fill\n" in certain and f"  culprit {launch}" in certain


def test_history_has_one_row_for_each_step():
    allocated, written = collect_records("history")[0]["history"]
    site = written.pop("site")
    assert allocated == {"description": "allocated"}
    assert written == {"description": "written by", "kernel": "scale(float*)"}
    assert (
        "  step    allocated\n"
        f"  step    written by scale(float*), at save_site (host.c:{site['line']})\n"
    ) in run_host("history").stderr


def test_summary_counts_faults():
    assert collect_records("finish_with_faults=2")[0]["faults"] == 2
    assert run_host("finish_with_faults=1").stderr.endswith("0 repaired, 1 fault\n")


def test_visit_gives_exact_counts_whatever_the_level():
    calls = run_host("fail=23 allocation visit=v", level="error").stdout.splitlines()
    assert [call.split("|")[0].split()[2:6] for call in calls] == [
        ["block-threads", "failed", "9", "23"],
        ["call-failed", "failed", "2", "1"],
    ]


def test_tee_gets_every_finding_as_json_with_its_text(tmp_path):
    argv = make_host_command("fail=2 clamp trace finish", level="error", tee="a::missing/b:c")
    text = run_process(argv, cwd=tmp_path).stderr
    log = parse_records((tmp_path / "a").read_text())
    assert [r.get("level", r["event"]) for r in log] == ["error", "warning", "error", "summary"]
    assert text.startswith(log[0]["text"] + "\n") and "clamped" not in text
    assert (tmp_path / "c").read_text() == (tmp_path / "a").read_text()


def test_json_of_a_failure():
    (record,) = collect_records("fail", env={"TZ": "Asia/Tokyo"})
    age = datetime.now(UTC) - datetime.fromisoformat(record.pop("time"))
    assert 0 <= age.total_seconds() < 300
    assert record.pop("site").keys() == {"function", "file", "line", "module", "offset", "build_id"}
    assert record.pop("pid") > 0 and record.pop("process") and record.pop("fix")
    assert record == {
        "schema": 1, "event": "finding", "host": os.uname().nodename, "program": "host",
        "level": "error", "rule": "block-threads", "message": "kernel did not run",
        "kernel": KERNEL, "grid": [1, 1, 1], "block": [64, 64, 1], "shared_bytes": 0,
        "device": {"index": 0, "name": "Xavier", "sm": 72},
        "violations": [{"rule": "block-threads", "value": 4096, "limit": 1024}],
        "cause": "64 x 64 = 4096 threads per block; the limit is 1024",
        "error_code": 9, "error_name": "cudaErrorInvalidConfiguration",
        "error_text": "invalid configuration argument", "action": "failed",
        "series": 1, "count": 1,
    }  # fmt: skip


def test_inexact_repair_says_what_it_assumes_and_drops():
    (record,) = collect_records("clamp")
    assert (record["action"], record["exact"], record["threads_dropped"]) == (
        "clamped",
        False,
        3072,
    )
    assert record["ran_as"]["block"] == [32, 32, 1]
    assert (
        "  dropped 3072 threads\n  assumes the kernel has a grid-stride loop\n"
        in run_host("clamp").stderr
    )


def test_size_past_63_bits_is_exact():
    (record,) = collect_records("huge_shared")
    assert (record["shared_bytes"], record["refusal"]) == (2**64 - 4, "-5")
    assert f"{2**64 - 4}>>>" in run_host("huge_shared").stderr


def test_names_stay_text():
    steps = ["set_kernel=" + os.fsdecode(UNPRINTABLE_NAME), "fail"]
    line = run_host(steps, format="json").stderr
    assert line.isascii() and line.count("\n") == 1
    assert json.loads(line)["kernel"] == 'a"b\\c\nd\x1b[31m\\xff\x9b\u202e \xe9 %s%n'
    assert (
        run_host(steps)
        .stderr.split("\n")[0]
        .endswith('a"b\\c\\nd\\x1b[31m\\xff\\u009b\\u202e \xe9 %s%n')
    )


def test_huge_name_is_cut():
    (record,) = collect_records(["set_kernel=" + "\xe9" * 50_000, "fail"])
    assert record["kernel"] == "\xe9" * 4096 + "..."


def run_on_terminal(steps, **settings):
    reader, terminal = pty.openpty()
    run_process(make_host_command(steps, **settings), stderr=terminal)
    text = os.read(reader, 65536).decode()
    os.close(reader)
    os.close(terminal)
    return text.replace("\r", "")


def test_colour_is_only_for_a_terminal_that_allows_it():
    plain, coloured = run_host("fail").stderr, run_on_terminal("fail", env={"NO_COLOR": ""})
    assert "\x1b[1;31merror[block-threads]" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    assert run_on_terminal("fail", env={"NO_COLOR": "1"}) == plain
    assert run_on_terminal("fail", env={"TERM": "dumb"}) == plain
    assert "\x1b" not in run_on_terminal("fail", format="json")


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("error", ["error", "exit"]),
        ("warning", ["error", "warning", "exit"]),
        ("info", ["error", "warning", "info", "summary"]),
        ("trace", ["error", "warning", "info", "launch", "summary"]),
    ],
)
def test_level(level, expected):
    log = collect_records("fail clamp allocation trace finish", level=level)
    assert [r.get("level", r["event"]) for r in log] == expected


@pytest.mark.parametrize(
    ("times", "counts"),
    [(1, [1]), (2, [1, 2]), (100, [1, 10, 100]), (2345, [1, 10, 100, 1000, 2345])],
)
def test_repeats_get_rarer_and_no_count_is_written_twice(times, counts):
    assert [r["count"] for r in collect_findings(f"fail={times} finish")] == counts


def test_recurring_finding_is_written_every_minute():
    steps = "fail=20 skip_seconds=30 fail skip_seconds=30 fail=2 skip_seconds=60 fail"
    assert [r["count"] for r in collect_findings(steps)] == [1, 10, 22, 24]


def test_final_count_says_when_it_last_happened():
    final = collect_findings("fail=2 skip_seconds=3600 finish")[-1]
    idle = datetime.fromisoformat(final["time"]) - datetime.fromisoformat(final["last_seen"])
    assert final["final"] and 3599 < idle.total_seconds() < 3700


def test_target_warning_is_written_once():
    (record,) = collect_findings("target=500 skip_seconds=90 target finish")
    assert record["message"] == "would fail on jetson-nano"


def test_launches_after_the_summary_are_counted():
    assert sum_counts(collect_findings("fail=20 finish fail=3 kernels=2")) == 25


@pytest.mark.parametrize(
    ("steps", "failures"),
    [
        ("fail=10000000", 10**7),
        ("shapes=10000000", 10**7),
        ("kernels=100000 kernels=100000 shapes=100000", 300_000),
        ("threads=2000", 256_000),
    ],
)
def test_flood_leaves_a_small_log_with_true_counts(steps, failures):
    text = run_host(f"{steps} finish", format="json").stderr
    assert len(text) < 1_000_000
    assert sum_counts(parse_records(text)) == failures


def test_flood_of_long_records_leaves_a_small_log():
    text = run_host(
        "set_kernel=" + "k" * 1500 + " shapes=99 " + "kernels=2000 " * 11 + "finish", format="json"
    ).stderr
    assert len(text) < 1_000_000 and sum_counts(parse_records(text)) == 22_099


def test_changing_shapes_leave_room_for_other_kernels():
    log = collect_findings("shapes=5000 set_kernel=late fail finish")
    assert [r.get("merged") for r in log if r["kernel"] == "late"] == [None]
    assert len({r["series"] for r in log if r["kernel"] == KERNEL}) == 17


@pytest.mark.parametrize("ignore", ["", "block-threads:k*"])
def test_memory_is_bounded(ignore):
    few, many = run_host("kernels=5000 heap kernels=100000 heap", ignore=ignore).stdout.split()
    assert int(many) - int(few) < 20_000 and int(many) < 4_000_000


def test_forked_child_counts_only_its_own():
    log = collect_records("fail=5 forks=2 finish")
    processes = {r["process"] for r in log}
    assert sorted(sum_counts([r for r in log if r["process"] == p]) for p in processes) == [3, 3, 5]
    assert len({r["pid"] for r in log}) == 3


@pytest.mark.skipif(bool(EMULATOR), reason="sanitizers do not run under emulation")
@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_64_threads_under_a_sanitizer(sanitizer, tmp_path):
    steps = "start callback=x threads=150 fault clamp trace finish"
    log = tmp_path / "log"
    argv = make_host_command(steps, PROGRAMS / f"host-{sanitizer}", log=log, format="json")
    assert run_process(["setarch", "-R", *argv]).stderr == ""
    assert sum_counts(parse_records(log.read_text())) == 64 * 300 + 2


@pytest.mark.parametrize(
    ("setting", "number"), [("abort", signal.SIGABRT), ("trap", signal.SIGTRAP)]
)
def test_on_error_stops_only_at_an_unrepaired_error(setting, number, tmp_path):
    argv = make_host_command(
        "clamp allocation print_has_error fail print_has_error", on_error=setting
    )
    done = run_process(argv, status=-number, cwd=tmp_path)
    assert done.stdout == "0\n" and "error[block-threads]" in done.stderr


def test_unrepaired_error_is_remembered():
    assert (
        run_host("clamp allocation target print_has_error fail print_has_error").stdout == "0\n1\n"
    )
    assert (
        run_host("fail print_has_error", ignore="block-threads", on_error="abort").stdout == "0\n"
    )


def test_callback_receives_what_the_level_hides():
    done = run_host("callback=mine fail=10 clamp callback fault", level="error", format="json")
    calls = [line.split("|") for line in done.stdout.splitlines()]
    assert [call[0] for call in calls] == [
        f"mine error block-threads failed 9 1 {KERNEL}",
        f"mine error block-threads failed 9 10 {KERNEL}",
        f"mine warning block-threads clamped 0 1 {KERNEL}",
    ]
    assert json.loads(calls[0][1]) == parse_records(done.stderr)[0]


@pytest.mark.parametrize(
    ("env", "rank"),
    [
        ({"OMPI_COMM_WORLD_RANK": "3"}, 3),
        ({"PMI_RANK": "0"}, 0),
        ({"SLURM_PROCID": "7"}, 7),
        ({"SLURM_PROCID": "1", "RANK": "12"}, 12),
        ({"RANK": "../x"}, None),
    ],
)
def test_rank(env, rank):
    assert [r.get("rank") for r in collect_records("fail finish", env=env)] == [rank, rank]
    text = run_host("fail finish", env=env).stderr
    assert (f"\n  rank    {rank}\n" in text and f" | rank: {rank}\n" in text) == (rank is not None)
