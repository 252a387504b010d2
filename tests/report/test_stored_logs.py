"""What reads the JSON log: `cudaguard report`, and Prometheus behind it."""

import json
import os
import re

from paths import COMMAND, ROOT, make_command_line
from reporting import KERNEL, collect_records, parse_records, run_host, run_process

# Written by release 0.1.0. Never regenerate it: users keep logs like it.
SAMPLE = ROOT / "tests/report/schema1.jsonl"
EVERY_KIND = (
    "fail=12 clamp fault likely_fault history allocation huge_shared target trace shapes=20 finish"
)


def run_report(output_format, *logs):
    return run_process(
        make_command_line(COMMAND, "report", "--format", output_format, *logs)
    ).stdout


def get_counts(*logs):
    totals = {}
    for row in json.loads(run_report("json", *logs))["findings"]:
        totals[row["rule"]] = totals.get(row["rule"], 0) + row["count"]
    return totals


def list_members(value, path=""):
    """The path and type of everything in a record."""
    if isinstance(value, dict):
        return set().union(*(list_members(v, f"{path}.{k}") for k, v in value.items()))
    if isinstance(value, list):
        return set().union(*(list_members(item, f"{path}[]") for item in value))
    return {(path, type(value))}


def test_schema_1_log_stays_readable():
    expected = {"block-threads": 26, "kernel-fault": 1, "call-failed": 1, "registers": 1}
    assert get_counts(SAMPLE) == get_counts(SAMPLE, SAMPLE) == expected


def test_schema_1_members_keep_their_names_and_types():
    stored = [r for r in parse_records(SAMPLE.read_text()) if r["program"] == "robot"]
    assert list_members(stored) <= list_members(
        collect_records(EVERY_KIND, level="trace", env={"RANK": "0"})
    )


def test_every_member_is_documented():
    manual = (ROOT / "docs/logging.md").read_text()
    log = collect_records(EVERY_KIND, level="trace") + parse_records(SAMPLE.read_text())
    names = {name for path, _ in list_members(log) for name in re.findall(r"\w+", path)}
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_report_adds_up_a_flood_from_forks_and_rotated_files(tmp_path):
    steps = "kernels=3000 shapes=3000 forks=3 finish"
    run_host(steps, log=tmp_path / "log", log_size="300K", format="json")
    assert get_counts(tmp_path / "log", tmp_path / "log.old") == {"block-threads": 6009}


# In a network namespace of its own, so that the port is free and nothing else can be reached.
SCRAPE = """
ip link set lo up
prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
  --collector.textfile --collector.textfile.directory="$0" &
curl --silent --fail --noproxy '*' --retry 30 --retry-delay 1 --retry-connrefused \
  http://127.0.0.1:9100/metrics
"""


def test_node_exporter_serves_the_metrics(tmp_path):
    name = "set_kernel=" + os.fsdecode(b'a"b\\c\nd\xff')
    run_host(["fail=12", name, "fail=3", "finish"], log=tmp_path / "log", format="json")
    (tmp_path / "cudaguard.prom").write_text(run_report("prometheus", tmp_path / "log"))
    namespaces = ["unshare", "--map-root-user", "--net", "--pid", "--fork"]
    metrics = run_process([*namespaces, "sh", "-c", SCRAPE, tmp_path]).stdout
    assert "\nnode_textfile_scrape_error 0\n" in metrics
    served = dict(
        re.findall(r'(?m)^cudaguard_findings_total\{.*kernel="(.*)",rule.* (\d+)$', metrics)
    )
    assert served.pop(KERNEL) == "12"
    assert [(kernel[:4], count) for kernel, count in served.items()] == [('a\\"b', "3")]
