"""Runs the host program of host.c, whose arguments are the steps that it takes."""

import json
import os
import subprocess

from paths import BUILD, LIBRARY, make_command_line

PROGRAMS = BUILD / "tests/report"
HOST = PROGRAMS / "host"
KERNEL = "matrixMultiply(float*, float*, float*, int)"
# Nothing of the caller's environment may set a rank, a colour or an option.
CLEAN_ENV = {"PATH": os.environ["PATH"]} | {k: v for k, v in os.environ.items() if "QEMU" in k}


def make_host_command(steps, program=HOST, env=None, **settings):
    """`steps` is a list, or a string to split; `settings` are CUDAGUARD_* variables."""
    variables = {f"CUDAGUARD_{name.upper()}": value for name, value in settings.items()}
    steps = steps.split() if isinstance(steps, str) else steps
    return make_command_line(program, *steps, env=variables | (env or {}))


def run_process(argv, status=0, **options):
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = subprocess.run(
        argv, env=CLEAN_ENV, encoding="utf-8", timeout=120, check=False, **defaults | options
    )
    assert done.returncode == status, (done.stdout, done.stderr)
    return done


def run_host(steps, status=0, **settings):
    return run_process(make_host_command(steps, **settings), status)


def parse_records(text):
    return [json.loads(line) for line in text.split("\n") if line]


def collect_records(steps, **settings):
    return parse_records(run_host(steps, format="json", **settings).stderr)


def collect_findings(steps, **settings):
    return [r for r in collect_records(steps, **settings) if r["event"] == "finding"]


def sum_counts(log):
    """Adds up cumulative counts as docs/logging.md says."""
    largest = {}
    for record in log:
        if record["event"] == "finding":
            series = record["process"], record["series"]
            largest[series] = max(largest.get(series, 0), record["count"])
    return sum(largest.values())


class PausedHost:
    """A host that waits at each pause_for_test step while the test acts."""

    def __init__(self, argv, stderr=subprocess.PIPE):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
        self.process = subprocess.Popen(argv, env=CLEAN_ENV, encoding="utf-8", **pipes)
        assert self.process.stdout.readline() == "paused\n"

    def resume(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        assert self.process.stdout.readline() == "paused\n"

    def finish(self):
        output, errors = self.process.communicate("\n", timeout=60)
        assert self.process.returncode == 0, output
        return errors


def make_launcher_command(steps, **settings):
    """Like make_host_command, for launcher.c with the library preloaded."""
    env = {"LD_PRELOAD": LIBRARY, "LD_LIBRARY_PATH": BUILD / "sim"}
    return make_host_command(steps, PROGRAMS / "launcher", env, **{"format": "json"} | settings)
