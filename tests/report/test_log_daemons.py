"""Real systemd-journald and rsyslogd, each started for one test in namespaces of its own."""

import json
import re

import pytest
from paths import ROOT
from reporting import KERNEL, make_host_command, parse_records, run_process


def run_with_daemon(kind, directory, steps, script='"$@"; logged', **settings):
    wrapper = ROOT / "tests/report/with-daemon"
    return run_process(
        ["sh", wrapper, kind, directory, script, *make_host_command(steps, **settings)]
    )


def get_journal_entries(done):
    return [e for e in parse_records(done.stdout) if e.get("SYSLOG_IDENTIFIER") == "cudaguard"]


def get_syslog_rows(done, program="cudaguard"):
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    return [(priority, message.strip()) for priority, name, _, message in rows if name == program]


def test_journal_gets_fields_and_priorities(tmp_path):
    steps = "fail clamp allocation trace finish"
    done = run_with_daemon(
        "journald", tmp_path, steps, log="journal", level="trace", env={"RANK": "2"}
    )
    entries = get_journal_entries(done)
    assert done.stderr == ""
    assert [entry["PRIORITY"] for entry in entries] == ["3", "4", "6", "7", "6"]
    expected = {
        "CUDAGUARD_RULE": "block-threads",
        "CUDAGUARD_KERNEL": KERNEL,
        "CUDAGUARD_BLOCK": "[64,64,1]",
        "CUDAGUARD_ERROR_CODE": "9",
        "CUDAGUARD_RANK": "2",
        "CUDAGUARD_PID": entries[0]["_PID"],
        "CODE_FILE": "tests/report/sample.h",
    }
    assert expected.items() <= entries[0].items()
    assert "\n  cause   64 x 64" in entries[0]["MESSAGE"]


def test_name_adds_no_journal_field(tmp_path):
    steps = ["set_kernel=a\nPRIORITY=0\n\x1b[2J", "fail"]
    (entry,) = get_journal_entries(
        run_with_daemon("journald", tmp_path, steps, log="journal", format="json")
    )
    assert (entry["PRIORITY"], entry["CUDAGUARD_KERNEL"]) == ("3", "a\\nPRIORITY=0\\n\\x1b[2J")
    assert json.loads(entry["MESSAGE"])["kernel"] == "a\nPRIORITY=0\n\x1b[2J"


def test_journal_takes_syslog_too(tmp_path):
    (entry,) = get_journal_entries(run_with_daemon("journald", tmp_path, "fail", log="syslog"))
    assert entry["MESSAGE"].startswith("error[block-threads]") and entry["PRIORITY"] == "3"


def test_syslog_gets_one_line_a_record_and_the_hosts_own_is_undisturbed(tmp_path):
    steps = "open_syslog write_syslog=before fail finish write_syslog=after"
    done = run_with_daemon("rsyslogd", tmp_path, steps, log="syslog")
    finding, summary = get_syslog_rows(done)
    assert finding[0] == "user.err"
    assert finding[1].startswith(
        f"error[block-threads]: kernel did not run: {KERNEL} | launch: <<<"
    )
    assert summary == ("user.info", "summary: 3 launches, 1 failed, 0 repaired")
    assert get_syslog_rows(done, "host") == [
        ("local3.notice", "before"),
        ("local3.notice", "after"),
    ]


def test_syslog_gets_json(tmp_path):
    done = run_with_daemon(
        "rsyslogd", tmp_path, ["set_kernel=a\nb", "fail"], log="syslog", format="json"
    )
    assert [json.loads(message)["kernel"] for _, message in get_syslog_rows(done)] == ["a\nb"]


DAEMONS = [("journald", "journal", get_journal_entries), ("rsyslogd", "syslog", get_syslog_rows)]


@pytest.mark.parametrize(("kind", "log", "read"), DAEMONS)
def test_stalled_daemon_blocks_nothing_and_stderr_gets_the_rest(kind, log, read, tmp_path):
    script = 'kill -STOP $daemon; "$@"; kill -CONT $daemon; logged'
    done = run_with_daemon(kind, tmp_path, "trace=1000 finish", script, log=log, level="trace")
    assert done.stderr.count("its reader has stalled") == 1
    diverted = int(re.search(r"to stderr: (\d+)", done.stderr)[1])
    assert done.stderr.count("cudaguard: launch: ") == diverted == 1000 - len(read(done))


@pytest.mark.parametrize(("kind", "log", "read"), DAEMONS)
def test_host_that_closes_its_descriptors_still_logs(kind, log, read, tmp_path):
    steps = f"change_directory={tmp_path} shapes=1 close_descriptors=0 open_files shapes=2"
    assert len(read(run_with_daemon(kind, tmp_path, steps, log=log))) == 2
    assert [path.stat().st_size for path in tmp_path.glob("own*")] == [0] * 8


@pytest.mark.parametrize("log", ["journal", "syslog"])
def test_missing_daemon_falls_back_with_one_message(log, tmp_path):
    errors = run_with_daemon("none", tmp_path, "shapes=2", '"$@"', log=log).stderr
    assert (errors.count("cannot write to"), errors.count("error[block-threads]")) == (1, 2)
