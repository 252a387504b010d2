"""Runs the built command."""

import json
import subprocess

from paths import COMMAND, make_command_line


def run_command(*arguments, env=None, status=0, program=COMMAND, **options):
    """`status` is the expected exit status; None accepts any."""
    argv = make_command_line(program, *arguments, env=env)
    options = {"text": True, "stdin": None if "input" in options else subprocess.DEVNULL} | options
    done = subprocess.run(argv, capture_output=True, timeout=300, check=False, **options)
    assert status in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
    return done


def get_json_output(*arguments, **options):
    return json.loads(run_command(*arguments, "--format", "json", **options).stdout)


def get_usage_error(*arguments, **options):
    """Returns the one line on stderr with which the command rejects its input."""
    done = run_command(*arguments, status=2, **options)
    assert done.stdout == ""
    assert done.stderr.startswith("cudaguard: ") and done.stderr.count("\n") == 1, done.stderr
    return done.stderr
